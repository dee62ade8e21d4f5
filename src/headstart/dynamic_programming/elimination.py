"""Values by sparse elimination. This is quick on small chains, and on thin ones such as corridors.

A state is taken out by linking those that lead to it straight to its targets, cheapest states first.
Nothing is subtracted, so no digits are lost (Grassmann, Taksar and Heyman, 1985).
"""

from typing import Self

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.chains import Chain
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.compiling import Part, index

_START, _LENGTH, _ROOM, _LIVE = range(4)  # the columns of `lists`
_USED, _TAKEN, _LIMIT, _FULL = range(4)  # the entries of `tally`
_LEAST_EXIT = 1e-300  # stands in for a chance too small for a float


class Elimination(Part):
    """Each state s has two growing lists in a shared pool: its targets (2s), and its sources (2s + 1)."""

    pool: Indices
    chance: Floats
    lists: Indices
    pay: Floats
    leak: Floats
    order: Indices  # the states taken out, then the rest
    place: Indices  # where in the pool a target was last seen
    tally: Ints

    @classmethod
    def empty(cls, states: int, room: int) -> Self:
        order, place = np.zeros((2, states), np.uint32)
        lists, tally = np.empty((2 * states, 4), np.uint32), np.zeros(4, np.int64)
        pool, chance = np.empty(room, np.uint32), np.empty(room)
        return cls(pool, chance, lists, np.empty(states), np.empty(states), order, place, tally)

    def is_full(self) -> bool:
        return bool(self.tally[_FULL] != 0)

    def is_done(self, size: int) -> bool:
        return bool(self.tally[_TAKEN] == size)

    def entries(self, which: int) -> range:
        start = self.lists[index(which), _START]
        return range(start, index(start + self.lists[index(which), _LENGTH]))

    def append(self, which: int, state: int, chance: float) -> None:
        """Add to a list, which moves to the end of the pool when it is out of room."""
        lists, which = self.lists, index(which)
        length = lists[which, _LENGTH]
        if length == lists[which, _ROOM]:
            start, room = self.tally[_USED], 2 * length + 6
            if start + room > len(self.pool):
                self.tally[_FULL] = 1
                return
            for step, entry in enumerate(self.entries(which)):
                moved = index(start + step)
                self.pool[moved], self.chance[moved] = self.pool[entry], self.chance[entry]
            lists[which, _START], lists[which, _ROOM], self.tally[_USED] = start, room, start + room
        end = index(lists[which, _START] + length)
        self.pool[end], self.chance[end], lists[which, _LENGTH] = state, chance, length + 1
        lists[which, _LIVE] += 1

    def link(self, source: int, target: int, chance: float) -> None:
        self.append(2 * source, target, chance)
        self.append(2 * target + 1, source, 0.0)

    def load(self, chain: Chain, size: int) -> None:
        """Start on a chain in which no state leads to itself, or twice to the same target."""
        self.tally[_USED], self.tally[_TAKEN], self.tally[_LIMIT], self.tally[_FULL] = 0, 0, 1, 0
        for which in range(2 * size):
            for column in range(4):
                self.lists[which, column] = 0
        for state in range(size):
            self.pay[state], self.leak[state], self.order[state] = chain.pay[state], chain.leak[state], state
            for link in chain.links(state):
                self.link(state, chain.target[link], chain.chance[link])

    def run(self, size: int, budget: int, pulse: Pulse) -> None:
        """Take states out until none is left, the pool is full, or `budget` entries have been handled."""
        order, tally = self.order, self.tally
        while tally[_TAKEN] < size:
            budget -= size - tally[_TAKEN]
            for position in range(index(tally[_TAKEN]), size):
                state = order[position]
                new_links = self.lists[index(2 * state), _LENGTH] * self.lists[index(2 * state + 1), _LIVE]
                if new_links > tally[_LIMIT]:
                    continue
                if self.is_full():
                    return
                work = self.take_out(state)
                order[position], order[tally[_TAKEN]] = order[tally[_TAKEN]], state
                tally[_TAKEN] += 1
                pulse.spend(work)
                budget -= work
                if budget < 0:
                    return
            tally[_LIMIT] += tally[_LIMIT] // 4 + 2

    def take_out(self, state: int) -> int:
        """Returns the work done."""
        pool, chance, lists, targets = self.pool, self.chance, self.lists, self.entries(2 * state)
        leaving = self.leak[state]
        for entry in targets:
            leaving += chance[entry]
        leaving = max(leaving, _LEAST_EXIT)
        self.pay[state] /= leaving
        self.leak[state] /= leaving
        for entry in targets:
            chance[entry] /= leaving
            lists[index(2 * pool[entry] + 1), _LIVE] -= 1
        lists[index(2 * state), _ROOM] = 0  # marks the state as taken out
        work = 16
        for each in self.entries(2 * state + 1):
            source = pool[each]
            if lists[index(2 * source), _ROOM] == 0:
                continue
            for entry in self.entries(2 * source):
                self.place[pool[entry]] = entry
            # Drop the link to `state`, by moving the source's last link over it.
            start, length = lists[index(2 * source), _START], index(lists[index(2 * source), _LENGTH] - 1)
            gap, last = self.place[state], index(start + length)
            share = chance[gap]
            pool[gap], chance[gap], self.place[pool[last]] = pool[last], chance[last], gap
            lists[index(2 * source), _LENGTH] = length
            self.pay[source] += share * self.pay[state]
            self.leak[source] += share * self.leak[state]
            for entry in targets:
                target = pool[entry]
                known = self.place[target]
                if index(known - start) < length and pool[known] == target:
                    # The list may have moved since its places were noted.
                    moved = index(lists[index(2 * source), _START] + index(known - start))
                    chance[moved] += share * chance[entry]
                elif target != source:
                    self.link(source, target, share * chance[entry])
            work += 16 + length + lists[index(2 * state), _LENGTH]
        return work

    def substitute(self, size: int, values: Floats) -> None:
        """Each state now leads only to those taken out after it."""
        for position in range(size - 1, -1, -1):
            state = self.order[position]
            value = self.pay[state]
            for entry in self.entries(2 * state):
                value += self.chance[entry] * values[self.pool[entry]]
            values[state] = value
