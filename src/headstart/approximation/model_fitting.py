"""Fits a model to a dataset."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from headstart.approximation.encoding import FeatureKind, fit_encoding
from headstart.approximation.examples import Examples, make_examples
from headstart.approximation.model import Coverage, Model, heads, novelty
from headstart.approximation.network import Layers, Tensor, hidden, initial_layers
from headstart.approximation.replay import Array, ReplayBuffer
from headstart.approximation.supervised import BATCH, HIDDEN, fit_network
from headstart.approximation.threads import one_blas_thread

SD_FLOOR = 0.02  # so that no residual weighs more than 50 typical ones
SD_WEIGHT = 0.1  # the means matter more than the spreads
RIDGE = 0.1  # the prior on leverage, in observations


@one_blas_thread()
def fit_model(
    data: ReplayBuffer,
    features: Sequence[FeatureKind],
    random: np.random.Generator,
    updates: int = 4000,
    previous: Model | None = None,
) -> Model:
    """Goes on from the network of `previous`, if there is one."""
    encoding, support = fit_encoding(features, data)
    baseline, examples, chances = make_examples(data, encoding, support)
    width, n_actions = len(encoding.source), data.n_actions
    sizes = [width + n_actions, *HIDDEN, 2 * (width + 2) + 1 + n_actions]
    first = previous.layers if previous else initial_layers(sizes, random)
    layers = fit_network(_misfit, first, examples, chances, updates, random)
    return Model(encoding, support, baseline, layers, _coverage(hidden(layers, examples.inputs), data))


def _misfit(layers: Layers, batch: Examples) -> Tensor:
    """Cross-entropy for flags. For numbers, β-NLL at β = ½ (Seitzer and others 2022): error² / 2σ.

    That is robust to states where the noise is large, yet fits the mean, which Huber's loss does not.
    """
    mean, log_sd, log_odds = heads(layers, hidden(layers, batch.inputs), batch.residuals.shape[1] - 2)
    square, sd = (mean - batch.residuals) ** 2, jax.lax.stop_gradient(jnp.exp(log_sd))
    sd_gradient = 1 - jnp.minimum(jax.lax.stop_gradient(square) / sd**2, 100)  # the Gaussian likelihood's
    numbers = square / (2 * (sd + SD_FLOOR)) + SD_WEIGHT * sd_gradient * log_sd
    log_odds += batch.log_odds
    flags = jax.nn.softplus(log_odds) - batch.flags * log_odds
    return ((batch.residual_weights * numbers).sum() + (batch.flag_weights * flags).sum()) / BATCH


def _coverage(activations: Array, data: ReplayBuffer) -> Coverage:
    ridge = (RIDGE * np.mean(activations**2, dtype=float) + 1e-12) * np.eye(activations.shape[1])
    whitening, total = [], 0.0
    for action in range(data.n_actions):
        seen = activations[data.action == action].astype(float)
        whitening.append(np.linalg.inv(np.linalg.cholesky(seen.T @ seen + ridge)).T)
        total += novelty(seen, whitening[-1]).sum()
    return Coverage(np.array(whitening, np.float32), np.float32(total / len(data)))
