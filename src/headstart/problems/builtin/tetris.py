"""Melax's Tetris (1998), as Kim and Chang (2009) play it: six columns and five small pieces.

State: The piece to place and the field's top two rows, numbered `window * 5 + piece`.
Action: Clockwise quarter turns and the column of the piece's left edge, numbered
    `turns * 6 + column`. A piece that would stick out is moved left until it fits.
Reward: The square of the lines cleared. The score that reports show is the lines themselves.
"""

import math

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Ints, Keys, Record
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey, below
from headstart.jit.batching import memo, one_run
from headstart.jit.compiling import index, inline, kernel
from headstart.problems.builtin.tetris_field import (
    ACTIONS,
    KINDS,
    PIECES,
    PIECES_IN_A_GAME,
    SHAPES,
    WIDTH,
    WINDOWS,
    Field,
    empty_fields,
)
from headstart.problems.dynamics import Dynamics
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.problems.tables.sampling import TableEnvironment
from headstart.problems.tables.table import Table

STATES = KINDS * WINDOWS
DISCOUNT = 0.9


@inline
def shape_of(state: int, action: int) -> int:
    return index(SHAPES[index(state) % index(KINDS), action])


class TetrisEnvironment(Environment):
    field: Field
    game: Record

    def reset(self, key: PRNGKey) -> int:
        self.field.reset(0)
        self.game.pieces = 0
        return below(key, KINDS)

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        lines = self.field.drop(shape_of(state, action))
        self.game.pieces += 1
        next_state = self.field.window() * KINDS + below(key, KINDS)
        return next_state, float(lines * lines), self.game.pieces == PIECES_IN_A_GAME, False

    def score(self, reward: float) -> float:
        return math.sqrt(reward)


class WholeField(Dynamics):
    """Keeps every row. Clearing a line uncovers rows that the state did not show, so it has no table."""

    legal = np.ones((STATES, ACTIONS), np.bool_)

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        return TetrisEnvironment(empty_fields(len(keys)), memo(len(keys), pieces=0)), self.legal


class WindowEnvironment(TableEnvironment):
    def score(self, reward: float) -> float:
        return math.sqrt(reward)


class TopTwoRows(Table):
    """Discards the rows below the top two, so the state is all that there is."""

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        environment, legal = super().environment(keys)
        return WindowEnvironment(*environment), legal  # type: ignore[misc]


def tetris() -> Problem:
    """The paper's game. It ends after 500 pieces."""
    return Problem("tetris", *_labels(), WholeField(), DISCOUNT)


def tetris_window() -> Problem:
    """Melax's own game: a rough model of `tetris`, with the same states. 500 pieces are its time limit."""
    windows, lines = np.empty((2, STATES, ACTIONS), np.int64)
    _drop_everywhere(empty_fields(1), windows, lines)
    outcomes = STATES * ACTIONS * KINDS  # one for each next piece
    table = TopTwoRows(  # already in order; `from_outcomes` would only take time and memory
        STATES,
        ACTIONS,
        offsets=np.arange(0, outcomes + 1, KINDS),
        next_state=np.add.outer(windows * KINDS, np.arange(KINDS)).ravel().astype(np.uint32),
        probability=np.full(outcomes, 1 / KINDS),
        reward=np.repeat(lines**2.0, KINDS),
        done=np.zeros(outcomes, np.bool_),
        start=(np.arange(STATES) < KINDS) / KINDS,
    )
    return Problem("tetris-window", *_labels(), table, DISCOUNT, PIECES_IN_A_GAME)


def render(_problem: Problem, _environment: Environment, state: int) -> str:
    """The piece to place, above the top two rows."""
    window, piece = divmod(state, KINDS)
    lines = [f" {row.replace('.', ' ')}".rstrip() for row in _rows_as_text(SHAPES[piece, 0])]
    return "\n".join([*lines, *(f"|{row}|" for row in _rows_as_text(window))]) + "\n"


def _rows_as_text(bits: int) -> list[str]:
    return ["".join(".#"[bits >> (y * WIDTH + x) & 1] for x in range(WIDTH)) for y in (1, 0)]


def _labels() -> tuple[Labels, Labels]:
    window, piece = np.divmod(np.arange(STATES), KINDS)
    names = [f"{row}_{column}" for row in ("lower", "upper") for column in range(WIDTH)]
    cells = {name: window >> bit & 1 for bit, name in enumerate(names)}
    turns, column = np.divmod(np.arange(ACTIONS), WIDTH)
    return (
        Labels(
            "state", pd.RangeIndex(STATES), pd.DataFrame({"piece": np.take(list(PIECES), piece), **cells})
        ),
        Labels("action", pd.RangeIndex(ACTIONS), pd.DataFrame({"turns": turns, "column": column})),
    )


@kernel
def _drop_everywhere(fields: Field, windows: Ints, lines: Ints) -> None:
    field = one_run(fields, 0)
    for state, action in np.ndindex(windows.shape):
        field.reset(state // KINDS)
        lines[state, action] = field.drop(shape_of(state, action))
        windows[state, action] = field.window()
