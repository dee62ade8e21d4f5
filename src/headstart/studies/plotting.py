"""A study's learning curves on one problem."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.report.curves import STYLES, plot_curves
from headstart.studies.cells import Cell
from headstart.studies.references import advice_alone, optimum
from headstart.studies.runs import Runs
from headstart.studies.summaries import curve_of, ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = len(STYLES)
_MOST_SOURCES = 2


def plot_arms(found: Mapping[Cell, Runs], problem: str, ax: "Axes | None" = None) -> "Axes":
    """Every arm's curve. Its style depends on the whole study, so it is the same on each problem."""
    cells = [cell for cell in found if cell.key.problem == problem]
    first = cells[0]
    faint = set([arm for arm in ranking(found) if arm != first.key.arm][MOST_NAMED - 1 :])
    x = "step" if first.budget.unit == "steps" else "episodes"
    y = "value" if first.evaluate else "score per episode"
    frames = []
    for cell in cells:
        marks, curve = curve_of(cell, found[cell])
        frames.append(pd.DataFrame({"arm": cell.key.arm, x: np.tile(marks, len(curve)), y: curve.ravel()}))
    levels = _levels(cells) if first.evaluate else None
    return plot_curves(pd.concat(frames), x=x, y=y, levels=levels, faint=faint, ax=ax)


def _levels(cells: list[Cell]) -> dict[str, float]:
    problem = cells[0].problem
    levels = {} if (best := optimum(problem)) is None else {"optimum": best}
    advice = {" + ".join(source.name for source in cell.advice): cell.advice for cell in cells if cell.advice}
    for name, sources in list(advice.items())[:_MOST_SOURCES]:
        levels[f"{name} alone"] = advice_alone(problem, sources).mean
    return levels
