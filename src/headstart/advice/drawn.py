"""Advice on a grid as people give it: a route, or arrows drawn on a copy of the map."""

import os
import re
from pathlib import Path

import numpy as np

from headstart.advice.advice import Advice
from headstart.advice.numbers import advice_from_marks
from headstart.arrays import Flags, Ints
from headstart.errors import InputError
from headstart.problems.grids.drawings import Drawing, head_of, is_drawing, name_and_text
from headstart.problems.grids.maps import MOVES, GridMap, Tile
from headstart.problems.grids.worlds import grid_of
from headstart.problems.problem import NO_ACTION, Problem

_ARROWS = ("^↑Uu", "v↓VDd", "<←Ll", ">→Rr")  # in the order of the actions
_ACTION_OF = {sign: action for action, name in enumerate(MOVES) for sign in (name, *_ARROWS[action])}
_MOVE = rf"(?P<move>{'|'.join(MOVES)}|[{re.escape(''.join(_ARROWS))}])"
_TIMES = r"(?P<times>\d{1,7}|\s\d{1,7}(?![^\s,;]))"  # "U 9R" may mean nine times R, so it is refused
_TOKEN = re.compile(rf"{_MOVE}{_TIMES}?|[\s,;]+|(?P<stray>.)", re.IGNORECASE | re.ASCII)
_ORIGIN = re.compile(r"\s*(?:from\s*)?\(?(\d{1,9})\s*,\s*(\d{1,9})\)?\s*:?", re.IGNORECASE)


def is_drawn(source: object, problem: Problem) -> bool:
    """Whether `source` is a route or an arrow map for this problem, rather than a file of rules."""
    if grid_of(problem) is None or not isinstance(source, str | Path):
        return False
    if _is_no_file_name(source) or is_drawing(source):
        return True
    head = head_of(source)  # a route in words looks like a table's header
    return head is not None and _is_route(head.strip().partition("\n")[0])


def advice_from_drawing(
    source: str | Path, problem: Problem, kind: str | None = None, encoding: str | None = None
) -> Advice:
    """Advice from routes, one to a line, or from an arrow map. `kind` may be "avoid"."""
    grid = grid_of(problem)
    if grid is None:
        raise InputError(f"a route or an arrow map needs a grid world, and {problem.name} is not one")
    if kind not in (None, "actions", "avoid"):
        raise InputError(f"a route or an arrow map gives actions to take or to avoid, not {kind!r}")
    name, text = name_and_text(f"{source}\n" if _is_no_file_name(source) else source, "the advice", encoding)
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    if _are_routes(list(lines.values()), grid):
        marked, form = np.zeros(problem.shape, np.bool_), "route"
        for number, line in lines.items():
            departures = _follow(line, grid, f"{name}, line {number}")
            marked[list(departures), list(departures.values())] = True
    else:
        marked, form = _arrows(Drawing.parse(name, text), grid), "arrows"
    return Advice(form, advice_from_marks(marked, problem.legal, kind).preference)


def _is_no_file_name(source: str | Path) -> bool:
    if not isinstance(source, str) or re.search(r"[./\\]", source):
        return False
    return _is_route(source) or not os.path.exists(source)  # noqa: PTH110 (`Path.exists` raises on a long name)


def _tokens(route: str) -> list[re.Match[str]]:
    origin = _ORIGIN.match(route)
    return list(_TOKEN.finditer(route, origin.end() if origin else 0))


def _is_route(line: str) -> bool:
    return not any(token["stray"] for token in _tokens(line))


def _are_routes(lines: list[str], grid: GridMap) -> bool:
    """No arrow map is all moves, since it has a goal. Too few or many lines may be mistyped routes."""
    if len(lines) == grid.shape[0]:
        return all(map(_is_route, lines))
    return len(lines) == 1 or _is_route(lines[0])


def _follow(route: str, grid: GridMap, place: str) -> dict[int, int]:
    """The action by which the route last leaves each state, so that following it cuts out any loop."""
    state, departures = _origin(route, grid, place), {}
    for token in _tokens(route):
        where = f"{place}, column {token.start() + 1}"
        if token["stray"]:
            raise InputError(f"{where}: {token['stray']!r} is not a move; write a route as RRD, R2 D or >>v")
        if token["move"]:
            action = _ACTION_OF[token["move"].lower()]
            for _ in range(int(token["times"] or 1)):
                departures[state] = action
                state = _moved(grid, state, action, where)
    if not departures:
        raise InputError(f"{place}: the route has no moves")
    return departures


def _origin(route: str, grid: GridMap, place: str) -> int:
    if origin := _ORIGIN.match(route):
        row, column = int(origin[1]), int(origin[2])
        if row >= grid.shape[0] or column >= grid.shape[1] or grid.cells[row, column] > Tile.START:
            raise InputError(f"{place}: row {row}, column {column} is not an open cell of the map")
        return row * grid.shape[1] + column
    starts = np.flatnonzero(grid.where(Tile.START))
    if len(starts) > 1:
        example = f"from {divmod(int(starts[0]), grid.shape[1])}: RRD"
        raise InputError(f"{place}: the map has {len(starts)} starts; name one, as in {example!r}")
    return int(starts[0])


def _moved(grid: GridMap, state: int, action: int, where: str) -> int:
    row, column = divmod(state, grid.shape[1])
    if grid.cells[row, column] in (Tile.GOAL, Tile.HAZARD):
        raise InputError(f"{where}: the route goes on after the episode ends at row {row}, column {column}")
    if grid.neighbours[state, action] == state:
        move = list(MOVES)[action]
        raise InputError(f"{where}: going {move} from row {row}, column {column} runs into a wall")
    return int(grid.neighbours[state, action])


def _arrows(drawing: Drawing, grid: GridMap) -> Flags:
    """States x actions. Every cell that has no arrow must be as on the map, or a dot."""
    drawn = drawing.characters
    if drawn.shape != grid.shape:
        sizes = "{} x {} cells, but the map has {} x {}".format(*drawn.shape, *grid.shape)
        raise InputError(f"{drawing.name} has {sizes}; draw the arrows on a copy of the whole map")
    changed = (drawn != grid.characters) & (drawn != grid.plain_characters)
    actions: Ints = np.full(grid.shape, NO_ACTION)
    for action, signs in enumerate(_ARROWS):
        actions[changed & np.isin(drawn, list(signs))] = action
    is_arrow = actions != NO_ACTION

    if (strange := changed & ~is_arrow & ((drawn != ".") | (grid.cells == Tile.WALL))).any():
        found, usual = drawing.character_of(strange), str(grid.characters.flat[strange.argmax()])
        raise InputError(
            f"{drawing.place_of(strange)}: {found!r} is neither an arrow (^ v < >) nor the map's {usual!r}"
        )
    if (misplaced := is_arrow.ravel() & ~grid.is_open).any():
        cell = Tile(grid.cells.flat[misplaced.argmax()]).name.lower()
        raise InputError(f"{drawing.place_of(misplaced)}: the arrow is on a {cell}, where no move is made")
    if not is_arrow.any():
        raise InputError(f"{drawing.name} has no arrows; draw them with ^ v < >")
    marked: Flags = actions.reshape(-1, 1) == np.arange(len(MOVES))
    return marked
