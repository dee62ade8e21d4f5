"""Clones the behaviour in a dataset."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from headstart.approximation.behaviour import Behaviour
from headstart.approximation.encoding import FeatureKind, fit_encoding
from headstart.approximation.network import Layers, Tensor, affine, hidden, initial_layers
from headstart.approximation.replay import ReplayBuffer
from headstart.approximation.supervised import BATCH, HIDDEN, fit_network
from headstart.approximation.threads import one_blas_thread


class _Examples(NamedTuple):
    z: Tensor
    taken: Tensor  # one-hot


@one_blas_thread()
def fit_behaviour(
    data: ReplayBuffer,
    features: Sequence[FeatureKind],
    random: np.random.Generator,
    updates: int,
) -> Behaviour:
    encoding = fit_encoding(features, data)[0]
    taken = np.eye(data.n_actions, dtype=np.float32)[data.action]
    examples = _Examples(encoding.encode(data.x), taken)
    layers = initial_layers([len(encoding.source), *HIDDEN, data.n_actions], random)
    layers[-1][-1] = np.log(taken.mean(0) + 0.5 / len(data))
    chances = np.full(len(data), 1 / len(data))
    return Behaviour(encoding, fit_network(_misfit, layers, examples, chances, updates, random))


def _misfit(layers: Layers, batch: _Examples) -> Tensor:
    return -(batch.taken * jax.nn.log_softmax(affine(layers[-1], hidden(layers, batch.z)))).sum() / BATCH
