"""The Markov chain that a policy makes of a table.

A chain's values solve  v(s) = pay(s) + Σ chance(s, t) v(t).  The chances include the discount, and
`leak` is what they lack of 1. It is kept as a sum of its own, never found by subtraction, so that
values stay accurate however seldom an episode ends.
"""

from typing import Self

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Ints
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.compiling import Part, index, inline
from headstart.problems.tables.table import Table

EPSILON = float(np.finfo(np.float64).eps)
NOWHERE = 2**32 - 1


class Moves(Part):
    """A table's outcomes, for compiled code."""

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

    def pay(self, pair: int) -> float:
        """The expected reward. That of a fair gamble is exactly 0, or rounding would add up to infinity."""
        total = size = 0.0
        for outcome in self.outcomes(pair):
            share = self.probability[outcome] * self.reward[outcome]
            total += share
            size += abs(share)
        return total if abs(total) > 4 * EPSILON * size else 0.0


class Chain(Part):
    """Room for a chain. How many of its states are in use is passed beside it."""

    offsets: Indices
    target: Indices
    chance: Floats
    pay: Floats
    leak: Floats

    @classmethod
    def empty(cls, states: int, links: int) -> Self:
        offsets, target = np.zeros(states + 1, np.uint32), np.empty(links, np.uint32)
        return cls(offsets, target, np.empty(links), np.empty(states), np.empty(states))

    def links(self, state: int) -> range:
        return range(self.offsets[index(state)], self.offsets[index(state + 1)])


class Numbering(Part):
    """Numbers the states of a table as a chain meets them."""

    states: Indices
    numbers: Indices

    @classmethod
    def empty(cls, states: int) -> Self:
        return cls(np.empty(states, np.uint32), np.full(states, NOWHERE, np.uint32))


@inline
def follow(
    moves: Moves, policy: Ints, discount: float, roots: Indices, names: Numbering, chain: Chain, pulse: Pulse
) -> int:
    """Fill `chain` with the states that `policy` reaches from `roots`, these first. Returns their count."""
    size, links, number, renumbered = len(roots), 0, 0, len(roots) < len(policy)
    for place, root in enumerate(roots):
        names.states[place], names.numbers[root] = root, place
        renumbered |= root != place
    while number < size:
        state = names.states[index(number)]
        pay, leak = 0.0, 1.0
        if 0 <= policy[state] < moves.actions:
            pair = state * moves.actions + policy[state]
            ending = going = 0.0
            for outcome in moves.outcomes(pair):
                chance, target = moves.probability[outcome], moves.next_state[outcome]
                if moves.done[outcome]:
                    ending += chance
                    continue
                if renumbered:
                    if names.numbers[target] == NOWHERE:
                        names.states[index(size)], names.numbers[target] = target, size
                        size += 1
                    target = names.numbers[target]
                chain.target[index(links)], chain.chance[index(links)] = target, discount * chance
                going += chance
                links += 1
            pay, leak = moves.pay(pair), ending + (1 - discount) * going
        chain.pay[index(number)], chain.leak[index(number)] = pay, leak
        number += 1
        chain.offsets[index(number)] = links
        if number % 1024 == 0:
            pulse.spend(links - chain.offsets[number - 1024])
    for number in range(size):
        names.numbers[names.states[number]] = NOWHERE
    return size
