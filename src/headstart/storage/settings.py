"""Learners, guidance and schedules as plain data, for study files, manifests and saved runs.

    QLearning(guidance=QPrior(2))  <->  {"kind": "QLearning", ..., "guidance": {"kind": "QPrior", ...}}

Every public dataclass in `learners` and `guidance` is known here, as are the similarities of cases,
and any subclass of `Learner` or `Guidance` that has been imported. No name in a stored file is ever imported.
"""

import dataclasses
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from headstart import guidance, learners
from headstart.advice.cases import similarity
from headstart.advice.loading import names_python_object
from headstart.checks import check_name
from headstart.errors import InputError, at_place, unknown
from headstart.guidance.guidance import Guidance
from headstart.guidance.setup import Setup
from headstart.learners.catalogue import LEARNERS, as_learner
from headstart.learners.learner import Learner

_DEEPEST = 20


def describe(settings: Any) -> Any:
    """The settings as JSON can hold them, with every default spelt out."""
    if isinstance(settings, np.generic):
        return settings.item()
    if isinstance(settings, bool | int | float | str | None):
        return settings
    if isinstance(settings, tuple | list):
        return [describe(each) for each in settings]
    if type(settings) is Guidance:
        return {"kind": "Guidance"}
    if not dataclasses.is_dataclass(settings) or isinstance(settings, type):
        raise InputError(f"{settings!r:.80} cannot be stored as a setting: it is not plain data")
    fields = {name: describe(getattr(settings, name)) for name in _parameters(type(settings))}
    return {"kind": type(settings).__name__, **fields}


def rebuild_learner(data: Any, where: str = "learner", *, may_import: bool = False) -> Learner:
    """The learner that `data` describes. A bare name takes the default settings.

    Names may be written loosely: "q-learning" is `QLearning`. `where` opens each error message.
    With `may_import`, the name may be that of a `PythonAgent`, as in "file.py:Class".
    """
    name, settings = (data.get("kind"), dict(data)) if isinstance(data, Mapping) else (data, {})
    if isinstance(name, str) and may_import and names_python_object(name):
        from headstart.problems.environments.factories import member_named

        settings.pop("kind", None)
        return as_learner(functools.partial(member_named(name), **settings))
    learner: Learner = _object(data, Learner, where, 0)
    return learner


def _object(data: Any, base: type, where: str, depth: int) -> Any:
    data = {"kind": data} if isinstance(data, str) else data
    if not isinstance(data, Mapping) or not isinstance(data.get("kind"), str):
        keys = [key for key in data if key != "kind"] if isinstance(data, Mapping) else []
        found = f"; it has only {', '.join(map(str, keys))}" if keys else f", not {data!r:.80}"
        raise InputError(f"{where} needs a name, or a table with the name as its `kind`{found}")
    kind = _class_named(data["kind"], base, where)
    parameters, given = _parameters(kind), {key: value for key, value in data.items() if key != "kind"}
    for key in given:
        if key not in parameters:
            raise InputError(f"{where}: {unknown(f'setting of {kind.__name__}', key, parameters)}")
    for key, parameter in parameters.items():
        if key not in given and parameter.default is parameter.empty:
            raise InputError(f"{where}: {kind.__name__} needs `{key}`")
    values = {
        key: _value(value, parameters[key].annotation, f"{where}.{key}", depth + 1)
        for key, value in given.items()
    }
    try:
        return kind(**values)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{where}: {error}") from None


def _value(data: Any, annotation: Any, where: str, depth: int) -> Any:
    if depth > _DEEPEST:
        raise InputError(f"{where} is nested more than {_DEEPEST} deep")
    if isinstance(data, list | tuple):
        return tuple(_value(each, annotation, f"{where}[{at}]", depth + 1) for at, each in enumerate(data))
    base = next((each for each in (Learner, Guidance) if each.__name__ in str(annotation)), object)
    if isinstance(data, Mapping) or (isinstance(data, str) and base is not object):
        return _object(data, base, where, depth)
    return data


def _class_named(name: str, base: type, where: str) -> type:
    everything = [*_subclasses(Learner), *_subclasses(Guidance), *_own_classes()]
    named = {kind.__name__: kind for kind in everything if _is_settings(kind)} | LEARNERS
    named |= {"Guidance": Guidance, "none": Guidance}
    fitting = {text: kind for text, kind in named.items() if issubclass(kind, base)}
    with at_place(where):
        return check_name("kind" if base is object else base.__name__.lower(), name, fitting)


def _is_settings(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) and not inspect.isabstract(kind) and kind.__name__[0] != "_"


def _subclasses(base: type) -> Iterator[type]:
    kinds: list[type] = base.__subclasses__()
    for kind in kinds:
        yield kind
        yield from _subclasses(kind)


@functools.cache
def _own_classes() -> list[type]:
    """Not the neural learner's parts, which would import JAX. Its settings are among `LEARNERS`."""
    modules = [similarity]
    modules += [
        importlib.import_module(found.name)
        for package in (guidance, learners)
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if found.name != Setup.__module__ and ".neural." not in found.name
    ]
    return [
        kind
        for module in modules
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__ == module.__name__
    ]


def _parameters(kind: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters
