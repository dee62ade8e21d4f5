"""Makes the environment that a string names: a Gymnasium id, `module:factory` or `file.py:factory`."""

import contextlib
import importlib
import importlib.util
import inspect
import io
import logging
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from headstart.errors import InputError, unknown

_OPTIONS_OF_MAKE = ("max_episode_steps", "disable_env_checker")
# Gymnasium renamed these when only their options changed, so without options they behave alike.
_EARLIER_IDS = {"Taxi-v4": "Taxi-v3", "CliffWalking-v1": "CliffWalking-v0"}


def make_env(name: str, time_limit: int | None = None, /, **options: Any) -> Any:
    """What the id or the factory gives for these options. `time_limit` replaces an id's own."""
    if ":" in name and name not in gymnasium.registry:
        module, place, name = _module_in(name)
        if name not in gymnasium.registry:  # Gymnasium's own `module:id` registers the id on import
            return call_factory(_member(module, place, name), options)
    if time_limit is not None:
        options["max_episode_steps"] = time_limit
    return _make_registered(name, options)


def member_named(text: str) -> Any:
    """What "module:name" or "file.py:name" stands for. Modules in the current folder are found too."""
    return _member(*_module_in(text))


def call_factory(factory: Any, options: Mapping[str, Any]) -> Any:
    """What a function or a class returns. An environment that is already made stands for itself."""
    if not callable(factory):
        if options:
            raise InputError(f"the environment is already made, so it cannot take {', '.join(options)}")
        return factory
    _check_options(getattr(factory, "__name__", "the factory"), factory, options)
    return factory(**options)


def _make_registered(name: str, options: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    if name.startswith("Sepsis/"):
        _register_sepsis()
    own = {key: value for key, value in options.items() if key not in _OPTIONS_OF_MAKE}
    if name not in gymnasium.registry and _EARLIER_IDS.get(name) in gymnasium.registry:
        name = _earlier_id(name, own)
    versions = [spec for id, spec in gymnasium.registry.items() if name in (id, id.rpartition("-v")[0])]
    if not versions:
        raise InputError(unknown("problem", name, gymnasium.registry))
    spec = max(versions, key=lambda spec: spec.version or 0)
    is_gymnasiums = str(spec.entry_point).startswith("gymnasium.")
    try:
        creator = (
            load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        )
        if creator is not None:
            _check_options(spec.id, creator, spec.kwargs | own)
        return gymnasium.make(spec, **options)
    except InputError:
        raise
    except Exception as error:
        if not is_gymnasiums:
            raise  # the user's own code, whose traceback they need
        given = f" with {options}" if options else ""
        raise InputError(f"{spec.id} cannot be made{given}: {type(error).__name__}: {error}") from error


def _earlier_id(name: str, options: Mapping[str, Any]) -> str:
    earlier, lack = _EARLIER_IDS[name], f"Gymnasium {gymnasium.__version__} has no {name}"
    if differing := sorted(options.keys() - {"render_mode"}):
        raise InputError(
            f"{lack}, and {earlier} differs from it with {', '.join(differing)}; "
            f"upgrade Gymnasium, or ask for {earlier}"
        )
    logging.getLogger("headstart").warning("%s; using %s, which is the same without options.", lack, earlier)
    return earlier


def _register_sepsis() -> None:
    if importlib.util.find_spec("icu_sepsis") is None:
        raise InputError("ICU-Sepsis is not installed; run `pip install icu-sepsis`")
    with contextlib.redirect_stderr(io.StringIO()):  # it imports the old Gym, which prints a notice
        importlib.import_module("icu_sepsis")


def _check_options(name: str, factory: Callable[..., Any], options: Mapping[str, Any]) -> None:
    signature = inspect.signature(factory)
    if all(each.kind is not each.VAR_KEYWORD for each in signature.parameters.values()):
        for option in options.keys() - signature.parameters.keys():
            ours = [
                "state",
                "bins",
                "features",
                "actions",
                "action_grid",
                "masks",
                "table",
                "discount",
                "time_limit",
            ]
            raise InputError(f"{name}: {unknown('option', option, [*signature.parameters, *ours])}")
    try:
        signature.bind(**options)
    except TypeError as error:
        raise InputError(f"{name}: {error}") from None


def _module_in(text: str) -> tuple[ModuleType, str, str]:
    place, _, name = text.rpartition(":")
    return _run_file(Path(place)) if place.endswith(".py") else _import(place), place, name


def _import(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{name!r} is neither the name of a module nor a .py file")
    _make_importable(Path.cwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # an import inside the user's module
        raise InputError(unknown("module", name, (path.stem for path in Path.cwd().glob("*.py")))) from None


def _run_file(path: Path) -> ModuleType:
    import cloudpickle

    spec = importlib.util.spec_from_file_location(f"_file_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"{path}: no such file")
    _make_importable(path.resolve().parent)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # worker processes cannot import it by this name
    return module


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _member(module: ModuleType, place: str, name: str) -> Any:
    if not hasattr(module, name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{place}: {unknown('name', name, public)}")
    return getattr(module, name)
