"""Splits a chain into strongly connected components, so that each can be solved after those it leads to.

SciPy's `connected_components` is for Python to call, and takes longer than evaluating a small policy does.
"""

from typing import Self

import numpy as np

from headstart.arrays import Indices
from headstart.dynamic_programming.chains import NOWHERE, Chain
from headstart.jit.compiling import Part, index


class Components(Part):
    """Tarjan's search (1972), without recursion. Component k is `members[starts[k] : starts[k + 1]]`."""

    members: Indices
    starts: Indices
    low: Indices  # 0 before the search meets a state, and NOWHERE once it is in a component
    waiting: Indices
    path: Indices  # a row for each state being searched: the state, its next edge, its place in `waiting`

    @classmethod
    def empty(cls, states: int) -> Self:
        members, starts, low, waiting = np.zeros((4, states + 1), np.uint32)
        return cls(members, starts, low, waiting, np.empty((states, 3), np.uint32))

    def find(self, chain: Chain, size: int) -> int:
        """Returns the number of components."""
        low, path = self.low, self.path
        for state in range(size):
            low[state] = 0
        count = found = waiting = depth = 0
        for root in range(size - 1, -1, -1):
            state = index(root)
            if low[state] != 0:
                continue
            edge, place = chain.offsets[state], index(0)
            self.waiting[0], low[state], waiting = state, 1, 1
            while True:
                if edge < chain.offsets[index(state + 1)]:
                    successor = chain.successor[edge]
                    if low[successor] == 0:
                        row = index(depth)
                        path[row, 0], path[row, 1], path[row, 2] = state, edge, place
                        state, edge, place = successor, chain.offsets[successor], index(waiting)
                        self.waiting[place], low[state] = state, waiting + 1
                        waiting += 1
                        depth += 1
                        if waiting % 1024 == 0:
                            chain.interrupts.count(32 * 1024)
                    else:
                        low[state] = min(low[state], low[successor])
                        edge = index(edge + 1)
                    continue
                if low[state] == place + 1:
                    while waiting > place:
                        waiting -= 1
                        member = self.waiting[index(waiting)]
                        self.members[index(found)], low[member] = member, NOWHERE
                        found += 1
                    count += 1
                    self.starts[index(count)] = found
                if depth == 0:
                    break
                depth -= 1
                state, edge, place = path[index(depth), 0], path[index(depth), 1], path[index(depth), 2]
        return count
