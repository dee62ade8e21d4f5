"""The names that people give to the columns of tables, rule sheets and logs."""

import re
import unicodedata

USUAL_HEADINGS = {
    "state": "state idstatefrom from_state state_from current_state state_id observation obs from s s_t",
    "action": "action idaction action_id actions decision act choice move treatment a a_t"
    " action_taken best_action recommended_action preferred_action",
    "next_state": "next_state idstateto to_state state_to new_state state_next next_state_id successor"
    " next_observation next_obs next to state' s' s_next next_s s_prime sp s2 s_t+1",
    "probability": "probability prob transition_probability chance p",
    "reward": "reward rewards payoff rew r r_t r_t+1",
    "cost": "cost",
    "done": "terminated done terminal is_terminal is_done dones terminals is_end episode_end game_over",
    "truncated": "truncated timeout timeouts",
    "start": "start start_probability is_start initial initial_probability",
    "episode": "episode episode_id ep trajectory trajectory_id traj session session_id game game_id"
    " episode_number episode_no episode_num episode_index episode_idx",
    "step": "step timestep step_id t step_number step_no step_num step_index step_idx",
    "time": "time timestamp datetime date",
    "q": "q q_value action_value",
    "potential": "potential phi state_value v",
    "value": "value",
    "avoid": "avoid avoided",
    "advice": "advice kind",
    "note": "note notes comment comments remark remarks why reason description rule",
}
"""For each role that a column can play, its usual headings, the likeliest first."""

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


def spellings_of(role: str) -> list[str]:
    return [spelling(heading) for heading in USUAL_HEADINGS[role].split()]


def next_spellings(heading: str) -> list[str]:
    """What the column may be called that holds the next value of a part of the state."""
    forms = ("next{}", "{}next", "new{}", "{}'", "to{}", "{}to")
    stem = re.sub("^from|from$", "", spelling(heading))
    return [form.format(part) for part in (spelling(heading), stem) for form in forms]
