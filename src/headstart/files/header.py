"""Tells the header of a table from a title above it."""

import re
from collections.abc import Collection, Sequence
from statistics import median_low
from typing import NamedTuple

from headstart.files.headings import bare

MOST_TITLE_ROWS = 50
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d\s*")


class Header(NamedTuple):
    """Which row it is, how many of its headings were expected, and how many columns it names."""

    row: int
    known: int
    width: int


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header | None:
    """The first row with two `expected` headings and no number, or else the first as wide as most rows.

    There is none if no row has two cells.
    """
    candidates = [Header(row, _known(cells, expected), _width(cells)) for row, cells in enumerate(rows)]
    candidates = [each for each in candidates if each.width > 1]
    if not candidates:
        return None
    usual_width = median_low(each.width for each in candidates)
    return max(candidates, key=lambda each: (each.known >= 2, each.width >= usual_width))


def _known(cells: Sequence[str], expected: Collection[str]) -> int:
    return 0 if any(map(_NUMBER.fullmatch, cells)) else len(set(map(bare, cells)).intersection(expected))


def _width(cells: Sequence[str]) -> int:
    """Blank cells count only at the start, where pandas and R write an index without a heading."""
    filled = [place for place, cell in enumerate(cells) if cell.strip()]
    return filled[0] + len(filled) if filled else 0
