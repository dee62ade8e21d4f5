"""The lines of a sheet, and what they decide in many states at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.jit.compiling import kernel
from headstart.refining.columns import Column

INSERTED = -1


@dataclass(frozen=True, eq=False)
class Line:
    """
    Attributes:
        conditions: By the column's place, the classes that it allows.
        origin: Its row in the user's sheet, or `INSERTED`.
    """

    conditions: dict[int, Flags]
    preferred: frozenset[int]
    avoided: frozenset[int] = field(default_factory=frozenset)
    origin: int = INSERTED

    def says_the_same(self, other: "Line") -> bool:
        return self.preferred == other.preferred and not self.changed_columns(other)

    def changed_columns(self, other: "Line") -> list[int]:
        ours, theirs = self.conditions, other.conditions
        return [
            at for at in sorted({*ours, *theirs}) if not np.array_equal(ours.get(at, ()), theirs.get(at, ()))
        ]


Lines = tuple[Line, ...]


class Decided(NamedTuple):
    """For each state, the line that decides or else the number of lines, and the actions left open."""

    line: Ints
    options: Flags

    def chances(self, usual: Floats | None = None) -> Floats:
        """All options are equally likely, unless there is a `usual` behaviour and none is ruled out."""
        weights = (
            self.options
            if usual is None
            else np.where(self.options.all(axis=1, keepdims=True), usual, self.options)
        )
        return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))


class Decider:
    """Several sheets, each to decide in its own equal share of the states."""

    def __init__(self, sheets: Sequence[Lines], columns: Sequence[Column], n_actions: int) -> None:
        lines = [line for sheet in sheets for line in sheet]
        conditions = [each for line in lines for each in line.conditions.items()]
        self.columns, self.tested = columns, sorted({at for at, _ in conditions})
        verdicts = np.zeros((len(lines), n_actions), np.int8)
        for row, line in zip(verdicts, lines, strict=True):
            row[list(line.preferred)], row[list(line.avoided)] = 1, -1
        self._arrays: tuple[Any, Any, Any, Any, Any, Any] = (
            np.cumsum([0, *map(len, sheets)]),
            np.cumsum([0, *(len(line.conditions) for line in lines)]),
            np.array([at for at, _ in conditions], np.int64),
            np.cumsum([0, *(len(allowed) for _, allowed in conditions)]),
            np.concatenate([np.zeros(0, np.bool_), *(allowed for _, allowed in conditions)]),
            verdicts,
        )

    def in_states(self, x: Floats, legal: Flags) -> Decided:
        classes = np.zeros((len(x), len(self.columns)), np.int64)
        for at in self.tested:
            classes[:, at] = self.columns[at].classes(x)
        return self.in_classes(classes, legal)

    def in_classes(self, classes: Ints, legal: Flags) -> Decided:
        decided = Decided(np.empty(len(classes), np.int64), np.array(legal, order="C"))
        _decide(*self._arrays, np.ascontiguousarray(classes), decided.line, decided.options)
        stuck = ~decided.options.any(axis=1)
        decided.options[stuck] = legal[stuck]
        return decided


@kernel
def _decide(
    first_line: Ints,
    first_condition: Ints,
    column: Ints,
    first_class: Ints,
    allowed: Flags,
    verdicts: Ints,
    classes: Ints,
    deciding: Ints,
    options: Flags,
) -> None:
    """The first line that prefers an open action wins, as in `PreferenceRules`."""
    for state in range(len(classes)):
        sheet, is_open = state * (len(first_line) - 1) // len(classes), options[state]
        deciding[state] = first_line[sheet + 1] - first_line[sheet]
        for line in range(first_line[sheet], first_line[sheet + 1]):
            at = first_condition[line]
            while at < first_condition[line + 1] and allowed[first_class[at] + classes[state, column[at]]]:
                at += 1
            if at < first_condition[line + 1]:
                continue
            wins = False
            for action in range(len(is_open)):
                is_open[action] &= verdicts[line, action] >= 0
                wins |= is_open[action] and verdicts[line, action] > 0
            if wins:
                for action in range(len(is_open)):
                    is_open[action] &= verdicts[line, action] > 0
                deciding[state] = line - first_line[sheet]
                break
