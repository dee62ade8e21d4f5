"""Fits values to a dataset and a model, by approximate policy iteration."""

import jax
import jax.numpy as jnp
import numpy as np

from headstart.approximation import optimiser
from headstart.approximation.action_values import ActionValues, Units, fit_units, values_and_advantages
from headstart.approximation.model import Model
from headstart.approximation.network import Layers, Tensor, initial_layers
from headstart.approximation.replay import Array, ReplayBuffer
from headstart.approximation.rollouts import EncodedStates, RolloutDraws, Targets, Task, roll_out
from headstart.approximation.threads import jit, one_blas_thread

HIDDEN = (64, 64)
ROLLOUTS, LENGTH = 64, 16  # an iteration's
BATCH = 128
DECAY = 0.01
TAIL_ROWS = 50  # too few to trust the model beyond
LONGEST = 10_000  # steps: the horizon that bounds values at a discount of 1
GAP_FLOOR = 0.3  # of the mean gap between actions: no state weighs over four times as much as a typical one


@one_blas_thread()
def fit_values(
    data: ReplayBuffer,
    model: Model,
    discount: float,
    random: np.random.Generator,
    iterations: int = 600,
    previous: ActionValues | None = None,
    *,
    caution: float = 0.0,
    optimism: float = 0.0,
    keeps_to_data: bool = False,
) -> ActionValues:
    """The optimal values.

    The cautious head pays `caution` typical rewards for a unit of novelty, and the optimistic head
    earns `optimism`. If it `keeps_to_data`, both pay far more for leaving the `familiar_range`.
    """
    z = model.encoding.encode(data.x)
    familiar = familiar_range(z, model, keeps_to_data)
    task = _task(data, model, discount, np.array([-caution, optimism]), familiar)
    real = EncodedStates(z, data.legal)
    sizes = [z.shape[1], *HIDDEN, 2 * (data.n_actions + 1)]
    state = optimiser.start(previous.layers if previous else initial_layers(sizes, random))
    states, on_device = _take(real, random.integers(len(data), size=ROLLOUTS)), jax.device_put(task)
    for call, step_sizes in enumerate(optimiser.step_sizes(iterations, ROLLOUTS * LENGTH // BATCH)):
        draws = RolloutDraws(
            restarts=_take(real, random.integers(len(data), size=(LENGTH, ROLLOUTS))),
            noise=random.standard_normal((LENGTH, ROLLOUTS, z.shape[1]), np.float32),
            uniform=random.random((LENGTH, ROLLOUTS, 2 + data.n_actions), np.float32),
        )
        order = random.permutation(ROLLOUTS * LENGTH).reshape(-1, BATCH)
        state, states = _iterate(on_device, state, states, draws, order, step_sizes)
        if call % 8 == 0:
            state = optimiser.rotate(state)
    return ActionValues(model.encoding, task.units, jax.device_get(state.layers))


def _take(states: EncodedStates, rows: Array) -> EncodedStates:
    return EncodedStates(states.z[rows], states.legal[rows])


def familiar_range(z: Array, model: Model, keeps_to_data: bool) -> Array:
    """2 x columns: the bounds past which lie only a few rows. Rows pile up at a limit, which is no tail."""
    unbounded = np.outer([-np.inf, np.inf], np.ones(z.shape[1]))
    if not (tails := keeps_to_data * min(TAIL_ROWS, len(z) // 100)):
        return unbounded
    bounds = np.quantile(z, [tails / len(z), 1 - tails / len(z)], axis=0, method="nearest")
    is_limit = (bounds == [z.min(axis=0), z.max(axis=0)]) & (model.support.spacing == 0)
    return np.where(is_limit | model.support.binary, unbounded, bounds + np.array([[-1e-3], [1e-3]]))


def _task(data: ReplayBuffer, model: Model, discount: float, weights: Array, familiar: Array) -> Task:
    """A return is a weighted mean of final rewards and of others kept up for ever, so those bound it."""
    units, horizon = fit_units(data, discount), 1 / max(1 - discount, 1 / LONGEST)
    extremes = np.where(data.terminated, 1, horizon) * data.reward - units.offset
    bonus = weights * units.reward
    low = np.full(2, extremes.min() - units.value)
    high = extremes.max() + units.value + horizon * np.maximum(bonus, 0)
    return Task(
        model, units, *(np.asarray(each, np.float32) for each in (discount, bonus, low, high, familiar))
    )


@jit
def _iterate(
    task: Task,
    state: optimiser.Descent,
    states: EncodedStates,
    draws: RolloutDraws,
    order: Tensor,
    step_sizes: Tensor,
) -> tuple[optimiser.Descent, EncodedStates]:
    states, targets = roll_out(task, state.layers, states, draws)
    batches = Targets(*(each.reshape(-1, *each.shape[2:])[order] for each in targets))
    state = optimiser.descend(
        lambda layers, batch: _loss(layers, task.units, batch), state, batches, step_sizes, DECAY
    )
    return state, states


def _loss(layers: Layers, units: Units, batch: Targets) -> Tensor:
    """The sum of each output's log mean square error: its likelihood, with its own unknown variance."""
    values, advantages = values_and_advantages(layers, units, batch.z)
    shares = (batch.legal / batch.legal.sum(-1, keepdims=True))[:, None]

    def variance(by_action: Tensor) -> Tensor:
        centred = (by_action - (shares * by_action).sum(-1, keepdims=True)) / units.reward
        return (shares * centred**2).sum(-1)

    # Where actions are close, a small error changes the choice.
    gap = jax.lax.stop_gradient(jnp.sqrt(variance(advantages)))
    advantage_error = variance(advantages - batch.backups) / (gap + GAP_FLOOR * gap.mean(0) + 1e-4)
    value_error = ((values - batch.returns) / units.reward) ** 2
    return (jnp.log(value_error.mean(0) + 1e-6) + jnp.log(advantage_error.mean(0) + 1e-6)).sum()
