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
from headstart.problems.tables.table import Table

EPSILON = float(np.finfo(np.float64).eps)
NOWHERE = 2**32 - 1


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

    @classmethod
    def empty(cls, states: int, edges: int) -> Self:
        offsets, successor = np.zeros(states + 1, np.uint32), np.empty(edges, np.uint32)
        return cls(offsets, successor, np.empty(edges), np.empty(states), np.empty(states))

    def edges(self, state: int) -> range:
        return range(self.offsets[index(state)], self.offsets[index(state + 1)])


class InducedChain(Part):
    """The chain of one policy at a time, over the states that it reaches, numbered as they are met."""

    transitions: Transitions
    chain: Chain
    values: Floats
    states: Indices  # the table's state for each number
    numbers: Indices  # the reverse; NOWHERE between policies

    @classmethod
    def empty(cls, table: Table) -> Self:
        chain = Chain.empty(table.n_states, len(table.next_state))  # what it does not fill costs nothing
        states, numbers = np.full((2, table.n_states), NOWHERE, np.uint32)
        return cls(Transitions.of(table), chain, np.empty(table.n_states), states, numbers)

    def load(
        self, policy: Ints, discount: float, roots: Indices, guess: Floats, interrupts: InterruptCheck
    ) -> int:
        """Follow `policy` from `roots`, which come first, and are worth `guess`. Returns the size."""
        transitions, chain, states, numbers = self.transitions, self.chain, self.states, self.numbers
        size, edges, number, renumbered = len(roots), 0, 0, len(roots) < len(policy)
        for place, root in enumerate(roots):
            states[place], numbers[root] = root, place
            renumbered |= root != place
        while number < size:
            state = states[index(number)]
            reward, termination = 0.0, 1.0
            if 0 <= policy[state] < transitions.actions:
                pair = state * transitions.actions + policy[state]
                ending = continuing = 0.0
                for outcome in transitions.outcomes(pair):
                    probability, successor = transitions.probability[outcome], transitions.next_state[outcome]
                    if transitions.done[outcome]:
                        ending += probability
                        continue
                    if renumbered:
                        if numbers[successor] == NOWHERE:
                            states[index(size)], numbers[successor] = successor, size
                            size += 1
                        successor = numbers[successor]
                    chain.successor[index(edges)] = successor
                    chain.probability[index(edges)] = discount * probability
                    continuing += probability
                    edges += 1
                reward, termination = transitions.expected_reward(pair), ending + (1 - discount) * continuing
            chain.reward[index(number)], chain.termination[index(number)] = reward, termination
            number += 1
            chain.offsets[index(number)] = edges
            if number % 1024 == 0:
                interrupts.count(edges - chain.offsets[number - 1024])
        for number in range(size):
            numbers[states[number]] = NOWHERE
            self.values[number] = guess[number] if number < len(roots) else 0.0
        interrupts.count(4 * size)
        return size

    def store(self, root_values: Floats) -> None:
        for number in range(len(root_values)):
            root_values[number] = self.values[number]
