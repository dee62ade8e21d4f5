"""A strategy chart has features down the side, one along the top, and an action in each cell."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.columns import feature_columns
from headstart.advice.conditions import ValueTests
from headstart.errors import InputError
from headstart.files.cells import tidy_text
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import Problem

_MOST_FEATURES = 32
_CARDS = {"a": 1, "ace": 1, "t": 10, "j": 10, "q": 10, "k": 10}


def rules_of_chart(sheet: Sheet, problem: Problem, across: list[str]) -> Sheet | None:
    """A rule for each cell; None if it is no chart. `across` are the headings that have no role."""
    features = feature_columns(sheet, problem.described)
    if None in features.values() or len(across) < 2:
        return None
    taken = {*features.values(), "state"}
    free = [_Axis(name, problem) for name in problem.described.columns if name not in taken]
    side = [(_Axis(str(name), problem), sheet.frame[heading]) for heading, name in features.items()]
    if side:
        layouts = [(side, top) for top in free]
    else:
        names = Labels("feature", pd.Index([axis.name for axis in free], dtype=object))
        corner = names.find(re.split(r"\s*(?:[\\/]| vs\.? )\s*", across[0]))
        if sheet.row_labels is None or UNKNOWN not in corner:
            down, across = sheet.frame[across[0]], across[1:]
        else:
            down = sheet.row_labels.loc[sheet.frame.index]
        named = [free[place] for place in corner if place != UNKNOWN]
        pairs = [named] if len(named) == 2 else permutations(free[:_MOST_FEATURES], 2)
        layouts = [([(first, down)], top) for first, top in pairs]

    layouts = [(side, top) for side, top in layouts if all(map(top.has, across))]
    are_actions = all(_action(sheet.first(heading), problem.actions) for heading in across[:2])
    if sum((bool(layouts), are_actions, not sheet.holds_numbers(across[0]))) < 2:  # the signs of a chart
        return None
    # The side is the feature that most labels fit. On a map, rows go down.
    fits = [(sum(map(axis.has, cells)), axis.name == "row") for ((axis, cells), *_), _ in layouts]
    if not fits or fits.count(max(fits)) > 1:
        raise InputError(
            f"{sheet.name} looks like a chart, but of which features? The top row must hold values of one of "
            f"{', '.join(problem.described.columns[:_MOST_FEATURES])}; name two in the corner, as side\\top"
        )
    return _unfolded(sheet, problem, *layouts[fits.index(max(fits))], across)


def _unfolded(
    sheet: Sheet, problem: Problem, side: list[tuple["_Axis", pd.Series]], top: "_Axis", across: list[str]
) -> Sheet:
    rules = {}
    for axis, cells in side:
        for row in (row for row, cell in enumerate(cells) if not axis.has(cell)):
            others = [each for each in problem.described.columns[:_MOST_FEATURES] if each != top.name]
            example = ", as player 18 and ace yes for A7" if others == ["player", "ace"] else ""
            raise InputError(
                f"{sheet.where(row)}: {cells.iloc[row]!r} is no value of {axis.name}. Write a value or a "
                f"condition, with a column for each of {', '.join(others)} that the row needs{example}"
            )
        rules[axis.name] = [axis.condition(cell) for cell in cells for _ in across]
    rules[top.name] = list(map(top.condition, across)) * len(sheet)

    def spelt_out(cell: Any) -> Any:
        if not (action := _action(cell, problem.actions)) and str(cell).isalnum():
            raise ValueError(f"{cell!r} stands for no one action; the actions are {problem.actions.listed()}")
        return action or cell

    columns = (sheet.each(heading, spelt_out) for heading in across)
    rules["action"] = list(np.column_stack([np.array(cells, object)[codes] for codes, cells in columns]).flat)
    frame = pd.DataFrame(rules, sheet.frame.index.repeat(len(across)), dtype=object)
    return replace(sheet, frame=frame, is_text=False, chosen={})


def _action(cell: Any, actions: Labels) -> str:
    """The one that a cell names, or whose name alone starts with it, as `H` for hit; else ""."""
    if actions.find([cell])[0] != UNKNOWN:
        return str(cell)
    names = map(actions.text, range(len(actions))) if str(cell).isalpha() else ()
    starting = [name for name in names if name.casefold().startswith(str(cell).casefold())]
    return starting[0] if len(starting) == 1 else ""


class _Axis:
    """What the edge of a chart may say of a feature: any number, if its values cannot be listed."""

    def __init__(self, name: str, problem: Problem) -> None:
        self.name, self._problem = name, problem

    def condition(self, cell: Any) -> Any:
        """A playing card stands for its points."""
        cell = tidy_text(cell) if isinstance(cell, str) else cell
        is_card = self._tests is not None and list(self._tests.values.find([10, 11]) != UNKNOWN) == [1, 0]
        return _CARDS.get(str(cell).casefold(), cell) if is_card else cell

    def has(self, cell: Any) -> bool:
        if self._tests is None:
            words = self._problem.features.each[self._problem.features.columns.index(self.name)].words
            return bool(re.match(r"\W*(\d|$)", str(cell))) or cell in words
        try:
            return bool(self._tests.matching(self.condition(cell)).any())
        except ValueError:
            return False

    @cached_property
    def _tests(self) -> ValueTests | None:
        if not self._problem.is_tabular:
            return None
        return ValueTests(Labels(self.name, pd.Index(self._problem.states.features[self.name].unique())))
