"""A study's learning curves on one problem."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.report.curves import plot_curves
from headstart.studies.cells import Cell
from headstart.studies.references import advice_alone, optimum
from headstart.studies.runs import Runs
from headstart.studies.summaries import areas, curve_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 7
_MOST_SOURCES = 2


def plot_arms(found: Mapping[Cell, Runs], ax: "Axes | None" = None) -> "Axes":
    """The curves of the first arm and of the others; of the best of those, if there are too many."""
    area, (first, *others) = areas(found), found
    best = sorted(others, key=lambda cell: -area[cell.key].mean())[: MOST_CURVES - 1]
    shown = [first, *(cell for cell in others if cell in best)]
    x = "step" if first.budget.unit == "steps" else "episodes"
    y = "value" if first.evaluate else "score per episode"
    frames = []
    for cell in shown:
        marks, curve = curve_of(cell, found[cell])
        frames.append(pd.DataFrame({"arm": cell.key.arm, x: np.tile(marks, len(curve)), y: curve.ravel()}))
    return plot_curves(pd.concat(frames), x=x, y=y, levels=_levels(shown) if first.evaluate else None, ax=ax)


def _levels(cells: list[Cell]) -> dict[str, float]:
    problem = cells[0].problem
    levels = {} if (best := optimum(problem)) is None else {"optimum": best}
    advice = {" + ".join(source.name for source in cell.advice): cell.advice for cell in cells if cell.advice}
    for name, sources in list(advice.items())[:_MOST_SOURCES]:
        levels[f"{name} alone"] = advice_alone(problem, sources).mean
    return levels
