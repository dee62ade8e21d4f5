"""Keeps compiled code on disk, without the faults of Numba's own cache.

Numba's goes stale when a helper in another file changes, ignores bounds checking, and lets two
processes that compile at once swap each other's entries. Here every entry has a file of its own,
named by all that the machine code depends on.
"""

import functools
import hashlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first loads its whole compiler, which takes a third of a second.
        rtsys.initialize(context)
        compiled = self._load_overload(signature, context) if _is_all_ours(signature) else None
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if _is_all_ours(signature):
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        inputs = tuple(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK, _source_digest()
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]
        self._cache_file = IndexDataCacheFile(self._cache_path, f"{self._impl.filename_base}-{key}", key)
        return key


def _is_all_ours(signature: Any) -> bool:
    """A user's own part may change between two starts, so it is compiled afresh in each."""
    return all(each.__module__.startswith("headstart.") for each in _classes_in(signature))


def _classes_in(numba_types: Any) -> Iterator[type]:
    for each in numba_types:
        if isinstance(each, numba.types.BaseNamedTuple):
            yield each.instance_class
        if isinstance(each, numba.types.BaseTuple):
            yield from _classes_in(each.types)


@functools.cache
def _source_digest() -> str:
    """A digest of every source file, as a constant from any of them may be compiled in."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("headstart").warning("Compiling for first use; this takes some seconds.")
