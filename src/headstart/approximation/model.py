"""A learnt model of one step: what follows a state and an action, and how little the data say about it.

Its *numbers* are each column's change, the reward if the episode goes on, and the reward if it ends.
Its *flags* are each binary column's next value, termination, and whether each action is legal next.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from headstart.approximation.encoding import Encoding, Support
from headstart.approximation.network import Layers, Tensor, affine, hidden

LOG_ODDS_UNIT = 3.0  # lets outputs of order one say that a flag is nearly sure
LOG_SD_RANGE = (-6.0, 2.0)  # relative to the baseline's residuals


class Baseline(NamedTuple):
    """The part of a model that has a closed form. The network learns what this misses."""

    linear: Tensor  # a layer from the inputs to the numbers
    spread: Tensor  # the root mean square of its residuals
    log_odds: Tensor  # 2 x flags: of each being set next, if it is clear now and if it is set


class Coverage(NamedTuple):
    """Where the data are, as Bayesian linear regression on the network's last activations φ sees it."""

    whitening: Tensor  # for each action, W such that the leverage φᵀ(ΦᵀΦ + λI)⁻¹φ is |φW|²
    mean_novelty: Tensor  # over the data; it falls as 1/n


class Effects(NamedTuple):
    """A few terms, each for one action or for all: a column, or a step in one, times a coefficient."""

    column: Tensor
    knot: Tensor
    side: Tensor  # of the knot on which the step is 1; or 0 for the column itself
    action: Tensor  # −1 for all
    coefficients: Tensor  # terms x (the reward if it goes on, that if it ends, and the log odds of ending)

    def terms(self, z: Tensor, actions: Tensor) -> Tensor:
        values = z[..., self.column]
        values = (self.side == 0) * values + (self.side * (values - self.knot) > 0)
        return values * ((self.action < 0) | (self.action == actions[..., None]))


class Model(NamedTuple):
    encoding: Encoding
    support: Support
    baseline: Baseline
    layers: Layers
    coverage: Coverage
    effects: Effects = Effects(*np.zeros((4, 0), np.int32), np.zeros((0, 3), np.float32))  # type: ignore[call-arg]


class Prediction(NamedTuple):
    next_z: Tensor
    reward: Tensor  # the expected one
    rewards: Tensor  # if the episode goes on, and if it ends
    termination: Tensor  # a probability
    next_legal: Tensor
    activations: Tensor


def heads(layers: Layers, activations: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """The residuals' means and log standard deviations, and what to add to the flags' log odds."""
    mean, log_sd, flags = jnp.split(affine(layers[-1], activations), [width + 2, 2 * width + 4], -1)
    # A column is either a number or a flag, so one output serves for both.
    log_odds = LOG_ODDS_UNIT * jnp.concatenate([mean[..., :width], flags], -1)
    return mean, jnp.maximum(log_sd, LOG_SD_RANGE[0]), log_odds


def predict(model: Model, z: Tensor, actions: Tensor, noise: Tensor) -> Prediction:
    """One step. `z` broadcasts against `actions`, and the standard normal `noise` against the next states.

    So actions can share their noise, which then cancels in the differences between them.
    """
    base, support, width = model.baseline, model.support, z.shape[-1]
    z = jnp.broadcast_to(z, (*actions.shape, width))
    inputs = jnp.concatenate([z, jax.nn.one_hot(actions, len(model.coverage.whitening))], -1)
    inputs = inputs.reshape(actions.size, -1)
    activations = hidden(model.layers, inputs)
    flat = affine(base.linear, inputs), activations, *heads(model.layers, activations, width)
    linear, activations, mean, log_sd, log_odds = (each.reshape(*actions.shape, -1) for each in flat)

    mean = linear + base.spread * mean
    sd = base.spread[:width] * jnp.exp(jnp.minimum(log_sd[..., :width], LOG_SD_RANGE[1]))
    numbers = _nearest(support, z + mean[..., :width] + sd * noise)
    usual = jnp.where(z > 0, base.log_odds[1, :width], base.log_odds[0, :width])
    flags = _draw_flags(support, usual + log_odds[..., :width], noise)
    log_odds = base.log_odds[0, width:] + log_odds[..., width:]
    effects = model.effects.terms(z, actions) @ model.effects.coefficients
    termination, legal = jax.nn.sigmoid(log_odds[..., 0] + effects[..., 2]), log_odds[..., 1:]
    rewards = mean[..., -2:] + effects[..., :2]
    return Prediction(
        next_z=jnp.where(support.binary, jnp.where(flags, support.high, support.low), numbers),
        reward=(1 - termination) * rewards[..., 0] + termination * rewards[..., 1],
        rewards=rewards,
        termination=termination,
        next_legal=legal >= jnp.minimum(legal.max(-1, keepdims=True), 0),  # at least the likeliest one
        activations=activations,
    )


def novelty(activations: Tensor, whitening: Tensor) -> Tensor:
    """The share of a prediction's variance that more data would remove: 1 where nothing is known."""
    leverage = ((activations @ whitening) ** 2).sum(-1)
    return leverage / (1 + leverage)


def _nearest(support: Support, z: Tensor) -> Tensor:
    spacing = jnp.where(support.spacing > 0, support.spacing, 1)
    rounded = support.low + spacing * jnp.round((z - support.low) / spacing)
    return jnp.clip(jnp.where(support.spacing > 0, rounded, z), support.low, support.high)


def _draw_flags(support: Support, log_odds: Tensor, noise: Tensor) -> Tensor:
    """Draws each binary column, and one column of each categorical feature by the Gumbel-max trick."""
    uniform = jnp.clip(jax.scipy.special.ndtr(noise), 1e-7, 1 - 1e-7)
    chance = jax.nn.sigmoid(log_odds)
    if len(support.groups) == 0:
        return uniform < chance
    score = chance / -jnp.log(uniform)
    best = (score[..., None, :] * support.groups).max(-1) @ support.groups
    return jnp.where(support.groups.any(0), score >= best, uniform < chance)
