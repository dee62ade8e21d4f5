"""One cell of a rule: a label, a wildcard, a comparison, a range, or several of these."""

import operator
import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.files.numbers import read_flag, read_number
from headstart.problems.labels import UNKNOWN, Labels

WILDCARDS = ("", "*", "any", "else", "otherwise")
ALTERNATIVES = re.compile(r"\||\s+or\s+", re.IGNORECASE)

_COMPARISONS = {
    ">=": operator.ge,
    "≥": operator.ge,
    "=>": operator.ge,
    "<=": operator.le,
    "≤": operator.le,
    "=<": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_BOTH = re.compile(r"\s+and\s+(?=[<>≤≥])|\s*&\s*(?=[<>≤≥])", re.IGNORECASE)
NEGATION = re.compile(r"!=|<>|≠|not\s", re.IGNORECASE)
_RANGE = re.compile(r"(.*?)\s*(?:\.\.+|…|\sto\s|(?<=\d)\s*[-–])\s*(.*)")


class ValueTests:
    """The distinct values of one feature of the states, and the tests that rules make on them."""

    def __init__(self, values: Labels, mark: str = ".") -> None:
        self.values, self.mark = values, mark

    def exact(self, cells: list[Any]) -> Ints:
        """For each cell that names one value and nothing else, that value; for others, `UNKNOWN`."""
        return self.values.find(cells)

    def matching(self, cell: Any) -> Flags:
        """Which values satisfy a cell. A `ValueError` says why it cannot be read.

        A value's own label comes first, so a state called `1..3` or `*` can still be named.
        """
        text = str(cell).strip()
        if self.values.find([cell])[0] == UNKNOWN:
            if negation := NEGATION.match(text):
                return ~self._any_of(text[negation.end() :])
            return self._any_of(text) if text else np.ones(len(self.values), np.bool_)
        return self._one(text)

    def _any_of(self, text: str) -> Flags:
        matches: Flags = np.any([self._one(part.strip()) for part in ALTERNATIVES.split(text)], axis=0)
        return matches

    def _one(self, text: str) -> Flags:
        if not text:
            raise ValueError("a value is missing from the condition")
        for spelt in (text, text.lstrip("= ")):
            if (position := self.values.find([spelt])[0]) != UNKNOWN:
                return np.asarray(np.arange(len(self.values)) == position)
        if text.casefold() in WILDCARDS:
            return np.ones(len(self.values), np.bool_)
        if len(parts := _BOTH.split(text)) > 1:
            return np.asarray(np.all([self._one(part) for part in parts], axis=0))
        for sign, compare in _COMPARISONS.items():
            if text.startswith(sign):
                return np.asarray(compare(self._numbers(text), self._bound(text[len(sign) :])))
        if np.isnan(self._as_numbers).all():
            raise ValueError(self.values.unknown(text))
        if ends := _RANGE.fullmatch(re.sub(r"(?<=\d)\+$", "..", text)):
            return self._between(text, ends[1], ends[2])
        return self._equal(text.lstrip("= "))

    def _between(self, text: str, first: str, last: str) -> Flags:
        low, high = self._bound(first) if first else -np.inf, self._bound(last) if last else np.inf
        if low > high or not (first or last):
            raise ValueError(f"the range {text!r} must run from a lower number to a higher one")
        return (self._as_numbers >= low) & (self._as_numbers <= high)

    def _equal(self, text: str) -> Flags:
        """A number spelt another way, such as 0,5; or yes or no, for a feature that is 1 or 0."""
        is_flag = np.isin(self._as_numbers, (0, 1)).all()
        try:
            matches: Flags = self._as_numbers == (read_flag(text) if is_flag else self._bound(text))
        except ValueError:
            raise ValueError(self.values.unknown(text)) from None
        if not matches.any():
            raise ValueError(self.values.unknown(text))
        return matches

    def _bound(self, text: str) -> float:
        bound = read_number(text.strip(), self.mark)
        if np.isnan(bound):
            raise ValueError(f"{text!r} is not a number")
        return bound

    def _numbers(self, text: str) -> Floats:
        if np.isnan(self._as_numbers).all():
            raise ValueError(f"{text!r} compares numbers, but {self.values.kind} is like {self.values[0]!r}")
        return self._as_numbers

    @cached_property
    def _as_numbers(self) -> Floats:
        """NaN for a value that is no number, which no comparison then matches."""
        if self.values.keys.nlevels > 1:
            return np.full(len(self.values), np.nan)
        return np.asarray(pd.to_numeric(self.values.keys, errors="coerce"), np.float64)
