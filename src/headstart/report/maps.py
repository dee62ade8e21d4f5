"""A policy as arrows over a heat map of values, for problems whose states are the cells of a map."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Floats, Ints
from headstart.problems.grids.maps import MOVES, Tile
from headstart.problems.grids.worlds import grid_of
from headstart.problems.problem import NO_ACTION, Problem
from headstart.report.drawing import axes
from headstart.report.marks import AdviceMarks, add_legend

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_MOST_ARROWS = 45  # along one side
_MOST_MARKS = 5000
_FILLS = {Tile.WALL: (0.25, 0.27, 0.3, 1), Tile.GOAL: (1, 0.84, 0.3, 1), Tile.HAZARD: (0.75, 0.3, 0.25, 1)}


@dataclass(frozen=True)
class MapLayout:
    """A map whose cells, row by row, are the states, and how far down and right each action points."""

    cells: NDArray[np.int8]
    moves: Ints

    @classmethod
    def of(cls, problem: Problem) -> Self | None:
        """That of a grid world, or of any problem that names its rows, columns and four directions."""
        if problem.n_actions != len(MOVES):
            return None
        names = [problem.actions.text(action).lower() for action in range(len(MOVES))]
        if set(names) != set(MOVES):
            return None
        moves = np.array([MOVES[name] for name in names])
        if grid := grid_of(problem):
            return cls(grid.cells, moves)
        features = problem.states.features
        if not {"row", "column"} <= set(features):
            return None
        shape = features["row"].nunique(), features["column"].nunique()
        row_by_row = np.stack(np.divmod(np.arange(problem.n_states), shape[1]), axis=1)
        is_in_order = np.array_equal(features[["row", "column"]], row_by_row)
        if math.prod(shape) != problem.n_states or not is_in_order:
            return None
        return cls(_kinds_of_cell(problem).reshape(shape), moves)


def _kinds_of_cell(problem: Problem) -> NDArray[np.int8]:
    """As far as a table tells. Of the cells that end episodes, those that pay most count as goals."""
    cells = np.full(problem.n_states, Tile.FLOOR, np.int8)
    if (table := problem.table) is not None:
        entering = table.next_state != table.pair // problem.n_actions
        ending = entering & table.done
        cells[table.next_state[ending]] = Tile.HAZARD
        pays_most = table.reward == table.reward[ending].max(initial=-np.inf)
        cells[table.next_state[ending & pays_most]] = Tile.GOAL
        cells[table.next_state[entering & ~table.done]] = Tile.FLOOR
        cells[table.start > 0] = Tile.START
    return cells


def plot_arrows(
    problem: Problem, layout: MapLayout, policy: Ints, q: Floats, marks: AdviceMarks, ax: "Axes | None"
) -> "Axes":
    """On a large map only some cells get an arrow."""
    rows, columns = layout.cells.shape
    policy = np.where(np.isin(layout.cells.ravel(), (Tile.FLOOR, Tile.START)), policy, NO_ACTION)
    inches = min(6.3 / columns, 5.6 / rows, 0.6)
    ax = axes(ax, (max(inches * columns + 1.7, 6), max(inches * rows + 1, 2.2)))
    _draw_cells(ax, layout, np.where(policy != NO_ACTION, q[np.arange(len(policy)), policy], np.nan))
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    cell_points = 72 / ax.figure.dpi * min(0.9 * box.width / columns, box.height / rows)

    stride = math.ceil(max(rows, columns) / _MOST_ARROWS)
    row, column = np.divmod(np.arange(len(policy)), columns)
    shown = (
        (policy != NO_ACTION)
        & (row % stride == stride // 2 % rows)
        & (column % stride == stride // 2 % columns)
    )
    down, right = layout.moves[policy[shown]].T * 0.5 * stride
    if shown.any():
        ax.quiver(
            *(column[shown], row[shown], right, down),
            angles="xy",
            scale_units="xy",
            scale=1,
            units="xy",
            width=0.06 * stride,
            headwidth=4.5,
            pivot="middle",
            color="#10151c",
            zorder=4,
        )
    handles = [
        *_draw_route(ax, problem, policy, stride),
        *_draw_advice(ax, layout, marks, policy, cell_points),
    ]
    add_legend(ax, [*handles, *_draw_ends(ax, layout, cell_points)])
    ax.set(xlabel="column" if stride == 1 else f"column (an arrow in every {stride} cells)", ylabel="row")
    return ax


def _draw_cells(ax: "Axes", layout: MapLayout, values: Floats) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap
    from matplotlib.ticker import MaxNLocator

    pale_blues = ListedColormap(colormaps["Blues"](np.linspace(0, 0.62, 128)))  # arrows must stay visible
    image = ax.imshow(values.reshape(layout.cells.shape), cmap=pale_blues, interpolation="nearest")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.03, 1)), label="value")
    fills = np.array([_FILLS.get(kind, (0, 0, 0, 0)) for kind in Tile], np.float32)
    ax.imshow(fills[layout.cells], interpolation="nearest" if layout.cells.size < 200_000 else "auto")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.autoscale(False)


def _draw_route(ax: "Axes", problem: Problem, policy: Ints, stride: int) -> list["Artist"]:
    """Where the policy leads from the first start, if no move slips."""
    if (grid := grid_of(problem)) is None:
        return []
    state, route = int(grid.where(Tile.START).argmax()), {}
    while state not in route:
        route[state] = divmod(state, grid.shape[1])[::-1]
        state = int(grid.neighbours[state, policy[state]]) if policy[state] >= 0 else state
    colour = "#ffd64d" if stride == 1 else "#7a1fa2"
    return [*ax.plot(*zip(*route.values(), strict=True), color=colour, linewidth=2.2, label="route")]


def _draw_advice(
    ax: "Axes", layout: MapLayout, marks: AdviceMarks, policy: Ints, cell_points: float
) -> list["Artist"]:
    """Each mark sits at the edge of its cell, on the side that the advice points to."""
    handles = []
    for kind, where in marks.layers.items():
        states, actions = np.nonzero(where & (policy != NO_ACTION)[:, None])
        if len(states):
            some = np.random.default_rng(0).permutation(len(states))[:_MOST_MARKS]
            row, column = (
                np.divmod(states[some], layout.cells.shape[1]) + 0.37 * layout.moves[actions[some]].T
            )
            handles.append(marks.draw(ax, kind, (column, row), size=max(0.24 * cell_points, 2) ** 2))
    return handles


def _draw_ends(ax: "Axes", layout: MapLayout, cell_points: float) -> list["Artist"]:
    from matplotlib.patches import Patch

    for kind, shift in ((Tile.START, -0.3), (Tile.GOAL, 0.0)):
        for row, column in np.argwhere(layout.cells == kind)[:50] + shift:
            backing = {"boxstyle": "circle,pad=0.15", "fc": "white", "lw": 0} if cell_points < 12 else None
            size = float(np.clip(cell_points / 3, 7, 11))
            ax.text(
                column,
                row,
                kind.name[0],
                ha="center",
                va="center",
                size=size,
                weight="bold",
                bbox=backing,
                zorder=5,
            )
    return [Patch(color=_FILLS[Tile.HAZARD], label="hazard")] if (layout.cells == Tile.HAZARD).any() else []
