"""Solving over a fixed number of steps, by backward induction."""

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.bellman import ROUNDING, Bellman, improve
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.dynamic_programming.policy_iteration import PolicyIteration
from headstart.jit.compiling import kernel
from headstart.progress import Progress


def backward_induction(
    solver: PolicyIteration, horizon: int, progress: Progress, schedule: Ints | None = None
) -> float:
    """Leave the first step's values, q and policy in `solver`, and every step's policy in `schedule`.

    Returns the largest value met on the way, in magnitude.
    """
    work = horizon * (len(solver.table.reward) + len(solver.policy))
    bellman = solver.bellman._replace(interrupts=InterruptCheck.of(progress.advance, work))
    schedule = np.empty((0, 0), np.int64) if schedule is None else schedule
    largest, left = _induce(bellman, solver.values, solver.policy, horizon, schedule)
    schedule[:left] = solver.policy[: schedule.shape[1]]
    return largest


@kernel
def _induce(bellman: Bellman, values: Floats, policy: Ints, steps: int, schedule: Ints) -> tuple[float, int]:
    """Also returns the steps left once the values stop changing, which are all alike."""
    largest, changing = 0.0, True
    while steps and changing:
        steps, changing = steps - 1, False
        largest = max(largest, improve(bellman, values, policy, ROUNDING, 0.0).magnitude)
        for state in range(len(values)):
            changing |= values[state] != bellman.best[state]
            values[state] = bellman.best[state]
        for state in range(schedule.shape[1]):
            schedule[steps, state] = policy[state]
    return largest, steps
