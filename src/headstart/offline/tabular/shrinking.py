"""Weighs many noisy differences together, so that the luckiest of them is not taken at its word.

The true differences are taken to come from a mixture of zero and of centred normal distributions,
whose weights are fitted to the estimates themselves (empirical Bayes, known as adaptive shrinkage).
Estimates and standard errors are in units of the spread of single observations.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from headstart.arrays import Floats

_SCALES = np.append(0, 2.0 ** np.arange(-4, 2))
_FITTING_ROUNDS = 300
_MOST_FITTED = 10_000


@dataclass(frozen=True)
class Belief:
    """For each estimate: the share of it to believe, the doubt left, and the chance that it is above 0."""

    share: Floats
    deviation: Floats
    positive: Floats


def fit_prior(estimate: Floats, error: Floats) -> Floats:
    """The weight of each scale, by expectation-maximisation. None is quite 0, so any may still win."""
    every = len(estimate) // _MOST_FITTED + 1
    likelihood = _likelihood(estimate[::every], error[::every])
    # Among n differences that are all zero, luck can mimic about √n real ones. So many zeros are added.
    imagined = np.where(_SCALES == 0, 2 + np.sqrt(len(likelihood)), 0.01)
    weights = np.full(len(_SCALES), 1 / len(_SCALES))
    for _ in range(_FITTING_ROUNDS):
        counts = weights * (likelihood.T @ (1 / (likelihood @ weights))) + imagined
        weights = counts / counts.sum()
    return weights


def shrink(estimate: Floats, error: Floats, prior: Floats) -> Belief:
    posterior = _likelihood(estimate, error) * prior
    posterior /= posterior.sum(axis=1, keepdims=True)
    believed = _SCALES**2 / (_SCALES**2 + error[:, None] ** 2)
    share = (posterior * believed).sum(axis=1)
    disagreement = (posterior * (believed - share[:, None]) ** 2).sum(axis=1)
    positive = (posterior * ndtr(np.sqrt(believed) * (estimate / error)[:, None])).sum(axis=1)
    return Belief(share, np.sqrt(share * error**2 + disagreement * estimate**2), positive)


def _likelihood(estimate: Floats, error: Floats) -> Floats:
    """Estimates x scales, each row scaled so that its largest is 1."""
    variance = _SCALES**2 + error[:, None] ** 2
    surprise = estimate[:, None] ** 2 / variance + np.log(variance)
    return np.asarray(np.exp((surprise.min(axis=1, keepdims=True) - surprise) / 2))
