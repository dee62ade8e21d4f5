"""How often each logged action led to each state. Written to pass over a long log few times."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from headstart.arrays import Floats, Ints

Narrow = NDArray[np.int32]


class LoggedTransitions:
    """An *outcome* is a state, a target and an action that occur together; a *link* is the first two.

    Attributes:
        by_pair: Pairs x states: the share of a pair's steps that went to each target.
    """

    def __init__(self, state: Ints, action: Ints, target: Narrow, samples: Ints) -> None:
        self._states, actions = samples.shape
        action_bits, target_bits = (actions - 1).bit_length(), (self._states - 1).bit_length()
        keys = state.astype(np.int64)
        for part, bits in ((target, target_bits), (action, action_bits)):
            keys <<= bits
            keys |= part
        keys.sort()
        outcomes = _runs(keys)
        keys = keys[outcomes[:-1]]
        pair = _take_bits(keys, action_bits)
        links = _runs(keys).astype(np.int32)
        targets = _take_bits(keys, target_bits)
        first_outcomes = np.searchsorted(keys, np.arange(self._states + 1))
        self._offsets = np.searchsorted(links, first_outcomes).astype(np.int32)
        keys *= actions
        pair += keys
        chance = samples.ravel().astype(np.float64)[pair]
        np.divide(np.diff(outcomes), chance, out=chance)

        self.by_pair = coo_array((chance, (pair, targets)), (samples.size, self._states))
        self._by_link = csr_array((chance, pair, links), (len(links) - 1, samples.size))
        self._targets = targets[links[:-1]]

    def under(self, policy: Floats) -> csr_array:
        """States x states: the chance of each link."""
        return csr_array((self._by_link @ policy.ravel(), self._targets, self._offsets), (self._states,) * 2)

    def for_outcomes(self, by_link: Floats) -> Floats:
        """A number for each link, repeated for each of its outcomes."""
        return np.repeat(by_link, np.diff(self._by_link.indptr))


def _runs(ordered: Ints) -> Ints:
    """Where each run of equal numbers starts, and where the last one ends."""
    is_edge = np.ones(len(ordered) + 1, np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    return np.flatnonzero(is_edge)


def _take_bits(keys: Ints, bits: int) -> Narrow:
    """Remove the lowest bits from each key, and return them."""
    lowest = keys.astype(np.int32)
    lowest &= (1 << bits) - 1
    keys >>= bits
    return lowest
