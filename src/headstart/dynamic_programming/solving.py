"""The optimal policy of a problem that has a table."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Ints
from headstart.checks import MAX_PAIRS, check_count, check_number
from headstart.dynamic_programming.backward_induction import backward_induction
from headstart.dynamic_programming.bellman import ROUNDING
from headstart.dynamic_programming.policy_iteration import PolicyIteration
from headstart.dynamic_programming.policy_values import from_start
from headstart.dynamic_programming.undiscounted import solve_undiscounted
from headstart.errors import InputError
from headstart.problems.problem import NO_ACTION, Problem, check_problem
from headstart.problems.tables.table import Table
from headstart.progress import Progress


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The optimal values, and a policy that attains them.

    Attributes:
        value: The optimum from the start.
        values: The optimum from each state.
        q: States x actions; -inf where an action is not legal.
        policy: An action for each state, or -1 where none is legal. With a horizon, for the first step.
        error_bound: The most by which a finite value is wrong, or differs from the policy's own.
    """

    problem: Problem
    horizon: int | None
    value: float
    values: Floats
    q: Floats
    policy: Ints
    error_bound: float

    def to_frame(self) -> pd.DataFrame:
        """The policy and its values in the user's labels: a row for each state that has an action."""
        frame = self.problem.policy_frame(self.policy)
        frame.insert(frame.shape[1], "value", self.values[self.policy != NO_ACTION], allow_duplicates=True)
        return frame

    def schedule(self) -> Ints:
        """Horizon x states: the best action at each step. This solves the problem once more."""
        if self.horizon is None:
            raise InputError("only a solution with a horizon has a schedule; this one's policy never changes")
        if self.horizon * len(self.policy) > MAX_PAIRS:
            size = f"{self.horizon:,} steps x {len(self.policy):,} states"
            raise InputError(f"a schedule of {size} is too large; the limit is {MAX_PAIRS:,} entries")
        schedule = np.empty((self.horizon, len(self.policy)), np.int64)
        with Progress("Solving", 1) as progress:
            solver = PolicyIteration(_table_of(self.problem), self.problem.discount, 0.0, progress)
            backward_induction(solver, self.horizon, progress, schedule)
        return schedule

    def __repr__(self) -> str:
        steps = "" if self.horizon is None else f" over {self.horizon:,} steps"
        return f"<Solution of {self.problem.name}{steps}: value {self.value:.6g} ± {self.error_bound:.1g}>"


def solve(problem: Problem, *, horizon: int | None = None, tolerance: float = 1e-10) -> Solution:
    """Find the optimal policy of a problem that has a transition table. The time limit plays no part.

    Args:
        horizon: Count the rewards of this many steps only.
        tolerance: The error that will do, as a share of the largest value. At discount 1, or with a
            horizon, only rounding limits the accuracy.
    """
    table, discount = _table_of(problem), problem.discount
    tolerance = check_number("tolerance", tolerance, 0, 1)
    horizon = None if horizon is None else check_count("horizon", horizon)
    with Progress("Solving", 1) as progress:
        solver = PolicyIteration(table, discount, tolerance, progress)
        steps = 1 / (1 - discount) if discount < 1 else math.inf
        if horizon is not None:
            step_error = 4 * ROUNDING * backward_induction(solver, horizon, progress)
            steps = min(steps, horizon)
        elif discount < 1:
            step_error = solver.run().error
        else:
            step_error, steps = solve_undiscounted(solver, problem.states.text)
    bound = step_error * steps if step_error else 0.0
    value = from_start(table, solver.values)
    return Solution(problem, horizon, value, solver.values, solver.q, solver.policy, bound)


def _table_of(problem: Problem) -> Table:
    check_problem(problem)
    if problem.table is None:
        raise InputError(
            f"{problem.name} has no transition table that can be trusted, so it cannot be solved exactly; "
            "learn a policy instead"
        )
    return problem.table
