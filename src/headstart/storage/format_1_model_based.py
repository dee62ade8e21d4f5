"""Turns the arrays of format 1's default learner into those of today's.

The counts carry over whole. The stored Q-values and policy stand until the next step; from then on that
policy has to beat the advice like any other.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headstart.files.archive import Arrays
from headstart.learners.safe_improvement.evidence import INCUMBENT

_OLD_NAMES = {  # of arrays, and of the fields of their records
    "visited_index": "place_of",
    "visited_states": "places",
    "visited": "place",
    "visits": "tries",
    "second_visits": "second_tries",
    "successors": "branches",
    "sum_squares": "scatter",
    "novel": "surprises",
    "pseudo_count": "evenness",
    "log_likelihoods": "evenness_fit",
    "values": "beliefs",
    "converged": "reviewed",
    "advice_prior": "counsel",
    "v": "values",
    "states": "verdicts",
    "estimates": "ratings",
    "likelihoods": "support",
    "mean": "centre",
    "greedy": "leader",
    "missing_mass": "unseen",
    "dispersion": "spread",
    "upper_bounds": "hopes",
    "bonus_scales": "boldness",
    "levels": "outlook",
    "v_max": "ceiling",
    "plain_v_max": "plain_ceiling",
    "decay": "wear",
    "iteration_credit": "survey_credit",
    "explored": "steps",
}


def converted(old: Arrays, fresh: Arrays) -> Arrays:
    """Both hold an agent's arrays by their paths within it."""
    totals, count = old["model.totals"], old["model.places"].shape[1]
    if old["clock"]["reviewed"] != totals["steps"]:  # an agent, not asked for its policy since its last step
        old = old | {path.replace("beliefs", "reviewed"): old[path] for path in old if "beliefs" in path}
    new = {path: rows.copy() for path, rows in fresh.items()}
    for path, rows in fresh.items():
        was = ".".join(_OLD_NAMES.get(name, name) for name in path.split(".")[1:])
        if path.startswith("inner.") and was in old:
            new[path] = _with_fields_of(rows, old[was])

    least, most, steps = totals["least_reward"], totals["most_reward"], totals["steps"]
    noise_bound = np.sqrt(2 * old["model.pairs"]["scatter"].max())
    new["inner.model.totals"]["largest_noise"] = np.clip(most - least, 0, noise_bound)
    new["inner.clock"]["converged"] = steps
    new["inner.frozen"] = frozen = np.zeros((1, count, 3), np.uint16)
    is_tried = old["model.places"]["tries"] > 0
    frozen[..., INCUMBENT] = (old["reviewed.verdicts"]["leader"] + 1) * is_tried
    _set(new["periods.contest.status"], has_incumbent=True, exposure=steps)
    _set(new["periods.contest.evidence.seen"], steps=steps, least_reward=least, most_reward=most)
    _set(new["periods.period"], is_over=False)  # the episode under way is no trial
    return new


def _with_fields_of(fresh: NDArray[Any], old: NDArray[Any]) -> NDArray[Any]:
    if not (fresh.dtype.names and old.dtype.names):
        return old
    rows = np.zeros(old.shape, fresh.dtype)
    for name in fresh.dtype.names:
        if (was := _OLD_NAMES.get(name, name)) in old.dtype.names:
            rows[name] = old[was]
    return rows


def _set(records: NDArray[Any], **fields: Any) -> None:
    for name, value in fields.items():
        records[name] = value
