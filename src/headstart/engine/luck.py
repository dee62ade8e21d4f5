"""Random numbers as pure functions.

`luck` is 64 random bits. Each step's luck is a hash of the run's key and the step's number (the
wyrand generator, by Wang Yi), so there is no generator to carry around, and a result cannot depend
on how steps are split into chunks or runs over workers.

One luck serves one `below` and one `chance`, which read different halves. `fork` gives more.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from headstart.arrays import Flags, Floats, Keys
from headstart.engine.compiling import index, inline, kernel

Luck = np.uint64

_STRIDE = np.uint64(0xA0761D6478BD642F)
_SCRAMBLE = np.uint64(0xE7037ED1A0B428DB)
_HALF = np.uint64(32)


def _emit_folded_product(_context: Any, _left: Any, _right: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, factors: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(factor, wide) for factor in factors))
        return builder.xor(builder.trunc(product, word), builder.trunc(builder.lshr(product, wide(64)), word))

    return types.uint64(types.uint64, types.uint64), emit


# The two halves of a 128-bit product, combined by exclusive or.
_folded_product = cast("Callable[[Luck, Luck], Luck]", intrinsic(_emit_folded_product))


@inline
def skip(key: Luck, branches: int) -> Luck:
    """The key whose branch 0 is this key's branch `branches`."""
    return key + np.uint64(branches) * _STRIDE


@inline
def fork(luck: Luck, branch: int) -> Luck:
    """New luck, independent of `luck` and of its other branches."""
    counter = skip(luck, branch)
    return _folded_product(counter, counter ^ _SCRAMBLE)


@inline
def below(luck: Luck, count: int) -> int:
    """A whole number from 0 to `count` - 1."""
    return index((np.uint64(np.uint32(luck)) * np.uint64(count)) >> _HALF)


@inline
def upper_half(luck: Luck) -> int:
    """A whole number below 2³², independent of `below`."""
    return index(luck >> _HALF)


@inline
def chance(luck: Luck, probability: float) -> bool:
    """True with the given probability."""
    return upper_half(luck) < int(probability * 2.0**32)


@inline
def uniform(luck: Luck) -> float:
    """A number from 0 up to 1. This uses the whole luck."""
    return float(np.int64(luck >> np.uint64(11))) * 2.0**-53


@inline
def any_of(allowed: Flags, luck: Luck) -> int:
    """A random place where `allowed` is true. There must be one."""
    while not allowed[below(luck, len(allowed))]:
        luck = fork(luck, 1)
    return below(luck, len(allowed))


@inline
def weighted(weights: Floats, allowed: Flags, luck: Luck) -> int:
    """An allowed place, drawn in proportion to its weight; any of them if none has weight."""
    total = 0.0
    for place in range(len(weights)):
        total += weights[place] if allowed[place] else 0.0
    left = uniform(luck) * total
    for place in range(len(weights)):
        left -= weights[place] if allowed[place] else 0.0
        if left < 0:
            return index(place)
    return any_of(allowed, luck)


def run_keys(seeds: Sequence[int] | Keys, purpose: str) -> Keys:
    """One key for each seed. Keys for different purposes give independent streams."""
    salt = int.from_bytes(hashlib.sha256(purpose.encode()).digest()[:8], "little")
    keys = np.array(seeds, dtype=np.uint64)
    _scramble(keys, np.uint64(salt))
    return keys


def uniforms(keys: Keys, count: int) -> Floats:
    """`count` numbers from 0 up to 1 for each key."""
    numbers = np.empty((len(keys), count))
    _fill_uniformly(keys, numbers)
    return numbers


@kernel
def _scramble(keys: Keys, salt: Luck) -> None:
    for run in range(len(keys)):
        keys[run] = fork(fork(salt, keys[run]), 1)


@kernel
def _fill_uniformly(keys: Keys, numbers: Floats) -> None:
    for run in range(len(keys)):
        for place in range(numbers.shape[1]):
            numbers[run, place] = uniform(fork(keys[run], place))
