"""Takes the values to their fixed point, within a limit on the work."""

import math

from headstart.arrays import Record
from headstart.jit.compiling import inline
from headstart.learners.model_based.model import CountModel
from headstart.learners.model_based.values import Values

_WORK, _LEAST_WORK, _MOST_WORK = 10, 400_000, 10_000_000  # pairs and outcomes: for each step so far; in all
FEWEST_ROUNDS, _MOST_ROUNDS = 3, 60
_TOLERANCE = 2e-3  # in square roots of the dispersion


@inline
def tolerance(summary: Record) -> float:
    """The error that may be left in converged values."""
    return float(_TOLERANCE * math.sqrt(summary["dispersion"]) + summary["tie"])


@inline
def converge(values: Values, model: CountModel) -> None:
    """Iterate until the changes still to come, taken as a geometric series, are negligible."""
    work, earlier = min(_LEAST_WORK + _WORK * model.totals.steps, _MOST_WORK), 0.0
    for _ in range(min(max(work // model.size(), FEWEST_ROUNDS), _MOST_ROUNDS) if model.totals.steps else 0):
        values.iterate(model)
        change, is_drifting = values.summary.change, values.summary.shift != 0
        rate = model.discount if change >= earlier or is_drifting else min(change / earlier, model.discount)
        if change <= (1 - rate) * tolerance(values.summary):
            break
        earlier = change
