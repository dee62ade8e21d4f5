"""Reads the table in a workbook as cells of text, with calamine."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from headstart.errors import InputError
from headstart.files.header import MOST_TITLE_ROWS, Header, find_header


def read_workbook(path: Path, expected: Collection[str]) -> pd.DataFrame:
    """The cells under their headings, indexed by the row that a spreadsheet shows."""
    can_merge = path.suffix.lower() != ".ods"  # calamine cannot tell there
    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=can_merge) for name in shown]
    except CalamineError as error:
        raise InputError(f"cannot read {path} as a workbook: {error}") from None
    sheet, header = _table_among(path, sheets, expected)
    cells = pd.DataFrame(_texts(sheet), dtype=pd.ArrowDtype(pa.string()))
    # A merged cell holds its value only in the corner, and a blank condition would match anything.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if can_merge else ():
        if header.row < top < len(cells) and left < cells.shape[1]:
            cells.iloc[top : bottom + 1, left : right + 1] = cells.iloc[top, left]
    cells.index += 1
    return cells.iloc[header.row + 1 :].set_axis(cells.iloc[header.row].tolist(), axis="columns")


def _table_among(
    path: Path, sheets: list[CalamineSheet], expected: Collection[str]
) -> tuple[CalamineSheet, Header]:
    """The only worksheet with a table, or the only one with familiar headings."""
    headers = [(sheet, find_header(_texts(sheet, MOST_TITLE_ROWS), expected)) for sheet in sheets]
    tables = [(sheet, header) for sheet, header in headers if header]
    tables = [(sheet, header) for sheet, header in tables if header.known >= 2] or tables
    if not tables:
        raise InputError(f"{path} holds no table of two columns or more")
    if len(tables) > 1:
        names = [sheet.name for sheet, _ in tables]
        raise InputError(
            f"{path} has tables in the worksheets {names}; hide all but one, "
            f"or pass pandas.read_excel(path, {names[0]!r}, engine='calamine')"
        )
    return tables[0]


def _texts(sheet: CalamineSheet, rows: int | None = None) -> list[list[str]]:
    values = sheet.to_python(skip_empty_area=False, nrows=rows, preserve_errors=True)
    return [list(map(_text, row)) for row in values]


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
