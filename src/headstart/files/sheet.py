"""The one reader of tables, rule sheets and logs."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from headstart.arrays import Flags, Floats, Ints
from headstart.checks import MAX_REWARD
from headstart.errors import InputError, unknown
from headstart.files.cells import Cells, are_blank, cells_in_file, cells_in_frame, tidy_text
from headstart.files.dicts import columns_by_key, is_dict, read_dict
from headstart.files.headings import AMOUNTS, USUAL_HEADINGS, bare, next_spellings, spelling, spellings_of
from headstart.files.numbers import marks_shown, read_flag, read_number
from headstart.files.writing import printable

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Columns = Mapping[str, str | Sequence[str]]
"""For a role such as "state", the heading of its column, or of each of its columns."""

_MOST_KEPT_LABELS = 1_000_000
_MAY_BE_UNTIDY = r"^[ ']| $|[^ -~]"


@dataclass(frozen=True, eq=False)
class Sheet(Cells):
    """Rows under a header, and the roles of its columns. Get one from `read_sheet`.

    Attributes:
        chosen: The columns that the user gave a role.
        by_key: The columns that came of the dicts in a state or an action column, by role.
    """

    chosen: dict[str, list[str]] = field(default_factory=dict)
    by_key: dict[str, list[str]] = field(default_factory=dict)
    _labels: dict[str, list[Any]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def headings(self) -> list[str]:
        return list(self.frame.columns)

    def where(self, row: int) -> str:
        return f"{self.name}, {self.places(self.frame.index[[row]])[0]}"

    def refuse(self, faulty: Flags, cause: str | Callable[[int], str]) -> None:
        """Raise an error for the first row that is `faulty`, if any is."""
        if faulty.any():
            row = int(np.argmax(faulty))
            raise InputError(f"{self.where(row)}: {cause if isinstance(cause, str) else cause(row)}")

    def named(self, *spellings: str) -> str | None:
        """The heading that has the first of these spellings."""
        for wanted in spellings:
            found = self._by_spelling.get(wanted, [])
            if len(found) > 1:
                raise InputError(f"{self.name}: two columns are called {found[0]!r}; rename one")
            if found:
                return found[0]
        return None

    def column(self, role: str) -> str | None:
        """The heading of the column that plays a role: the user's choice, or else a usual one."""
        if role in self.chosen:
            if len(self.chosen[role]) > 1 and role not in ("episode", "time"):
                raise InputError(f"{self.name}: the {role} must be one column, not {self.chosen[role]}")
            return next(iter(self.chosen[role]), None)
        given = (*self.chosen.values(), *self.by_key.values())
        taken = {spelling(heading) for headings in given for heading in headings}
        usual = [each for each in spellings_of(role) if each not in taken]
        with_unit = [each for each in self._by_spelling if role in AMOUNTS and bare(each) in usual]
        return self.named(*usual, *(each for each in with_unit if each not in taken))

    def required(self, role: str) -> str:
        heading = self.column(role)
        if heading is None:
            raise self.lacks(role)
        return heading

    def lacks(self, role: str) -> InputError:
        found = printable(", ".join(self.headings[:30]))
        return InputError(
            f"{self.name} has no column for the {role.replace('_', ' ')}; its columns are {found}. "
            f"Call one {role!r}, or say which it is with the columns option"
        )

    def first(self, heading: str) -> Any:
        """The first cell of a column that is not blank, if any is."""
        cells = self.frame[heading]
        cell = cells.iloc[0]
        is_blank = cell == "" if isinstance(cell, str) else pd.isna(cell) is True
        return cells.iloc[are_blank(cells).argmin()] if is_blank else cell

    def codes(self, heading: str) -> Ints:
        """The number of each row's cell, as it stands. It is lean where `distinct` would list millions."""
        cells = self.frame[heading]
        return np.asarray(
            pd.factorize(cells.map(str) if cells.dtype.kind == "O" else cells, use_na_sentinel=False)[0]
        )

    def labels(self, heading: str) -> list[Any]:
        """The values of `distinct`, without another pass over a long column if it has had one."""
        return self._labels[heading] if heading in self._labels else self.distinct(heading)[1]

    def distinct(self, heading: str) -> tuple[Ints, list[Any]]:
        """A code for each row, and the value that each code stands for. A blank is ""."""
        cells = self.frame[heading]
        if self.is_text:
            encoded = pa.array(cells).dictionary_encode()
            encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
            codes, values = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
            untidy = np.flatnonzero(pc.match_substring_regex(encoded.dictionary, _MAY_BE_UNTIDY))
        else:
            if cells.dtype == object or (isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "O"):
                cells = cells.astype(object).map(_hashable)
            codes, found = pd.factorize(cells, use_na_sentinel=False)
            values, untidy = found.tolist(), np.arange(0 if found.dtype in (int, bool) else len(found))
        for code in untidy:
            values[code] = self._tidy(values[code])
        if len(untidy) and len(merged := dict.fromkeys(values)) < len(values):
            code_of = {value: code for code, value in enumerate(merged)}
            codes, values = np.array([code_of[value] for value in values])[codes], list(merged)
        if len(values) <= _MOST_KEPT_LABELS:
            self._labels[heading] = list(values)
        return codes, values

    def each(self, heading: str, read: Callable[[Any], Any]) -> tuple[Ints, list[Any]]:
        """Like `distinct`, with each value passed through `read`, whose `ValueError` is given its place."""
        codes, values = self.distinct(heading)
        results = []
        for code, value in enumerate(values):
            try:
                results.append(read(value))
            except ValueError as error:
                place = self.where(int(np.argmax(codes == code)))
                raise InputError(f"{place}, column {heading!r}: {error}") from None
        return codes, results

    def numbers(self, heading: str, *, blank: float | None = None) -> Floats:
        """A column of finite numbers. A blank cell is an error, unless `blank` stands in for it."""
        numbers = self.any_numbers(heading)
        missing = np.isnan(numbers)
        if blank is None:
            self.refuse(missing, f"the {printable(heading)} is blank or NaN; it must be a number")
        self.refuse(
            (numbers > MAX_REWARD) | (numbers < -MAX_REWARD),
            lambda row: f"the {printable(heading)} is {numbers[row]}; it must be finite, at most 1e100",
        )
        return numbers if blank is None else np.where(missing, blank, numbers)

    def any_numbers(self, heading: str) -> Floats:
        """A column of numbers, which may be infinite. A blank is NaN."""
        cells = self.frame[heading]
        if cells.dtype.kind in "biuf":
            return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
        if self.is_text and (plain := _plain_numbers(pa.array(cells), self.mark)) is not None:
            return plain
        # Labels such as "1,2" say nothing of how numbers are written.
        amounts = filter(None, {heading, *map(self.column, AMOUNTS)})
        shown = marks_shown(
            cell for each in amounts for cell in self.frame[each].unique() if isinstance(cell, str)
        )
        codes, values = self.each(heading, lambda cell: self.number(cell, shown))
        return np.array(values, np.float64)[codes]

    def holds_numbers(self, heading: str) -> bool:
        with suppress(InputError):
            return not np.isnan(self.any_numbers(heading)).all()
        return False

    def number(self, cell: Any, shown: Iterable[str] = ()) -> float:
        """One cell as a number; NaN if it is blank. `shown` are the decimal marks of those around it."""
        if not isinstance(cell, str):
            return read_number(str(cell))
        if len(mark := "".join(shown)) == 1 and self.mark in (mark, ""):
            return read_number(cell or "nan", mark, is_shown=True)
        return read_number(cell or "nan", self.mark)

    def flags(self, heading: str | None) -> Flags:
        """A column of yes and no; all no if there is no such column."""
        if heading is None:
            return np.zeros(len(self), np.bool_)
        codes, values = self.each(heading, lambda cell: read_flag(str(cell)))
        return np.array(values, np.bool_)[codes]

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for heading in self.headings:
            found[spelling(heading)].append(heading)
        return found

    def _tidy(self, value: Any) -> Any:
        if not isinstance(value, str):
            if isinstance(value, float) and value.is_integer():
                return int(value)  # one blank turns a column of whole numbers into floats
            return "" if pd.isna(value) is True else value
        return tidy_text(value) if self.is_text else value if value.strip() else ""


def read_sheet(
    source: Source,
    *,
    columns: Columns | None = None,
    expected: Iterable[str] = (),
    encoding: str | None = None,
) -> Sheet:
    """Read a CSV file (also compressed), a workbook, a Parquet file or a DataFrame.

    Args:
        columns: The columns that play each role, where their headings are not the usual ones.
        expected: More headings by which to tell the header from a title above it.
        encoding: That of a CSV file, where it is not to be detected.
    """
    wanted = _checked(columns)
    if isinstance(source, pd.DataFrame):
        cells = cells_in_frame("the DataFrame", source, source.index)
    elif isinstance(source, str | os.PathLike):
        chosen = (name for names in wanted.values() for name in names)
        cells = cells_in_file(Path(source), [*expected, *chosen], encoding)
    else:
        raise InputError(f"expected a file or a DataFrame, not {type(source).__name__}")
    sheet = Sheet(**vars(cells))
    if not len(sheet):
        header = printable(", ".join(sheet.headings))
        raise InputError(f"{sheet.name} has no rows below its header, which seems to be: {header:.80}")
    for role, names in wanted.items():
        sheet.chosen[role] = [_heading(sheet, name) for name in names]
    return _with_keys_as_columns(sheet)


def _checked(columns: Columns | None) -> dict[str, list[str]]:
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns must map roles to headings, as in {{'state': 'stock'}}, not {columns!r}")
    wanted = {}
    for role, names in (columns or {}).items():
        known = next((known for known in USUAL_HEADINGS if spelling(role) in spellings_of(known)), None)
        if known is None:
            raise InputError(f"columns: {unknown('role', role, USUAL_HEADINGS)}")
        wanted[known] = [str(name) for name in (names if isinstance(names, list | tuple) else [names])]
    return wanted


def _heading(sheet: Sheet, name: str) -> str:
    heading = name if name in sheet.headings else sheet.named(spelling(name))
    if heading is None:
        raise InputError(f"{sheet.name}: {unknown('column', name, sheet.headings)}")
    return heading


def _with_keys_as_columns(sheet: Sheet) -> Sheet:
    """A state or an action that is a dict gets a column for each key, so that keys match by name."""
    dicts = [each for each in sheet.headings if is_dict(sheet.first(each)) and "info" not in spelling(each)]
    if not dicts:
        return sheet

    def playing(role: str) -> list[str]:
        return sheet.chosen.get(role) or list(filter(None, [sheet.column(role)]))

    action = playing("action")
    partners = {heading: sheet.named(*next_spellings(heading)) for heading in sheet.headings}
    not_state = {*action, *playing("next_state"), *partners.values(), sheet.column("note")}
    state = playing("state") or [heading for heading in dicts if heading not in not_state]
    following = playing("next_state") or [each for each in map(partners.get, state) if each]

    frame = sheet.frame.drop(
        columns=[heading for heading in {*state, *following, *action} if heading in dicts]
    )
    taken, chosen, by_key = set(map(spelling, frame.columns)), dict(sheet.chosen), {}
    for role, headings in (("state", state), ("next_state", following), ("action", action)):
        if not set(headings).isdisjoint(dicts):
            chosen.pop(role, None)
            by_key[role] = [heading for heading in headings if heading not in dicts]
        for heading in filter(dicts.__contains__, headings):
            for key, cells in _keys_of(sheet, heading).items():
                name = f"{role.removeprefix('next_')}_{key}" if spelling(key) in taken else key
                name = f"next_{name}" if role == "next_state" else name
                if name in frame:
                    raise InputError(f"{sheet.name}: two columns or keys are called {name!r}; rename one")
                frame[name] = cells
                by_key[role].append(name)
    return replace(sheet, frame=frame, chosen=chosen, by_key=by_key)


def _keys_of(sheet: Sheet, heading: str) -> dict[str, Any]:
    cells = sheet.frame[heading]
    if not isinstance(sheet.first(heading), str):
        return {key: part.infer_objects() for key, part in columns_by_key(cells).items()}
    codes, dicts = sheet.each(heading, lambda cell: read_dict(str(cell)) or None)
    parts = columns_by_key(pd.Series(dicts, dtype=object))
    if sheet.is_text:
        parts = {key: part.map(str).mask(part.isna(), "").astype(cells.dtype) for key, part in parts.items()}
    return {key: part.infer_objects().array.take(codes) for key, part in parts.items()}


def _plain_numbers(texts: Any, mark: str) -> Floats | None:
    """The numbers, if Arrow can read them all: at once, or with points for commas and without blanks."""
    with suppress(pa.ArrowInvalid):
        if mark == ".":
            return np.asarray(texts.cast(pa.float64()))
    if mark != "." and pc.any(pc.match_substring(texts, ".")).as_py():
        return None
    texts = pc.utf8_trim_whitespace(pc.replace_substring(texts, ",", ".") if mark == "," else texts)
    with suppress(pa.ArrowInvalid):
        return np.asarray(pc.if_else(pc.equal(texts, ""), "nan", texts).cast(pa.float64()))
    return None


def _hashable(cell: Any) -> Any:
    if isinstance(cell, dict):
        return tuple(_hashable(cell[key]) for key in sorted(cell, key=str))
    return tuple(np.ravel(np.array(cell, object)).tolist()) if isinstance(cell, list | np.ndarray) else cell
