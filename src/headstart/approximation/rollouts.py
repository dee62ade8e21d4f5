"""Targets for values, from rollouts in a model that back up every action at each state on the way."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from headstart.approximation.action_values import Units, values_and_advantages
from headstart.approximation.model import Model, Prediction, novelty, predict
from headstart.approximation.network import Layers, Tensor

TRACE = 0.9  # λ
RESTART = 0.05  # the chance, each step, of going back to a real state before the model's errors add up
BEYOND = 15.0  # the cost of leaving the familiar range, in units of novelty, which is at most 1
EPSILON = 0.1  # the chance of a random action, so that the states that a backup looks at get fitted too


class Task(NamedTuple):
    """What is being planned for. `bonus`, `low` and `high` have an entry for each head."""

    model: Model
    units: Units
    discount: Tensor
    bonus: Tensor  # the reward for a unit of novelty
    low: Tensor  # bounds on values, less the offset
    high: Tensor
    familiar: Tensor  # the lowest and the highest value of each column that the data cover


class EncodedStates(NamedTuple):
    z: Tensor
    legal: Tensor


class RolloutDraws(NamedTuple):
    """All that is random in the rollouts: steps x rollouts x ..."""

    restarts: EncodedStates
    noise: Tensor  # standard normal, for each column
    uniform: Tensor  # for whether to restart, for whether to act at random, and for each action


class Targets(NamedTuple):
    z: Tensor
    legal: Tensor
    backups: Tensor  # heads x actions
    returns: Tensor  # heads


def roll_out(
    task: Task, layers: Layers, states: EncodedStates, draws: RolloutDraws
) -> tuple[EncodedStates, Targets]:
    """Carries the rollouts on from `states`, half of them under each head. Returns are Watkins's Q(λ)."""
    each = jnp.arange(len(states.z))

    def step(states: EncodedStates, draws: RolloutDraws) -> tuple[EncodedStates, Tensor]:
        values, advantages = values_and_advantages(layers, task.units, states.z)
        values = jnp.clip(values, task.low, task.high)
        backups, after = _back_up(task, layers, states, draws.noise)
        # The network picks the action and the backup values it, so noise is not taken for gain.
        greedy = jnp.where(states.legal[:, None], advantages, -jnp.inf).argmax(-1)
        error = jnp.take_along_axis(backups, greedy[..., None], -1)[..., 0] - values
        random = (states.legal * (1 + draws.uniform[:, 2:])).argmax(-1)
        action = jnp.where(draws.uniform[:, 1] < EPSILON, random, greedy[each, each % 2])
        restart = (draws.uniform[:, 0] < RESTART + (1 - RESTART) * after.termination[action, each])[:, None]
        trace = task.discount * TRACE * (~restart & (greedy == action[:, None]))
        z = jnp.where(restart, draws.restarts.z, after.next_z[0, action, each])
        legal = jnp.where(restart, draws.restarts.legal, after.next_legal[action, each])
        return EncodedStates(z, legal), (states, backups, values, error, trace)

    def accumulate(later: Tensor, now: Tensor) -> tuple[Tensor, Tensor]:
        total = now[0] + now[1] * later
        return total, total

    states, (visited, backups, values, errors, traces) = jax.lax.scan(step, states, draws)
    totals = jax.lax.scan(accumulate, jnp.zeros_like(errors[0]), (errors, traces), reverse=True)[1]
    return states, Targets(visited.z, visited.legal, backups, jnp.clip(values + totals, task.low, task.high))


def _back_up(task: Task, layers: Layers, states: EncodedStates, noise: Tensor) -> tuple[Tensor, Prediction]:
    """r + bonus + γ V(s'), less the offset: states x heads x actions."""
    (count, n_actions), coverage = states.legal.shape, task.model.coverage
    actions = jnp.broadcast_to(jnp.arange(n_actions)[:, None], (n_actions, count))
    # An antithetic pair of draws cancels all the noise that is linear in the next state.
    after = predict(task.model, states.z, actions, jnp.stack([noise, -noise])[:, None])
    onward = values_and_advantages(layers, task.units, after.next_z.reshape(-1, noise.shape[-1]))[0]
    onward = jnp.clip(onward.reshape(2, n_actions, count, 2).mean(0), task.low, task.high)
    going = task.discount * (1 - after.termination)
    reward = after.reward + (going - 1) * task.units.offset
    is_beyond = ((after.next_z < task.familiar[0]) | (after.next_z > task.familiar[1])).any(-1).mean(0)
    # Centred, or the bonus would be a reason to make episodes longer or shorter.
    unusual = novelty(after.activations, coverage.whitening) - coverage.mean_novelty
    bonus = task.bonus * unusual[..., None] - abs(task.bonus) * (BEYOND * going * is_beyond)[..., None]
    backups = reward[..., None] + bonus + going[..., None] * onward
    return backups.transpose(1, 2, 0), after
