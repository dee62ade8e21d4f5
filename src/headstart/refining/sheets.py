"""The way from a user's sheet to lines, and back to a sheet that looks like theirs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from headstart.advice.conditions import WILDCARDS
from headstart.advice.demonstrations import is_log
from headstart.advice.drawn import is_drawn
from headstart.advice.expressions import Expression
from headstart.advice.layouts import as_rules
from headstart.advice.loading import headings_for, names_python_object
from headstart.advice.rule_sheets import RuleReader, rule_reader, source_of
from headstart.advice.rules import PreferenceRules
from headstart.advice.saved import is_saved_array
from headstart.arrays import Floats
from headstart.files.sheet import read_sheet
from headstart.problems.labels import Labels, loosened
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import Feature
from headstart.problems.table_sheets import is_table
from headstart.refining.columns import ANY, Column, combinations_of, plain_features, totals_of
from headstart.refining.lines import INSERTED, Line, Lines


def editable_sheet(source: Any, problem: Problem, encoding: str | None) -> RuleReader | None:
    """None for advice of any other kind, such as a function, a log or a table of values."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        return None
    if (
        (isinstance(source, str) and names_python_object(source))
        or is_saved_array(source)
        or is_drawn(source, problem)
    ):
        return None
    sheet = read_sheet(source, expected=headings_for(problem), encoding=encoding)
    if is_table(sheet) or is_log(sheet := as_rules(sheet, problem), problem):
        return None
    reader = rule_reader(sheet, problem)
    names_whole_states = None in reader.features.values() and len(reader.states.parts) > 1
    if names_whole_states or sheet.column("avoid") in reader.action_headings:
        return None
    return reader if isinstance(reader.rules(None), PreferenceRules) else None


@dataclass(frozen=True, eq=False)
class SheetLayout:
    """
    Attributes:
        columns: The user's own come first.
        original: The user's lines; none if the sheet is written afresh.
    """

    reader: RuleReader | None
    actions: Labels
    columns: list[Column]
    original: Lines

    @classmethod
    def of(cls, reader: RuleReader | None, actions: Labels, features: Sequence[Feature], x: Floats) -> Self:
        """A user's sheet is offered only sums of like things, as it should stay easy to recognise."""
        columns = [] if reader is None else _own_columns(reader, features, x)
        names = [each.name for each in features]
        sources: dict[str, int | Expression] = {names[place]: place for place in plain_features(features)}
        for heading in totals_of(features, x) + ([] if reader else combinations_of(features, x)):
            sources |= {heading: found} if (found := Expression.parse(heading, names)) else {}
        for heading, source in sources.items():
            if all(source != column.source for column in columns):
                columns.append(Column.of(heading, source, features, x, (), "."))
        return cls(reader, actions, columns, () if reader is None else _own_lines(reader, columns))

    def frame(self, lines: Lines) -> pd.DataFrame:
        """Cells that no edit touches are the user's very own."""
        tested = {at for line in lines for at in line.conditions}
        added = [each.heading for at, each in enumerate(self.columns) if each.is_new and at in tested]
        headings = self._action_headings if self.reader is None else self.reader.sheet.headings
        added = added or [self.columns[0].heading] * (self.reader is None)
        place = max(
            (at + 1 for at, each in enumerate(headings) if self.reader and each in self.reader.features),
            default=0,
        )
        blank = dict.fromkeys(headings, "") | {column.heading: self._wildcard for column in self.columns}
        rows = [blank | self._cells(line) for line in lines]
        for row, line in zip(rows, lines, strict=True):
            if not line.conditions and line.origin == INSERTED:
                row |= {column.heading: ANY for column in self.columns}
        return pd.DataFrame(
            rows, columns=[*headings[:place], *added, *headings[place:]], dtype=object
        ).infer_objects()

    def words(self, line: Line) -> str:
        """As reports show a line: "stock <50 → large"."""
        cells = self._cells(line)
        conditions = ", ".join(
            f"{self.columns[at].heading} {cells[self.columns[at].heading]}"
            for at in sorted(line.conditions, key=self._place_in_sheet)
        )
        action = ", ".join(str(cells[heading]) for heading in self._action_headings)
        return f"{conditions or 'otherwise'} → {action}"

    def place_of(self, origin: int) -> str:
        """As an editor numbers it: "line 4"."""
        assert self.reader is not None
        return self.reader.sheet.places(self.reader.sheet.frame.index[[origin]])[0]

    def _place_in_sheet(self, at: int) -> int:
        column, headings = self.columns[at], self.reader.sheet.headings if self.reader else []
        return len(headings) + at if column.is_new else headings.index(column.heading)

    def _cells(self, line: Line) -> dict[str, Any]:
        old, cells = Line({}, frozenset()), {}
        if self.reader is not None and line.origin != INSERTED:
            old, cells = self.original[line.origin], self.reader.sheet.frame.iloc[line.origin].to_dict()
        for at in line.changed_columns(old):
            column, allowed = self.columns[at], line.conditions.get(at)
            cells[column.heading] = (
                ANY if allowed is None else column.text(allowed, str(cells.get(column.heading, "")))
            )
        if line.preferred != old.preferred:
            cells |= dict(zip(self._action_headings, self._action_cells(min(line.preferred)), strict=True))
        return cells

    def _action_cells(self, action: int) -> list[Any]:
        label, actions = self.actions[action], self.actions
        if len(self._action_headings) > 1:
            return list(label)
        if "name" not in actions.features:
            return [str(label) if isinstance(label, tuple) else label]
        used = [] if self.reader is None else self.reader.sheet.distinct(self._action_headings[0])[1]
        is_numbered = bool(used) and {loosened(str(cell)) for cell in used} <= {
            loosened(str(each)) for each in actions
        }
        return [label if is_numbered else actions.text(action)]

    @property
    def _action_headings(self) -> list[str]:
        if self.reader is not None:
            return self.reader.action_headings
        return self.actions.parts if len(self.actions.parts) > 1 else ["action"]

    @property
    def _wildcard(self) -> str:
        """Blank, if that is the user's way."""
        own = self.reader.columns if self.reader else []
        used = {str(cell) for column in own for cell in column.cells if str(cell).casefold() in WILDCARDS}
        return "" if used == {""} else ANY


def _own_columns(reader: RuleReader, features: Sequence[Feature], x: Floats) -> list[Column]:
    sheet, whole = reader.sheet, str(reader.states.parts[0])
    return [
        Column.of(
            heading,
            source_of(sheet, name or whole, features),
            features,
            x,
            sheet.distinct(heading)[1],
            sheet.mark,
        )
        for heading, name in reader.features.items()
    ]


def _own_lines(reader: RuleReader, columns: Sequence[Column]) -> Lines:
    lines = [Line({}, frozenset(), origin=row) for row in range(len(reader.sheet))]
    for at, own in enumerate(reader.columns):
        masks = [columns[at].matching(cell, reader.sheet.mark) for cell in own.cells]
        for line, code in zip(lines, own.codes, strict=True):
            line.conditions.update({} if np.all(masks[code]) else {at: masks[code]})
    for row, verdicts in reader.verdicts(avoid_all=False).groupby("row"):
        preferred, avoided = (
            frozenset(verdicts["action"][verdicts["avoid"] == each].tolist()) for each in (False, True)
        )
        lines[row] = Line(lines[row].conditions, preferred, avoided, row)
    return tuple(lines)
