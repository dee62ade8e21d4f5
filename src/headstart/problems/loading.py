"""The one way in for problems. Each kind's module is imported only when it is needed."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from headstart.errors import InputError, unknown
from headstart.problems.builtin.catalogue import BUILT_IN, maker_of
from headstart.problems.grids.drawings import is_drawing
from headstart.problems.problem import Problem

_FILE_NAME = re.compile(r".*\.[A-Za-z]\w{0,7}")
_VERSIONED_ID = re.compile(r"[\w/-]+-v\d+")
_FACTORY_NAME = re.compile(r".{2,}:[\w./-]+")


def load_problem(
    source: Any, *, discount: float | None = None, time_limit: int | None = None, **options: Any
) -> Problem:
    """Load a problem from any source.

    Args:
        source: A built-in name (`tetris`, `tetris-window`, `gamble`, `cliff`, `maze`); a transition
            table, as a file or DataFrame; a grid map, as a file or text; a Gymnasium id, `Env`, or
            "module:factory"; a `Simulator`; or a `Problem` whose settings are to change.
        discount: From 0 to 1. The default is 0.99, or a built-in problem's own.
        time_limit: Cut episodes after this many steps. By default, the source's own limit.
        options: For that kind of source, such as `start=` for a table, `slip=` for a map, `bins=` for
            an environment, or anything that `gymnasium.make` takes.
    """
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    if (loader := _loader_for(source)) is not None:
        problem = _with_options(*loader, options=options)
        problem = problem if time_limit is None else replace(problem, time_limit=time_limit)
    else:
        from headstart.problems.environments.loading import problem_from_env

        problem = problem_from_env(source, time_limit=time_limit, **options)
    return problem if discount is None else replace(problem, discount=discount)


def _loader_for(source: Any) -> tuple[Callable[..., Problem], tuple[Any, ...]] | None:
    """The function that loads the source, and its arguments; None for an environment."""
    if isinstance(source, Problem):
        return lambda: source, ()
    if isinstance(source, str):
        for name, built_in in BUILT_IN.items():
            if source.lower() in (name, built_in.gymnasium_id.lower()):
                return maker_of(name), ()
    if isinstance(source, str) and ("\n" in source or _is_file_name(source)) and is_drawing(source):
        from headstart.problems.grids.worlds import load_grid

        return load_grid, (source,)
    if isinstance(source, pd.DataFrame) or (isinstance(source, str) and _is_file_name(source)):
        from headstart.problems.table_sheets import problem_from_sheet

        return problem_from_sheet, (source,)
    return None


def _is_file_name(text: str) -> bool:
    if _VERSIONED_ID.fullmatch(text) and os.path.isdir(text):  # noqa: PTH112 (a folder of its results)
        return False
    looks_like_one = _FILE_NAME.fullmatch(text) and not _FACTORY_NAME.fullmatch(text)
    return bool(looks_like_one) or os.path.exists(text)  # noqa: PTH110 (`Path.exists` raises on a long name)


def _with_options(
    load: Callable[..., Problem], arguments: tuple[Any, ...], options: dict[str, Any]
) -> Problem:
    names = list(inspect.signature(load).parameters)[len(arguments) :]
    for option in options.keys() - names:
        raise InputError(unknown("option", option, [*names, "discount", "time_limit"]))
    return load(*arguments, **options)
