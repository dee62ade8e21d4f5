"""Comparing the actions of one state by their ratings."""

import math

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.jit.compiling import inline

RATING = np.dtype(
    [
        ("q", np.float64),
        ("error", np.float64),  # the standard error of q that comes from the pair's own outcomes
        ("onward", np.float64),  # the variance of q that comes from the states that it leads to
        ("unseen", np.float64),
        ("by_company", np.float64),
        ("prior", np.float64),  # the odds of being best, by advice: 1 for a favourite, 0 if not legal
    ]
)

_DEFERENCE = 0.35  # errors that make up for each factor of e in the prior odds


@inline
def leader_of(ratings: Records) -> int:
    """The action of the highest Q, unless one with better prior odds comes close enough.

    An action is not blamed for leading to states that are less well known than its rival's.
    """
    leader, highest = 0, -math.inf
    for action in range(len(ratings)):
        if ratings[action].prior and ratings[action].q > highest:
            leader, highest = action, ratings[action].q
    best, lead = ratings[leader], 0.0
    for action in range(len(ratings)):
        rating = ratings[action]
        if rating.prior > best.prior:
            doubt = _error_of_gap(rating, best) + max(math.sqrt(rating.onward) - math.sqrt(best.onward), 0.0)
            margin = rating.q + _DEFERENCE * doubt * math.log(rating.prior / best.prior) - highest
            if margin > lead:
                leader, lead = action, margin
    return leader


@inline
def write_support(pairs: Records, ratings: Records, support: Floats) -> None:
    """L times the chance that each action is best, by the steps alone. An untried one keeps its 1."""
    best, highest = 0, -math.inf
    for action in range(len(pairs)):
        if pairs[action].tries and ratings[action].prior and ratings[action].q > highest:
            best, highest = action, ratings[action].q
    tried, total = 0, 0.0
    for action in range(len(pairs)):
        support[action] = 0.0
        if pairs[action].tries and ratings[action].prior:
            support[action] = _odds_of_beating(ratings[action], ratings[best])
            tried, total = tried + 1, total + support[action]
    for action in range(len(pairs)):
        support[action] = support[action] * tried / total if pairs[action].tries else 1.0


@inline
def _error_of_gap(one: Record, other: Record) -> float:
    return math.sqrt(one.error**2 + other.error**2)


@inline
def _odds_of_beating(rating: Record, best: Record) -> float:
    """By Student's t with 2 degrees of freedom, whose heavy tails allow for errors that are too small."""
    gap = (best.q - rating.q) / _error_of_gap(rating, best)
    return float(2 / (math.sqrt(2 + gap * gap) + gap) ** 2)
