"""Grid worlds from a text map, and the Cliff and Maze of Kim, Lee and Kim.

State: The cell, labelled (row, column) from the top left and numbered `row * columns + column`.
    Walls, goals and hazards are states without actions.
Action: Up, down, left, right. A move into a wall or off the map leaves the agent where it is.
Reward: One for a move; in its place, one for a wall, a goal or a hazard. The last two end the episode.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from headstart.arrays import Floats
from headstart.checks import check_number
from headstart.errors import InputError, unknown
from headstart.files.writing import printable
from headstart.problems.grids.drawings import Drawing, name_and_text
from headstart.problems.grids.maps import MOVES, GridMap, Places, Tile
from headstart.problems.labels import Labels
from headstart.problems.problem import DEFAULT_DISCOUNT, Problem
from headstart.problems.tables.table import Table

CLIFF = """
############
#..........#
#..........#
#..........#
#SCCCCCCCCG#
############
"""
MAZE = """
###########
#S....#...#
###.##..#.#
#.#....#..#
#..#.#...##
##.....#..#
##.##.#####
###...#.###
#...##....#
#.#....##G#
###########
"""
_PAPER_DISCOUNT, _PAPER_TIME_LIMIT = 0.97, 100
_PAPER_REWARDS = {"move": -1.0, "wall": -10.0, "goal": 30.0, "hazard": -30.0}
# For each action: the move that is meant, then the two at right angles to it.
_SLIPS = np.array([[0, 2, 3], [1, 2, 3], [2, 0, 1], [3, 0, 1]])


@dataclass(frozen=True, eq=False)
class GridTable(Table):
    """A table that keeps its map, for pictures and for advice drawn on it."""

    grid: GridMap


def grid_of(problem: Problem) -> GridMap | None:
    """The problem's map, if it is a grid world."""
    return problem.dynamics.grid if isinstance(problem.dynamics, GridTable) else None


def load_grid(
    source: str | Path,
    *,
    rewards: Mapping[str, float] | None = None,
    slip: float = 0.0,
    legend: Mapping[str, str] | None = None,
    start: Places | None = None,
    goal: Places | None = None,
    encoding: str | None = None,
) -> Problem:
    """A grid world from a map: a file, or a string of several lines.

    Args:
        rewards: For a "move", "wall", "goal" or "hazard", or for entering cells of one character.
        slip: The chance that a move goes sideways, to either side alike.
        legend: More characters, each a "floor", "wall", "start", "goal" or "hazard".
        start: A (row, column) from 0, or a list of them, in place of the starts on the map.
        goal: The same for the goals.
        encoding: That of the file, where it is not to be detected.
    """
    slip = check_number("slip", slip, 0, 1)
    drawing = Drawing.parse(*name_and_text(source, "the map", encoding))
    grid = GridMap.read(drawing, legend or {}, start, goal)

    # On a large map the usual figures would make a hazard the cheapest way out, and hide the goal.
    longest_way = int(grid.distances(grid.where(Tile.GOAL)).max())
    usual = _PAPER_REWARDS | {"hazard": min(_PAPER_REWARDS["hazard"], -longest_way)}
    discount = max(DEFAULT_DISCOUNT, 1 - 10 / 10 ** len(str(longest_way)))

    states = pd.MultiIndex.from_product(list(map(range, grid.shape)), names=["row", "column"])
    return Problem(
        "grid" if drawing.name == "the map" else printable(Path(source).name),
        Labels("state", states),
        Labels("action", pd.Index(list(MOVES))),
        _table(grid, _checked_rewards(rewards, usual), slip),
        discount,
    )


def cliff(*, rewards: Mapping[str, float] | None = None, slip: float = 0.0) -> Problem:
    """The short way to the goal runs along a cliff. The options are as in `load_grid`."""
    return _from_the_paper("cliff", CLIFF, _checked_rewards(rewards, _PAPER_REWARDS), slip)


def maze(*, rewards: Mapping[str, float] | None = None, slip: float = 0.0) -> Problem:
    """Three routes of 22, 24 and 34 moves lead to the goal. The options are as in `load_grid`."""
    return _from_the_paper("maze", MAZE, _checked_rewards(rewards, _PAPER_REWARDS | {"wall": -20.0}), slip)


def render(problem: Problem, _environment: object, state: int) -> str:
    assert isinstance(problem.dynamics, GridTable)
    return problem.dynamics.grid.render(state)


def _from_the_paper(name: str, text: str, rewards: dict[str, float], slip: float) -> Problem:
    problem = load_grid(text, rewards=rewards, slip=slip)
    return replace(problem, name=name, discount=_PAPER_DISCOUNT, time_limit=_PAPER_TIME_LIMIT)


def _checked_rewards(given: Mapping[str, float] | None, usual: dict[str, float]) -> dict[str, float]:
    if given is None:
        return usual
    if not isinstance(given, Mapping):
        raise InputError(f"rewards must be a dict such as {{'goal': 10}}, not {given!r}")
    return usual | {str(key): check_number(f"the reward for {key!r}", pay) for key, pay in given.items()}


def _rewards_on_entering(grid: GridMap, rewards: dict[str, float]) -> Floats:
    paid = np.full(grid.cells.size, rewards["move"])
    paid[grid.where(Tile.GOAL)], paid[grid.where(Tile.HAZARD)] = rewards["goal"], rewards["hazard"]
    for character in rewards.keys() - _PAPER_REWARDS.keys():
        marked = (grid.characters.ravel() == character) & ~grid.where(Tile.WALL)
        if not marked.any():
            fault = unknown("reward", character, _PAPER_REWARDS)
            raise InputError(f"{fault}. A key may also be a character of the map that is no wall")
        paid[marked] = rewards[character]
    return paid


def _table(grid: GridMap, rewards: dict[str, float], slip: float) -> GridTable:
    moves = _SLIPS if slip else _SLIPS[:, :1]
    acting = np.flatnonzero(grid.is_open)
    state, next_state = np.repeat(acting, moves.size), grid.neighbours[acting][:, moves.ravel()].ravel()
    starts = grid.where(Tile.START)
    table = Table.from_outcomes(
        (grid.cells.size, len(MOVES)),
        state=state,
        action=np.tile(np.repeat(np.arange(len(MOVES)), moves.shape[1]), len(acting)),
        next_state=next_state,
        probability=np.tile([1 - slip, slip / 2, slip / 2][: moves.shape[1]], len(acting) * len(MOVES)),
        reward=np.where(
            next_state == state, rewards["wall"], _rewards_on_entering(grid, rewards)[next_state]
        ),
        start=starts / starts.sum(),
    )
    return GridTable(**{field.name: getattr(table, field.name) for field in fields(table)}, grid=grid)
