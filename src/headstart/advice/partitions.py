"""Splits a raw feature's values into the few classes that a column of conditions tells apart.

Every condition holds either throughout a class or nowhere in it, so nothing is lost: unlike a bin, a class
ends just where a rule does.
"""

from bisect import bisect_left, bisect_right
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.conditions import ALTERNATIVES, NEGATION, WILDCARDS, ValueTests
from headstart.arrays import Flags, Ints
from headstart.files.numbers import read_flag
from headstart.problems.labels import UNKNOWN, Labels, loosened
from headstart.problems.spaces.features import Feature

_MOST_LISTED_VALUES = 1000


@dataclass(frozen=True, eq=False)
class Partition:
    """A feature's classes: its whole numbers; each threshold and each gap; or each text and the rest."""

    feature: Feature
    thresholds: tuple[float, ...] = ()
    texts: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        if self.feature.kind == "text":
            return len(self.texts) + 1
        return int(self.feature.count) if _is_listed(self.feature) else 2 * len(self.thresholds) + 1

    def class_of(self, value: Any) -> int:
        if self.feature.kind == "text":
            return self._by_text.get(loosened(value), len(self.texts))
        if self._is_listed:
            return int(value - self.feature.low)
        if value != value:  # a blank in a log meets no comparison
            return self.count
        return bisect_left(self.thresholds, value) + bisect_right(self.thresholds, value)

    @cached_property
    def _is_listed(self) -> bool:
        return _is_listed(self.feature)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {text: place for place, text in enumerate(self.texts)}


def partition(feature: Feature, cells: list[Any], mark: str) -> tuple[Partition, ValueTests]:
    """The classes that these cells tell apart, and tests on a value from each."""
    if feature.kind == "text":
        named = (loosened(text) for cell in cells for text in (str(cell), *_alternatives(cell)))
        texts = tuple(text for text in dict.fromkeys(named) if text not in WILDCARDS)
        return Partition(feature, texts=texts), _TextTests(Labels(feature.name, pd.Index([*texts, "\0"])))
    if _is_listed(feature):
        return Partition(feature), ValueTests(Labels(feature.name, pd.Index(feature.numbered().labels)), mark)
    scout = _NumberTests(feature, [np.inf], mark)
    for cell in cells:
        with suppress(ValueError):  # it is reported with its line when the tests are made
            scout.matching(cell)
    thresholds = np.array(sorted(scout.bounds))
    above = np.column_stack([thresholds, np.nextafter(thresholds, np.inf)]).ravel()
    examples = [np.nextafter(thresholds[0], -np.inf) if len(thresholds) else np.inf, *above, np.nan]
    return Partition(feature, tuple(thresholds.tolist())), _NumberTests(feature, examples, mark)


def _is_listed(feature: Feature) -> bool:
    return bool(feature.words) or feature.count <= _MOST_LISTED_VALUES


def _alternatives(cell: Any) -> list[str]:
    text = str(cell).strip()
    negation = NEGATION.match(text)
    return [
        part.strip().lstrip("= ") for part in ALTERNATIVES.split(text[negation.end() if negation else 0 :])
    ]


class _NumberTests(ValueTests):
    def __init__(self, feature: Feature, examples: list[float], mark: str) -> None:
        super().__init__(Labels(feature.name, pd.Index(examples)), mark)
        self.bounds: set[float] = set()
        self._precision = np.dtype(feature.dtype if feature.dtype.startswith("float") else "float64").type

    def _equal(self, text: str) -> Flags:
        try:
            number = self._bound(text)
        except ValueError:
            number = self._bound(str(int(_read_flag(text))))
        return np.asarray(self._as_numbers == number)

    def _bound(self, text: str) -> float:
        with np.errstate(over="ignore"):  # an observation that equals a threshold must do so in its own type
            bound = float(self._precision(super()._bound(text)))
        self.bounds.add(bound)
        return bound


class _TextTests(ValueTests):
    def exact(self, cells: list[Any]) -> Ints:
        is_plain = [_alternatives(cell) == [str(cell).strip()] for cell in cells]
        return np.where(is_plain, self.values.find(cells), UNKNOWN)

    def matching(self, cell: Any) -> Flags:
        """Text such as "not yet" matches itself, as well as what it means."""
        parts, classes = _alternatives(cell), np.arange(len(self.values))
        matches = np.isin(classes, self.values.find(parts)) | any(
            part.casefold() in WILDCARDS for part in parts
        )
        negated = ~matches if NEGATION.match(str(cell).strip()) else matches
        return np.asarray(negated | (classes == self.values.find([cell])[0]))


def _read_flag(text: str) -> bool:
    try:
        return read_flag(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
