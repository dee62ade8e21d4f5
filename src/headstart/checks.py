"""Size limits, and checks on the numbers that users give. Compiled code checks nothing itself."""

import math
from numbers import Integral, Real

from headstart.errors import InputError

MAX_STATES = 10_000_000
MAX_ACTIONS = 10_000
MAX_PAIRS = 100_000_000  # states x actions
MAX_STEPS = 10**13
MAX_SEEDS = 10_000_000
MAX_REWARD = 1e100  # in magnitude; sums and squares of such numbers stay finite


def check_size(states: int, actions: int) -> None:
    """Refuse a problem that is too large, before any memory is taken for it."""
    for count, limit, what in (
        (states, MAX_STATES, "states"),
        (actions, MAX_ACTIONS, "actions"),
        (int(states) * int(actions), MAX_PAIRS, "state-action pairs"),
    ):
        if not 1 <= count <= limit:
            raise InputError(f"the problem has {count:,} {what}; headstart takes from 1 to {limit:,}")


def check_number(name: str, value: object, low: float = -MAX_REWARD, high: float = MAX_REWARD) -> float:
    """Return `value` as a float, if it is a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if float(value) < low:
        raise InputError(f"{name} must be at least {low:g}, not {value}")
    if float(value) > high:
        raise InputError(f"{name} must be at most {high:g}, not {value}")
    return float(value)


def check_count(name: str, value: object, low: int = 1, high: int = MAX_STEPS) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`. 1e6 is one."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not whole:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    count: int = int(value)  # type: ignore[call-overload]
    if not low <= count <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {count:,}")
    return count
