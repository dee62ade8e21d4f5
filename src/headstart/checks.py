"""Size limits, and checks on the numbers that users give. Compiled code checks nothing itself."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TypeVar

from headstart.errors import InputError, unknown

Named = TypeVar("Named")

MAX_STATES = 10_000_000
MAX_ACTIONS = 10_000
MAX_FEATURES = 10_000
MAX_PAIRS = 100_000_000  # states x actions
MAX_STEPS = 10**13
MAX_SEEDS = 10_000_000
MAX_SEED = 2**63 - 1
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


def check_seed(value: object, spare: int = 0) -> int:
    """Return `value` as an int, if it and the `spare` numbers after it can be seeds."""
    return check_count("seed", value, 0, MAX_SEED - spare)


def check_name(kind: str, name: str, known: Mapping[str, Named]) -> Named:
    """Return what `name` stands for. Case and punctuation do not count.

    >>> check_name("learner", "QLearning", {"q-learning": 1, "sarsa": 2})
    1
    """
    by_letters = {_letters(each): meaning for each, meaning in known.items()}
    if _letters(name) not in by_letters:
        raise InputError(unknown(kind, name, known))
    return by_letters[_letters(name)]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
