"""The names that people give to the columns of tables, rule sheets and logs."""

import re
import unicodedata

USUAL_HEADINGS = {
    "state": "state idstatefrom from_state state_from current_state state_id observation obs from s s_t",
    "action": "action idaction action_id actions decision act choice move treatment a a_t",
    "next_state": "next_state idstateto to_state state_to new_state state_next next_state_id successor"
    " next_observation next_obs next to state' s' s_next next_s s_prime sp s2",
    "probability": "probability prob transition_probability chance p",
    "reward": "reward rewards payoff rew r r_t",
    "cost": "cost",
    "done": "terminated done terminal is_terminal is_done dones terminals",
    "truncated": "truncated timeout timeouts",
    "start": "start start_probability is_start initial initial_probability",
    "episode": "episode episode_id ep trajectory trajectory_id traj session session_id game game_id",
    "step": "step timestep step_id t",
    "time": "time timestamp datetime date",
    "q": "q q_value action_value",
    "potential": "potential phi state_value v",
    "value": "value",
    "avoid": "avoid avoided",
    "advice": "advice kind",
    "note": "note notes comment comments remark remarks why reason description rule",
}
"""For each role that a column can play, its usual headings, the likeliest first."""


def spelling(heading: object) -> str:
    """A heading without what people vary: case, spaces and punctuation.

    >>> spelling(" Next-State ") == spelling("next_state")
    True
    """
    return re.sub(r"[\s_.\-\"#*:]+", "", unicodedata.normalize("NFKC", str(heading)).casefold())


def spellings_of(role: str) -> list[str]:
    return [spelling(heading) for heading in USUAL_HEADINGS[role].split()]


def next_spellings(heading: str) -> list[str]:
    """What the column may be called that holds the next value of a part of the state."""
    forms = ("next{}", "{}next", "new{}", "{}'", "to{}", "{}to")
    stem = re.sub("^from|from$", "", spelling(heading))
    return [form.format(part) for part in (spelling(heading), stem) for form in forms]
