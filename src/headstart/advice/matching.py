"""Matches a sheet to a problem: its columns, and the states that each row speaks of."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from headstart.advice.conditions import WILDCARDS, Feature
from headstart.arrays import Flags, Ints
from headstart.errors import InputError
from headstart.files.headings import next_spellings, spelling
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels

_ANY, _PATTERN = -2, -3
_NUMBERED_PART = re.compile(r"(state|observation|obs)\d+")


def feature_columns(sheet: Sheet, states: Labels) -> dict[str, str | None]:
    """For each heading that describes the state, its feature; None where it holds the whole label."""
    numbered = [heading for heading in sheet.headings if _NUMBERED_PART.fullmatch(spelling(heading))]
    is_by_position = len(numbered) == states.keys.nlevels > 1 and not set(numbered) & set(states.keys.names)
    if chosen := sheet.chosen.get("state", numbered if is_by_position else None):
        if len(chosen) == 1:
            return {chosen[0]: None}
        if len(chosen) != states.keys.nlevels:
            raise InputError(f"{sheet.name}: the state has the parts {states.keys.names}, not {chosen}")
        return dict(zip(chosen, states.keys.names, strict=True))
    found: dict[str, str | None] = {}
    for feature in states.features.columns:
        if heading := feature if feature in sheet.headings else sheet.named(spelling(feature)):
            found[heading] = None if states.keys.names == [feature] else feature
    whole = sheet.column("state")
    if whole is None and len(found) < states.keys.nlevels > 1:
        return _by_longer_names(sheet, states) | found
    return found if whole is None or whole in found or None in found.values() else found | {whole: None}


def action_part_columns(sheet: Sheet, actions: Labels) -> list[str]:
    """The heading of the action, or one for each of its parts; none if the sheet has neither."""
    parts = [sheet.named(spelling(name)) for name in actions.keys.names]
    usual = parts if all(parts) or "action" in sheet.chosen else [sheet.column("action")]
    return sheet.chosen.get("action") or [heading for heading in usual if heading]


def _by_longer_names(sheet: Sheet, states: Labels) -> dict[str, str | None]:
    """Headings such as `player_sum` for `player`, if every part of the state has just one."""
    following = {each for heading in sheet.headings for each in next_spellings(heading)}
    free = [heading for heading in sheet.headings if spelling(heading) not in following]
    found: dict[str, str | None] = {}
    for name in sorted(map(str, states.keys.names), key=len, reverse=True):
        holders = [heading for heading in free if heading not in found and _words(name) <= _words(heading)]
        if len(holders) != 1:
            return {}
        found[holders[0]] = name
    return found


def _words(heading: str) -> set[str]:
    return set(re.split(r"[\W_]+", heading.casefold()))


class _Column:
    """A column of conditions. `wanted` is the one value that each row asks for, `_ANY` or `_PATTERN`."""

    def __init__(self, sheet: Sheet, heading: str, states: Labels, feature: str | None) -> None:
        self.value_of, values = np.arange(len(states)), states
        if feature is not None:
            self.value_of, distinct = pd.factorize(states.features[feature], use_na_sentinel=False)
            values = Labels(feature, distinct)
        self.feature = Feature(values, sheet.mark)
        self.codes, self.cells = sheet.distinct(heading)
        wanted = values.find(self.cells)
        for code in np.flatnonzero(wanted == UNKNOWN):
            wanted[code] = _ANY if str(self.cells[code]).casefold() in WILDCARDS else _PATTERN
            try:
                self.feature.matching(self.cells[code])
            except ValueError as error:
                sheet.refuse(self.codes == code, str(error))
        self.wanted = wanted[self.codes]

    def matching(self, row: int) -> Flags:
        return self.feature.matching(self.cells[self.codes[row]])[self.value_of]


class Conditions:
    """The conditions of a sheet's rows.

    Attributes:
        leader: For each row, the first row that has the same condition.
        are_labels: Whether every cell is a plain label, as in a log or a policy.
    """

    def __init__(self, sheet: Sheet, states: Labels, columns: dict[str, str | None]) -> None:
        self._columns = [_Column(sheet, heading, states, feature) for heading, feature in columns.items()]
        blank = [np.array([cell == "" for cell in each.cells])[each.codes] for each in self._columns]
        sheet.refuse(np.all(blank, axis=0), "the state is blank; write * for every state")
        self._wanted = np.column_stack([column.wanted for column in self._columns])
        same = pd.DataFrame(
            {
                place: np.where(column.wanted == _PATTERN, _PATTERN - column.codes, column.wanted)
                for place, column in enumerate(self._columns)
            }
        )
        self.leader: Ints = same.assign(row=same.index).groupby(list(same))["row"].transform("min").to_numpy()
        self.are_labels = bool((self._wanted >= 0).all())

    def texts(self) -> Iterator[str]:
        """Each row's condition in words."""
        parts = []
        for column in self._columns:
            name = column.feature.values.kind
            words = [f"{name} {cell}" for cell in column.cells]
            parts.append(np.where(column.wanted == _ANY, "", np.array(words, object)[column.codes]))
        return (", ".join(filter(None, row)) or "any state" for row in zip(*parts, strict=True))

    def matches(self) -> Iterator[pd.DataFrame]:
        """Every leading row with every state that it matches, in batches of `leader` and `state`."""
        leaders = np.unique(self.leader)
        has_pattern = (self._wanted[leaders] == _PATTERN).any(axis=1)
        for row in leaders[has_pattern]:
            states = np.flatnonzero(np.all([column.matching(row) for column in self._columns], axis=0))
            yield pd.DataFrame({"leader": row, "state": states})

        # Rows of labels may be many. Those with wildcards in the same columns make one join.
        plain = pd.DataFrame(self._wanted[leaders[~has_pattern]], leaders[~has_pattern])
        values = pd.DataFrame(np.column_stack([column.value_of for column in self._columns]))
        for _, rows in plain.groupby([plain[place] == _ANY for place in plain]):
            stated = [place for place in rows if rows[place].iloc[0] != _ANY]
            left, right = rows[stated].assign(leader=rows.index), values[stated].assign(state=values.index)
            joined = left.merge(right, on=stated) if stated else left.merge(right, how="cross")
            yield joined[["leader", "state"]]
