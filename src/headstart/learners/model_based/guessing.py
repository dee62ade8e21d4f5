"""What the outcomes that a pair has not yet shown are likely to be worth.

There are two guesses. One is the state's *centre*: the pair may do what the state's other actions do.
The other puts in place of each next state its *company*: the mean value of the states that come out of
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

COMPANY = np.dtype([("value", np.float64), ("total", np.float64), ("count", np.float64)])


class Guesser(Part):
    fit: Record

    def guess(self, rating: Record, centre: float) -> float:
        return float(rating.by_company + self.fit.blend * (centre - rating.by_company))

    def learn(self, rating: Record, centre: float, spread: float, found: float) -> None:
        """Take in the worth of an outcome that is new to its pair."""
        fit, apart = self.fit, centre - rating.by_company
        fit.products = _MEMORY * fit.products + apart * (found - rating.by_company)
        fit.squares = _MEMORY * fit.squares + apart * apart
        fit.blend = min(max(fit.products / fit.squares, 0.0), 1.0) if fit.squares else fit.blend
        fit.outcomes = _MEMORY * fit.outcomes + 1
        fit.miss += (min((found - rating.q) ** 2 / spread, _WORST_MISS) - fit.miss) / (
            fit.outcomes + _MISS_PRIOR
        )


def guesser(runs: int) -> Guesser:
    return Guesser(
        memo(
            runs,
            blend=0.5,  # the centre's share in the guess
            products=0.0,
            squares=0.0,
            miss=_FIRST_MISS,  # κ: the mean square by which a new outcome misses Q, in spreads
            outcomes=0.0,
        )
    )


@inline
def count_company(model: Model, place: int, values: Floats, company: Records) -> None:
    """Tell each state that this place's pairs have led to what their other states are worth."""
    for pair in model.pairs[place]:
        others = int(pair.branches) - int(pair.ends) - 1
        if others < 1:
            continue
        total, at = 0.0, pair.first
        while at:
            total, at = total + values[model.outcomes[at].place], model.outcomes[at].next
        at = pair.first
        while at:
            reached, at = index(model.outcomes[at].place), model.outcomes[at].next
            if reached != END:
                company[reached].total += (total - values[reached]) / others
                company[reached].count += 1


@inline
def close_count(company: Record, value: float) -> None:
    """A state counts once as its own company."""
    company.value = (company.total + value) / (company.count + 1)
    company.total = company.count = 0.0
