"""Digests of a study's inputs, which are the same in every process until the inputs change.

A pickle will not do: it names a user's class without its code, and its bytes vary from one start to
the next. This walks the data instead, and into the user's code and the globals that it names.
"""

import dataclasses
import functools
import hashlib
import random
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np

_INSTALLED = tuple(sysconfig.get_path(place) for place in ("stdlib", "purelib", "platlib"))
_GENERATORS = np.random.Generator | np.random.RandomState | random.Random


def digest(root: object) -> str:
    """The SHA-256 of everything that can be reached from `root`."""
    total = hashlib.sha256()
    seen: dict[int, tuple[int, object]] = {}  # holds each object, so that its id is not used again
    stack: list[Any] = [root]
    while stack:
        thing = stack.pop()
        if (text := _spelling(thing)) is not None:
            total.update(b"%d:%b" % (len(text), text))
        elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            total.update(f"{thing.dtype}{thing.shape}".encode())
            total.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
        elif id(thing) in seen:
            total.update(b"again %d" % seen[id(thing)][0])
        else:
            if not isinstance(thing, tuple | frozenset):  # Python shares equal ones as it pleases
                seen[id(thing)] = len(seen), thing
            parts = _parts(thing)
            total.update(b"(%d" % len(parts))
            stack += parts
    return total.hexdigest()


def _spelling(thing: object) -> bytes | None:
    if isinstance(thing, np.number | np.bool_):
        thing = thing.item()
    if isinstance(thing, float) and thing.is_integer():
        thing = int(thing)
    if isinstance(thing, _GENERATORS):  # made on first use, and seeded anew for each run
        thing = None
    return ascii(thing).encode() if isinstance(thing, int | float | complex | str | bytes | None) else None


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, type | ModuleType | FunctionType | CodeType):
        return _parts_of_code(thing)
    if isinstance(thing, tuple | list | set | frozenset | Mapping):
        return _parts_of_container(thing)
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, functools.cached_property):
        return [thing.func]
    if isinstance(thing, gymnasium.wrappers.PassiveEnvChecker):  # remembers only what it has checked
        return [thing.env]
    if hasattr(type(thing), "__get__") and hasattr(thing, "__wrapped__"):  # cached, compiled or static
        return [thing.__wrapped__]
    return [type(thing), *_state(thing)]


def _parts_of_container(thing: Any) -> list[Any]:
    """Its contents; and its class too if that is the user's, as a simulator's is."""
    if isinstance(thing, set | frozenset):
        contents: list[Any] = sorted(map(digest, thing))
    else:
        contents = list(thing.items() if isinstance(thing, Mapping) else thing)
    module = type(thing).__module__
    if module == "builtins" or not _is_users(module):
        return contents
    return [type(thing), getattr(thing, "__dict__", None), *contents]


def _state(thing: Any) -> list[Any]:
    kind = type(thing)
    if dataclasses.is_dataclass(kind) and not _is_users(kind.__module__):
        return [getattr(thing, field.name) for field in dataclasses.fields(kind)]
    if isinstance(thing, gymnasium.Env) or _is_users(kind.__module__) or "headstart" in kind.__module__:
        with suppress(TypeError):  # it has slots
            cached = functools.cached_property
            state = [
                item for item in vars(thing).items() if not isinstance(getattr(kind, item[0], 0), cached)
            ]
            return sorted(state, key=lambda item: item[0])
    try:
        recipe = thing.__reduce_ex__(4)
    except Exception:  # a lock, a file or a connection
        return []
    return [list(each) if isinstance(each, Iterator) else each for each in recipe]


def _parts_of_code(thing: type | ModuleType | FunctionType | CodeType) -> list[Any]:
    if isinstance(thing, ModuleType):
        return [thing.__name__]
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, type):
        if not (_is_users(thing.__module__) or issubclass(thing, gymnasium.Env)):
            return [thing.__qualname__]
        body = [item for item in vars(thing).items() if not item[0].endswith("__") or callable(item[1])]
        return [thing.__qualname__, thing.__bases__, *body]
    closure = []
    for cell in thing.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            closure.append(cell.cell_contents)
    if not _is_users(thing.__module__):
        return [thing.__qualname__, thing.__code__, *closure]
    names = sorted(set(_names_in(thing.__code__)))
    named = [thing.__globals__[name] for name in names if name in thing.__globals__]
    modules = [each for each in named if isinstance(each, ModuleType) and _is_users(each.__name__)]
    named += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *closure, *named]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from (name for name in code.co_names if not name.startswith("__"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_users(module: str | None) -> bool:
    """Whether a module is the user's own work, and not an installed package."""
    if (module or "").partition(".")[0] in {"headstart", *sys.builtin_module_names}:
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return module == "__main__" or not (file.startswith(_INSTALLED) or "site-packages" in file)
