"""What each cell of a grid is, and how far it lies from a goal."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Flags, Ints
from headstart.checks import check_count
from headstart.errors import InputError, unknown
from headstart.jit.compiling import kernel
from headstart.problems.grids.drawings import Drawing


class Tile(IntEnum):
    FLOOR = 0
    START = 1
    WALL = 2
    GOAL = 3
    HAZARD = 4


MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
UNREACHED = -1

_UNKNOWN = -1
_LEGEND = {Tile.WALL: "#", Tile.FLOOR: ".F ", Tile.START: "S", Tile.GOAL: "G", Tile.HAZARD: "CH*"}
# In Sturtevant's benchmark maps, G is ground, S swamp, T trees, and W water that cannot be walked into.
_MOVING_AI_LEGEND = {Tile.WALL: "@OTW", Tile.FLOOR: ".GS"}

Places = tuple[int, int] | list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class GridMap:
    """Rows x columns of `Tile`. The state of a cell is `row * columns + column`."""

    cells: NDArray[np.int8]
    characters: NDArray[np.str_]

    @classmethod
    def read(
        cls, drawing: Drawing, legend: Mapping[str, str], start: Places | None, goal: Places | None
    ) -> Self:
        """A checked map: every start can reach a goal, and every goal can be reached."""
        cells = _cells(drawing, legend)
        for kind, places in ((Tile.START, start), (Tile.GOAL, goal)):
            if places is not None:
                cells[cells == kind] = Tile.FLOOR
                _mark(cells, kind, places, drawing.name)
        if drawing.is_moving_ai:
            _choose_missing_ends(cls(cells, drawing.characters), drawing.name)
        grid = cls(cells, drawing.characters)
        grid._check_ways(drawing)
        return grid

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[0], self.cells.shape[1]

    @property
    def is_open(self) -> Flags:
        """For each state, whether an agent can stand and act there."""
        return self.where(Tile.FLOOR) | self.where(Tile.START)

    @property
    def plain_characters(self) -> NDArray[np.str_]:
        """The map in the usual legend, whichever it was written in."""
        return np.array([_LEGEND[kind][0] for kind in Tile]).take(self.cells)

    def where(self, kind: Tile) -> Flags:
        """For each state, whether its cell is of this kind."""
        found: Flags = self.cells.ravel() == kind
        return found

    @cached_property
    def neighbours(self) -> Ints:
        """States x moves: where each move leads. One into a wall or off the map stays put."""
        states = np.arange(self.cells.size).reshape(self.shape)
        walled = np.pad(np.where(self.cells == Tile.WALL, -1, states), 1, constant_values=-1)
        beside = [np.roll(walled, (-down, -right), (0, 1))[1:-1, 1:-1] for down, right in MOVES.values()]
        return np.stack([np.where(each < 0, states, each).ravel() for each in beside], axis=1)

    def distances(self, sources: Flags) -> Ints:
        """The fewest moves between each cell and any of `sources` over open cells, or `UNREACHED`."""
        found = np.where(sources, 0, UNREACHED)
        queue = np.resize(np.flatnonzero(sources), len(found))
        _spread(self.neighbours, self.is_open, found, queue, int(sources.sum()))
        return found

    def render(self, state: int) -> str:
        """The map as text, with @ where the agent is."""
        characters = self.plain_characters
        characters.flat[state] = "@"
        return "".join("".join(row) + "\n" for row in characters)

    def _check_ways(self, drawing: Drawing) -> None:
        starts, goals = self.where(Tile.START), self.where(Tile.GOAL)
        for kind, marked in (("start", starts), ("goal", goals)):
            if not marked.any():
                fix = f"mark one with {kind[0].upper()}, or give {kind}=(row, column)"
                raise InputError(f"{drawing.name} has no {kind}; {fix}")
        if (cut_off := goals & (self.distances(starts) == UNREACHED)).any():
            raise InputError(f"{drawing.place_of(cut_off)}: the goal is unreachable from the start")
        if (cut_off := starts & (self.distances(goals) == UNREACHED)).any():
            raise InputError(f"{drawing.place_of(cut_off)}: every goal is unreachable from this start")


@kernel
def _spread(neighbours: Ints, is_open: Flags, distances: Ints, queue: Ints, queued: int) -> None:
    """Breadth-first search from the first `queued` states in `queue`."""
    for turn in range(len(queue)):
        if turn == queued:
            return
        state = queue[turn]
        for neighbour in neighbours[state]:
            if distances[neighbour] == UNREACHED:
                distances[neighbour] = distances[state] + 1
                if is_open[neighbour]:
                    queue[queued] = neighbour
                    queued += 1


def _cells(drawing: Drawing, legend: Mapping[str, str]) -> NDArray[np.int8]:
    usual = _MOVING_AI_LEGEND if drawing.is_moving_ai else _LEGEND
    kinds = {character: kind for kind, characters in usual.items() for character in characters}
    if not isinstance(legend, Mapping):
        raise InputError(f"the legend must be a dict such as {{'X': 'wall'}}, not {legend!r}")
    names = {kind.name.lower(): kind for kind in Tile}
    for character, name in legend.items():
        if not isinstance(character, str) or len(character) != 1:
            raise InputError(f"the legend's keys must be single characters, not {character!r}")
        if str(name) not in names:
            raise InputError(f"in the legend, {unknown('kind of cell', name, names)}")
        kinds[character] = names[name]

    cells = np.full(drawing.characters.shape, _UNKNOWN, np.int8)
    for character, kind in kinds.items():
        cells[drawing.characters == character] = kind
    if (strange := cells == _UNKNOWN).any():
        character = drawing.character_of(strange)
        known = ", ".join(f"{' '.join(each.strip())} {kind.name.lower()}" for kind, each in usual.items())
        fix = f"use {known}, or add a legend such as {{{character!r}: 'wall'}}"
        raise InputError(f"{drawing.place_of(strange)}: unknown character {character!r}; {fix}")
    return cells


def _mark(cells: NDArray[np.int8], kind: Tile, places: Any, name: str) -> None:
    what = kind.name.lower()
    if isinstance(places, str) and (typed := re.fullmatch(r"\(?(\d{1,9}), ?(\d{1,9})\)?", places)):
        places = tuple(map(int, typed.groups()))
    listed = np.atleast_2d(np.array(places, dtype=object))
    if listed.shape[1:] != (2,):
        raise InputError(f"the {what} must be (row, column), or a list of those, not {places!r}")
    for given_row, given_column in listed:
        row = check_count(f"the {what}'s row", given_row, 0, cells.shape[0] - 1)
        column = check_count(f"the {what}'s column", given_column, 0, cells.shape[1] - 1)
        if cells[row, column] not in (Tile.FLOOR, kind):
            found = Tile(cells[row, column]).name.lower()
            raise InputError(f"{name}: the {what} at row {row}, column {column} is on a {found}")
        cells[row, column] = kind


def _choose_missing_ends(grid: GridMap, name: str) -> None:
    """Benchmark maps mark no start or goal. A lone S or G serves; else the ends lie far apart."""
    from scipy import ndimage

    ends, states = (Tile.START, Tile.GOAL), grid.cells.reshape(-1)
    for kind in ends:
        lettered = (grid.characters.ravel() == kind.name[0]) & grid.where(Tile.FLOOR)
        if not grid.where(kind).any() and lettered.sum() == 1:
            states[lettered] = kind
    for kind, other in (ends, ends[::-1]):
        floor = grid.where(Tile.FLOOR)
        if grid.where(kind).any() or not floor.any():
            continue
        if grid.where(other).any():
            chosen = np.where(floor, grid.distances(grid.where(other)), UNREACHED - 1).argmax()
        else:
            regions = ndimage.label(floor.reshape(grid.shape))[0].ravel()
            chosen = (regions == np.bincount(regions[floor]).argmax()).argmax()
        states[chosen] = kind
        what, place = kind.name.lower(), divmod(int(chosen), grid.shape[1])
        logging.getLogger("headstart").warning("%s marks no %s; using %s=%s.", name, what, what, place)
