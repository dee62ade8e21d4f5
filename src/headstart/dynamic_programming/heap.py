"""A queue of states by priority, for compiled code."""

from typing import Self

import numpy as np

from headstart.arrays import Floats, Indices
from headstart.jit.compiling import Part, index

NEVER_QUEUED, POPPED = 0, 2**32 - 1


class Heap(Part):
    """A binary heap, from place 1 on. Its length is passed beside it."""

    states: Indices
    priorities: Floats
    place: Indices  # of each state

    @classmethod
    def empty(cls, states: int) -> Self:
        return cls(np.empty(states + 1, np.uint32), np.empty(states + 1), np.zeros(states, np.uint32))

    def put(self, place: int, state: int, priority: float) -> None:
        self.states[index(place)], self.priorities[index(place)], self.place[state] = state, priority, place

    def lift(self, length: int, state: int, priority: float) -> int:
        """Add a state, or raise its priority. Returns the new length."""
        place = int(self.place[state])
        if place == NEVER_QUEUED:
            length += 1
            place = length
        while place > 1 and self.priorities[index(place // 2)] < priority:
            self.put(place, self.states[index(place // 2)], self.priorities[index(place // 2)])
            place //= 2
        self.put(place, state, priority)
        return length

    def pop(self, length: int) -> int:
        """Take out the state of the highest priority."""
        top, last, priority, place = self.states[1], self.states[length], self.priorities[length], 1
        while 2 * place < length:
            child = 2 * place
            child += self.priorities[index(child + 1)] > self.priorities[index(child)]
            if self.priorities[index(child)] <= priority:
                break
            self.put(place, self.states[index(child)], self.priorities[index(child)])
            place = child
        self.put(place, last, priority)
        self.place[top] = POPPED
        return int(top)
