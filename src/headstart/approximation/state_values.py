"""A policy's state values, by temporal differences on the logged steps that it might have taken."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from headstart.approximation.network import Layers, Tensor, affine, hidden, initial_layers
from headstart.approximation.replay import Array
from headstart.approximation.supervised import HIDDEN, fit_network
from headstart.approximation.threads import one_blas_thread

_BOUND = 10.0  # on the network's output, which keeps it from running away where the log is thin


class TDExamples(NamedTuple):
    inputs: Tensor
    next_inputs: Tensor
    reward: Tensor
    going: Tensor  # the discount, or 0 at an ending


class StateValues(NamedTuple):
    layers: Layers
    offset: float
    unit: float

    def with_activations(self, inputs: Array) -> tuple[Array, Array]:
        activations = hidden(self.layers, inputs.astype(np.float32))
        outputs = np.clip(affine(self.layers[-1], activations)[:, 0], -_BOUND, _BOUND)
        return self.offset + self.unit * outputs.astype(float), activations


@one_blas_thread()
def fit_state_values(
    steps: TDExamples, ratios: Array, random: np.random.Generator, updates: int
) -> StateValues:
    """Steps are drawn in proportion to their importance `ratios`."""
    chances = ratios / ratios.sum()
    horizon = 1 / max(1 - chances @ steps.going, 1 / len(ratios))
    offset = horizon * (chances @ steps.reward)
    surprise = steps.reward + (steps.going - 1) * offset
    unit = np.sqrt(horizon * (chances @ surprise**2))
    scaled = steps._replace(reward=surprise / max(unit, 1e-300))
    examples = TDExamples(*(each.astype(np.float32) for each in scaled))
    layers = initial_layers([steps.inputs.shape[1], *HIDDEN, 1], random)
    # An error that lasts for many steps shows in a TD error only in part, but counts in full.
    layers = fit_network(_misfit, layers, examples, chances, updates, random, noise=horizon**-0.5)
    return StateValues(layers, offset, unit)


def _misfit(layers: Layers, batch: TDExamples) -> Tensor:
    """The log of the mean square TD error: its likelihood, at whatever variance it has."""
    here, ahead = (
        affine(layers[-1], hidden(layers, each))[:, 0] for each in (batch.inputs, batch.next_inputs)
    )
    targets = batch.reward + batch.going * jax.lax.stop_gradient(jnp.clip(ahead, -_BOUND, _BOUND))
    return jnp.log(((here - targets) ** 2).mean() + 1e-6) / 2
