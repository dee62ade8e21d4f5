"""What an object is made of: its data and, where it is the user's own, its code and the globals in that."""

import dataclasses
import dis
import functools
import random
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np

GENERATORS = np.random.Generator | np.random.RandomState | random.Random

_INSTALLED = tuple(sysconfig.get_path(place) for place in ("stdlib", "purelib", "platlib"))
_ATOMS = int | float | complex | str | bytes | np.generic | None

# What a lander that has never been reset holds. Its `reset` builds all of these afresh.
_LANDER_PHYSICS = {"world": None, "moon": None, "lander": None, "legs": (), "drawlist": ()}


class Walker:
    """Takes objects apart. This one errs on the side of more code, for a digest that misses no edit."""

    def parts(self, thing: Any) -> list[Any]:
        if isinstance(thing, type | ModuleType | FunctionType | CodeType):
            return self._parts_of_code(thing)
        if isinstance(thing, tuple | list | set | frozenset | Mapping):
            return self._parts_of_container(thing)
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, functools.cached_property):
            return [thing.func]
        if isinstance(thing, gymnasium.wrappers.PassiveEnvChecker):  # remembers only what it has checked
            return [thing.env]
        if hasattr(type(thing), "__get__") and hasattr(thing, "__wrapped__"):  # cached, compiled or static
            return [thing.__wrapped__]
        return [type(thing), *_state(thing)]

    def in_order(self, members: set[Any] | frozenset[Any]) -> list[Any]:
        """What stands for the members of a set, which have no order of their own."""
        return list(members)

    def class_body(self, kind: type) -> list[tuple[str, Any]] | None:
        """None for a class that counts by its name alone."""
        if not (is_users(kind.__module__) or issubclass(kind, gymnasium.Env)):
            return None
        return [item for item in vars(kind).items() if not item[0].endswith("__") or callable(item[1])]

    def class_heading(self, kind: type) -> list[Any]:
        return [kind.__qualname__, kind.__bases__]

    def global_names(self, code: CodeType) -> list[str]:
        return _names_in(code)

    def _parts_of_container(self, thing: Any) -> list[Any]:
        """Its contents; and its class too if that is the user's, as a simulator's is."""
        if isinstance(thing, set | frozenset):
            contents = self.in_order(thing)
        else:
            contents = list(thing.items() if isinstance(thing, Mapping) else thing)
        module = type(thing).__module__
        if module == "builtins" or not is_users(module):
            return contents
        return [type(thing), getattr(thing, "__dict__", None), *contents]

    def _parts_of_code(self, thing: type | ModuleType | FunctionType | CodeType) -> list[Any]:
        if isinstance(thing, ModuleType):
            return [thing.__name__]
        if isinstance(thing, CodeType):
            return [thing.co_code, thing.co_consts, thing.co_names]
        if isinstance(thing, type):
            body = self.class_body(thing)
            return [thing.__qualname__] if body is None else [*self.class_heading(thing), *body]
        closure = []
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # not assigned yet
                closure.append(cell.cell_contents)
        if not is_users(thing.__module__):
            return [thing.__qualname__, thing.__code__, *closure]
        code, known = thing.__code__, thing.__globals__
        named = [known[name] for name in self.global_names(code) if name in known]
        modules = [each for each in named if isinstance(each, ModuleType) and is_users(each.__name__)]
        named += [
            vars(module)[name] for module in modules for name in _names_in(code) if name in vars(module)
        ]
        return [code, thing.__defaults__, thing.__kwdefaults__, *closure, *named]


class ExactWalker(Walker):
    """Follows only what the user's code can reach when it runs, in an order that copying does not change."""

    def class_body(self, kind: type) -> list[tuple[str, Any]] | None:
        body = super().class_body(kind) if is_users(kind.__module__) else None
        return None if body is None else sorted(body, key=lambda item: item[0])

    def class_heading(self, kind: type) -> list[Any]:
        """A class that travels by value loses its full name, and a simulator's gains a base."""
        bases = [base for base in kind.__bases__ if is_users(base.__module__) or not issubclass(base, tuple)]
        return [getattr(kind, "_fields", None), *bases]

    def global_names(self, code: CodeType) -> list[str]:
        return _loaded_globals(code)


def generators_in(root: object) -> list[Any]:
    """The random generators that can be reached from `root`, but for those that the whole process shares."""
    shared = random.random.__self__, np.random.mtrand._rand  # type: ignore[attr-defined]
    walker, stack, found = ExactWalker(), [root], []
    seen = {id(each): each for each in shared}  # holds each object, so that its id is not used again
    while stack:
        thing = stack.pop()
        if isinstance(thing, _ATOMS | np.ndarray | CodeType) or id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if isinstance(thing, GENERATORS):
            found.append(thing)
        else:
            stack += walker.parts(thing)
    return found


def attributes_of(thing: object) -> dict[str, Any]:
    """The attributes that make it what it is."""
    lander = sys.modules.get("gymnasium.envs.box2d.lunar_lander")
    if lander is not None and isinstance(thing, lander.LunarLander):
        return {**vars(thing), **_LANDER_PHYSICS, "particles": []}
    return vars(thing)


def stored_fields(thing: Any) -> list[Any]:
    """A dataclass's values. A field that is out of comparisons counts only if set, so old digests hold."""
    values = ((field.compare, getattr(thing, field.name)) for field in dataclasses.fields(thing))
    return [value for always, value in values if always or value is not None]


def is_users(module: str | None) -> bool:
    """Whether a module is the user's own work, and not an installed package."""
    if (module or "").partition(".")[0] in {"headstart", *sys.builtin_module_names}:
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return module == "__main__" or not (file.startswith(_INSTALLED) or "site-packages" in file)


def _state(thing: Any) -> list[Any]:
    kind = type(thing)
    if dataclasses.is_dataclass(kind) and not is_users(kind.__module__):
        return stored_fields(thing)
    if isinstance(thing, gymnasium.Env) or is_users(kind.__module__) or "headstart" in kind.__module__:
        with suppress(TypeError):  # it has slots
            state = attributes_of(thing).items()
            kept = [
                item for item in state if not isinstance(getattr(kind, item[0], 0), functools.cached_property)
            ]
            return sorted(kept, key=lambda item: item[0])
    try:
        return [list(each) if isinstance(each, Iterator) else each for each in thing.__reduce_ex__(4)]
    except Exception:  # a lock, a file, a connection, or an object of another language
        return []


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _names_in(code: CodeType) -> list[str]:
    return sorted({name for each in _codes_in(code) for name in each.co_names if not name.startswith("__")})


@functools.lru_cache(maxsize=4096)
def _loaded_globals(code: CodeType) -> list[str]:
    steps = (step for each in _codes_in(code) for step in dis.get_instructions(each))
    return sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"} & {*_names_in(code)})
