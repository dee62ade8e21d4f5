"""Learning curves with their uncertainty."""

from collections.abc import Collection, Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.intervals import t_margin
from headstart.report.drawing import COLOURS, axes, plain_text
from headstart.report.framing import cut_off_bad_starts, legend_beside

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STYLES = [(colour, dash) for dash in ("-", "--", "-.") for colour in COLOURS]


def plot_curves(
    curves: pd.DataFrame,
    *,
    x: str = "step",
    y: str = "value",
    by: str = "arm",
    levels: Mapping[str, float] | None = None,
    faint: Collection[object] = (),
    ax: "Axes | None" = None,
) -> "Axes":
    """The mean of `y` over seeds against `x`, with a 95% band, for each group of `by`.

    `levels` are drawn as named horizontal lines, such as the optimum. The groups in `faint` are drawn in
    grey behind the others, without bands or names.
    """
    is_new, ax = ax is None, axes(ax)
    means = _means(curves, x, y, by)
    named = [name for name in means if name not in faint]
    shade = 0.18 * min(1, len(COLOURS) / max(len(named), 1))  # many bands would hide the lines
    lines, names = [], list(named)
    for name, (colour, dash) in zip(named, cycle(STYLES), strict=False):
        points = means[name]
        ax.fill_between(points.index, points["low"], points["high"], fc=colour, alpha=shade)
        lines += ax.plot(points.index, points["mean"], dash, color=colour, linewidth=1.8)
    if others := [points["mean"] for name, points in means.items() if name in faint]:
        lines += [ax.plot(each, color="#bbbbbb", linewidth=0.7, zorder=0.9)[0] for each in others][:1]
        names.append(f"{len(others):,} more")
    levels = {name: level for name, level in (levels or {}).items() if np.isfinite(level)}
    for (name, level), dash in zip(levels.items(), cycle((":", "--", "-.")), strict=False):
        lines.append(ax.axhline(level, color="#555555", linestyle=dash, linewidth=1.1))
        names.append(name)
    ax.set(xlabel="environment steps" if x == "step" else plain_text(x), ylabel=plain_text(y))
    ax.margins(x=0)
    ax.grid(axis="y", alpha=0.25)
    if pd.api.types.is_integer_dtype(curves[x]):
        ax.xaxis.set_major_formatter("{x:,.10g}")
    cut_off_bad_starts(ax, list(means.values()), list(levels.values()))
    legend_beside(ax, lines, names, may_grow=is_new)
    return ax


def _means(curves: pd.DataFrame, x: str, y: str, by: str) -> dict[object, pd.DataFrame]:
    """For each group, in the order of the rows: the `mean`, `low` and `high` at each x."""
    points = curves.groupby([by, x], sort=False, observed=True)[y].agg(["mean", "sem", "count"])
    margin = t_margin(points["sem"].fillna(0), np.maximum(points["count"], 2))
    points = points[["mean"]].assign(low=points["mean"] - margin, high=points["mean"] + margin)
    groups = points.groupby(level=0, sort=False, observed=True)
    return {name: rows.droplevel(0).sort_index() for name, rows in groups}
