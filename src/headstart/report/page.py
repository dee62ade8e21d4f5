"""One HTML page that needs no network, for any result."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from headstart.errors import InputError
from headstart.files.writing import atomic, printable
from headstart.report.drawing import png_of
from headstart.report.text import format_cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 200


@dataclass(frozen=True)
class Section:
    """A part of a report: any of a paragraph, a picture and a table. All text is shown as it is.

    The picture is a Matplotlib figure, or the path of a PNG file.
    """

    title: str
    text: str = ""
    figure: "Figure | Path | str | None" = None
    table: pd.DataFrame | None = None


def write_report(
    path: str | Path, *, title: str, verdict: str, sections: Sequence[Section], command: str = ""
) -> None:
    """Write a page that opens with `verdict`, and ends with the `command` that repeats the work."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("headstart.report", "."), autoescape=True, finalize=_shown
    )
    pages.filters.update(png=_as_png, cell=format_cell)
    page = pages.get_template("page.html").render(
        title=title, verdict=verdict, sections=sections, command=command, most_rows=_MOST_ROWS
    )
    if Path(path).exists():
        raise InputError(f"cannot write {path}: File exists")
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _shown(text: object) -> str:
    return "\n".join(map(printable, str(text).split("\n")))


def _as_png(figure: "Figure | Path | str") -> str:
    picture = Path(figure).read_bytes() if isinstance(figure, Path | str) else png_of(figure)
    return base64.b64encode(picture).decode()
