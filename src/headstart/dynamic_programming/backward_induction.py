"""Solving over a fixed number of steps, by backward induction."""

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.bellman import SLACK, Lookahead
from headstart.dynamic_programming.interrupts import Pulse
from headstart.dynamic_programming.policy_iteration import Search
from headstart.jit.callbacks import Callback
from headstart.jit.compiling import kernel
from headstart.progress import Progress

_WORK_AT_ONCE = 10_000_000


def induce(search: Search, horizon: int, progress: Progress, schedule: Ints | None = None) -> float:
    """Leave the first step's values, q and policy in `search`, and every step's policy in `schedule`.

    Returns the largest value met on the way, in magnitude.
    """
    at_once = max(1, _WORK_AT_ONCE // (len(search.ahead.moves.reward) + search.q.size))
    rows = np.empty((0, len(search.policy)), np.int64) if schedule is None else schedule
    size, left = 0.0, horizon
    while left:
        steps = min(left, at_once)
        left -= steps
        largest, fixed = _induce(
            search.ahead, search.values, search.policy, steps, rows[left:], *search.pulse
        )
        size = max(size, largest)
        progress.advance(steps / horizon)
        if fixed:
            rows[:left] = search.policy
            break
    return size


@kernel
def _induce(
    ahead: Lookahead, values: Floats, policy: Ints, steps: int, rows: Ints, beat: Callback, work: Ints
) -> tuple[float, bool]:
    """Also returns whether the values have stopped changing, so that earlier steps are all alike."""
    size, fixed = 0.0, False
    for step in range(steps - 1, -1, -1):
        if not fixed:
            size = max(size, ahead.improve(values, policy, SLACK, 0.0, Pulse(beat, work)).size)
            fixed = True
            for state in range(len(values)):
                fixed &= values[state] == ahead.best[state]
                values[state] = ahead.best[state]
        for state in range(len(policy) if len(rows) else 0):
            rows[step, state] = policy[state]
    return size, fixed
