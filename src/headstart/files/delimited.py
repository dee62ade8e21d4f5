"""Splits a CSV file into cells of text, and finds the line that a row came from."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from headstart.arrays import Ints
from headstart.errors import InputError
from headstart.files.decoding import encoding_of
from headstart.files.headings import spelling

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**20
_MOST_TITLE_LINES = 50


@dataclass(frozen=True)
class Delimited:
    """A text file, and how it is laid out."""

    path: Path
    encoding: str
    separator: str
    header: list[str]
    header_line: int  # counted from 1

    @classmethod
    def inspect(cls, path: Path, expected: Collection[str]) -> Self:
        """The header is the first of the widest lines with two `expected` headings. Above it is a title."""
        with pa.input_stream(path) as stream:
            head = stream.read(_HEAD_BYTES)
        encoding = encoding_of(head)
        lines = list(islice(io.StringIO(head.decode(encoding, "replace"), newline=None), _MOST_TITLE_LINES))
        if not "".join(lines).strip():
            raise InputError(f"{path} is empty")
        if any("\0" in line for line in lines):
            raise InputError(f"{path} is not a text file; save it as CSV or Parquet")

        def likeness(line: str) -> tuple[int, int]:
            words = set(map(spelling, re.split(f"[{_SEPARATORS}]", line))) - {""}
            return min(len(words.intersection(expected)), 2), len(words)

        line = max(lines, key=likeness)
        try:
            separator = (
                csv.Sniffer().sniff(line[:2000].replace("'", "").replace('"', ""), _SEPARATORS).delimiter
            )
        except csv.Error:
            place = f"{path}, line {lines.index(line) + 1}"
            raise InputError(f"{place}: the header must name columns, with commas between them") from None
        header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return cls(path, encoding, separator, header, lines.index(line) + 1)

    def cells(self) -> pd.DataFrame:
        """Every row below the header, as text, in numbered columns. Short rows end in blanks."""
        names = [str(position) for position in range(len(self.header))]
        uneven: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven[row.number - self.header_line - 1] = row.text
            return "skip"

        table = pyarrow.csv.read_csv(
            self.path,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.header_line - 1,
                encoding=self.encoding.removesuffix("-sig"),  # pyarrow drops that mark itself
                use_threads=False,  # or else rows have no numbers
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        frame = table.slice(1).to_pandas(types_mapper=pd.ArrowDtype)
        if uneven:
            frame.index = np.delete(np.arange(len(frame) + len(uneven)), list(uneven))
            evened = [self._evened(row, text) for row, text in uneven.items()]
            rest = pd.DataFrame(evened, list(uneven), names, dtype=pd.ArrowDtype(pa.string()))
            frame = pd.concat([frame, rest]).sort_index()
        if len(frame) and any("\n" in cell or "\r" in cell for cell in frame.iloc[-1]):
            self.lines([len(frame) - 1], strict=True)  # a quote that is never closed swallows the rest
        return frame

    def lines(self, rows: Sequence[int] | Ints, *, strict: bool = False) -> list[int]:
        """The line on which each of these rows starts. Few callers ask, so the file is read again."""
        starts = [self.header_line + 1]
        with io.TextIOWrapper(pa.input_stream(self.path), self.encoding, "replace") as text:
            reader = csv.reader(islice(text, self.header_line, None), delimiter=self.separator, strict=strict)
            try:
                starts.extend(starts[0] + reader.line_num for _ in islice(reader, int(np.max(rows)) + strict))
            except csv.Error:
                raise InputError(f"{self.path}, line {starts[-1]}: a quotation mark is not closed") from None
        return [starts[row] for row in rows]

    def _evened(self, row: int, text: str) -> list[str]:
        width = len(self.header)
        reader = csv.reader([text[:100_000]], delimiter=self.separator, skipinitialspace=True)
        cells = [] if text.startswith("# ") else next(reader)
        if "".join(cells[width:]).strip():
            place = f"{self.path}, line {self.lines([row])[0]}"
            hint = f"put quotes around a cell that holds {self.separator!r}"
            raise InputError(f"{place}: {len(cells)} cells under {width} headings; {hint}")
        return (cells + [""] * width)[:width]
