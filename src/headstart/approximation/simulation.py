"""A model as a simulator. Each new number of states compiles once."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from headstart.approximation.action_values import CAUTIOUS, ActionValues, Units, values_and_advantages
from headstart.approximation.model import Model, predict
from headstart.approximation.network import Layers, Tensor
from headstart.approximation.replay import Array
from headstart.approximation.threads import jit

MOST_STEPS = 500


class SimulatedStep(NamedTuple):
    next_z: Array  # a draw, given that the episode goes on
    reward: Array  # the expected one
    termination: Array  # a probability
    next_legal: Array


def simulate_step(model: Model, z: Array, actions: Array, noise: Array) -> SimulatedStep:
    """One step from each encoded state, given standard normal noise of the same shape."""
    return SimulatedStep(*map(np.asarray, _step(model, z, actions, noise)))


def simulate_returns(
    model: Model, policy: ActionValues, xs: Array, legal: Array, discount: float, random: np.random.Generator
) -> Array:
    """The greedy policy's discounted return from each state, over three horizons: 95% of the weight."""
    z, steps = model.encoding.encode(xs), round(3 / max(1 - discount, 3 / MOST_STEPS))
    noise = random.standard_normal((steps, *z.shape), np.float32)
    # The policy may be older than the model, and have its own encoding.
    new, old = model.encoding, policy.encoding
    recode = np.array([new.scale / old.scale, (new.centre - old.centre) / old.scale], np.float32)
    return np.asarray(_returns(model, policy.layers, policy.units, recode, z, legal, discount, noise), float)


@jit
def _step(model: Model, z: Tensor, actions: Tensor, noise: Tensor) -> SimulatedStep:
    after = predict(model, z, actions, noise)
    return SimulatedStep(after.next_z, after.reward, after.termination, after.next_legal)


@jit
def _returns(
    model: Model,
    layers: Layers,
    units: Units,
    recode: Tensor,
    z: Tensor,
    legal: Tensor,
    discount: Tensor,
    noise: Tensor,
) -> Tensor:
    def step(carry: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        z, legal, weight = carry
        advantages = values_and_advantages(layers, units, recode[0] * z + recode[1])[1][:, CAUTIOUS]
        after = predict(model, z, jnp.where(legal, advantages, -jnp.inf).argmax(-1), noise)
        carry = after.next_z, after.next_legal, weight * discount * (1 - after.termination)
        return carry, weight * after.reward

    return jax.lax.scan(step, (z, legal, jnp.ones(len(z))), noise)[1].sum(0)
