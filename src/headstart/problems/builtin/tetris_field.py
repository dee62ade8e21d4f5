"""The pieces and the field of Melax's Tetris, as bits.

A *row* is 6 bits, and bit x is the cell in column x. Every piece fits in two rows, so a *shape* (a
piece, turned and moved to its column) and a *window* (the field's top two rows) are both 12 bits:
the lower row, then the upper one.
"""

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Record
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import Part, index

WIDTH, TURNS = 6, 4
ACTIONS = TURNS * WIDTH  # numbered turns * WIDTH + column
WINDOWS = 1 << 2 * WIDTH
FULL_ROW = (1 << WIDTH) - 1
PIECES_IN_A_GAME = 500
FLOOR = 2  # rows
TALLEST = FLOOR + 2 * PIECES_IN_A_GAME  # after a game that clears no line

# Cells as (x, y), with y up.
PIECES = {
    "dot": ((0, 0),),
    "bar": ((0, 0), (1, 0)),
    "diagonal": ((0, 0), (1, 1)),
    "corner": ((0, 0), (1, 0), (1, 1)),
    "square": ((0, 0), (1, 0), (0, 1), (1, 1)),
}
KINDS = len(PIECES)


def _shape(cells: tuple[tuple[int, int], ...], turns: int, column: int) -> int:
    for _ in range(turns):
        cells = tuple((y, -x) for x, y in cells)  # clockwise
    xs, ys = zip(*cells, strict=True)
    left = min(column, WIDTH - 1 - (max(xs) - min(xs)))
    return sum(1 << ((y - min(ys)) * WIDTH + x - min(xs) + left) for x, y in cells)


SHAPES = np.array(
    [[_shape(cells, *divmod(action, WIDTH)) for action in range(ACTIONS)] for cells in PIECES.values()],
    np.uint32,
)
"""Pieces x actions."""


class Field(Part):
    """A stack of rows, on a floor of full ones. Those from `stack.height` up are empty."""

    rows: NDArray[np.uint8]
    stack: Record

    def window(self) -> int:
        lower = index(max(self.stack.height - 2, FLOOR))
        return index(self.rows[lower] | self.rows[index(lower + 1)] << WIDTH)

    def reset(self, window: int) -> None:
        """Hold these two rows and nothing else."""
        for row in range(FLOOR, self.stack.height):
            self.rows[row] = 0
        self.rows[FLOOR], self.rows[FLOOR + 1] = window & FULL_ROW, window >> WIDTH
        self.stack.height = FLOOR + (window > 0) + (window > FULL_ROW)

    def copy(self, other: "Field") -> None:
        for row in range(max(self.stack.height, other.stack.height)):
            self.rows[row] = other.rows[row]
        self.stack.height = other.stack.height

    def lines_from(self, shape: int) -> int:
        """The lines that dropping a shape would clear."""
        lower, upper = self._filled(self._landing(shape), shape)
        return int(lower == FULL_ROW) + int(upper == FULL_ROW)

    def drop(self, shape: int) -> int:
        """Let a shape fall until it touches, remove the rows that it fills, and count them."""
        row = self._landing(shape)
        lower, upper = self._filled(row, shape)
        lines = int(lower == FULL_ROW) + int(upper == FULL_ROW)
        height = max(self.stack.height, row + 1 + (shape > FULL_ROW))
        self.rows[row] = lower
        self.rows[index(row + (lower != FULL_ROW))] = upper
        above = index(row + 2)
        while above < max(height + 2, row + 4):  # nearly always twice, so the processor predicts it
            self.rows[index(above - lines)] = self.rows[above]
            above = index(above + 1)
        self.stack.height = height - lines
        return lines

    def _landing(self, shape: int) -> int:
        """The row where the shape's lower half comes to rest."""
        top = index(self.stack.height)
        once = self._falls(top, shape)
        twice = once & self._falls(index(top - 1), shape)
        row = index(top - once - twice)  # few shapes fall further, and this far takes no branch
        while self._falls(row, shape):
            row = index(row - 1)
        return row

    def _falls(self, row: int, shape: int) -> bool:
        return bool((self.rows[index(row - 1)] | self.rows[row] << WIDTH) & shape == 0)

    def _filled(self, row: int, shape: int) -> tuple[int, int]:
        return self.rows[row] | shape & FULL_ROW, self.rows[index(row + 1)] | shape >> WIDTH


def empty_fields(runs: int) -> Field:
    """A field for each run, with rows to spare for a look ahead."""
    rows = np.zeros((runs, TALLEST + 8), np.uint8)
    rows[:, :FLOOR] = FULL_ROW
    return Field(per_run(rows), memo(runs, height=FLOOR))
