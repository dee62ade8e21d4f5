"""A study's learning curves on one problem."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.errors import InputError
from headstart.exact.solving import solve
from headstart.report.curves import plot_curves
from headstart.studies.cells import Cell
from headstart.studies.runs import Runs
from headstart.studies.tables import areas, curve_of
from headstart.training.evaluation import evaluate
from headstart.training.scoring import scoring_horizon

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
    problem, levels = cells[0].problem, {}
    horizon = scoring_horizon(problem)
    with suppress(InputError):  # no table, or no finite optimum
        levels["optimum"] = solve(problem, horizon=horizon).value
    sources = dict.fromkeys(source for cell in cells for source in cell.advice)
    acting = [source for source in sources if source.action_weights(problem.legal).any()]
    for source in acting[:_MOST_SOURCES]:
        levels.setdefault(f"{source.name} alone", evaluate(problem, source, horizon=horizon).value)
    return levels
