"""Digests that are the same in every process until their input changes. Stored files hold them.

A pickle will not do: it names a user's class without its code, and its bytes vary from one start to the next.
"""

import hashlib
from collections.abc import Iterable
from types import CodeType, MethodType
from typing import Any

import gymnasium
import numpy as np

from headstart.introspection.walking import GENERATORS, ExactWalker, Walker


def digest(root: object, *, apart_from: Iterable[object] = ()) -> str:
    """The SHA-256 of all data and code that can be reached from `root`."""
    return _Digester(apart_from).digest(root)


def structure_digest(root: object) -> str:
    """A digest that also tells which parts are one and the same. Only a faithful copy has its original's."""
    return _StructureDigester().digest(root)


class _Digester(Walker):
    def __init__(self, ignored: Iterable[object] = ()) -> None:
        # Holds each object, so that its id is not used again.
        self._seen: dict[tuple[int, int], tuple[int, object]] = {}
        self._ignored = {id(each) for each in ignored}

    def digest(self, root: object) -> str:
        total = hashlib.sha256()
        stack: list[tuple[int, Any]] = [(0, root)]
        while stack:
            scope, thing = stack.pop()
            if (text := _spelling(None if id(thing) in self._ignored else thing)) is not None:
                total.update(b"%d:%b" % (len(text), text))
            elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
                total.update(self.heading(scope, thing))
                total.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
            elif (identity := (scope := self.scope_of(scope, thing), id(thing))) in self._seen:
                total.update(b"again %d" % self._seen[identity][0])
            else:
                if not self.is_shared_by_chance(thing):
                    self._seen[identity] = len(self._seen), thing
                parts = self.parts(thing)
                total.update(b"(%d" % len(parts))
                stack += [(scope, part) for part in parts]
        return total.hexdigest()

    def in_order(self, members: set[Any] | frozenset[Any]) -> list[Any]:
        return sorted(type(self)().digest(member) for member in members)

    def heading(self, scope: int, array: np.ndarray[Any, Any]) -> bytes:
        return f"{array.dtype}{array.shape}".encode()

    def scope_of(self, outer: int, thing: object) -> int:
        """A second meeting with an object counts as such only within one scope."""
        return outer

    def is_shared_by_chance(self, thing: object) -> bool:
        return isinstance(thing, tuple | frozenset)  # Python shares equal ones as it pleases


class _StructureDigester(_Digester, ExactWalker):
    def __init__(self) -> None:
        super().__init__()
        self._views: dict[tuple[int, int], list[np.ndarray[Any, Any]]] = {}

    def heading(self, scope: int, array: np.ndarray[Any, Any]) -> bytes:
        """Copying parts an array from its views."""
        earlier = self._views.setdefault((scope, id(array if array.base is None else array.base)), [])
        overlaps = array.flags.writeable and any(np.shares_memory(array, each) for each in earlier[-16:])
        earlier.append(array)
        return super().heading(scope, array) + b"view" * overlaps

    def scope_of(self, outer: int, thing: object) -> int:
        """A class may hand a global to its instances, and no harm comes of their copying it."""
        return 1 if isinstance(thing, type) else 0 if isinstance(thing, gymnasium.Env) else outer

    def is_shared_by_chance(self, thing: object) -> bool:
        return super().is_shared_by_chance(thing) or isinstance(thing, np.dtype | CodeType | MethodType)


def _spelling(thing: object) -> bytes | None:
    if isinstance(thing, np.number | np.bool_):
        thing = thing.item()
    if isinstance(thing, float) and thing.is_integer():
        thing = int(thing)
    if isinstance(thing, GENERATORS):  # made on first use, and seeded anew for each run
        thing = None
    return ascii(thing).encode() if isinstance(thing, int | float | complex | str | bytes | None) else None
