"""The columns that describe a logged state, and the ways between them, observations and numbers.

A *row* has a number for each column: the place of a text among the column's words, and NaN for a blank.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from headstart.approximation.encoding import FeatureKind
from headstart.arrays import Floats
from headstart.errors import InputError
from headstart.files.headings import spelling
from headstart.problems.labels import Labels
from headstart.problems.spaces.features import Feature, Features, Values
from headstart.problems.spaces.layout import Layout, as_text

_MOST_CATEGORIES = 50  # that a network tells apart; rarer words count as one


class Observation(dict[str, Any]):
    """A dict by column that also answers by position, as a function written for an array expects."""

    def __missing__(self, key: Any) -> Any:
        if isinstance(key, int | slice):
            return list(self.values())[key]
        raise KeyError(key)

    def __array__(self, *options: Any, **more: Any) -> Any:
        return np.array(list(self.values()), *options, **more)


@dataclass(frozen=True, eq=False)
class StateColumns:
    """
    Attributes:
        each: A text's `words` are those in the log, the commonest first.
        form: That of an observation: a dict by heading, an array, or the only column's value.
        medians: What stands in for a blank number, if the column has any; NaN if it has none.
    """

    each: tuple[Feature, ...]
    form: Literal["dict", "array", "value"]
    medians: Floats

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.each]

    @property
    def features(self) -> Features:
        parts = tuple(Layout("text" if each.words else "number") for each in self.each)
        layouts = {
            "dict": Layout("dict", keys=tuple(self.names), parts=parts),
            "array": Layout("array", (len(parts),), "float64"),
            "value": parts[0],
        }
        return Features(layouts[self.form], self.each)

    def values(self, rows: Floats) -> Iterator[Values]:
        """Each row as the log had it."""
        return zip(*map(_cells, self.each, rows.T), strict=True)

    def frame(self, rows: Floats) -> pd.DataFrame:
        return pd.DataFrame(self.values(rows), columns=self.names)

    def observation(self, values: Values) -> Any:
        if self.form == "dict":
            return Observation(zip(self.names, values, strict=True))
        return np.array(values) if self.form == "array" else values[0]

    def row(self, observation: Any) -> Floats:
        """A dict may have more keys than are needed. A text that the log lacks is −1."""
        if isinstance(observation, Mapping | pd.Series):
            cells = self._by_name(dict(observation))
        elif len(self.each) == 1 and self.each[0].words:
            cells = [observation]
        else:
            cells = np.ravel(np.array(observation, object)).tolist()
        if len(cells) != len(self.each):
            raise InputError(f"the observation {observation!r:.200} needs a value for each of {self.names}")
        return np.array([self._number(*each) for each in enumerate(cells)])

    def inputs(self, rows: Floats) -> Floats:
        """What a network reads: no blanks, but a flag for each column that had any."""
        is_blank = np.isnan(rows)
        filled = np.where(is_blank, self.medians, np.minimum(rows, self._highest))
        for place in np.flatnonzero(np.isnan(filled).any(axis=0)):
            raise InputError(f"{self.names[place]} is blank, which it never was in the log")
        return np.column_stack([filled, is_blank[:, ~np.isnan(self.medians)]])

    def rows_of(self, inputs: Floats) -> Floats:
        """The way back from `inputs`."""
        rows, has_blanks = inputs[:, : len(self.each)].copy(), ~np.isnan(self.medians)
        rows[:, has_blanks] = np.where(inputs[:, len(self.each) :] > 0.5, np.nan, rows[:, has_blanks])
        return rows

    @property
    def input_kinds(self) -> list[FeatureKind]:
        kinds = [
            FeatureKind("categorical", count=min(len(each.words), _MOST_CATEGORIES + 1))
            if each.words
            else FeatureKind("whole" if each.kind == "whole" else "continuous")
            for each in self.each
        ]
        return kinds + [FeatureKind("whole")] * int((~np.isnan(self.medians)).sum())

    def _by_name(self, given: dict[Any, Any]) -> list[Any]:
        if not given.keys() >= set(self.names):
            from headstart.files.dicts import columns_by_key

            flat = {spelling(key): each[0] for key, each in columns_by_key(pd.Series([given])).items()}
            if missing := [name for name in self.names if spelling(name) not in flat]:
                raise InputError(f"the observation {given!r:.200} has no {missing[0]!r}")
            return [flat[spelling(name)] for name in self.names]
        return [given[name] for name in self.names]

    def _number(self, place: int, cell: Any) -> float:
        cell = cell.item() if isinstance(cell, np.ndarray) and cell.size == 1 else cell
        is_blank = cell == "" if isinstance(cell, str) else pd.isna(cell) is True
        if (words := self._words[place]) is not None:
            return float(words.find(["" if is_blank else as_text(cell)])[0])
        try:
            number = math.nan if is_blank else float(cell)
        except (TypeError, ValueError):
            number = math.inf
        if math.isinf(number):
            raise InputError(f"{self.names[place]} must be a finite number, not {cell!r:.80}")
        return number

    @cached_property
    def _words(self) -> list[Labels | None]:
        return [Labels(each.name, pd.Index(each.words)) if each.words else None for each in self.each]

    @cached_property
    def _highest(self) -> Floats:
        return np.array([_MOST_CATEGORIES if each.words else np.inf for each in self.each])


def _cells(feature: Feature, numbers: Floats) -> list[Any]:
    if feature.words:
        return [feature.words[place] for place in numbers.astype(np.int64).tolist()]
    cells: list[Any] = numbers.tolist()
    return [int(each) if each == each else each for each in cells] if feature.kind == "whole" else cells
