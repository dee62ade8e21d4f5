"""Searches that run against the flow of a table, from states to the pairs that lead to them."""

import numpy as np

from headstart.arrays import Flags, Indices, Ints
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.jit.compiling import kernel
from headstart.problems.problem import NO_ACTION
from headstart.problems.tables.table import Table

_LONGEST_EDGE = 1e6  # so that adding a step to a distance is never lost in rounding


class TransitionGraph:
    """Pairs x states of probabilities, with one more state, the last, for the end of an episode."""

    def __init__(self, table: Table, interrupts: InterruptCheck) -> None:
        from scipy.sparse import csr_array

        self._shape, self._interrupts = (table.n_states, table.n_actions), interrupts
        successor = np.where(table.done, table.n_states, table.next_state)
        shape = table.n_states * table.n_actions, table.n_states + 1
        self._by_successor = csr_array((table.probability, successor, table.offsets), shape).tocsc()
        self._by_successor.sum_duplicates()
        self._offsets = self._by_successor.indptr.astype(np.int64, copy=False)
        self._pairs = self._by_successor.indices.astype(np.uint32)

    def leads_to(self, states: Flags, or_ends: bool = False) -> Flags:
        """Which pairs may lead to one of `states`."""
        found: Flags = self._by_successor @ np.append(states, or_ends) > 0
        return found.reshape(self._shape)

    def closed_subset(self, allowed: Flags) -> Flags:
        """Of the pairs allowed, those after which an episode can keep to allowed pairs for good."""
        kept = allowed.copy()
        stuck = np.empty(len(kept), np.uint32)
        _prune(self._offsets, self._pairs, kept, kept.sum(axis=1), stuck, self._interrupts)
        return kept

    def route_to(self, goals: Flags, allowed: Flags, or_end: bool = False) -> Ints:
        """A policy that heads for `goals` by allowed pairs; NO_ACTION there, and where there is no way.

        Each action may come nearer to a goal, so the policy closes no loop. Of such actions, it takes the
        one that is nearest on average.
        """
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        (states, actions), offsets, pairs = self._shape, self._offsets, self._pairs
        tries = 1 / np.maximum(self._by_successor.data, 1 / _LONGEST_EDGE)
        source, lengths = (pairs // actions).view(np.int32), np.where(allowed.ravel()[pairs], tries, np.inf)
        reverse = csr_array((lengths, source, offsets.astype(np.int32)), (states + 1, states + 1))
        distance = dijkstra(reverse, indices=np.flatnonzero(np.append(goals, or_end)), min_only=True)
        reached = np.isfinite(distance)

        nears = np.zeros(allowed.size, np.bool_)
        nears[pairs[np.repeat(distance, np.diff(offsets)) < distance[source]]] = True
        expected = self._by_successor @ np.minimum(distance, distance[reached].max(initial=0))
        best = np.where(nears & allowed.ravel(), expected, np.inf).reshape(self._shape).argmin(axis=1)
        return np.where(reached[:-1] & ~goals, best, NO_ACTION)


@kernel
def _prune(
    offsets: Ints, pairs: Indices, kept: Flags, choices: Ints, stuck: Indices, interrupts: InterruptCheck
) -> None:
    """Drop the pairs that lead to a state with no choice left, which may leave more such states."""
    count = 0
    for state in range(len(choices)):
        if choices[state] == 0:
            stuck[count] = state
            count += 1
    while count:
        count -= 1
        predecessors = pairs[offsets[stuck[count]] : offsets[stuck[count] + 1]]
        for pair in predecessors:
            state, action = divmod(pair, kept.shape[1])
            if kept[state, action]:
                kept[state, action] = False
                choices[state] -= 1
                if choices[state] == 0:
                    stuck[count] = state
                    count += 1
        interrupts.count(4 * len(predecessors) + 4)
