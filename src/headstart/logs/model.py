"""What a log says about each action: its worth under a policy, and how uncertain that is.

The *return* of a logged step is r + γ V(s'). An action's *advantage* is the mean return of its steps,
less the mean return of all steps from that state.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from headstart.advice.advice import normalised
from headstart.arrays import Floats, Ints
from headstart.checks import check_size
from headstart.exact.evaluating import policy_values
from headstart.files.labelling import BLANK
from headstart.files.logs import Log
from headstart.problems.table import Table

# A few equal returns do not show that an action is certain, so its variance is pulled towards that
# of its state, as if by this many more steps.
_BORROWED_STEPS = 4
_MOST_SWEEPS = 50


@dataclass(frozen=True)
class Advantages:
    """States x actions of estimates and their standard errors, and two columns with a row for each state.

    Attributes:
        baseline: The mean return of a state's steps.
        spread: Their standard deviation.
    """

    estimate: Floats
    error: Floats
    baseline: Floats
    spread: Floats


class LogModel:
    """A table of the logged frequencies, with one more state: *elsewhere*.

    Elsewhere stands for every state in which the log stops before anyone acted. It is worth as much as
    an average logged step, and is as uncertain as logged states differ.
    """

    def __init__(self, log: Log, reward: Floats, discount: float) -> None:
        self.discount, self.elsewhere = discount, len(log.states)
        self.shape = states, actions = len(log.states) + 1, len(log.actions)
        check_size(*self.shape)
        pair = log.state * actions + log.action
        self.tries: Ints = np.bincount(pair, minlength=states * actions).reshape(self.shape)
        self.visit_share: Floats = self.tries.sum(axis=1) / len(pair)
        self.behaviour = normalised(self.tries.astype(np.float64))
        self.behaviour[self.elsewhere, 0] = 1

        # A step whose sequel is unknown is left out, unless nothing else is known of its action.
        is_open = (log.next_state == BLANK) & ~log.terminated
        target = np.where(self.visit_share[log.next_state] > 0, log.next_state, self.elsewhere)
        target[log.terminated] = states
        if is_open.any():
            kept = ~is_open | (np.bincount(pair, ~is_open)[pair] == 0)
            pair, target, reward = pair[kept], target[kept], reward[kept]
        self.samples: Ints = np.bincount(pair, minlength=states * actions).reshape(self.shape)
        self.mean_reward = self._pair_means(pair, reward)
        self.reward_variance = self._pair_means(pair, (reward - self.mean_reward.ravel()[pair]) ** 2)

        outcome, keys = pd.factorize(pair * (states + 1) + target, sort=True)
        count = np.bincount(outcome)
        pair, target = np.divmod(keys, states + 1)
        chance, reward = count / self.samples.ravel()[pair], np.bincount(outcome, reward) / count
        self.table = self._table(pair, target, chance, reward)

        on = target < states
        pair, target, chance, reward = pair[on], target[on], chance[on], reward[on]
        offsets = np.append(0, np.cumsum(np.bincount(pair, minlength=states * actions)))

        def by_outcome(weights: Floats) -> csr_array:
            return csr_array((weights, target, offsets), (states * actions, states))

        self._moves = by_outcome(chance)
        self._surprises = by_outcome(chance * (reward - self.mean_reward.ravel()[pair]))
        usual = self._moves_under(self.behaviour)
        usual.sort_indices()
        self._usual_squared = usual.power(2)
        self._departures = by_outcome(
            chance * (chance - 2 * usual[pair // actions, target]) if on.any() else chance
        )

    def values(self, policy: Floats) -> Floats:
        return policy_values(self.table, policy, self.discount)

    def advantages(self, policy: Floats, values: Floats) -> Advantages:
        """Each action's advantage if `policy`, which has these `values`, is followed afterwards."""
        later = self.discount * values
        mean_later = (self._moves @ later).reshape(self.shape)
        q = self.mean_reward + mean_later
        variance = (self._moves @ later**2 + 2 * (self._surprises @ later)).reshape(self.shape)
        squares = self.samples * np.maximum(self.reward_variance + variance - mean_later**2, 0)

        share = self.behaviour
        baseline = (share * q).sum(axis=1, keepdims=True)
        estimate = np.where(self.tries > 0, q - baseline, 0.0)
        total = (squares + self.samples * estimate**2).sum(axis=1, keepdims=True)
        state_variance = total / np.maximum(self.samples.sum(axis=1, keepdims=True) - 1, 1)
        steps = np.maximum(self.samples, 1)
        noise = (squares + _BORROWED_STEPS * state_variance) / (steps - 1 + _BORROWED_STEPS) / steps

        # Doubt about a next state's value counts only as far as this action leads there more, or
        # less, often than the others: Σ (P(s'|s,a) - P(s'|s))² doubt(s').
        doubt = self.discount**2 * self._value_variance(policy, values, noise)
        inherited = (self._departures @ doubt).reshape(self.shape) + (self._usual_squared @ doubt)[:, None]
        own = (1 - 2 * share) * noise + (share**2 * noise).sum(axis=1, keepdims=True)
        return Advantages(
            estimate, np.sqrt(np.maximum(own + inherited, 0)), baseline, np.sqrt(state_variance)
        )

    def _value_variance(self, policy: Floats, values: Floats, noise: Floats) -> Floats:
        """The variance of each state's value, taking the errors of different states as independent."""
        own = (policy**2 * noise).sum(axis=1)
        own[self.elsewhere] = self.visit_share @ (values - values[self.elsewhere]) ** 2
        passes_on, variance = self.discount**2 * self._moves_under(policy).power(2), own
        for _ in range(_MOST_SWEEPS):
            before, variance = variance, own + passes_on @ variance
            if (variance <= 1.02 * before).all():
                break
        return np.asarray(variance)

    def _moves_under(self, policy: Floats) -> csr_array:
        """States x states: the chance of each move."""
        offsets = np.arange(self.shape[0] + 1) * self.shape[1]
        return csr_array((policy.ravel(), np.arange(policy.size), offsets)) @ self._moves

    def _pair_means(self, pair: Ints, numbers: Floats) -> Floats:
        sums = np.bincount(pair, numbers, self.samples.size).reshape(self.shape)
        return np.asarray(sums / np.maximum(self.samples, 1))

    def _table(self, pair: Ints, target: Ints, chance: Floats, reward: Floats) -> Table:
        visited = np.flatnonzero(self.visit_share)
        pair = np.append(pair, np.full(len(visited), self.elsewhere * self.shape[1]))
        target = np.append(target, visited)
        return Table.from_outcomes(
            self.shape,
            state=pair // self.shape[1],
            action=pair % self.shape[1],
            next_state=np.minimum(target, self.elsewhere),
            probability=np.append(chance, self.visit_share[visited]),
            reward=np.append(reward, np.zeros(len(visited))),
            done=target > self.elsewhere,
            start=self.visit_share,
        )
