"""Comparing the actions of one state by their estimated values."""

import math

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.jit.compiling import inline

ESTIMATE = np.dtype(
    [
        ("q", np.float64),
        ("error", np.float64),  # the standard error of q that comes from the pair's own outcomes
        ("missing_mass", np.float64),
        ("prior", np.float64),  # the odds of being best, by advice: 1 for a favourite, 0 if not legal
    ]
)

_DEFERENCE = 0.35  # errors that make up for each factor of e in the prior odds


@inline
def greedy_action(estimates: Records) -> int:
    """The action of the highest Q, unless one with better prior odds comes close enough."""
    greedy, highest = 0, -math.inf
    for action in range(len(estimates)):
        if estimates[action].prior and estimates[action].q > highest:
            greedy, highest = action, estimates[action].q
    best, advantage = estimates[greedy], 0.0
    for action in range(len(estimates)):
        estimate = estimates[action]
        if estimate.prior > best.prior:
            deference = _DEFERENCE * math.log(estimate.prior / best.prior)
            margin = estimate.q + deference * _error_of_gap(estimate, best) - highest
            if margin > advantage:
                greedy, advantage = action, margin
    return greedy


@inline
def write_likelihoods(pairs: Records, estimates: Records, likelihoods: Floats) -> None:
    """L times the chance that each action is best, by the steps alone. An untried one keeps its 1."""
    best, highest = 0, -math.inf
    for action in range(len(pairs)):
        if pairs[action].visits and estimates[action].prior and estimates[action].q > highest:
            best, highest = action, estimates[action].q
    tried, total = 0, 0.0
    for action in range(len(pairs)):
        likelihoods[action] = 0.0
        if pairs[action].visits and estimates[action].prior:
            likelihoods[action] = _odds_of_beating(estimates[action], estimates[best])
            tried, total = tried + 1, total + likelihoods[action]
    for action in range(len(pairs)):
        likelihoods[action] = likelihoods[action] * tried / total if pairs[action].visits else 1.0


@inline
def _error_of_gap(one: Record, other: Record) -> float:
    return math.sqrt(one.error**2 + other.error**2)


@inline
def _odds_of_beating(estimate: Record, best: Record) -> float:
    """By Student's t with 2 degrees of freedom, whose heavy tails allow for errors that are too small."""
    gap = (best.q - estimate.q) / _error_of_gap(estimate, best)
    return float(2 / (math.sqrt(2 + gap * gap) + gap) ** 2)
