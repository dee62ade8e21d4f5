"""Which of a sheet's conditions hold in which states.

A state comes as a *class* for each column: one of the feature's values, or a part of its `Partition`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd

from headstart.advice.conditions import WILDCARDS, ValueTests
from headstart.arrays import Flags, Ints, Keys
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN

_ANY, _PATTERN = -2, -3
_TESTS_AT_ONCE = 4_000_000


class ConditionColumn:
    """A column of conditions. `wanted` is each row's one class, `_ANY`, or its pattern's code."""

    def __init__(self, sheet: Sheet, heading: str, tests: ValueTests) -> None:
        self.name = tests.values.kind
        self.codes, self.cells = sheet.distinct(heading)
        wanted, accepted = tests.exact(self.cells), []
        for code in np.flatnonzero(wanted == UNKNOWN):
            try:
                accepted.append(tests.matching(self.cells[code]))
            except ValueError as error:
                sheet.refuse(self.codes == code, str(error))
            is_wild = str(self.cells[code]).casefold() in WILDCARDS and accepted[-1].all()
            wanted[code] = _ANY if is_wild else _PATTERN - len(accepted) + 1
        self.wanted: Ints = wanted[self.codes]
        self.accepted: Flags = np.array([*accepted, np.zeros(len(tests.values), np.bool_)])

    def texts(self) -> Iterator[str]:
        words = np.array([f"{self.name} {cell}" for cell in self.cells], object)
        return iter(np.where(self.wanted == _ANY, "", words[self.codes]))


@dataclass(frozen=True, eq=False)
class Conditions:
    """The distinct conditions of a sheet, in the order of their first rows.

    Attributes:
        wanted: Conditions x columns, as in `Column`.
        accepted: For each column, patterns x classes.
    """

    wanted: Ints
    accepted: tuple[Flags, ...]

    @classmethod
    def of(cls, sheet: Sheet, columns: list[ConditionColumn]) -> tuple[Self, Ints]:
        """The conditions, and that of each row."""
        blank = [np.array([cell == "" for cell in each.cells])[each.codes] for each in columns]
        sheet.refuse(np.all(blank, axis=0), "the state is blank; write * for every state")
        wanted = pd.DataFrame({place: column.wanted for place, column in enumerate(columns)})
        condition = wanted.groupby(list(wanted), sort=False).ngroup().to_numpy()
        return cls(wanted.drop_duplicates().to_numpy(), tuple(each.accepted for each in columns)), condition

    def __len__(self) -> int:
        return len(self.wanted)

    @property
    def are_labels(self) -> bool:
        """Whether every cell is a plain label, as in a log or a policy."""
        return bool((self.wanted >= 0).all())

    def matches(self, classes: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Batches of distinct states, as rows of `classes`, each with a condition that it meets."""
        at_once = max(_TESTS_AT_ONCE // len(classes), 1)
        for first in range(0, len(self._patterned), at_once):
            conditions = self._patterned[first : first + at_once]
            holds = np.asarray(self.hold(conditions, classes).all(axis=0))
            for place in np.flatnonzero(holds.any(axis=1)):
                states = np.flatnonzero(holds[place])
                yield states, np.full(len(states), conditions[place])
        for stated, hashes, conditions in self._joins:
            wanted = _hashed(classes[:, stated])
            places = hashes.searchsorted(wanted).clip(max=len(hashes) - 1)
            states = np.flatnonzero(hashes[places] == wanted)
            yield states, conditions[places[states]]

    def hold(self, conditions: Ints, classes: Ints) -> Flags:
        """Columns x conditions x states: whether each cell holds."""
        holds = np.empty((len(self.accepted), len(conditions), len(classes)), np.bool_)
        for column, accepted in enumerate(self.accepted):
            wanted, given = self.wanted[conditions, column, np.newaxis], classes[:, column]
            pattern = np.where(wanted <= _PATTERN, _PATTERN - wanted, -1)
            holds[column] = (wanted == _ANY) | (wanted == given) | accepted[pattern, given]
        return holds

    @cached_property
    def _patterned(self) -> Ints:
        return np.flatnonzero((self.wanted <= _PATTERN).any(axis=1))

    @cached_property
    def _joins(self) -> list[tuple[Flags, Keys, Ints]]:
        """Conditions of labels may be many. Those with wildcards in the same columns make one look-up."""
        plain = np.setdiff1d(np.arange(len(self)), self._patterned)
        forms, form_of = np.unique(self.wanted[plain] != _ANY, axis=0, return_inverse=True)
        joins = []
        for form, stated in enumerate(forms):
            conditions = plain[form_of.ravel() == form]
            hashes = _hashed(self.wanted[conditions][:, stated])
            joins.append((stated, np.sort(hashes), conditions[hashes.argsort()]))
        return joins


def _hashed(rows: Ints) -> Keys:
    hashes: Keys = rows.astype(np.uint64) @ _multipliers(rows.shape[1])
    return hashes


@cache
def _multipliers(count: int) -> Keys:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
