"""Judges sheets exactly on a table: the user's own, or one that was counted from steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from headstart.arrays import Flags, Floats, Ints
from headstart.dynamic_programming.policy_values import from_start, policy_values
from headstart.dynamic_programming.solving import solve
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import Feature
from headstart.problems.tables.table import Table
from headstart.refining.columns import Column
from headstart.refining.judges.judge import Judge, Visits
from headstart.refining.lines import Decider, Lines

_MOST_VISITS = 20_000
_MOST_STEPS, _NEGLIGIBLE = 2000, 1e-4  # of the sum that gives the visits


@dataclass(frozen=True, eq=False)
class TableJudge(Judge):
    """
    Attributes:
        typical: A row for each of the table's states.
        errors: States x actions: the standard error of each one's own outcomes, if they were counted.
    """

    table: Table
    discount: float
    features: Sequence[Feature]
    typical: Floats
    errors: Floats | None = None
    usual: Floats | None = None

    errors_to_keep = 3.0

    @property
    def n_actions(self) -> int:
        return self.table.n_actions

    def visits(self, sheet: Lines | None, columns: Sequence[Column]) -> Visits:
        regrets, legal = self._regrets, self.table.legal
        if sheet is None:
            policy = np.eye(self.n_actions)[np.where(legal, regrets, np.inf).argmin(axis=1)]
        else:
            policy = self._policy(sheet, columns)
        weights = self._occupancy(policy)
        states = np.argsort(-weights)[: min(np.count_nonzero(weights), _MOST_VISITS)]
        usual = None if self.usual is None else self.usual[states]
        return Visits(self.typical[states], legal[states], weights[states], regrets[states], usual)

    def gains(
        self, sheet: Lines, rivals: Sequence[Lines], columns: Sequence[Column]
    ) -> tuple[Floats, Floats]:
        policies = [self._policy(each, columns) for each in (sheet, *rivals)]
        values = np.array(
            [from_start(self.table, policy_values(self.table, each, self.discount)) for each in policies]
        )
        errors = np.full(len(rivals), 1e-9 * abs(values[0]))
        if self.errors is not None:  # by the delta method
            uses = [self._occupancy(policy)[:, np.newaxis] * policy for policy in policies]
            errors += [np.linalg.norm((each - uses[0]) * self.errors) for each in uses[1:]]
        return values[1:] - values[0], errors

    def _policy(self, sheet: Lines, columns: Sequence[Column]) -> Floats:
        decider = Decider([sheet], columns, self.n_actions)
        return decider.in_states(self.typical, self.table.legal).chances(self.usual)

    def _occupancy(self, policy: Floats) -> Floats:
        table, pair = self.table, self._pair
        chances = self.discount * table.probability * ~table.done * policy.ravel()[pair]
        inflow = csr_array((chances, (table.next_state, pair // self.n_actions)), (table.n_states,) * 2)
        inflow.eliminate_zeros()
        total, now = table.start.copy(), table.start
        for _ in range(_MOST_STEPS):
            total += (now := inflow @ now)
            if now.sum() < _NEGLIGIBLE:
                break
        return total

    @cached_property
    def _pair(self) -> Ints:
        return self.table.pair

    @cached_property
    def _regrets(self) -> Floats:
        labels = Labels.numbered("state", self.table.n_states), Labels.numbered("action", self.n_actions)
        best = solve(Problem("table", *labels, self.table, self.discount))
        return np.where(self.table.legal, best.values[:, np.newaxis] - np.nan_to_num(best.q, neginf=0), 0)


def counted_table(
    transitions: csr_array, q: Floats, tried: Flags, legal: Flags, start: Floats, discount: float
) -> Table:
    """One whose values are `q`. An untried action ends the episode, as badly as its state's worst.

    `transitions` has a row for each pair, with the discount times the chance of each next state.
    """
    values = np.where(tried.any(axis=1), np.where(tried, q, -np.inf).max(axis=1), 0)
    worst = np.where(tried.any(axis=1), np.where(tried, q, np.inf).min(axis=1), q[tried].min())
    moves = transitions.multiply(tried.reshape(-1, 1)).tocoo()
    rewards = np.where(tried, q, worst[:, np.newaxis]).ravel() - moves @ values
    chances = moves.data / max(discount, 1e-300)
    ending = np.flatnonzero(legal)
    pairs = np.r_[moves.row, ending]
    left = np.maximum(1 - np.bincount(moves.row, chances, legal.size), 0)[ending]
    return Table.from_outcomes(
        legal.shape,
        state=pairs // q.shape[1],
        action=pairs % q.shape[1],
        next_state=np.r_[moves.col, ending // q.shape[1]],
        probability=np.r_[chances, left],
        reward=rewards[pairs],
        done=np.arange(len(pairs)) >= len(chances),
        start=start,
    )
