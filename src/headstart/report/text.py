"""Results as text: for a sentence, a terminal or another program."""

import json
import math
from typing import Any

import pandas as pd

from headstart.files.writing import printable

_WIDEST_CELL = 60


def format_cell(value: object) -> str:
    """A table's cell or a figure in a sentence: numbers to four digits, and nothing for a missing one."""
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"
    return str(value)


def text_table(frame: pd.DataFrame, most_rows: int = 50, widest: int = _WIDEST_CELL) -> str:
    """Columns lined up for a terminal, which will not obey anything in them."""
    from rich.cells import cell_len

    shown = [frame.columns, *frame.head(most_rows).itertuples(index=False)]
    rows = [[shortened(printable(format_cell(value)), widest) for value in row] for row in shown]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]
    if len(frame) > most_rows:
        lines.append(f"... and {len(frame) - most_rows:,} more rows")
    return "\n".join(f"  {line.rstrip()}" for line in lines)


def as_json(data: Any) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    loose = json.dumps(data, default=lambda value: value.item() if hasattr(value, "item") else str(value))
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
