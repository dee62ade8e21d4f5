"""The optimal policy of a problem that has a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Ints
from headstart.checks import check_count, check_number
from headstart.errors import InputError
from headstart.exact.evaluating import from_start, policy_values
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The optimal values and a policy that attains them."""

    problem: Problem
    value: float
    values: Floats
    q: Floats
    policy: Ints
    error_bound: float

    def to_frame(self) -> pd.DataFrame:
        """The policy and its values in the user's labels."""
        return self.problem.policy_frame(self.policy).assign(value=self.values[self.policy != NO_ACTION])

    def __repr__(self) -> str:
        return f"<Solution of {self.problem.name}: value {self.value:.6g}>"


def solve(problem: Problem, *, horizon: int | None = None, tolerance: float = 1e-9) -> Solution:
    """Find the optimal policy. The time limit is ignored; `horizon` limits the number of steps."""
    table, discount = problem.table, problem.discount
    if table is None:
        raise InputError(f"{problem.name} has no transition table, so it cannot be solved exactly")
    check_number("tolerance", tolerance, 0)
    acts, states = table.legal.any(axis=1), np.arange(table.n_states)
    values, policy = np.zeros(table.n_states), table.legal.argmax(axis=1)
    if horizon is not None:
        for _ in range(check_count("horizon", horizon)):
            q = _look_ahead(table, values, discount)
            values, policy = np.where(acts, q.max(axis=1), 0), q.argmax(axis=1)
    else:
        for stage in (min(discount, 1 - 1e-6), discount):
            for _ in range(1000):
                values = policy_values(table, policy, stage)
                q = _look_ahead(table, values, stage)
                slack = 1e-12 * np.abs(values[np.isfinite(values)]).max(initial=0)
                better = q.max(axis=1) > q[states, policy] + slack
                if not better.any():
                    break
                policy = np.where(better, q.argmax(axis=1), policy)
    finite = acts & np.isfinite(values)
    residual = float(np.abs(q.max(axis=1)[finite] - values[finite]).max(initial=0))
    bound = residual / max(1 - discount, 1e-6)
    return Solution(problem, from_start(table, values), values, q, np.where(acts, policy, NO_ACTION), bound)


def _look_ahead(table: Table, values: Floats, discount: float) -> Floats:
    returns = table.reward + discount * np.where(table.done, 0, values[table.next_state])
    q = np.bincount(table.pair, table.probability * returns, table.legal.size)
    return np.where(table.legal, q.reshape(table.legal.shape), -np.inf)
