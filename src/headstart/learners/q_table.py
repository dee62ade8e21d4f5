"""A table of action values that knows each state's best action without searching for it."""

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Flags, Floats, Indices, Records
from headstart.engine.batching import one_run, per_run
from headstart.engine.compiling import Part, index, kernel
from headstart.engine.luck import Luck, below
from headstart.engine.roles import NO_LEADER

# For each state: the best value, and an upper bound on the second best.
_LEAD = np.dtype([("value", np.float64), ("runner_up", np.float64)])


class QTable(Part):
    q: Floats
    leads: Records
    leader: Indices  # each state's best action, or NO_LEADER
    tied: NDArray[np.uint16]  # where there is no leader: how many actions share the lead, then which
    legal: Flags

    def best_value(self, state: int) -> float:
        return float(self.leads[state].value)

    def best_action(self, state: int, luck: Luck) -> int:
        """A legal action of the highest value, with ties broken at random."""
        if self.leader[state] != NO_LEADER:
            return index(self.leader[state])
        return index(self.tied[state, 1 + below(luck, self.tied[state, 0])])

    def add(self, state: int, action: int, change: float) -> None:
        """Change one value. Most changes leave the best action as it was, and then cost no search."""
        old, lead = self.q[state, action], self.leads[state]
        new = self.q[state, action] = old + change
        if action == self.leader[state]:
            if new > lead.runner_up:
                lead.value = new
                return
        elif new == old:
            return
        elif new < lead.value and old < lead.value:
            lead.runner_up = max(lead.runner_up, new)
            return
        self.rank(state)

    def rank(self, state: int) -> None:
        """Find a state's best action afresh."""
        best, runner_up, leader = -np.inf, -np.inf, 0
        for action in range(self.q.shape[1]):
            value = self.q[state, action]
            value = value if self.legal[state, action] else -np.inf
            runner_up = max(runner_up, min(best, value))
            leader = action if value > best else leader
            best = max(best, value)
        self.leads[state].value, self.leads[state].runner_up = best, runner_up
        self.leader[state] = leader if best > runner_up else NO_LEADER
        if not best > runner_up:
            count = 0
            for action in range(self.q.shape[1]):
                self.tied[state, 1 + count] = action
                # "Not less" lets NaN in too, so that even values that diverge leave a legal action.
                count += self.legal[state, action] & (not self.q[state, action] < best)
            self.tied[state, 0] = count


def q_table(initial: Floats, legal: Flags) -> QTable:
    """A table for each run, from runs x states x actions of initial values."""
    leads, leader = np.zeros(initial.shape[:2], _LEAD), np.zeros(initial.shape[:2], np.uint32)
    tied = np.zeros((*initial.shape[:2], 1 + initial.shape[2]), np.uint16)
    table = QTable(per_run(initial.copy()), per_run(leads), per_run(leader), per_run(tied), legal)
    _rank_all(table, len(initial))
    return table


@kernel
def _rank_all(tables: QTable, runs: int) -> None:
    for run in range(runs):
        table = one_run(tables, run)
        for state in range(len(table.q)):
            table.rank(state)
