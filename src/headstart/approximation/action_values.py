"""Fitted action values, frozen. Acting on them needs NumPy alone."""

from typing import NamedTuple

import numpy as np

from headstart.approximation.encoding import Encoding
from headstart.approximation.network import Layers, Tensor, affine, normalised_hidden
from headstart.approximation.replay import Array, ReplayBuffer

CAUTIOUS, OPTIMISTIC = 0, 1  # the network's two heads: one to deploy, and one to explore
ADVANTAGE_UNIT = 0.3  # of a reward's: actions differ by less than rewards do


class Units(NamedTuple):
    """What a value network's outputs mean in the problem's own rewards."""

    offset: Tensor  # the best single value for all states, which the network need not learn
    reward: Tensor  # the root mean square of the TD errors that it leaves
    value: Tensor  # that of their sum over the horizon


def fit_units(data: ReplayBuffer, discount: float) -> Units:
    """They follow any scaling of the rewards, and any shift of them where nothing ends."""
    going, mean = discount * ~data.terminated, data.reward.mean()
    horizon = 1 / max(1 - going.mean(), 1 / max(len(data), 100))
    reward = np.sqrt(np.mean((data.reward + (going - 1) * mean * horizon) ** 2))
    if reward <= 1e-7 * abs(mean):
        reward = abs(mean) or 1.0
    return Units(np.float32(mean * horizon), np.float32(reward), np.float32(reward * np.sqrt(horizon)))


def values_and_advantages(layers: Layers, units: Units, z: Tensor) -> tuple[Tensor, Tensor]:
    """States x heads, less the offset; and states x heads x actions, up to a constant for each state."""
    outputs = affine(layers[-1], normalised_hidden(layers, z))
    advantages = outputs[..., 2:].reshape(*z.shape[:-1], 2, (outputs.shape[-1] - 2) // 2)
    return units.value * outputs[..., :2], ADVANTAGE_UNIT * units.reward * advantages


class ActionValues(NamedTuple):
    encoding: Encoding
    units: Units
    layers: Layers

    def q(self, xs: Array, legal: Array | None = None, head: int = CAUTIOUS) -> Array:
        """States x actions. Given masks, illegal actions are −∞; their values are not fitted."""
        values, advantages = self._outputs(xs, head)
        if legal is not None:
            advantages = np.where(legal, advantages, -np.inf)
        return np.asarray(values + advantages - advantages.max(-1, keepdims=True))

    def with_activations(self, xs: Array) -> tuple[Array, Array]:
        """The states' values, and the last hidden layer."""
        activations = normalised_hidden(self.layers, self.encoding.encode(xs))
        return self._outputs(xs, CAUTIOUS)[0][..., 0], activations

    def _outputs(self, xs: Array, head: int) -> tuple[Array, Array]:
        values, advantages = values_and_advantages(self.layers, self.units, self.encoding.encode(xs))
        return self.units.offset + values[..., head, None].astype(float), advantages[..., head, :]


def zero_values(n_features: int, n_actions: int) -> ActionValues:
    """Every value is zero."""
    nothing, one = np.zeros(n_features), np.float32(1)
    encoding = Encoding(np.arange(n_features), np.full(n_features, -1), nothing, nothing + np.inf)
    layers = [np.zeros((n_features + 1, 1), np.float32), np.zeros((2, 2 * (n_actions + 1)), np.float32)]
    return ActionValues(encoding, Units(0 * one, one, one), layers)
