"""Policies that came of a log. They read its columns, and act with NumPy alone."""

import random
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.advice import normalised
from headstart.approximation.action_values import ActionValues
from headstart.approximation.behaviour import Behaviour
from headstart.approximation.flattening import unflatten
from headstart.arrays import Flags, Floats, Ints
from headstart.errors import InputError
from headstart.files.archive import Arrays
from headstart.policies.policy import Policy
from headstart.policies.state_columns import StateColumns
from headstart.problems.labels import Labels


@dataclass(frozen=True, eq=False, repr=False)
class LoggedPolicy(Policy):
    """Where it keeps to the logged behaviour, it draws its action as that did."""

    columns: StateColumns
    actions: Labels

    uses_masks = False

    @abstractmethod
    def chances(self, rows: Floats, legal: Flags | bool = True) -> Floats:
        """Rows x actions; zeros where it is silent, or the log supports no `legal` action."""

    def probabilities(self, observation: Any, info: dict[str, Any] | None = None) -> dict[Any, float] | None:
        """Of each action that it may take; None in a state of which it knows nothing."""
        chances = self.chances(self.columns.row(observation)[np.newaxis], self._legal(info))[0]
        return {self._labels[action]: chances.item(action) for action in np.flatnonzero(chances)} or None

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        chances = self.probabilities(observation, info)
        return chances and self._random.choices(list(chances), list(chances.values()))[0]

    def _legal(self, info: dict[str, Any] | None) -> Flags | bool:
        """A log may lack some actions, so a mask is matched to its labels."""
        if info and (mask := info.get("action_mask")) is not None:
            if not all(
                isinstance(label, int | np.integer) and 0 <= label < len(mask) for label in self._labels
            ):
                raise InputError(
                    f"an action_mask of {len(mask)} does not index the log's actions, "
                    f"{self.actions.listed()}; list the legal ones as admissible_actions"
                )
            return np.asarray(mask, np.bool_)[np.array(self._labels, np.int64)]
        if info and (listed := info.get("admissible_actions")) is not None:
            return np.isin(np.arange(len(self.actions)), self.actions.find(list(listed)))
        return True

    def __repr__(self) -> str:
        return f"<Policy: {len(self.columns.each):,} columns, {len(self.actions):,} actions>"

    @cached_property
    def _labels(self) -> list[Any]:
        return list(self.actions)

    @cached_property
    def _random(self) -> random.Random:
        return random.Random(0)


@dataclass(frozen=True, eq=False, repr=False)
class LoggedTablePolicy(LoggedPolicy):
    """`rows` describes each of the `states`, and `table` has the probabilities of its actions."""

    states: Labels
    rows: Floats
    table: Floats

    def chances(self, rows: Floats, legal: Flags | bool = True) -> Floats:
        places = np.array([self._places.get(row.tobytes(), -1) for row in rows + 0.0], np.int64)
        return normalised(self.table[places] * legal * (places >= 0)[:, np.newaxis])

    def to_frame(self) -> pd.DataFrame:
        """The state, the action and its probability, in the log's own labels."""
        return frame_of(self.states, self.actions, self.table)

    @cached_property
    def _places(self) -> dict[bytes, int]:
        known = np.flatnonzero(self.table.any(axis=1)).tolist()
        return {(self.rows[place] + 0.0).tobytes(): place for place in known}


@dataclass(frozen=True, eq=False, repr=False)
class LoggedNetworkPolicy(LoggedPolicy):
    """Of the actions that the log supports, it takes the one of the highest mean value, after a penalty.

    Attributes:
        weights: Of the behaviours, and of the values unless it just follows those.
        members: How many of each there are.
        least_chance: That a supported action has under the behaviour.
        penalty: For each unit by which the log of an action's chance falls.
    """

    weights: Arrays
    members: int
    least_chance: float
    penalty: float = 0.0

    def chances(self, rows: Floats, legal: Flags | bool = True) -> Floats:
        usual = self.usual_chances(rows)
        options = supported(usual, self.least_chance) & legal
        if not self._values:
            return normalised(usual * options)
        actions = penalised_greedy(np.where(options, self.q(rows, usual), -np.inf), usual, self.penalty)
        return np.asarray(np.eye(len(self.actions))[actions] * options)

    def usual_chances(self, rows: Floats) -> Floats:
        inputs = self.columns.inputs(rows)
        return np.asarray(np.mean([each.probabilities(inputs) for each in self._behaviours], axis=0))

    def q(self, rows: Floats, usual: Floats) -> Floats:
        """Rows x actions; −∞ where the log does not support one."""
        inputs, legal = self.columns.inputs(rows), supported(usual, self.least_chance)
        return np.asarray(np.mean([each.q(inputs, legal) for each in self._values], axis=0))

    @cached_property
    def _behaviours(self) -> list[Behaviour]:
        return [unflatten(Behaviour, self.weights, f"behaviours.{n}") for n in range(self.members)]

    @cached_property
    def _values(self) -> list[ActionValues]:
        count = self.members * any(name.startswith("values.") for name in self.weights)
        return [unflatten(ActionValues, self.weights, f"values.{n}") for n in range(count)]


def supported(usual: Floats, least_chance: float) -> Any:
    """Which actions the logged behaviour takes often enough to tell of. The likeliest always counts."""
    return (usual >= np.minimum(least_chance, usual.max(axis=1, keepdims=True))) & (usual > 0)


def penalised_greedy(q: Floats, usual: Floats, penalty: float) -> Ints:
    """An action that the log seldom took must be ahead by more."""
    return np.asarray((q + penalty * np.log(np.maximum(usual, 1e-300))).argmax(axis=1))


def frame_of(states: Labels, actions: Labels, table: Floats) -> pd.DataFrame:
    state, action = np.nonzero(table)
    chances = pd.Series(table[state, action], name="probability")
    return pd.concat([states.frame(state), actions.frame(action), chances], axis="columns")
