"""The one way in for advice."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice
from headstart.advice.answers import advice_from_dict
from headstart.advice.drawn import advice_from_drawing, is_drawn
from headstart.advice.earlier_work import advice_from_model, advice_from_result, has_arrays_for
from headstart.advice.functions import advice_from_function
from headstart.advice.numbers import advice_from_array
from headstart.advice.saved import is_saved_array, read_saved
from headstart.errors import InputError, at_place, unknown
from headstart.files.writing import printable
from headstart.problems.problem import Problem, check_problem

KINDS = ("actions", "avoid", "probabilities", "q", "potential", "log")

_PYTHON_NAME = re.compile(r"(.+\.py|[\w.]+):[^\W\d]\w*")


def load_advice(
    source: Any,
    problem: Problem,
    *,
    kind: str | None = None,
    name: str | None = None,
    columns: Mapping[str, str | list[str]] | None = None,
    encoding: str | None = None,
) -> Advice:
    """Load advice for a problem. It may be silent in any state, and never makes an action legal.

    Args:
        source: A file or DataFrame of rules, values or logged steps; a chart; a saved Q-table; a dict
            from states to actions; a function of the observation, its "module:name" or "file.py:name",
            or a model that can `predict`; an array with an action index for each state (-1 where silent),
            a potential for each state, or a number for each state and action; a run, a solution or a
            policy; a rough model, as a problem or a transition table; or, on a grid, a route or an arrow map.
        kind: How to read it, where its form leaves that open: "actions", "avoid",
            "probabilities", "q", "potential" or "log".
        name: What reports call it; by default the name of the file or function.
        columns: The heading, or headings, for each role whose column has an unusual name.
        encoding: That of a text file, where it is not to be detected.
    """
    check_problem(problem)
    if kind is not None and kind not in KINDS:
        raise InputError(unknown("kind of advice", kind, KINDS))
    if isinstance(source, str) and names_python_object(source):
        from headstart.problems.environments.factories import member_named

        source, columns = member_named(source), None
    if is_saved_array(source):
        saved = read_saved(Path(source), problem, encoding)
        with at_place(source):
            advice = load_advice(
                saved, problem, kind=kind, columns=columns if isinstance(saved, pd.DataFrame) else None
            )
    elif is_drawn(source, problem):
        advice = advice_from_drawing(source, problem, kind, encoding)
    elif isinstance(source, str | os.PathLike | pd.DataFrame):
        advice = _from_sheet(source, problem, kind, columns, encoding)
    elif columns is not None or kind == "log":
        raise InputError("only a file or a DataFrame can be a log, or have columns")
    else:
        advice = _from_object(source, problem, kind)
    name = name or _name_of(source) or advice.name
    advice = advice if name == advice.name else replace(advice, name=name)
    advice.check_fits(problem)
    return advice


def sources_of(advice: Any, problem: Problem) -> tuple[Advice, ...]:
    """No advice, one source or a list of sources, as checked `Advice` with distinct names."""
    check_problem(problem)
    if advice is None:
        return ()
    several = isinstance(advice, list | tuple) and not _is_array(advice, problem)
    sources: dict[str, Advice] = {}
    for each in advice if several else [advice]:
        source = load_advice(each, problem)
        name, copies = source.name, 1
        while name in sources:
            copies += 1
            name = f"{source.name} {copies}"
        sources[name] = source if name == source.name else replace(source, name=name)
    return tuple(sources.values())


def headings_for(problem: Problem) -> list[str]:
    """Those by which to tell a sheet's header from a title above it."""
    return [*problem.described.columns, *problem.actions.parts]


def names_python_object(text: str) -> bool:
    """Whether it is `module:name` or `file.py:name`."""
    return bool(_PYTHON_NAME.fullmatch(text)) and not os.path.isfile(text)  # noqa: PTH113 (never raises)


def _is_array(items: list[Any] | tuple[Any, ...], problem: Problem) -> bool:
    """Whether these are plain numbers, or a row of them for each state."""
    if len(items) == problem.state_count and all(isinstance(row, list | tuple) for row in items):
        return all(len(row) == problem.n_actions for row in items)
    return len(items) > 0 and all(isinstance(item, Real) for item in items)


def _from_sheet(
    source: Any, problem: Problem, kind: str | None, columns: Any, encoding: str | None = None
) -> Advice:
    from headstart.advice.demonstrations import advice_from_log, is_log
    from headstart.advice.layouts import as_rules
    from headstart.advice.rule_sheets import advice_from_rules
    from headstart.files.sheet import read_sheet
    from headstart.problems.table_sheets import is_table, read_problem

    sheet = read_sheet(source, columns=columns, expected=headings_for(problem), encoding=encoding)
    if kind != "log" and is_table(sheet):
        return advice_from_model(read_problem(sheet), problem, kind)
    sheet = as_rules(sheet, problem)
    if kind == "log" or (kind is None and is_log(sheet, problem)):
        return advice_from_log(sheet, problem)
    return advice_from_rules(sheet, problem, kind)


def _from_object(source: Any, problem: Problem, kind: str | None) -> Advice:
    if isinstance(source, Advice):
        return source
    if isinstance(source, Mapping | pd.Series):
        answers = source.dropna().to_dict() if isinstance(source, pd.Series) else source
        return advice_from_dict(answers, problem, kind)
    if isinstance(source, np.ndarray | list | tuple):
        return advice_from_array(source, problem, kind)
    if isinstance(getattr(source, "rules", None), pd.DataFrame):
        return _from_sheet(source.rules, problem, kind, None)
    if isinstance(source, Problem):
        return advice_from_model(source, problem, kind)
    if hasattr(source, "predict"):
        return advice_from_function(source, problem, kind)
    if has_arrays_for(source, problem):
        return advice_from_result(source, problem, kind)
    if hasattr(source, "to_policy") and not callable(source):
        source = source.to_policy()
    is_table_from_a_log = hasattr(source, "probabilities") and getattr(source, "has_rows", False)
    if callable(source) and not is_table_from_a_log:  # whose headings say more than an observation would
        return advice_from_function(source, problem, kind)
    if hasattr(source, "to_frame"):
        return _from_sheet(source.to_frame(), problem, kind, None)
    raise InputError(f"advice is a file, DataFrame, dict, function or array, not {type(source).__name__}")


def _name_of(source: Any) -> str | None:
    if isinstance(source, str | os.PathLike):  # or a route or a map, written out
        return printable(Path(source).name) if os.path.isfile(source) else None  # noqa: PTH113
    name = getattr(source, "__name__", "")
    return name if name.isidentifier() else None
