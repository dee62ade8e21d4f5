"""The Bellman backup, q(s, a) = r(s, a) + discount Σ p(t | s, a) v(t), and greedy policies."""

from typing import NamedTuple, Self

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.chains import EPSILON, UNROLLED, Transitions
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.jit.compiling import Part, index, kernel
from headstart.problems.problem import NO_ACTION
from headstart.problems.tables.table import Table

ROUNDING = 32 * EPSILON  # a gain this small, as a share of the terms summed, may be mere rounding
TINY = 1e-290  # differences between smaller numbers have few digits


class ImprovementStep(NamedTuple):
    """What a step of improvement found."""

    changes: int  # states whose action changed
    converged: bool  # whether every value is accurate
    residual: float  # the most by which a value differs from its best q, or from its action's
    magnitude: float  # of the largest value

    @property
    def error(self) -> float:
        """The residual, with room for rounding. Values are wrong by at most this much for each step."""
        return self.residual + ROUNDING * self.magnitude


class Bellman(Part):
    """A pair whose reward is -inf is never chosen. A state that holds NO_ACTION is worth 0."""

    transitions: Transitions
    discount: float
    reward: Floats
    q: Floats
    best: Floats  # each state's largest q
    interrupts: InterruptCheck

    @classmethod
    def empty(cls, table: Table, discount: float, interrupts: InterruptCheck) -> Self:
        reward, q = (np.empty(table.n_states * table.n_actions) for _ in range(2))
        return cls(Transitions.of(table), discount, reward, q, np.empty(table.n_states), interrupts)

    def q_value(self, pair: int, values: Floats) -> float:
        transitions, total = self.transitions, 0.0
        outcome, end = index(transitions.offsets[index(pair)]), index(transitions.offsets[index(pair + 1)])
        while True:
            for _ in range(UNROLLED):
                if outcome == end:
                    return float(self.reward[index(pair)] + self.discount * total)
                later = values[transitions.next_state[outcome]]
                total += transitions.probability[outcome] * (0.0 if transitions.done[outcome] else later)
                outcome = index(outcome + 1)

    def magnitude(self, state: int, action: int, values: Floats) -> float:
        """The size of the terms that make up a q, which its rounding error is a share of."""
        if action == NO_ACTION:
            return 0.0
        transitions, pair = self.transitions, state * self.transitions.actions + action
        size = abs(self.reward[index(pair)]) + TINY
        for outcome in transitions.outcomes(pair):
            if not transitions.done[outcome]:
                size += transitions.probability[outcome] * abs(values[transitions.next_state[outcome]])
        return float(min(size, 1e300))

    def greedy(self, state: int, values: Floats, policy: Ints, rounding: float) -> tuple[float, float]:
        """Take another action if it is better beyond `rounding`. Returns the best q, and the policy's."""
        q, first, current = self.q, state * self.transitions.actions, policy[index(state)]
        best, best_action = 0.0 if current == NO_ACTION else -np.inf, current
        for action in range(self.transitions.actions):
            value = q[index(first + action)] = self.q_value(first + action, values)
            best_action = action if value > best else best_action
            best = value if value > best else best
        current_q = 0.0 if current == NO_ACTION else q[index(first + current)]
        if best - current_q > rounding * abs(best) / 2:
            terms = self.magnitude(state, best_action, values) + self.magnitude(state, current, values)
            if best - current_q > rounding * terms / 2:
                policy[index(state)], current_q = best_action, best
        return best, current_q

    def count_work(self, state: int) -> None:
        """Count the work of a pass over the table, in blocks of states."""
        if state % 256 == 0:
            offsets, actions = self.transitions.offsets, self.transitions.actions
            outcomes = offsets[min((state + 256) * actions, len(self.q))] - offsets[state * actions]
            self.interrupts.count(outcomes + 256)


@kernel
def improve(
    bellman: Bellman, values: Floats, policy: Ints, rounding: float, accuracy: float
) -> ImprovementStep:
    """Make the policy greedy, leaving the values as they are."""
    changes, converged, residual, largest = 0, True, 0.0, 0.0
    for state in range(len(values)):
        current, value = policy[state], values[state]
        best, current_q = bellman.greedy(state, values, policy, rounding)
        changes += policy[state] != current
        bellman.best[state] = best
        if np.isfinite(best):
            miss = max(best - value, value - current_q)
            residual, largest = max(residual, miss), max(largest, abs(best), abs(value))
            if converged and miss > accuracy * abs(value):
                converged = miss <= 2 * rounding * bellman.magnitude(state, policy[state], values)
        bellman.count_work(state)
    return ImprovementStep(changes, converged, residual, largest)


@kernel
def start_greedily(bellman: Bellman, policy: Ints) -> None:
    """Fill in the expected rewards, and choose the action with the highest."""
    transitions = bellman.transitions
    for state in range(len(policy)):
        best, current = -np.inf, NO_ACTION
        for action in range(transitions.actions):
            pair = index(state * transitions.actions + action)
            is_legal = len(transitions.outcomes(pair)) > 0
            reward = bellman.reward[pair] = transitions.expected_reward(pair) if is_legal else -np.inf
            current = action if reward > best else current
            best = reward if reward > best else best
        policy[state] = current
        bellman.count_work(state)
