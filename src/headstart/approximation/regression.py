"""Least squares on the few inputs that the data support."""

import numpy as np

from headstart.approximation.replay import Array

MOST_TERMS = 24  # bounds the cost; the network takes what is left
KNOTS = (-0.7, 0.0, 0.7)  # the quartiles of a standardised normal input


def sparse_regression(inputs: Array, targets: Array) -> Array:
    """A layer, inputs + 1 by targets, by forward selection under the extended BIC (Chen and Chen 2008)."""
    rows, width = inputs.shape
    layer = np.zeros((width + 1, targets.shape[1]))
    if rows == 0:
        return layer
    input_mean, target_mean = inputs.mean(0, dtype=float), targets.mean(0, dtype=float)
    inputs, targets = inputs - input_mean, targets - target_mean
    # Bends compete too, or an input would be chosen merely to stand in for a curve in another.
    terms = np.concatenate([inputs, *(np.maximum(inputs, knot) for knot in KNOTS)], 1)
    terms -= terms.mean(0)
    gram, cross = terms.T @ terms, terms.T @ targets
    least_share = 1 - np.exp(-(np.log(rows) + 2 * np.log(width)) / rows)
    for column, total in enumerate((targets**2).sum(0)):
        chosen = _select(gram, cross[:, column], total, least_share, min(MOST_TERMS, rows // 4))
        chosen = np.unique(chosen % width)
        system = gram[np.ix_(chosen, chosen)]
        layer[chosen, column] = np.linalg.lstsq(system, cross[chosen, column], 1e-9)[0]
    layer[-1] = target_mean - input_mean @ layer[:-1]
    return layer


def _select(gram: Array, cross: Array, total: float, least_share: float, most: int) -> Array:
    """Adds the best input while it explains `least_share` of what is left, orthogonalising the rest to it."""
    chosen: list[int] = []
    left, norms, factor = total, gram.diagonal(), np.zeros((len(gram), 0))
    while len(chosen) < most and left > 1e-10 * total:
        gains = cross**2 / np.where(norms > 1e-6 * gram.diagonal() + 1e-12, norms, np.inf)
        best = int(gains.argmax())
        if gains[best] <= least_share * left:
            break
        column = (gram[best] - factor @ factor[best]) / np.sqrt(norms[best])
        cross, left = cross - column * cross[best] / np.sqrt(norms[best]), left - gains[best]
        norms, factor = norms - column**2, np.c_[factor, column]
        chosen.append(best)
    return np.array(chosen, int)
