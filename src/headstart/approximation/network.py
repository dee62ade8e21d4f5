"""A multilayer perceptron that runs on NumPy's arrays and on JAX's alike."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

Tensor = Any  # an array of NumPy's or of JAX's
Layers = list[Tensor]  # a matrix to a layer, whose last row is the bias


def initial_layers(sizes: Sequence[int], random: np.random.Generator) -> Layers:
    """Random hidden layers, and an output of zero."""
    layers = [random.normal(0, (n + 1) ** -0.5, (n + 1, m)).astype(np.float32) for n, m in pairwise(sizes)]
    layers[-1][:] = 0
    return layers


def affine(layer: Tensor, inputs: Tensor) -> Tensor:
    return inputs @ layer[:-1] + layer[-1]


def activate(inputs: Tensor) -> Tensor:
    """A smooth rectifier like SiLU, gated by softsign, which needs no exponential."""
    return inputs * (0.5 + 0.5 * inputs / (1 + abs(inputs)))


def hidden(layers: Layers, inputs: Tensor) -> Tensor:
    """The activations of the last hidden layer."""
    for layer in layers[:-1]:
        inputs = activate(affine(layer, inputs))
    return inputs


def normalised_hidden(layers: Layers, inputs: Tensor) -> Tensor:
    """The same with the first layer at unit mean square, so that they stay bounded far from the data."""
    first = affine(layers[0], inputs)
    first = activate(first * ((first * first).mean(-1, keepdims=True) + 1e-5) ** -0.5)
    return hidden(layers[1:], first)
