"""Fits a model's closed-form baseline, and turns what that misses into examples for its network."""

from typing import NamedTuple

import numpy as np

from headstart.approximation.encoding import Encoding, Support
from headstart.approximation.model import Baseline
from headstart.approximation.network import Tensor, affine
from headstart.approximation.regression import sparse_regression
from headstart.approximation.replay import Array, ReplayBuffer

SURE = 30.0  # the log odds of a flag that has never gone the other way
TERMINAL_SHARE = 1 / 16  # of each batch, set aside for endings: they are rare, and decide the most


class Examples(NamedTuple):
    """A row to a transition. A weight of zero marks a target that is unknown, or needs no learning."""

    inputs: Tensor
    residuals: Tensor  # of the numbers, at unit mean square
    residual_weights: Tensor
    flags: Tensor
    flag_weights: Tensor
    log_odds: Tensor  # the baseline's


def make_examples(
    data: ReplayBuffer, encoding: Encoding, support: Support
) -> tuple[Baseline, Examples, Array]:
    """Also gives the chance of drawing each row, which the weights undo."""
    z, next_z = encoding.encode(data.x), encoding.encode(data.next_x)
    inputs = np.c_[z, np.eye(data.n_actions, dtype=np.float32)[data.action]]
    linear, spread, residuals, residual_weights = _numbers(data, inputs, next_z - z, support.binary)
    table, flags, flag_weights, log_odds = _flags(data, z > 0, next_z > 0, support.binary)

    chances = 1 + data.terminated * TERMINAL_SHARE * len(data) / max(data.terminated.sum(), 1)
    importance = (chances.mean() / chances)[:, None]
    # The final reward is conditional on ending, so drawing more endings does not bias it.
    residual_weights[:, :-1] *= importance
    columns = inputs, residuals, residual_weights, flags, importance * flag_weights, log_odds
    baseline = Baseline(*(each.astype(np.float32) for each in (linear, spread, table)))
    return baseline, Examples(*(each.astype(np.float32) for each in columns)), chances / chances.sum()


def _numbers(
    data: ReplayBuffer, inputs: Array, change: Array, binary: Array
) -> tuple[Array, Array, Array, Array]:
    ended = data.terminated
    numbers = np.c_[change * ~binary, data.reward, data.reward]
    known = np.c_[~ended[:, None] & ~binary, ~ended, ended]
    linear = np.zeros((inputs.shape[1] + 1, numbers.shape[1]))
    linear[:, :-1] = sparse_regression(inputs[~ended], numbers[~ended, :-1])
    linear[-1, -1] = data.reward[ended].mean() if ended.any() else 0.0

    residuals = known * (numbers - affine(linear, inputs))
    spread = np.sqrt((residuals**2).sum(0) / np.maximum(known.sum(0), 1))
    rounding = np.r_[np.full(len(binary), 1e-5), np.full(2, 1e-7 * abs(data.reward).max())]
    inexact = spread > rounding
    return linear, spread * inexact, residuals / np.where(inexact, spread, np.inf), 1.0 * known * inexact


def _flags(data: ReplayBuffer, now: Array, then: Array, binary: Array) -> tuple[Array, Array, Array, Array]:
    going = ~data.terminated[:, None]
    flags = np.c_[then, data.terminated, data.next_legal]
    known = np.c_[going & binary, np.ones_like(going), np.repeat(going, data.n_actions, 1)]
    now = np.c_[now, np.zeros((len(data), data.n_actions + 1), bool)]
    yes = np.array([(known & flags & was).sum(0) for was in (~now, now)])
    no = np.array([(known & ~flags & was).sum(0) for was in (~now, now)])
    table = np.where(yes * no > 0, np.log((yes + 1) / (no + 1)), np.where(yes > 0, SURE, -SURE))

    # Like the residuals, each flag is weighed to unit variance, or the lasso would drop a rare one's causes.
    variance = (yes * no / np.maximum(yes + no, 1)).sum(0) / np.maximum(known.sum(0), 1)
    weights = known / np.sqrt(np.where(variance > 0, variance, np.inf))
    return table, flags, weights, np.where(now, table[1], table[0])
