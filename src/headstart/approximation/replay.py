"""Transitions in the order they came: a log, or an agent's replay memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


class ReplayBuffer:
    """Growing columns, a row to a transition. Each property is a view of the rows so far."""

    def __init__(self, n_features: int, n_actions: int) -> None:
        self.n_actions = n_actions
        self._size = 0
        self._columns: dict[str, Array] = {
            "x": np.zeros((0, n_features)),
            "action": np.zeros(0, np.int32),
            "reward": np.zeros(0),
            "next_x": np.zeros((0, n_features)),
            "terminated": np.zeros(0, bool),
            "truncated": np.zeros(0, bool),
            "legal": np.zeros((0, n_actions), bool),
            "next_legal": np.zeros((0, n_actions), bool),
        }

    @classmethod
    def from_arrays(cls, columns: Mapping[str, Array]) -> "ReplayBuffer":
        """The inverse of `to_arrays`."""
        data = cls(columns["x"].shape[1], columns["legal"].shape[1])
        data.extend(columns)
        return data

    def to_arrays(self) -> dict[str, Array]:
        return {name: column[: self._size] for name, column in self._columns.items()}

    def append(self, **row: ArrayLike) -> None:
        """Adds one transition, given a value for every column."""
        self._write(row, 1)

    def extend(self, columns: Mapping[str, Array]) -> None:
        """Adds many transitions, given every column."""
        self._write(columns, len(columns["action"]))

    def _write(self, values: Mapping[str, ArrayLike], count: int) -> None:
        start, stop = self._size, self._size + count
        for name, column in self._columns.items():
            if stop > len(column):
                grown = np.zeros((max(stop, 2 * start), *column.shape[1:]), column.dtype)
                grown[:start] = column[:start]
                self._columns[name] = grown
            self._columns[name][start:stop] = values[name]
        self._size = stop

    def end_episode(self) -> None:
        """The next row starts another."""
        self.truncated[-1:] |= ~self.terminated[-1:]

    def __len__(self) -> int:
        return self._size

    def first_rows(self) -> Array:
        """The rows at which episodes start."""
        return np.flatnonzero(np.r_[True, (self.terminated | self.truncated)[:-1]])

    @property
    def x(self) -> Array:
        return self._columns["x"][: self._size]

    @property
    def action(self) -> Array:
        return self._columns["action"][: self._size]

    @property
    def reward(self) -> Array:
        return self._columns["reward"][: self._size]

    @property
    def next_x(self) -> Array:
        return self._columns["next_x"][: self._size]

    @property
    def terminated(self) -> Array:
        return self._columns["terminated"][: self._size]

    @property
    def truncated(self) -> Array:
        return self._columns["truncated"][: self._size]

    @property
    def legal(self) -> Array:
        return self._columns["legal"][: self._size]

    @property
    def next_legal(self) -> Array:
        return self._columns["next_legal"][: self._size]
