"""SOAP (Vyas and others 2024): Adam, in the eigenvectors of each layer's gradient covariances."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from headstart.approximation.network import Layers, Tensor
from headstart.approximation.threads import jit

MOMENTUM, MEMORY = 0.9, 0.99  # of the gradient's mean, and of its second moments
PEAK_STEP_SIZE = 0.01
WARM_UP = 32  # steps


class Moments(NamedTuple):
    """One layer's state. `mean` and `square` are of the rotated gradient."""

    mean: Tensor
    square: Tensor
    row_covariance: Tensor
    column_covariance: Tensor
    row_basis: Tensor
    column_basis: Tensor


class Descent(NamedTuple):
    layers: Layers
    moments: list[Moments]
    steps: Tensor


def start(layers: Layers) -> Descent:
    def moments(layer: Tensor) -> Moments:
        rows, columns = (np.eye(n, dtype=np.float32) for n in layer.shape)
        return Moments(0 * layer, 0 * layer, 0 * rows, 0 * columns, rows, columns)

    return Descent(layers, [moments(layer) for layer in layers], np.float32(0))


def step_sizes(calls: int, steps: int) -> Tensor:
    """Calls x steps. They fall linearly to zero, so that a fit ends free of the noise of its last batches."""
    done = np.arange(1, calls * steps + 1)
    shape = np.minimum(done / WARM_UP, 1) * (1 - done / (done[-1] + 1))
    return (PEAK_STEP_SIZE * shape).astype(np.float32).reshape(calls, steps)


def descend(
    loss: Callable[[Layers, Tensor], Tensor], state: Descent, batches: Tensor, sizes: Tensor, decay: Tensor
) -> Descent:
    """One step for each batch and step size, with decoupled weight decay."""

    def step(state: Descent, inputs: Tensor) -> tuple[Descent, None]:
        (batch, size), steps = inputs, state.steps + 1
        unbias = jnp.sqrt(1 - MEMORY**steps) / (1 - MOMENTUM**steps)
        gradients = jax.grad(loss)(state.layers, batch)
        moments = [_observe(*pair) for pair in zip(state.moments, gradients, strict=True)]
        layers = [
            layer - size * (unbias * _direction(each) + decay * layer)
            for layer, each in zip(state.layers, moments, strict=True)
        ]
        return Descent(layers, moments, steps), None

    return jax.lax.scan(step, state, (batches, sizes))[0]


def _observe(old: Moments, gradient: Tensor) -> Moments:
    rotated = old.row_basis.T @ gradient @ old.column_basis
    return old._replace(
        mean=MOMENTUM * old.mean + (1 - MOMENTUM) * rotated,
        square=MEMORY * old.square + (1 - MEMORY) * rotated**2,
        row_covariance=MEMORY * old.row_covariance + gradient @ gradient.T,
        column_covariance=MEMORY * old.column_covariance + gradient.T @ gradient,
    )


def _direction(moments: Moments) -> Tensor:
    return moments.row_basis @ (moments.mean / (jnp.sqrt(moments.square) + 1e-8)) @ moments.column_basis.T


@jit
def rotate(state: Descent) -> Descent:
    """Moves to the present eigenvectors, and carries the moments over."""

    def rotated(old: Moments) -> Moments:
        rows, columns = jnp.linalg.eigh(old.row_covariance)[1], jnp.linalg.eigh(old.column_covariance)[1]
        left, right = rows.T @ old.row_basis, old.column_basis.T @ columns
        mean, square = left @ old.mean @ right, left**2 @ old.square @ right**2
        return old._replace(mean=mean, square=square, row_basis=rows, column_basis=columns)

    return state._replace(moments=[rotated(each) for each in state.moments])
