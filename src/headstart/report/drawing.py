"""What all plots share: a blank figure, the colours, and a safe way to show users' text."""

import functools
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headstart.files.writing import printable
from headstart.report.text import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_LONGEST_LABEL = 60
_WIDE_FONTS = (
    "Noto Sans CJK KR",
    "Noto Sans CJK JP",
    "NanumGothic",
    "Apple SD Gothic Neo",
    "Arial Unicode MS",
    "Malgun Gothic",
)


def axes(ax: "Axes | None" = None, size: tuple[float, float] = (7.5, 4.2)) -> "Axes":
    """The given axes, or those of a new figure that needs no screen."""
    if ax is not None:
        return ax
    from matplotlib.figure import Figure

    ax = Figure(figsize=size, dpi=120, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain_text(label: object, longest: int = _LONGEST_LABEL) -> str:
    """A user's label as Matplotlib will show it: shortened, and never read as mathematics."""
    text = printable(" ".join(str(label).split()))
    return shortened(text, longest).replace("$", r"\$")


@functools.cache
def label_font() -> dict[str, Any]:
    """Font properties for users' labels: Matplotlib's own font, then installed ones for other scripts."""
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return {"family": ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed)]}


def png_of(figure: "Figure") -> bytes:
    """The figure as a picture. Unlike `savefig`, this draws it only once."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    picture, shown_on = io.BytesIO(), figure.canvas
    canvas: Any = FigureCanvasAgg(figure)
    canvas.print_png(picture)
    figure.set_canvas(shown_on)
    return picture.getvalue()


def save_picture(ax: "Axes", path: Path) -> None:
    """Save the figure that `ax` belongs to."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    path.write_bytes(png_of(figure))
