"""Copies of a user's objects, for this process or another, which are refused unless they are faithful.

An ordinary copy can differ in silence. A function in it may still read the original, an `EzPickle`
environment is rebuilt from its arguments, and another process imports a module as it is on disk.
"""

import io
import pickle
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
from gymnasium.utils import EzPickle

from headstart.errors import CannotCopyError
from headstart.introspection.digests import structure_digest
from headstart.introspection.walking import attributes_of

Copied = TypeVar("Copied")


def copy_of(original: Copied, *, shared: Iterable[object] = ()) -> Copied:
    """A deep copy, which has the very same classes, functions and `shared` objects."""
    kept = {id(each): each for each in shared}

    class Writer(_Pickler):
        def persistent_id(self, thing: Any) -> int | None:
            if id(thing) in kept or isinstance(thing, type | FunctionType | ModuleType):
                return id(kept.setdefault(id(thing), thing))
            return None

    class Reader(pickle.Unpickler):
        def persistent_load(self, address: int) -> Any:
            return kept[address]

    try:
        Writer(buffer := io.BytesIO()).dump(original)
        copy: Copied = Reader(io.BytesIO(buffer.getvalue())).load()
    except Exception as error:  # files, locks and sockets each refuse in their own way
        raise CannotCopyError(f"it cannot be copied ({error})") from error
    return copy


def faithful_copy(original: Copied, *onlookers: object) -> Copied:
    """A copy that can stand in for the original, also in the eyes of functions that may refer to that."""
    copy = copy_of(original)
    if structure_digest((copy, onlookers)) != structure_digest((original, onlookers)):
        raise CannotCopyError("it cannot be copied faithfully, as when a function refers to the original")
    return copy


def pack(parcel: object, users_objects: object) -> bytes:
    """Bytes for `unpack` in another process. They may hold classes from a notebook or a script."""
    try:
        _Pickler(buffer := io.BytesIO()).dump((parcel, users_objects, structure_digest(users_objects)))
    except Exception as error:
        raise CannotCopyError(f"the problem cannot be pickled ({error})") from error
    return buffer.getvalue()


def unpack(packed: bytes) -> Any:
    try:
        parcel, users_objects, expected = pickle.loads(packed)
    except Exception as error:
        raise CannotCopyError(f"a worker cannot load the problem ({error!r})") from error
    if structure_digest(users_objects) != expected:
        raise CannotCopyError("a worker's copy of the problem differs, as when a module's global was changed")
    return parcel


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, EzPickle):
            return _blank, (type(thing),), attributes_of(thing), None, None, _fill
        return super().reducer_override(thing)


def _blank(kind: type) -> object:
    return object.__new__(kind)


def _fill(thing: object, attributes: dict[str, Any]) -> None:
    vars(thing).update(attributes)
