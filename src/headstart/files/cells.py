"""The cells of a file or a DataFrame, before any column has a role."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from headstart.arrays import Flags, Ints
from headstart.errors import InputError
from headstart.files.delimited import read_delimited
from headstart.files.forms import refuse_other_forms
from headstart.files.headings import USUAL_HEADINGS, spelling, spellings_of
from headstart.files.numbers import decimal_mark
from headstart.files.writing import FORMULA, printable

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True, eq=False)
class Cells:
    """
    Attributes:
        name: What messages call them.
        frame: The cells, without blank rows, or columns that have no heading.
        places: Names the lines or rows behind entries of the frame's index.
        row_labels: A first column without a heading, or a DataFrame's index; by the frame's index.
        is_text: Whether all cells are text, as those of a CSV file or a workbook are.
        mark: The decimal mark.
    """

    name: str
    frame: pd.DataFrame
    places: Callable[[Ints], list[str]]
    row_labels: pd.Series | None
    is_text: bool = False
    mark: str = "."


def cells_in_file(path: Path, expected: list[str], encoding: str | None) -> Cells:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file" if path.is_dir() else f"{path}: no such file")
    suffix = path.suffix.lower()
    refuse_other_forms(path, suffix)
    # The shortest of the usual headings, such as S and R, are as often labels.
    familiar = {each for role in USUAL_HEADINGS for each in spellings_of(role) if len(each) > 2}
    familiar |= set(map(spelling, expected))
    try:
        if suffix in (".parquet", ".pq"):
            frame = _read_parquet(path)
            return cells_in_frame(str(path), frame, range(1, len(frame) + 1))
        if suffix in _WORKBOOKS:
            from headstart.files.workbooks import read_workbook

            frame, unit, mark = read_workbook(path, familiar), "row", "."
        else:
            frame, separator = read_delimited(path, familiar, encoding)
            unit, mark = "line", decimal_mark(_first_cells(frame), separator)
    except (OSError, UnicodeError, pa.ArrowException) as error:
        is_encoding = isinstance(error, UnicodeError) or "invalid UTF8" in str(error)
        hint = '. Name its encoding with the encoding option, or save it as "CSV UTF-8"' * is_encoding
        raise InputError(f"cannot read {path}: {printable(error)}{hint}") from None
    frame, labels = _filled(str(path), frame, list(map(tidy_text, frame.columns)))
    return Cells(str(path), frame, lambda rows: [f"{unit} {row}" for row in rows], labels, True, mark)


def cells_in_frame(name: str, given: pd.DataFrame, row_names: Sequence[Any]) -> Cells:
    named_levels = [level for level in given.index.names if level is not None and level not in given]
    frame = (given.reset_index(named_levels) if named_levels else given).reset_index(drop=True)
    frame, labels = _filled(name, frame, [str(heading).strip() for heading in frame.columns])
    if labels is None and not (named_levels or given.index.equals(pd.RangeIndex(len(given)))):
        labels = pd.Series(given.index.to_flat_index())
    return Cells(name, frame, lambda rows: [f"row {printable(row_names[row])}" for row in rows], labels)


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    def kept(kind: Any) -> pd.ArrowDtype | None:
        """pandas would make floats of whole numbers beside a null, and millions of dicts of a struct."""
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
        return (
            pd.ArrowDtype(kind) if is_text or pa.types.is_integer(kind) or pa.types.is_nested(kind) else None
        )

    return pyarrow.parquet.read_table(path).to_pandas(types_mapper=kept)


def _first_cells(frame: pd.DataFrame) -> Any:
    for _, column in frame.head(2000).items():
        yield from column.unique()


def _filled(name: str, frame: pd.DataFrame, headings: list[str]) -> tuple[pd.DataFrame, pd.Series | None]:
    """The frame under its headings, and its first column if that has none."""
    kept = [place for place, heading in enumerate(headings) if not re.fullmatch("|Unnamed: .*", heading)]
    labels = frame.iloc[:, 0] if kept and kept[0] > 0 else None
    frame = frame.iloc[:, kept].set_axis([headings[place] for place in kept], axis="columns")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name}: two columns are called {twice!r}; rename one")
    blank = None
    for _, column in frame.items():
        cells = column if blank is None else column.loc[blank]
        if not len(blank := cells.index[are_blank(cells)]):
            return frame, labels  # before picking any rows, for which Arrow would copy every column
    return frame.drop(index=frame.index if blank is None else blank), labels


def are_blank(cells: pd.Series) -> Flags:
    blank = np.array(cells.isna(), np.bool_)
    if cells.dtype.kind == "U" or isinstance(cells.dtype, pd.StringDtype):
        blank |= (cells < "!").to_numpy(np.bool_, na_value=True)  # quick, and rules out most
        blank[blank] = cells[blank].fillna("").str.strip() == ""
    elif cells.dtype.kind == "O":
        blank |= np.array([isinstance(cell, str) and not cell.strip() for cell in cells], np.bool_)
    return blank


def tidy_text(text: str) -> str:
    text = re.sub(r'^\s+"(.*)"\s*$', r"\1", text).strip()  # a space before a quote hides it from the parser
    if text.startswith("'") and FORMULA.match(text):
        text = text[1:]
    return unicodedata.normalize("NFC", text)
