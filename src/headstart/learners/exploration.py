"""How a learner turns its values into a choice of action."""

import math

import numpy as np

from headstart.arrays import Floats
from headstart.engine.prng import PRNGKey, any_of, chance, weighted
from headstart.guidance.schedules import Rate
from headstart.jit.compiling import Part
from headstart.jit.intrinsics import rarely
from headstart.learners.q_table import QTable


class Exploration(Part):
    rate: Rate

    def choose(self, table: QTable, state: int, key: PRNGKey) -> int:
        raise NotImplementedError

    def expected_value(self, table: QTable, state: int) -> float:
        """The mean of Q(state, a) over the actions a that `choose` picks."""
        raise NotImplementedError


class EpsilonGreedy(Exploration):
    """Any legal action with chance ε, and otherwise the best."""

    def choose(self, table: QTable, state: int, key: PRNGKey) -> int:
        if rarely(chance(key, self.rate.at(state, 0))):
            return any_of(table.legal[state], key)
        return table.best_action(state, key)

    def expected_value(self, table: QTable, state: int) -> float:
        total, count = 0.0, 0
        for action in range(table.q.shape[1]):
            if table.legal[state, action]:
                total, count = total + table.q[state, action], count + 1
        epsilon = self.rate.at(state, 0)
        return (1 - epsilon) * table.best_value(state) + epsilon * total / count


class Softmax(Exploration):
    """Each legal action with a chance in proportion to exp(Q / temperature)."""

    weights: Floats  # room to work in

    def choose(self, table: QTable, state: int, key: PRNGKey) -> int:
        self._weigh(table, state)
        return weighted(self.weights, table.legal[state], key)

    def expected_value(self, table: QTable, state: int) -> float:
        self._weigh(table, state)
        total, weight = 0.0, 0.0
        for action in range(len(self.weights)):
            total += self.weights[action] * table.q[state, action]
            weight += self.weights[action]
        return total / weight

    def _weigh(self, table: QTable, state: int) -> None:
        temperature = max(self.rate.at(state, 0), 1e-300)
        for action in range(len(self.weights)):
            gap = table.q[state, action] - table.best_value(state) if table.legal[state, action] else -np.inf
            self.weights[action] = math.exp(gap / temperature)
