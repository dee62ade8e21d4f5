"""Fits a network to examples, with as much regularisation as their number calls for."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from headstart.approximation import optimiser
from headstart.approximation.network import Layers, Tensor
from headstart.approximation.replay import Array
from headstart.approximation.threads import jit

HIDDEN = (64, 64)
BATCH, STEPS = 128, 32  # the rows in a step, and the steps in a compiled call
LASSO, DECAY = 1.5, 5.0  # each over √n, the size of the noise in a mean gradient

Misfit = Callable[[Layers, Any], Tensor]
"""The mean loss on a batch of examples."""


def fit_network(
    misfit: Misfit,
    layers: Layers,
    examples: Any,
    chances: Array,
    updates: int,
    random: np.random.Generator,
    noise: float = 1.0,
) -> Layers:
    """`examples` is a named tuple of arrays, whose rows are drawn with these `chances`.

    `noise` is that in one row's gradient, beside the signal.
    """
    state, descend = optimiser.start(layers), _descent(misfit)
    edges, noise_level = np.cumsum(chances)[:-1], np.float32(noise * len(chances) ** -0.5)
    for call, step_sizes in enumerate(optimiser.step_sizes(-(-updates // STEPS), STEPS)):
        rows = np.searchsorted(edges, random.random((STEPS, BATCH)))
        state = descend(state, type(examples)(*(each[rows] for each in examples)), step_sizes, noise_level)
        if call % 2 == 0:
            state = optimiser.rotate(state)
    fitted: Layers = jax.device_get(state.layers)
    return fitted


@cache
def _descent(misfit: Misfit) -> Callable[..., optimiser.Descent]:
    def descend(
        state: optimiser.Descent, batches: Any, step_sizes: Tensor, noise_level: Tensor
    ) -> optimiser.Descent:
        def loss(layers: Layers, batch: Any) -> Tensor:
            # A group lasso (Yuan and Lin 2006) on each input's weights shuts out those that mean nothing.
            lasso = jnp.sqrt((layers[0][:-1] ** 2).sum(1) + 1e-6).sum()
            return misfit(layers, batch) + LASSO * noise_level * lasso

        return optimiser.descend(loss, state, batches, step_sizes, DECAY * noise_level)

    return jit(descend)
