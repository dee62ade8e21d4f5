"""A table of action values that knows each state's best action without searching for it."""

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Flags, Floats, Indices, Records
from headstart.engine.prng import PRNGKey, below
from headstart.engine.tabular import NO_GREEDY_ACTION
from headstart.jit.batching import one_run, per_run
from headstart.jit.compiling import Part, index, kernel
from headstart.jit.intrinsics import usually

# For each state: the best value, and an upper bound on the second best.
_MAXIMUM = np.dtype([("value", np.float64), ("runner_up", np.float64)])


class QTable(Part):
    q: Floats
    maxima: Records
    greedy_action: Indices  # each state's best action, or NO_GREEDY_ACTION
    tied: NDArray[np.uint16]  # where several are best: how many, then which
    legal: Flags

    def best_value(self, state: int) -> float:
        return float(self.maxima[state].value)

    def best_action(self, state: int, key: PRNGKey) -> int:
        """A legal action of the highest value, with ties broken at random."""
        if usually(self.greedy_action[state] != NO_GREEDY_ACTION):
            return index(self.greedy_action[state])
        return index(self.tied[state, 1 + below(key, self.tied[state, 0])])

    def add(self, state: int, action: int, change: float) -> None:
        """Change one value. Most changes leave the best action as it was, and then cost no search."""
        old, maximum = self.q[state, action], self.maxima[state]
        new = self.q[state, action] = old + change
        if usually(action == self.greedy_action[state]):
            if usually(new > maximum.runner_up):
                maximum.value = new
                return
        elif new == old:
            return
        elif new < maximum.value and old < maximum.value:
            maximum.runner_up = max(maximum.runner_up, new)
            return
        self.rank(state)

    def rank(self, state: int) -> None:
        """Find a state's best action afresh."""
        best, runner_up, greedy_action = -np.inf, -np.inf, 0
        for action in range(self.q.shape[1]):
            value = self.q[state, action]
            value = value if self.legal[state, action] else -np.inf
            runner_up = max(runner_up, min(best, value))
            greedy_action = action if value > best else greedy_action
            best = max(best, value)
        self.maxima[state].value, self.maxima[state].runner_up = best, runner_up
        self.greedy_action[state] = greedy_action if best > runner_up else NO_GREEDY_ACTION
        if not best > runner_up:
            count = 0
            for action in range(self.q.shape[1]):
                self.tied[state, 1 + count] = action
                # "Not less" lets NaN in too, so that even values that diverge leave a legal action.
                count += self.legal[state, action] & (not self.q[state, action] < best)
            self.tied[state, 0] = count


def q_table(initial: Floats, legal: Flags) -> QTable:
    """A table for each run, from runs x states x actions of initial values."""
    maxima, greedy_action = np.zeros(initial.shape[:2], _MAXIMUM), np.zeros(initial.shape[:2], np.uint32)
    tied = np.zeros((*initial.shape[:2], 1 + initial.shape[2]), np.uint16)
    table = QTable(per_run(initial.copy()), per_run(maxima), per_run(greedy_action), per_run(tied), legal)
    _rank_all(table, len(initial))
    return table


@kernel
def _rank_all(tables: QTable, runs: int) -> None:
    for run in range(runs):
        table = one_run(tables, run)
        for state in range(len(table.q)):
            table.rank(state)
