"""Values by sparse elimination. This is quick on small chains, and on thin ones such as corridors.

A state is eliminated by joining its predecessors straight to its successors, least fill-in first.
Nothing is subtracted, so no digits are lost (Grassmann, Taksar and Heyman, 1985). SciPy's `splu`
subtracts: it loses a digit for each factor of ten in the length of an episode.
"""

from typing import Self

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.chains import Chain
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.jit.compiling import Part, index

_START, _LENGTH, _ROOM, _LIVE = range(4)  # the columns of `lists`
_USED, _ELIMINATED, _LIMIT, _FULL = range(4)  # the entries of `counts`
_LEAST_EXIT = 1e-300  # stands in for a probability too small for a float


class Elimination(Part):
    """A shared pool holds two growing lists for state s: successors (2s), and predecessors (2s + 1)."""

    pool: Indices
    probability: Floats
    lists: Indices
    reward: Floats
    termination: Floats
    order: Indices  # the states eliminated, then the rest
    place: Indices  # where in the pool a successor was last seen
    counts: Ints
    may_grow: bool  # whether a caller would try again with a larger pool

    @classmethod
    def empty(cls, states: int, room: int, may_grow: bool) -> Self:
        (reward, termination), (order, place) = np.empty((2, states)), np.zeros((2, states), np.uint32)
        lists, counts = np.empty((2 * states, 4), np.uint32), np.zeros(4, np.int64)
        pool, probability = np.empty(room, np.uint32), np.empty(room)
        return cls(pool, probability, lists, reward, termination, order, place, counts, may_grow)

    def is_full(self) -> bool:
        return bool(self.counts[_FULL] != 0)

    def entries(self, which: int) -> range:
        start = self.lists[index(which), _START]
        return range(start, index(start + self.lists[index(which), _LENGTH]))

    def append(self, which: int, state: int, probability: float) -> None:
        """Add to a list, which moves to the end of the pool when it is out of room."""
        lists, which = self.lists, index(which)
        length = lists[which, _LENGTH]
        if length == lists[which, _ROOM]:
            start, room = self.counts[_USED], 2 * length + 6
            if start + room > len(self.pool):
                self.counts[_FULL] = 1
                return
            for step, entry in enumerate(self.entries(which)):
                moved = index(start + step)
                self.pool[moved], self.probability[moved] = self.pool[entry], self.probability[entry]
            lists[which, _START], lists[which, _ROOM], self.counts[_USED] = start, room, start + room
        end = index(lists[which, _START] + length)
        self.pool[end], self.probability[end], lists[which, _LENGTH] = state, probability, length + 1
        lists[which, _LIVE] += 1

    def add_edge(self, predecessor: int, successor: int, probability: float) -> None:
        self.append(2 * predecessor, successor, probability)
        self.append(2 * successor + 1, predecessor, 0.0)

    def load(self, chain: Chain, size: int) -> None:
        """Start on a chain in which no state leads to itself, or twice to the same successor."""
        self.counts[_USED], self.counts[_ELIMINATED], self.counts[_LIMIT], self.counts[_FULL] = 0, 0, 1, 0
        for which in range(2 * size):
            for column in range(4):
                self.lists[which, column] = 0
        for state in range(size):
            self.reward[state], self.termination[state] = chain.reward[state], chain.termination[state]
            self.order[state] = state
            for edge in chain.edges(state):
                self.add_edge(state, chain.successor[edge], chain.probability[edge])

    def run(self, size: int, budget: int, interrupts: InterruptCheck) -> bool:
        """Returns whether all states were eliminated before the pool, or a `budget` of entries, ran out."""
        order, counts = self.order, self.counts
        while counts[_ELIMINATED] < size and not self.is_full():
            budget -= size - counts[_ELIMINATED]
            for position in range(index(counts[_ELIMINATED]), size):
                state = order[position]
                fill_in = self.lists[index(2 * state), _LENGTH] * self.lists[index(2 * state + 1), _LIVE]
                if fill_in > counts[_LIMIT]:
                    continue
                work = self.eliminate(state)
                order[position], order[counts[_ELIMINATED]] = order[counts[_ELIMINATED]], state
                counts[_ELIMINATED] += 1
                interrupts.count(work)
                budget -= work
                if self.is_full() or (budget < 0 and counts[_ELIMINATED] < size):
                    return False
            counts[_LIMIT] += counts[_LIMIT] // 4 + 2
        return not self.is_full()

    def eliminate(self, state: int) -> int:
        """Returns the work done."""
        pool, probability, lists = self.pool, self.probability, self.lists
        successors, leaving = self.entries(2 * state), self.termination[state]
        for entry in successors:
            leaving += probability[entry]
        leaving = max(leaving, _LEAST_EXIT)
        self.reward[state] /= leaving
        self.termination[state] /= leaving
        for entry in successors:
            probability[entry] /= leaving
            lists[index(2 * pool[entry] + 1), _LIVE] -= 1
        lists[index(2 * state), _ROOM] = 0  # marks the state as eliminated
        work = 16
        for each in self.entries(2 * state + 1):
            predecessor, row = pool[each], index(2 * pool[each])
            if lists[row, _ROOM] == 0:
                continue
            for entry in self.entries(row):
                self.place[pool[entry]] = entry
            # Drop the edge to `state`, by moving the predecessor's last edge over it.
            start, length = lists[row, _START], index(lists[row, _LENGTH] - 1)
            gap, last = self.place[state], index(start + length)
            share = probability[gap]
            pool[gap], probability[gap], self.place[pool[last]] = pool[last], probability[last], gap
            lists[row, _LENGTH] = length
            self.reward[predecessor] += share * self.reward[state]
            self.termination[predecessor] += share * self.termination[state]
            for entry in successors:
                successor = pool[entry]
                known = self.place[successor]
                if index(known - start) < length and pool[known] == successor:
                    # The list may have moved since its places were noted.
                    moved = index(lists[row, _START] + index(known - start))
                    probability[moved] += share * probability[entry]
                elif successor != predecessor:
                    self.add_edge(predecessor, successor, share * probability[entry])
            work += 16 + length + lists[index(2 * state), _LENGTH]
        return work

    def substitute(self, size: int, values: Floats) -> None:
        """Each state now leads only to those eliminated after it."""
        for position in range(size - 1, -1, -1):
            state = self.order[position]
            value = self.reward[state]
            for entry in self.entries(2 * state):
                value += self.probability[entry] * values[self.pool[entry]]
            values[state] = value
