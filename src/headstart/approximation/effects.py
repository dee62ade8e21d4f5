"""Recovers small effects of actions on rewards and endings, which a network's lasso shrinks away.

An offer that moves a rate by a point can be worth millions, and be plain in a long log, and still add next
to nothing to the likelihood of a row. Such terms are added one by one, under the extended BIC.
"""

import jax
import numpy as np

from headstart.approximation.model import Effects, Model, predict
from headstart.approximation.replay import Array, ReplayBuffer
from headstart.approximation.threads import jit, one_blas_thread

_MOST_TERMS = 8  # for each output
_QUANTILES = 0.2, 0.4, 0.6, 0.8
_LEAST_ROWS = 30  # that a term must rest on
_MOST_CELLS = 50_000_000  # rows x terms

_predict = jit(predict)


@one_blas_thread()
def with_effects(model: Model, data: ReplayBuffer) -> Model:
    z = model.encoding.encode(data.x)
    candidates = _candidates(z)
    rows = slice(None, None, len(z) * len(candidates.column) // _MOST_CELLS + 1)
    z, actions, reward, ended = z[rows], data.action[rows], data.reward[rows], data.terminated[rows]
    found = _predicted(model, z, actions)
    terms, chance = candidates.terms(z, actions).astype(np.float32), found[:, 2]
    outputs = [_of_reward(reward - found[:, end], ended == end) for end in (0, 1)]
    outputs.append((ended - chance, chance * (1 - chance)))

    fields, coefficients = np.zeros((4, 3, _MOST_TERMS)), np.zeros((3, _MOST_TERMS, 3), np.float32)
    for output, (scores, information) in enumerate(outputs):
        chosen, sizes = _select(terms, actions, data.n_actions, scores, information)
        for slot, (term, action) in enumerate(chosen):
            fields[:, output, slot] = (
                candidates.column[term],
                candidates.knot[term],
                candidates.side[term],
                action,
            )
        coefficients[output, : len(chosen), output] = sizes
    column, knot, side, acting = fields.reshape(4, -1).astype(np.float32)
    return model._replace(
        effects=Effects(column.astype(np.int32), knot, side, acting, coefficients.reshape(-1, 3))
    )


def _candidates(z: Array) -> Effects:
    terms = [(0, -1e9, 1)]
    for column, values in enumerate(z.T):
        knots = np.unique(np.quantile(values, _QUANTILES, method="lower"))
        terms += [(column, knot + 1e-4, side) for knot in knots[knots < values.max()] for side in (-1, 1)]
        terms.append((column, 0, 0))
    column, knot, side = np.array(terms, np.float32).T
    return Effects(np.array(column, np.int32), knot, side, np.full(len(terms), -1), None)


def _predicted(model: Model, z: Array, actions: Array, size: int = 4096) -> Array:
    """Both rewards and the chance of ending, in parts of one size, so that it compiles once."""
    parts = []
    for first in range(0, len(z), size):
        rows = np.arange(first, first + size) % len(z)
        after = jax.device_get(_predict(model, z[rows], actions[rows], 0 * z[rows]))
        parts.append(np.c_[after.rewards, after.termination])
    return np.concatenate(parts)[: len(z)].astype(float)


def _of_reward(residuals: Array, is_known: Array) -> tuple[Array, Array]:
    """Each row's score and Fisher information, under Gaussian noise."""
    precision = is_known / max((residuals**2 * is_known).sum() / max(is_known.sum(), 1), 1e-300)
    return residuals * precision, precision


def _select(
    terms: Array, actions: Array, n_actions: int, scores: Array, information: Array
) -> tuple[list[tuple[int, int]], Array]:
    """Pairs of a term and an action, and their coefficients by one Newton step."""
    by_action = [np.flatnonzero(actions == action) for action in range(n_actions)]

    def summed(weights: Array, power: int) -> Array:
        """For each action, and then for all together."""
        sums = np.array(
            [weights[rows].astype(np.float32) @ terms[rows] ** power for rows in by_action], float
        )
        return np.vstack([sums, sums.sum(axis=0)])

    scale = information.max() or 1.0  # keeps single precision in range
    norms, is_wide = summed(information / scale, 2), summed(1.0 * (information > 0), 2) >= _LEAST_ROWS
    bar = np.log(len(terms)) + 2 * np.log(norms.size)
    chosen: list[tuple[int, int]] = []
    design, sizes, left = np.zeros((len(terms), 0)), np.zeros(0), scores
    while len(chosen) < _MOST_TERMS:
        # Where noise is uneven, the sum of the squared scores is the truer variance.
        variances = np.maximum(norms, summed(left**2 / scale, 2))
        gains = summed(left / scale**0.5, 1) ** 2 / np.where(is_wide & (variances > 0), variances, np.inf)
        if gains.max() <= bar:
            break
        action, term = divmod(int(gains.argmax()), terms.shape[1])
        chosen.append((term, action if action < n_actions else -1))
        design = np.c_[design, terms[:, term] * ((actions == action) | (action == n_actions))]
        sizes = np.linalg.lstsq(design.T * information @ design, design.T @ scores)[0]
        left = scores - information * (design @ sizes)
    return chosen, sizes
