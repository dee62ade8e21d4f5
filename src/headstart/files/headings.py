"""The names that people give to the columns of tables, rule sheets and logs."""

import re
import unicodedata
from functools import cache


def _each(forms: str, stems: str) -> str:
    return " ".join(form.format(stem) for stem in stems.split() for form in forms.split())


_FLAG = "{} {}s is_{} {}_flag episode_{} next_{}"
_CHANCE = "{}_prob {}_probs {}_probability {}_propensity prob_{}"
_KEY = "{} {}_id {}_number {}_no {}_num {}_index {}_idx"
_SUBJECTS = "customer user client patient subject participant person account visitor run seed env worker"

USUAL_HEADINGS = {
    "state": "state idstatefrom from_state state_from current_state state_id observation obs from s s_t"
    " states observations",
    "action": "action idaction action_id actions decision act choice move treatment a a_t"
    " action_taken best_action recommended_action preferred_action",
    "next_state": "next_state idstateto to_state state_to new_state state_next next_state_id successor"
    " next_observation next_obs next to state' s' s_next next_s s_prime sp s2 s_t+1"
    " next_states next_observations new_obs obs_next",
    "probability": "probability prob transition_probability chance p",
    "propensity": "propensity propensities propensity_score pscore "
    + _each(_CHANCE, "action behaviour behavior logging logged policy"),
    "log_propensity": "log_propensity action_logp action_log_prob log_prob log_probs logp log_probability",
    "reward": "reward rewards payoff rew r r_t r_t+1",
    "cost": "cost",
    "done": _each(_FLAG, "terminated termination absorbing terminal done")
    + " is_end episode_end end_of_episode game_over episode_terminals is_last",
    "truncated": _each(_FLAG, "truncated timeout truncation timed_out")
    + " TimeLimit.truncated info.TimeLimit.truncated",
    "start": "start start_probability is_start initial initial_probability",
    "episode": _each(_KEY, "episode ep trajectory traj session game") + " eps_id",
    "subject": _each(_KEY, _SUBJECTS) + " agent_id agent_index member_id subscriber_id student_id",
    "step": "step timestep step_id t step_number step_no step_num step_index step_idx",
    "time": "time timestamp datetime date ts event_time event_date created_at logged_at",
    "q": "q q_value action_value",
    "potential": "potential phi state_value v",
    "value": "value",
    "avoid": "avoid avoided",
    "advice": "advice kind",
    "note": "note notes comment comments remark remarks why reason description rule",
}
"""For each role that a column can play, its usual headings, the likeliest first."""

EPISODE_ENDS = ("done", "dones", "isdone", "episodeterminals", "episodeend", "endofepisode", "islast", "last")
"""The spellings of headings that may mark the last step of any episode, even one that was cut short."""

AMOUNTS = ("reward", "cost", "probability")
"""The roles whose heading may end in a unit."""


def spelling(heading: object) -> str:
    """A heading without what people vary: case, spaces and punctuation.

    >>> spelling(" Next-State ") == spelling("next_state")
    True
    """
    return re.sub(r"[\s_.\-\"#*:?]+", "", unicodedata.normalize("NFKC", str(heading)).casefold())


def bare(heading: str) -> str:
    """The spelling of a heading, less a unit in brackets.

    >>> bare("Reward (EUR)")
    'reward'
    """
    return re.sub(r"[(\[].*[)\]]$", "", spelling(heading))


@cache
def spellings_of(role: str) -> tuple[str, ...]:
    return tuple(map(spelling, USUAL_HEADINGS[role].split()))


def next_spellings(heading: str) -> list[str]:
    """What the column may be called that holds the next value of a part of the state."""
    forms = ("next{}", "{}next", "new{}", "{}'", "to{}", "{}to")
    stem = re.sub("^from|from$", "", spelling(heading))
    return [form.format(part) for part in (spelling(heading), stem) for form in forms]
