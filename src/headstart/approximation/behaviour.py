"""A logged behaviour, cloned by a network. Asking it needs NumPy alone."""

from typing import NamedTuple

import numpy as np

from headstart.approximation.encoding import Encoding
from headstart.approximation.network import Layers, affine, hidden
from headstart.approximation.replay import Array


class Behaviour(NamedTuple):
    """`calibration` has the knots of a map from the network's chances to true ones: one row of each."""

    encoding: Encoding
    layers: Layers
    calibration: Array = np.array([[0.0, 1.0], [0.0, 1.0]])

    def probabilities(self, xs: Array) -> Array:
        """States x actions."""
        logits = affine(self.layers[-1], hidden(self.layers, self.encoding.encode(xs))).astype(float)
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        chances = np.interp(odds / odds.sum(-1, keepdims=True), *self.calibration)
        return np.asarray(chances / chances.sum(-1, keepdims=True))


def calibration_of(chances: Array, happened: Array) -> Array:
    """By isotonic regression on held-out actions. The least likely counts as taken, so that none has 0."""
    from scipy.optimize import isotonic_regression

    order = chances.argsort()
    fit = isotonic_regression(np.r_[1.0, happened[order][1:]])
    middles = np.add.reduceat(chances[order], fit.blocks[:-1]) / fit.weights
    return np.array([middles, fit.x[fit.blocks[:-1]]])
