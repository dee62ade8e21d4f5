"""The Markov chain, with rewards, that a policy induces on a table.

Its values solve  v(s) = reward(s) + Σ probability(s, t) v(t).  The discount counts as a chance of
termination, so a state's probabilities and its `termination` sum to 1. That is kept as a sum of its own,
never found by subtraction, so that values stay accurate however seldom an episode ends.
"""

from typing import Self

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Ints
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.jit.compiling import Part, index
from headstart.problems.problem import NO_ACTION
from headstart.problems.tables.table import Table

EPSILON = float(np.finfo(np.float64).eps)
NOWHERE = 2**32 - 1
UNROLLED = 8  # the compiler unrolls a loop of fixed length, which makes a short sum a sixth quicker
_UNSET = NO_ACTION - 1


class Transitions(Part):
    """A table's read-only arrays, for compiled code."""

    actions: int
    offsets: Ints
    next_state: Indices
    probability: Floats
    reward: Floats
    done: Flags

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(
            int(table.n_actions), table.offsets, table.next_state, table.probability, table.reward, table.done
        )

    def outcomes(self, pair: int) -> range:
        return range(index(self.offsets[index(pair)]), index(self.offsets[index(pair + 1)]))

    def expected_reward(self, pair: int) -> float:
        """That of a fair gamble is exactly 0, or rounding would add up to infinity."""
        total = magnitude = 0.0
        for outcome in self.outcomes(pair):
            term = self.probability[outcome] * self.reward[outcome]
            total += term
            magnitude += abs(term)
        return total if abs(total) > 4 * EPSILON * magnitude else 0.0


class Chain(Part):
    """Room for a chain. Its `size`, the number of states in use, is passed beside it."""

    offsets: Indices
    successor: Indices
    probability: Floats
    reward: Floats
    termination: Floats
    interrupts: InterruptCheck  # counts the work done on it

    @classmethod
    def empty(cls, table: Table, interrupts: InterruptCheck) -> Self:
        states, edges = table.n_states, len(table.next_state)  # memory that is not filled costs nothing
        offsets, successor = np.zeros(states + 1, np.uint32), np.empty(edges, np.uint32)
        return cls(offsets, successor, np.empty(edges), np.empty(states), np.empty(states), interrupts)

    def edges(self, state: int) -> range:
        return range(self.offsets[index(state)], self.offsets[index(state + 1)])

    def copy(self, number: int, transitions: Transitions, state: int, action: int, discount: float) -> int:
        """Give state `number` the outcomes of a pair, or end there if it has none. Returns the next edge."""
        edge, reward, termination = self.offsets[index(number)], 0.0, 1.0
        pair = state * transitions.actions + action
        if 0 <= action < transitions.actions and len(transitions.outcomes(pair)):
            ending = continuing = 0.0
            for outcome in transitions.outcomes(pair):
                probability = transitions.probability[outcome]
                if transitions.done[outcome]:
                    ending += probability
                else:
                    self.successor[edge] = transitions.next_state[outcome]
                    self.probability[edge] = discount * probability
                    continuing, edge = continuing + probability, index(edge + 1)
            reward, termination = transitions.expected_reward(pair), ending + (1 - discount) * continuing
        self.reward[index(number)], self.termination[index(number)] = reward, termination
        return int(edge)

    def backup(self, state: int, values: Floats) -> float:
        total = self.reward[index(state)]
        edge, end = self.offsets[index(state)], self.offsets[index(state + 1)]
        while True:
            for _ in range(UNROLLED):
                if edge == end:
                    return float(total)
                total += self.probability[edge] * values[self.successor[edge]]
                edge = index(edge + 1)


class InducedChain(Part):
    """The chain of one policy at a time, over the states that it reaches, numbered as they are met."""

    transitions: Transitions
    chain: Chain
    values: Floats
    states: Indices  # the table's state for each number
    numbers: Indices  # the reverse; NOWHERE between policies

    @classmethod
    def empty(cls, table: Table, interrupts: InterruptCheck) -> Self:
        states, numbers = np.full((2, table.n_states), NOWHERE, np.uint32)
        return cls(
            Transitions.of(table), Chain.empty(table, interrupts), np.empty(table.n_states), states, numbers
        )

    def load(self, policy: Ints, discount: float, roots: Indices, guess: Floats, limit: int = NOWHERE) -> int:
        """Follow `policy` from `roots`, which come first, with a `guess` at their values.

        Returns the size. It gives up once that is over `limit`.
        """
        chain, states, numbers = self.chain, self.states, self.numbers
        size, number, renumbered = len(roots), 0, len(roots) < len(policy)
        for place, root in enumerate(roots):
            states[place], numbers[root] = root, place
            renumbered |= root != place
        while number < size <= limit:
            state = states[index(number)]
            end = chain.copy(number, self.transitions, state, policy[state], discount)
            chain.offsets[index(number + 1)] = end
            for edge in range(chain.offsets[index(number)], index(end if renumbered else 0)):
                successor = chain.successor[edge]
                if numbers[successor] == NOWHERE:
                    states[index(size)], numbers[successor] = successor, size
                    size += 1
                chain.successor[edge] = numbers[successor]
            number += 1
            if number % 1024 == 0:
                chain.interrupts.count(end - chain.offsets[number - 1024])
        for number in range(size):
            numbers[states[number]] = NOWHERE
            self.values[number] = guess[number] if number < len(guess) else 0.0
        chain.interrupts.count(4 * size)
        return size

    def store(self, root_values: Floats) -> None:
        for number in range(len(root_values)):
            root_values[number] = self.values[number]


class PatchedChain(Part):
    """The chain of a changing policy, over all states. Each has room for its longest action.

    A large table is slow to read, so only the states whose action has changed are copied again.
    """

    transitions: Transitions
    discount: float
    chain: Chain
    actions: Ints  # those that the chain holds

    @classmethod
    def empty(cls, table: Table, discount: float, interrupts: InterruptCheck) -> Self:
        chain = Chain.empty(table, interrupts)
        return cls(Transitions.of(table), float(discount), chain, np.full(table.n_states, _UNSET))

    def load(self, policy: Ints) -> None:
        transitions, offsets = self.transitions, self.chain.offsets
        for state in range(len(policy)):
            if self.actions[state] == _UNSET:
                longest = 0
                for pair in range(state * transitions.actions, (state + 1) * transitions.actions):
                    longest = max(longest, len(transitions.outcomes(pair)))
                offsets[state + 1] = offsets[state] + longest
            if self.actions[state] != max(policy[state], NO_ACTION):
                self.patch(state, max(policy[state], NO_ACTION))
                self.chain.interrupts.count(4 * (offsets[state + 1] - offsets[state]))

    def patch(self, state: int, action: int) -> None:
        chain, self.actions[state] = self.chain, action
        end = chain.copy(state, self.transitions, state, action, self.discount)
        for spare in range(end, chain.offsets[state + 1]):
            chain.successor[spare], chain.probability[spare] = state, 0.0
