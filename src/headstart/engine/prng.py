"""Counter-based random numbers.

A *key* is 64 random bits. Each step's key is a hash of the run's key and the step's number (the
wyrand generator, by Wang Yi), so there is no generator to carry around, and a result cannot depend
on how steps are split into chunks or runs over workers.

One key serves one `below` and one `chance`, which read different halves. `fold_in` gives more.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from headstart.arrays import Flags, Floats, Keys
from headstart.jit.compiling import index, inline, kernel
from headstart.jit.intrinsics import folded_product

PRNGKey = np.uint64

_STRIDE = np.uint64(0xA0761D6478BD642F)
_SCRAMBLE = np.uint64(0xE7037ED1A0B428DB)
_HALF = np.uint64(32)


@inline
def skip(key: PRNGKey, branches: int) -> PRNGKey:
    """The key whose branch 0 is this key's branch `branches`."""
    return key + np.uint64(branches) * _STRIDE


@inline
def fold_in(key: PRNGKey, branch: int) -> PRNGKey:
    """A new key, independent of `key` and of its other branches."""
    counter = skip(key, branch)
    return folded_product(counter, counter ^ _SCRAMBLE)


@inline
def below(key: PRNGKey, count: int) -> int:
    """A whole number from 0 to `count` - 1."""
    return index((np.uint64(np.uint32(key)) * np.uint64(count)) >> _HALF)


@inline
def upper_half(key: PRNGKey) -> int:
    """A whole number below 2³², independent of `below`."""
    return index(key >> _HALF)


@inline
def chance(key: PRNGKey, probability: float) -> bool:
    """True with the given probability."""
    return upper_half(key) < int(probability * 2.0**32)


@inline
def uniform(key: PRNGKey) -> float:
    """A number from 0 up to 1. This uses the whole key."""
    return float(np.int64(key >> np.uint64(11))) * 2.0**-53


@inline
def any_of(allowed: Flags, key: PRNGKey) -> int:
    """A random place where `allowed` is true. There must be one."""
    while not allowed[below(key, len(allowed))]:
        key = fold_in(key, 1)
    return below(key, len(allowed))


@inline
def weighted(weights: Floats, allowed: Flags, key: PRNGKey) -> int:
    """An allowed place, drawn in proportion to its weight; any of them if none has weight."""
    total = 0.0
    for place in range(len(weights)):
        total += weights[place] if allowed[place] else 0.0
    left = uniform(key) * total
    for place in range(len(weights)):
        left -= weights[place] if allowed[place] else 0.0
        if left < 0:
            return index(place)
    return any_of(allowed, key)


def run_keys(seeds: Sequence[int] | Keys, purpose: str) -> Keys:
    """One key for each seed. Each purpose has streams of its own, so renaming one changes results."""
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
def _scramble(keys: Keys, salt: PRNGKey) -> None:
    for run in range(len(keys)):
        keys[run] = fold_in(fold_in(salt, keys[run]), 1)


@kernel
def _fill_uniformly(keys: Keys, numbers: Floats) -> None:
    for run in range(len(keys)):
        for place in range(numbers.shape[1]):
            numbers[run, place] = uniform(fold_in(keys[run], place))
