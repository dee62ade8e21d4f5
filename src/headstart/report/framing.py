"""What keeps a plot of curves readable: the range of its values, and a legend that covers none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from headstart.report.drawing import label_font, plain_text
from headstart.report.text import format_cell

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_START = 0.25  # of a curve's length
_DIPS = 0.1  # of the rest of it, which may leave the axis too
_FLAT = 1 / 3  # of the axis: curves that stay within so little of it cannot be told apart
_GAP = 0.15  # inches around a legend


def cut_off_bad_starts(ax: "Axes", curves: Sequence[pd.DataFrame], levels: Sequence[float]) -> None:
    """Raise the foot of the axis, and say so, if a start or a level far below the rest would flatten it.

    Each curve has the columns `mean`, `low` and `high`, and is indexed by x in rising order.
    """
    curves = [finite for each in curves if len(finite := each[np.isfinite(each["mean"])])]
    if not curves or not pd.api.types.is_numeric_dtype(curves[0].index):
        return
    late = [each[each.index >= each.index[0] + _START * np.ptp(each.index)] for each in curves]
    heights = np.concatenate([*(each["mean"] for each in curves), levels])
    top, lowest = heights.max(), heights.min()
    flat = _FLAT * (top - lowest)
    usual = [each["mean"].quantile(_DIPS, interpolation="higher") for each in late]
    span = top - min([*usual, *(level for level in levels if top - level < flat)])
    span = max(span, abs(top) / 3)  # or curves that end as one would be magnified without limit
    if not 0 < span < flat:
        return
    foot = min(heights[top - heights <= 2 * span].min(), top - span)
    bands = pd.concat(late).clip(foot - span / 4, top + span / 4)
    foot, top = min(foot, bands["low"].min()), max(top, bands["high"].max())
    words = f"the axis is cut: values go down to {format_cell(float(lowest))}"
    note = ax.text(0.99, 0.01, words, transform=ax.transAxes, ha="right", va="bottom", size=9, c="#555555")
    note.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1})
    ax.set_ylim(foot - 0.1 * (top - foot), top + 0.05 * (top - foot))
    ax.callbacks.connect("ylim_changed", lambda ax: note.set_visible(ax.get_ylim()[0] > lowest))


def legend_beside(ax: "Axes", lines: Sequence["Artist"], names: Sequence[object], *, may_grow: bool) -> None:
    """Put the legend to the right of the axes. The figure grows to hold it, or else the axes give way."""
    has_room = ax.get_legend() is not None
    legend = ax.legend(
        lines,
        [plain_text(name) for name in names],
        prop={**label_font(), "size": 9},
        loc="upper left",
        bbox_to_anchor=(1, 1),
        labelspacing=0.25,
        frameon=False,
    )
    figure: Any = ax.get_figure(root=True)
    width, height = legend.get_window_extent().size / figure.dpi + _GAP
    if may_grow:
        figure.set_size_inches(figure.get_figwidth() - 1 + width, max(figure.get_figheight(), height + 0.8))
    elif figure.get_layout_engine() is None and not has_room:
        box = ax.get_position()
        kept = max(1 - width * figure.dpi / ax.bbox.width, 0.4)
        ax.set_position((box.x0, box.y0, box.width * kept, box.height))
        ax.set_in_layout(True)  # so that a later `tight_layout` still moves it
