"""Where two policies differ, over the two features that say most about that."""

from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.problems.labels import Labels
from headstart.report.drawing import COLOURS, label_font, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CELLS, _MOST_TICKS = 30, 10  # along an axis
_MOST_PAIRED = 8  # features
_SILENT = "no rule"


class Decisions(NamedTuple):
    """Some states, with a column for each feature, and the action of each policy there; −1 for none."""

    states: pd.DataFrame
    before: Ints
    after: Ints


class _Axis(NamedTuple):
    """A feature cut into cells. Its ticks stand at the middles of labels, and at the edges of ranges."""

    name: str
    cell: Ints
    size: int
    ticks: dict[float, str]


def plot_differences(decisions: Decisions, actions: Labels, titles: tuple[str, str]) -> "Figure":
    """A panel for each policy, with its commonest action in each cell."""
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    states, before, after = decisions
    differs = before != after
    across, down = _telling_axes(states, pd.factorize(before * (after.max() + 2) + after)[0])
    grids = [_commonest(across, down, each, np.ones_like(differs)) for each in (before, after)]
    is_outvoted = np.array_equal(grids[0], grids[1], equal_nan=True) and differs.any()
    if is_outvoted:  # in every cell, so the panels would be alike
        across, down = _telling_axes(states, differs.astype(np.int64))
        grids = [_commonest(across, down, each, differs) for each in (before, after)]
    shown = np.unique(np.r_[grids[0].ravel(), grids[1].ravel()])
    shown = shown[~np.isnan(shown)].astype(np.int64)
    colours = _colours(shown)

    figure = Figure(figsize=(9, 4.6 if down.size > 1 else 2.2), dpi=120, layout="constrained")
    if is_outvoted:
        figure.suptitle("Only the situations in which the two differ")
    panels = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.06})
    for ax, grid, title in zip(panels, grids, titles, strict=True):
        places = np.where(np.isnan(grid), np.nan, np.searchsorted(shown, np.nan_to_num(grid)))
        ax.pcolormesh(
            places, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(shown) - 0.5, ec="white", lw=0.3
        )
        rows, columns = np.nonzero((grids[0] != grids[1]) & ~np.isnan(grid))
        ax.scatter(columns + 0.5, rows + 0.5, s=9, c="white", edgecolors="black", linewidths=0.5)
        _label(ax, title, across, down if ax is panels[0] else None)
    names = [_SILENT if action < 0 else plain_text(actions.text(action), 24) for action in shown]
    handles = [Patch(fc=colour) for colour in colours]
    figure.legend(
        handles, names, loc="outside lower center", ncols=min(len(names), 7), frameon=False, prop=label_font()
    )
    return figure


def _telling_axes(states: pd.DataFrame, label: Ints) -> tuple[_Axis, _Axis]:
    """The pair of features whose cells best predict each state's label."""
    axes = [_axis(str(name), cells) for name, cells in states.items()]
    axes = sorted(axes, key=lambda axis: -_purity(axis.cell, label))[:_MOST_PAIRED]
    if len(axes) == 1:
        return axes[0], _Axis("", 0 * label, 1, {})
    return max(
        combinations(axes, 2), key=lambda pair: _purity(pair[0].cell * pair[1].size + pair[1].cell, label)
    )


def _purity(cell: Ints, label: Ints) -> int:
    """How many pairs of states in a cell agree, for each state: a Gini index that lone states cannot game."""
    counts = pd.Series(1, pd.MultiIndex.from_arrays([cell, label])).groupby(level=[0, 1]).sum()
    others = counts.groupby(level=0).transform("sum") - 1
    return int((counts * (counts - 1) / others.clip(lower=1)).sum())


def _axis(name: str, cells: pd.Series) -> _Axis:
    from matplotlib.ticker import MaxNLocator

    if cells.dtype.kind in "iuf" and cells.nunique() > _MOST_CELLS:
        numbers = cells.fillna(cells.median()).to_numpy(np.float64)
        low, high = np.quantile(numbers, [0.002, 0.998])
        edges = np.asarray(MaxNLocator(_MOST_CELLS, steps=[1, 2, 5, 10]).tick_values(low, high))
        cell = np.clip(np.searchsorted(edges, numbers, side="right") - 1, 0, len(edges) - 2)
        marked = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(edges[0], edges[-1])
        ticks = {
            float(np.interp(at, edges, range(len(edges)))): f"{at:,.6g}"
            for at in marked
            if edges[0] <= at <= edges[-1]
        }
        return _Axis(name, cell, len(edges) - 1, ticks)
    is_number = cells.dtype.kind in "iuf"
    if not is_number:
        cells = cells.astype(str)
        cells = cells.where(cells.isin(cells.value_counts().index[:_MOST_CELLS]), "others")
    cell, labels = pd.factorize(cells, sort=True, use_na_sentinel=False)
    every = -(-len(labels) // _MOST_TICKS) if is_number else 1
    return _Axis(
        name, cell, len(labels), {at + 0.5: plain_text(labels[at], 14) for at in range(0, len(labels), every)}
    )


def _commonest(across: _Axis, down: _Axis, action: Ints, counted: Flags) -> Floats:
    """Down x across: the commonest action among the `counted` states; NaN where there are none."""
    taken = pd.DataFrame({"row": down.cell, "column": across.cell, "action": action})[counted]
    counts = taken.value_counts().reset_index().drop_duplicates(["row", "column"])
    grid = np.full((down.size, across.size), np.nan)
    grid[counts["row"], counts["column"]] = counts["action"]
    return grid


def _colours(actions: Ints) -> list[Any]:
    """Many actions are mostly amounts, so they get a scale."""
    from matplotlib import colormaps

    count = int((actions >= 0).sum())
    own = COLOURS[:count] if count < len(COLOURS) else colormaps["viridis"](np.linspace(0, 1, count))
    return [*["#c8ccd2"] * (len(actions) - count), *own]


def _label(ax: "Axes", title: str, across: _Axis, down: _Axis | None) -> None:
    is_crowded = sum(map(len, across.ticks.values())) > 45
    ax.set_xticks(list(across.ticks), across.ticks.values(), rotation=90 * is_crowded, **label_font())
    ax.set_xlabel(plain_text(across.name), **label_font())
    ax.set_title(title)
    ax.spines[:].set_visible(False)
    if down is not None:
        ax.set_yticks(list(down.ticks), down.ticks.values(), **label_font())
        ax.set_ylabel(plain_text(down.name), **label_font())
