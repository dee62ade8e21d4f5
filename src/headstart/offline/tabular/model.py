"""What a log says about each action: its worth under a policy, and how uncertain that is.

The *return* of a logged step is r + γ V(s'). An action's *lead* is the mean return of its steps,
less the mean return of all steps from that state.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from headstart.advice.advice import normalised
from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.policy_values import policy_values
from headstart.errors import InputError
from headstart.files.labelling import BLANK
from headstart.offline.steps import LoggedSteps
from headstart.offline.tabular.transitions import LoggedTransitions
from headstart.problems.tables.table import Table

# A few equal returns do not show that an action is certain, so its variance is pulled towards that
# of its state, as if by this many more steps.
_BORROWED_STEPS = 4
_MOST_SWEEPS = 50
_ALL = slice(None)


@dataclass(frozen=True)
class Advantages:
    """What the log says if some policy is followed after the first step.

    Attributes:
        values: The policy's value in each state.
        estimate, error: States x actions: each lead, and its standard error.
        baseline, spread: States x 1: the mean and the standard deviation of a state's returns.
    """

    values: Floats
    estimate: Floats
    error: Floats
    baseline: Floats
    spread: Floats


class LogModel:
    """The logged frequencies, over the log's states and one more: the *end*, which is worth 0.

    Where the log stops in a state in which nobody ever acted, that state is worth as much as an
    average one, and is as uncertain as states differ. It counts as one more state, *elsewhere*.
    """

    def __init__(self, log: LoggedSteps, rows: Ints | slice = _ALL) -> None:
        self.discount, self.elsewhere, self.end = log.discount, len(log.x), len(log.x) + 1
        self.shape = states, actions = len(log.x) + 2, len(log.actions)
        state, action, reward = log.state[rows], log.action[rows], log.reward[rows]
        next_state, terminated = log.next_state[rows], log.terminated[rows]
        pair = np.multiply(state, actions, dtype=np.int64)
        pair += action
        self.tries = self.samples = np.bincount(pair, minlength=states * actions).reshape(self.shape)
        self.visit_share: Floats = self.tries.sum(axis=1) / len(pair)
        self.behaviour = normalised(self.tries.astype(np.float64))

        counts_as = np.where(self.visit_share > 0, np.arange(states), self.elsewhere).astype(np.int32)
        target = counts_as[next_state]
        target[terminated] = self.end
        is_open = (next_state == BLANK) & ~terminated
        if is_open.any():  # such a step is left out, unless nothing else is known of its action
            kept = ~is_open | (np.bincount(pair, ~is_open)[pair] == 0)
            state, action, pair, target, reward = (
                each[kept] for each in (state, action, pair, target, reward)
            )
            self.samples = np.bincount(pair, minlength=states * actions).reshape(self.shape)

        self._mean_reward = self._by_pair(pair, reward) / np.maximum(self.samples, 1)
        surprise = self._mean_reward.ravel()[pair]
        np.subtract(reward, surprise, out=surprise)
        self._surprises = coo_array((surprise, (pair.astype(np.int32), target)), (states * actions, states))
        self._reward_squares = self._by_pair(pair, surprise**2)
        del pair

        self._moves = LoggedTransitions(state, action, target, self.samples)
        usual, by_pair = self._moves.under(self.behaviour), self._moves.by_pair
        self.transitions = by_pair
        departures = self._moves.for_outcomes(-2 * usual.data)
        departures += by_pair.data
        departures *= by_pair.data
        self._departures = coo_array((departures, by_pair.coords), by_pair.shape)
        self._usual_squared = _squared(usual)

    def advantages(self, policy: Floats) -> Advantages:
        chain = self._moves.under(policy)
        values = self._values(chain, (policy * self._mean_reward).sum(axis=1))
        later, share, samples = self.discount * values, self.behaviour, self.samples
        mean_later, mean_square = (
            (self._moves.by_pair @ each).reshape(self.shape) for each in (later, later**2)
        )
        squares = self._reward_squares + 2 * (self._surprises @ later).reshape(self.shape)
        squares = np.maximum(squares + samples * (mean_square - mean_later**2), 0)

        q = self._mean_reward + mean_later
        baseline = (share * q).sum(axis=1, keepdims=True)
        estimate = np.where(samples > 0, q - baseline, 0.0)
        total = (squares + samples * estimate**2).sum(axis=1, keepdims=True)
        state_variance = total / np.maximum(samples.sum(axis=1, keepdims=True) - 1, 1)
        steps = np.maximum(samples, 1)
        noise = (squares + _BORROWED_STEPS * state_variance) / (steps - 1 + _BORROWED_STEPS) / steps

        # Doubt about a next state's value counts only as far as this action leads there more, or
        # less, often than the others: Σ (P(s'|s,a) - P(s'|s))² doubt(s').
        # Borrowed variance stays out of it, or it would pile up along routes that are certain.
        seen_noise = squares / np.maximum(steps - 1, 1) / steps
        doubt = self.discount**2 * self._value_variance(chain, values, (policy**2 * seen_noise).sum(axis=1))
        inherited = (self._departures @ doubt).reshape(self.shape) + (self._usual_squared @ doubt)[:, None]
        own = (1 - 2 * share) * noise + (share**2 * noise).sum(axis=1, keepdims=True)
        return Advantages(
            values, estimate, np.sqrt(np.maximum(own + inherited, 0)), baseline, np.sqrt(state_variance)
        )

    def _values(self, chain: csr_array, reward: Floats) -> Floats:
        """The values of a chain, as a table with one action. Elsewhere leads to any logged step."""
        visited = np.flatnonzero(self.visit_share)
        offsets = chain.indptr.astype(np.int64)
        offsets[self.end :] += len(visited)
        next_state = np.concatenate([chain.indices, visited], dtype=np.uint32, casting="unsafe")
        chance, rewards = (
            np.append(chain.data, self.visit_share[visited]),
            np.repeat(reward, np.diff(offsets)),
        )
        table = Table(
            self.shape[0], 1, offsets, next_state, chance, rewards, next_state == self.end, self.visit_share
        )
        values = policy_values(table, np.where(table.legal[:, 0], 0, -1), self.discount)
        if not np.isfinite(values).all():
            raise InputError("some episodes in the log can never end; use a discount below 1")
        return values

    def _value_variance(self, chain: csr_array, values: Floats, own: Floats) -> Floats:
        """The variance of each state's value, taking the errors of different states as independent."""
        own[self.elsewhere] = self.visit_share @ (values - values[self.elsewhere]) ** 2
        passes_on, variance = _squared(chain), own
        for _ in range(_MOST_SWEEPS):
            before, variance = variance, own + self.discount**2 * (passes_on @ variance)
            if (variance <= 1.02 * before).all():
                break
        return np.asarray(variance)

    def _by_pair(self, pair: Ints, numbers: Floats) -> Floats:
        return np.asarray(np.bincount(pair, numbers, self.samples.size).reshape(self.shape), np.float64)


def _squared(chain: csr_array) -> csr_array:
    """Square each chance, in place."""
    chain.data **= 2
    return chain
