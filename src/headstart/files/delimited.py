"""Splits a CSV file into cells of text, with Arrow.

Arrow numbers the rows that do not fit, so a message can name their line. A reader that finds the
dialect itself, such as DuckDB's, takes the rows above a ragged one for a title and drops them.
"""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from headstart.arrays import Ints
from headstart.errors import InputError
from headstart.files.decoding import encoding_of
from headstart.files.forms import refuse_cassandra
from headstart.files.header import MOST_TITLE_ROWS, find_header

_SEPARATORS = "\t;,|"  # the first wins a tie, as commas and bars also occur within cells
_HEAD_BYTES = 2**24
_LINE_END = r"\r\n|\r|\n"


def read_delimited(path: Path, expected: Collection[str], encoding: str | None) -> tuple[pd.DataFrame, str]:
    """The cells under their headings, indexed by the line that an editor shows; and the separator."""
    with pa.input_stream(path) as stream:
        encoding = encoding_of(path, stream.read(_HEAD_BYTES), encoding)
    head = "".join(islice(_lines(path, encoding), MOST_TITLE_ROWS))
    separator, header, header_line = _layout(path, head, expected)

    # Arrow drops a byte-order mark itself, and is quickest when it need not decode.
    options = {"skip_rows": header_line - 1, "encoding": encoding.removesuffix("-sig")}
    try:
        cells, *ragged = _split(path, separator, len(header), **options)
    except pa.ArrowInvalid as error:  # a row may have grown longer than Arrow's blocks
        if "straddl" in str(error):
            lines = sum(1 for _ in _lines(path, encoding))
            _refuse_open_quotes(path, encoding, np.arange(header_line, lines), 0)
        raise
    if ragged:
        cells = pd.concat([cells, *(_fitted(part, len(header)) for part in ragged)]).sort_index()
    if (breaks := _line_breaks(cells)).any():
        cells.index += np.cumsum(breaks) - breaks
        _refuse_open_quotes(path, encoding, cells.index[breaks > 0], breaks[breaks > 0])
    for part in ragged:
        beyond = [part[column].str.strip() != "" for column in part.columns[len(header) :]]
        for row in part.index[np.any(beyond, axis=0) & ~_are_comments(part)]:
            place = f"{path}, line {cells.index[row - header_line]}"
            hint = f"put quotes around a cell that holds {separator!r}"
            raise InputError(f"{place}: {part.shape[1]} cells under {len(header)} headings; {hint}")
    return cells.iloc[1:].set_axis(header, axis="columns"), separator


def _layout(path: Path, head: str, expected: Collection[str]) -> tuple[str, list[str], int]:
    """The separator that gives the best header and the most rows to match, that header, and its line."""
    if not head.strip():
        raise InputError(f"{path} is empty")
    refuse_cassandra(path, head)
    layouts = []
    for separator in filter(head.__contains__, _SEPARATORS):
        parts = _split(f"{head}\n".encode(), separator, 1)
        numbered = sorted(row for part in parts for row in zip(part.index, part.values.tolist(), strict=True))
        rows = [cells for _, cells in numbered]
        if header := find_header(rows, expected):
            headings = rows[header.row]
            fit = header.known, sum(len(row) == len(headings) for row in rows[header.row :]), header.width
            line = 1 + sum(1 + "".join(row).count("\n") for row in rows[: header.row])
            layouts.append((fit, (separator, headings, line)))
    if not layouts:
        line = 1 + head[: len(head) - len(head.lstrip())].count("\n")
        raise InputError(f"{path}, line {line}: the header must name columns, with commas between them")
    return max(layouts, key=lambda layout: layout[0])[1]


def _split(source: Path | bytes, separator: str, width: int, **options: Any) -> Iterator[pd.DataFrame]:
    """The rows of this width, and then those of each other width, indexed by their numbers."""
    ragged: dict[int, dict[int, str]] = defaultdict(dict)
    space_before_quote = re.compile(rf'(?<=[{separator}]) +(?=")')  # Arrow would not see that quote

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        text = space_before_quote.sub("", row.text)
        ragged[row.actual_columns if text == row.text else width][row.number] = text
        return "skip"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        io.BytesIO(source) if isinstance(source, bytes) else source,
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, **options),  # or rows have no numbers
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    aside = [number for texts in ragged.values() for number in texts]
    first = options.get("skip_rows", 0) + 1
    numbers = pd.RangeIndex(first, first + len(table) + len(aside))
    yield table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(numbers.drop(aside) if aside else numbers)
    for its_width, texts in ragged.items():
        for part in _split("\n".join([*texts.values(), ""]).encode(), separator, its_width):
            yield part.set_axis(np.fromiter(texts, np.int64)[part.index - 1])


def _fitted(part: pd.DataFrame, width: int) -> pd.DataFrame:
    """Ragged rows at the table's width. Short ones end in blanks, and comments are all blank."""
    fitted = part.mask(_are_comments(part), "", axis="index").reindex(columns=map(str, range(width)))
    return fitted.astype(pd.ArrowDtype(pa.string())).fillna("")


def _are_comments(part: pd.DataFrame) -> pd.Series:
    return part["0"].str.startswith(("# ", "```")).astype(bool)


def _line_breaks(cells: pd.DataFrame) -> Ints:
    """How many each row has within its cells. A glance at the bytes rules out most columns."""
    breaks = np.zeros(len(cells), np.int64)
    for _, column in cells.items():
        texts = (chunk.buffers()[2] or b"" for chunk in column.array.__arrow_array__().chunks)
        if any(np.frombuffer(text, np.uint8).min(initial=255) <= ord("\r") for text in texts):
            breaks += column.str.count(_LINE_END).to_numpy(np.int64)
    return breaks


def _refuse_open_quotes(path: Path, encoding: str, starts: Ints, breaks: Ints | int) -> None:
    """A quote that is never closed swallows the lines below. Check the rows that start on these lines."""
    quotes_above = np.cumsum([0, *(line.count('"') for line in _lines(path, encoding))])
    within = quotes_above.take(starts + breaks, mode="clip") - quotes_above[starts - 1]
    for line in starts[within % 2 == 1]:
        raise InputError(f"{path}, line {line}: a quotation mark is not closed")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(pa.input_stream(path), encoding) as text:
        yield from text
