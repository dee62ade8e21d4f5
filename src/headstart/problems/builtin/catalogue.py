"""The built-in problems, by name and as Gymnasium environments.

`import headstart` loads this file, so it imports nothing heavy.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from headstart.problems.problem import Problem


class BuiltIn(NamedTuple):
    gymnasium_id: str
    module: str  # under `problems`; it has a function named after the problem, and `render`
    time_limit: int | None = None  # the problem's own, repeated so that registering need not build it


BUILT_IN = {
    "cliff": BuiltIn("headstart/Cliff-v0", "grids.worlds", 100),
    "maze": BuiltIn("headstart/Maze-v0", "grids.worlds", 100),
    "gamble": BuiltIn("headstart/Gamble-v0", "builtin.gamble"),
    "tetris": BuiltIn("headstart/Tetris-v0", "builtin.tetris"),
    "tetris-window": BuiltIn("headstart/TetrisWindow-v0", "builtin.tetris", 500),
}


def module_of(name: str) -> ModuleType:
    return import_module(f"headstart.problems.{BUILT_IN[name].module}")


def maker_of(name: str) -> "Callable[..., Problem]":
    """The function that makes the problem of this name in `BUILT_IN`, from its options."""
    maker: Callable[..., Problem] = getattr(module_of(name), name.replace("-", "_"))
    return maker


def register_with_gymnasium() -> None:
    """Let `gymnasium.make` find the problems: now if it is imported, and otherwise as soon as it is."""
    if "gymnasium" in sys.modules:
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _RegisterOnImport())


def _register(gymnasium: ModuleType) -> None:
    for name, (gymnasium_id, _, time_limit) in BUILT_IN.items():
        if gymnasium_id not in gymnasium.registry:
            entry_point = "headstart.problems.builtin.as_gymnasium:BuiltInEnv"
            gymnasium.register(gymnasium_id, entry_point, max_episode_steps=time_limit, kwargs={"name": name})


class _RegisterOnImport:
    """Gymnasium has no plug-ins, and importing it at once would slow every start of the command."""

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "gymnasium" else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
