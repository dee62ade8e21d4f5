"""The one reader of tables, rule sheets and logs."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from headstart.arrays import Flags, Floats, Ints
from headstart.checks import MAX_REWARD
from headstart.errors import InputError, unknown
from headstart.files.delimited import Delimited
from headstart.files.headings import AMOUNTS, USUAL_HEADINGS, bare, spelling, spellings_of
from headstart.files.numbers import decimal_mark, read_flag, read_number
from headstart.files.writing import FORMULA, printable

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Columns = Mapping[str, str | Sequence[str]]
"""For a role such as "state", the heading of its column, or of each of its columns."""

_MAY_BE_UNTIDY = r"^[ ']| $|[^ -~]"


@dataclass(frozen=True, eq=False)
class Sheet:
    """Rows under a header. Get one from `read_sheet`.

    Attributes:
        name: What messages call it.
        frame: The cells, without blank rows. Those of a CSV file are all text.
        places: Names the lines or rows behind entries of the frame's index.
        chosen: The columns that the user gave a role.
        is_text: Whether it came from a CSV file.
        mark: Its decimal mark.
    """

    name: str
    frame: pd.DataFrame
    places: Callable[[Ints], list[str]]
    chosen: dict[str, list[str]] = field(default_factory=dict)
    is_text: bool = False
    mark: str = "."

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
            found = [heading for heading in self.headings if spelling(heading) == wanted]
            if len(found) > 1:
                raise InputError(f"{self.name}: two columns are called {found[0]!r}; rename one")
            if found:
                return found[0]
        return None

    def column(self, role: str) -> str | None:
        """The heading of the column that plays a role: the user's choice, or else a usual one."""
        if role in self.chosen:
            if len(self.chosen[role]) != 1:
                raise InputError(f"{self.name}: the {role} must be one column, not {self.chosen[role]}")
            return self.chosen[role][0]
        taken = {spelling(heading) for headings in self.chosen.values() for heading in headings}
        usual = [each for each in spellings_of(role) if each not in taken]
        with_unit = [spelling(each) for each in self.headings if role in AMOUNTS and bare(each) in usual]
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

    def distinct(self, heading: str) -> tuple[Ints, list[Any]]:
        """A code for each row, and the value that each code stands for. A blank is ""."""
        cells = self.frame[heading]
        if self.is_text:
            encoded = pa.array(cells).dictionary_encode()
            encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
            codes, values = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
            untidy = np.flatnonzero(pyarrow.compute.match_substring_regex(encoded.dictionary, _MAY_BE_UNTIDY))
        else:
            if cells.dtype == object:
                cells = cells.map(_hashable)
            codes, found = pd.factorize(cells, use_na_sentinel=False)
            values, untidy = found.tolist(), np.arange(0 if found.dtype in (int, bool) else len(found))
        for code in untidy:
            values[code] = self._tidy(values[code])
        if len(untidy) and len(merged := dict.fromkeys(values)) < len(values):
            code_of = {value: code for code, value in enumerate(merged)}
            return np.array([code_of[value] for value in values])[codes], list(merged)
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
        numbers = self._plain_numbers(heading)
        if numbers is None:
            codes, values = self.each(heading, self.number)
            numbers = np.array(values, np.float64)[codes]
        missing = np.isnan(numbers)
        if blank is None:
            self.refuse(missing, f"the {printable(heading)} is blank or NaN; it must be a number")
        self.refuse(
            (numbers > MAX_REWARD) | (numbers < -MAX_REWARD),
            lambda row: f"the {printable(heading)} is {numbers[row]}; it must be finite, at most 1e100",
        )
        return numbers if blank is None else np.where(missing, blank, numbers)

    def number(self, cell: Any) -> float:
        """One cell as a number; NaN if it is blank."""
        return np.nan if cell == "" else read_number(str(cell), self.mark if isinstance(cell, str) else ".")

    def flags(self, heading: str | None) -> Flags:
        """A column of yes and no; all no if there is no such column."""
        if heading is None:
            return np.zeros(len(self), np.bool_)
        codes, values = self.each(heading, lambda cell: read_flag(str(cell)))
        return np.array(values, np.bool_)[codes]

    def _plain_numbers(self, heading: str) -> Floats | None:
        """The column, if no cell of it needs a closer look."""
        cells = self.frame[heading]
        if cells.dtype.kind in "biuf":
            return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
        if not self.is_text or self.mark != ".":
            return None
        try:
            return np.asarray(pa.array(cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            return None

    def _tidy(self, value: Any) -> Any:
        if not isinstance(value, str):
            if isinstance(value, float) and value.is_integer():
                return int(value)  # one blank turns a column of whole numbers into floats
            return "" if pd.isna(value) is True else value
        return _tidy_text(value) if self.is_text else value if value.strip() else ""


def read_sheet(source: Source, *, columns: Columns | None = None, expected: Iterable[str] = ()) -> Sheet:
    """Read a CSV file (also compressed), a Parquet file or a DataFrame.

    Args:
        columns: The columns that play each role, where their headings are not the usual ones.
        expected: More headings by which to tell the header from a title above it.
    """
    wanted = _checked(columns)
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame("the DataFrame", source, source.index)
    elif isinstance(source, str | os.PathLike):
        sheet = _from_file(Path(source), [*expected, *(name for names in wanted.values() for name in names)])
    else:
        raise InputError(f"expected a file or a DataFrame, not {type(source).__name__}")
    if not len(sheet):
        header = printable(", ".join(sheet.headings))
        raise InputError(f"{sheet.name} has no rows below its header, which seems to be: {header:.80}")
    for role, names in wanted.items():
        sheet.chosen[role] = [_heading(sheet, name) for name in names]
    return sheet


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


def _from_file(path: Path, expected: list[str]) -> Sheet:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file" if path.is_dir() else f"{path}: no such file")
    usual = [each for role in USUAL_HEADINGS for each in spellings_of(role)]
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            frame = pd.read_parquet(path)
            return _from_frame(str(path), frame, range(1, len(frame) + 1))
        file = Delimited.inspect(path, {*usual, *map(spelling, expected)})
        cells = _filled(str(path), file.cells(), [_tidy_text(heading) for heading in file.header])
    except (OSError, UnicodeError, pa.ArrowException) as error:
        is_encoding = isinstance(error, UnicodeError) or "invalid UTF8" in str(error)
        hint = '. Its encoding is unclear; save it as "CSV UTF-8"' if is_encoding else ""
        raise InputError(f"cannot read {path}: {printable(error)}{hint}") from None
    mark = decimal_mark(cells.head(2000).to_numpy().ravel(), file.separator)
    return Sheet(
        str(path), cells, lambda rows: [f"line {line}" for line in file.lines(rows)], is_text=True, mark=mark
    )


def _from_frame(name: str, frame: pd.DataFrame, row_names: Sequence[Any]) -> Sheet:
    named_levels = [level for level in frame.index.names if level is not None and level not in frame]
    frame = (frame.reset_index(named_levels) if named_levels else frame).reset_index(drop=True)
    cells = _filled(name, frame, [str(heading).strip() for heading in frame.columns])
    return Sheet(name, cells, lambda rows: [f"row {printable(row_names[row])}" for row in rows])


def _filled(name: str, frame: pd.DataFrame, headings: list[str]) -> pd.DataFrame:
    """The frame under its headings, without blank rows, or columns that have no heading."""
    kept = [
        place for place, heading in enumerate(headings) if heading and not heading.startswith("Unnamed: ")
    ]
    frame = frame.iloc[:, kept].set_axis([headings[place] for place in kept], axis="columns")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name}: two columns are called {twice!r}; rename one")
    blank = frame
    for heading in frame.columns:
        if not (rows := are_blank(blank[heading])).any():
            return frame  # before picking any rows, for which Arrow would copy every column
        blank = blank[rows]
    return frame.drop(index=blank.index)


def are_blank(cells: pd.Series) -> Flags:
    if cells.dtype.kind not in "OU":
        return np.asarray(cells.isna())
    texts = cells if cells.dtype.kind == "U" else cells.astype(str)
    may_be_blank = (texts < "!").to_numpy(np.bool_, na_value=True)  # quick, and rules out most
    blank = may_be_blank | np.asarray(cells.isna())
    blank[blank] = texts[blank].fillna("").str.strip() == ""
    return np.asarray(blank)


def _tidy_text(text: str) -> str:
    text = re.sub(r'^\s+"(.*)"\s*$', r"\1", text).strip()  # a space before a quote hides it from the parser
    if text.startswith("'") and FORMULA.match(text):
        text = text[1:]
    return unicodedata.normalize("NFC", text)


def _hashable(cell: Any) -> Any:
    if isinstance(cell, dict):
        return tuple(map(_hashable, cell.values()))
    return tuple(np.ravel(np.array(cell, object)).tolist()) if isinstance(cell, list | np.ndarray) else cell
