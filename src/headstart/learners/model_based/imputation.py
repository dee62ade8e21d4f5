"""What the outcomes that a pair has not yet shown are likely to be worth.

There are two guesses. One is the state's *mean*: the pair may do what the state's other actions do.
The other puts in place of each next state its *siblings*: the mean value of the states that come out of
the same pairs as it does. That is exact where pairs share an afterstate, as in Tetris. Each new outcome
shows which came closer, and their blend is fitted by least squares over the whole problem.
"""

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.jit.batching import memo
from headstart.jit.compiling import Part, index, inline
from headstart.learners.model_based.model import END, Model

_MEMORY = 0.998  # for each new outcome, since the values that earlier ones were judged by go out of date
_FIRST_MISS, _MISS_PRIOR, _WORST_MISS = 2.0, 5.0, 10.0  # the second is in outcomes

SIBLINGS = np.dtype([("value", np.float64), ("total", np.float64), ("count", np.float64)])


class Imputer(Part):
    fit: Record

    def impute(self, estimate: Record, mean: float) -> float:
        return float(estimate.by_siblings + self.fit.blend * (mean - estimate.by_siblings))

    def learn(self, estimate: Record, mean: float, dispersion: float, found: float) -> None:
        """Take in the worth of an outcome that is new to its pair."""
        fit, apart = self.fit, mean - estimate.by_siblings
        fit.products = _MEMORY * fit.products + apart * (found - estimate.by_siblings)
        fit.squares = _MEMORY * fit.squares + apart * apart
        fit.blend = min(max(fit.products / fit.squares, 0.0), 1.0) if fit.squares else fit.blend
        fit.outcomes = _MEMORY * fit.outcomes + 1
        fit.miss += (min((found - estimate.q) ** 2 / dispersion, _WORST_MISS) - fit.miss) / (
            fit.outcomes + _MISS_PRIOR
        )


def imputer(runs: int) -> Imputer:
    return Imputer(
        memo(
            runs,
            blend=0.5,  # the mean's share in the guess
            products=0.0,
            squares=0.0,
            miss=_FIRST_MISS,  # κ: the mean square by which a new outcome misses Q, in dispersions
            outcomes=0.0,
        )
    )


@inline
def count_siblings(model: Model, visited: int, v: Floats, siblings: Records) -> None:
    """Tell each state that this visited state's pairs have led to what their other states are worth."""
    for pair in model.pairs[visited]:
        others = int(pair.successors) - int(pair.ends) - 1
        if others < 1:
            continue
        total, at = 0.0, pair.first
        while at:
            total, at = total + v[model.outcomes[at].visited], model.outcomes[at].next
        at = pair.first
        while at:
            reached, at = index(model.outcomes[at].visited), model.outcomes[at].next
            if reached != END:
                siblings[reached].total += (total - v[reached]) / others
                siblings[reached].count += 1


@inline
def close_count(siblings: Record, value: float) -> None:
    """A state counts once as its own siblings."""
    siblings.value = (siblings.total + value) / (siblings.count + 1)
    siblings.total = siblings.count = 0.0
