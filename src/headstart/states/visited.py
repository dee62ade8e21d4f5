"""States that get their numbers as they are met, so that cost follows the visits and not the features.

Each is a row of the tabular learner's arrays. A row stands for a group of observations on which the advice
agrees too, so the learner can follow the advice exactly, wherever its bins fall.
"""

import json
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headstart.advice.advice import SILENCE, Advice
from headstart.advice.dataset import Dataset
from headstart.arrays import Flags, Indices, Keys
from headstart.engine.contracts import Environment
from headstart.files.archive import Arrays
from headstart.policies.feature_policies import StateKey, state_key
from headstart.policies.states import State, StateReader
from headstart.problems.environments.live import Driver, LiveDynamics
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.states.listed import ByState, States

END = 0
"""The row of every state in which an episode has ended."""

_FIRST_CAPACITY = 256


class VisitedStates(States):
    """The states that one run has met.

    Attributes:
        rows: By `state_key`.
        tables: For each source, what it said in each row when that was last met.
    """

    are_listed = False

    def __init__(self, problem: Problem, advice: tuple[Advice, ...]) -> None:
        super().__init__(problem)
        self._live = cast("LiveDynamics", problem.dynamics)
        self.reader, self.aggregation = StateReader.of(problem, advice), self._live.observations.aggregation
        self.rows: dict[StateKey, int] = {}
        self._advice, self._is_listable = advice, problem.can_be_listed
        self._drivers: dict[bytes, Driver] = {}
        self._rows_per_step = 0
        self._written: list[object] = [None]  # the answers that each row holds
        self._derived: list[tuple[ByState, list[int], NDArray[Any], dict[Any, Any]]] = []
        self._listed = np.zeros(0, np.uint32)
        self.tables = tuple(replace(each.outline.rows(slice(0)), name=each.name) for each in advice)
        self._resize(_FIRST_CAPACITY)
        self._experience = {id(each): self._numbered(each.experience) for each in advice if each.experience}

    @property
    def count(self) -> int:
        return len(self._written)

    @property
    def steps_of_room(self) -> int:
        return (len(self._listed) - self.count) // self._rows_per_step

    def grow(self, steps: int) -> bool:
        """Make room for so many steps, if there is none. The agent must then be built anew."""
        if is_cramped := self.steps_of_room < steps:
            self._resize(2 * (self.count + steps * self._rows_per_step))
        return is_cramped

    def environment(
        self, keys: Keys, *, independent: bool = False, steps: int = 1
    ) -> tuple[Environment, Flags]:
        if (driver := self._drivers.get(keys.tobytes())) is None:
            live = self._live.independent(self.reader.advisers) if independent else self._live
            driver = self._drivers[keys.tobytes()] = live.driver(self.numbering(), len(self._listed))
            self._rows_per_step += steps + 1  # and one for a reset
        return driver.environment(), driver.interpreter.legal

    def numbering(self) -> "RowNumbering":
        return RowNumbering(self)

    def row_of(self, state: State) -> int:
        key = state_key(self.aggregation, state)
        row, answers = self.rows.get(key), state.advised.answers
        if row is None:
            row = self._add(key)
        if self._written[row] != answers:
            self._write(row, answers)
        return row

    def tabulate(self, function: ByState, advice: tuple[Advice, ...], legal: Flags) -> NDArray[Any]:
        places = [self._advice.index(source) for source in advice]
        array = function(tuple(self.tables[place] for place in places), np.ones_like(legal))
        self._derived.append((function, places, array, {}))
        return array

    def experience(self, source: Advice) -> Dataset | None:
        return self._experience.get(id(source))

    def listed_indices(self) -> Indices:
        return self._listed if self._is_listable else np.arange(len(self._listed), dtype=np.uint32)

    def as_table(self, advice: tuple[Advice, ...], legal: Flags) -> tuple[tuple[Advice, ...], Labels, Flags]:
        keys = [*list(self.rows)[:1], *self.rows]  # any key will do for the END, where nothing is legal
        details = self.aggregation.frame(keys)
        labels = Labels(
            "state", pd.Index(list(details.itertuples(index=False, name=None)), tupleize_cols=False), details
        )
        is_open = np.arange(self.count)[:, np.newaxis] != END
        return (
            tuple(table.rows(slice(self.count)) for table in self.tables),
            labels,
            legal[: self.count] & is_open,
        )

    def to_arrays(self) -> Arrays:
        keys = np.frombuffer(json.dumps(list(self.rows), default=int).encode(), np.uint8)
        return {"keys": keys, "capacity": np.array(len(self._listed))} | {
            f"{number}.{name}": array
            for number, table in enumerate(self.tables)
            for name, array in table.arrays.items()
        }

    def restore(self, arrays: Arrays) -> None:
        """Take the rows that `to_arrays` gave. The agent must then be built anew."""
        self._resize(int(arrays["capacity"]))
        self.rows.clear()
        del self._written[1:]
        for key in json.loads(arrays["keys"].tobytes()):
            self._add(tuple(key))
        for name, array in self.to_arrays().items():
            if "." in name:
                array[...] = arrays[name]

    def _add(self, key: StateKey) -> int:
        row = self.rows[key] = self.count
        self._written.append(None)
        if self._is_listable:
            self._listed[row] = self.aggregation.index(key)
        return row

    def _write(self, row: int, answers: tuple[Advice, ...]) -> None:
        """Values and probabilities vary within a row, which holds the latest."""
        self._written[row] = answers
        for table, answer in zip(self.tables, answers, strict=True):
            for name, array in table.arrays.items():
                array[row] = SILENCE[name] if (said := getattr(answer, name)) is None else said[0]
        for function, places, array, known in self._derived:
            if answers not in known:
                if len(known) > len(array):
                    known.clear()
                legal = np.ones((1, self.problem.n_actions), np.bool_)
                known[answers] = function(tuple(answers[place] for place in places), legal)[0]
            array[row] = known[answers]

    def _resize(self, capacity: int) -> None:
        self._listed = _extended(self._listed, capacity, 0)
        self._derived = []
        self.tables = tuple(_with_rows(table, capacity) for table in self.tables)
        for driver in self._drivers.values():
            driver.interpreter.legal = _extended(driver.interpreter.legal, capacity, True)

    def _numbered(self, log: Dataset) -> Dataset:
        used = np.unique(np.concatenate([log.state, log.next_state]))
        if self.count + len(used) > len(self._listed):
            self._resize(self.count + len(used) + _FIRST_CAPACITY)
        rows = np.zeros(used.max() + 1, np.int64)
        rows[used] = [self.row_of(state) for state in self.reader.logged(log, used, self.problem)]
        return replace(log, state=rows[log.state], next_state=rows[log.next_state], features=None)


class RowNumbering:
    """For one of the environments that share the rows."""

    latest: State

    def __init__(self, states: VisitedStates) -> None:
        self._states = states

    def state_of(self, observation: Any, legal: Flags | None) -> int:
        self.latest = self._states.reader.read(observation, legal)
        return END if legal is not None and not len(legal) else self._states.row_of(self.latest)

    def raw_action(self, action: int) -> Any:
        return self._states.reader.raw_action(self.latest, action)


def _with_rows(table: Advice, count: int) -> Advice:
    arrays: dict[str, Any] = {
        name: _extended(each, count, SILENCE[name]) for name, each in table.arrays.items()
    }
    return replace(table, **arrays)


def _extended(array: NDArray[Any], length: int, filler: Any) -> NDArray[Any]:
    return np.concatenate(
        [array[:length], np.full((max(length - len(array), 0), *array.shape[1:]), filler, array.dtype)]
    )
