"""Learning curves with their uncertainty."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.intervals import t_margin
from headstart.report.drawing import COLOURS, axes, label_font, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_curves(
    curves: pd.DataFrame,
    *,
    x: str = "step",
    y: str = "value",
    by: str = "arm",
    levels: Mapping[str, float] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The mean of `y` over seeds against `x`, with a 95% band, for each group of `by`.

    `levels` are drawn as named horizontal lines, such as the optimum.
    """
    ax = axes(ax)
    lines, names = [], []
    styles = cycle((colour, dash) for dash in ("-", "--", "-.") for colour in COLOURS)
    for name, rows in curves.groupby(by, sort=False, observed=True):
        colour, dash = next(styles)
        points = rows.groupby(x)[y].agg(["mean", "sem", "count"])
        margin = t_margin(points["sem"].fillna(0), np.maximum(points["count"], 2))
        ax.fill_between(points.index, points["mean"] - margin, points["mean"] + margin, fc=colour, alpha=0.18)
        lines += ax.plot(points.index, points["mean"], dash, color=colour, linewidth=1.8)
        names.append(name)
    for (name, level), dash in zip((levels or {}).items(), cycle((":", "--", "-.")), strict=False):
        if np.isfinite(level):
            lines.append(ax.axhline(level, color="#555555", linestyle=dash, linewidth=1.1))
            names.append(name)
    ax.set(xlabel="environment steps" if x == "step" else plain_text(x), ylabel=plain_text(y))
    ax.margins(x=0)
    ax.grid(axis="y", alpha=0.25)
    if pd.api.types.is_integer_dtype(curves[x]):
        ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.legend(lines, map(plain_text, names), prop=label_font(), framealpha=0.85, edgecolor="none")
    return ax
