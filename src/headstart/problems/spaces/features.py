"""The features of an observation, as they are: without bins, and without a list of all states."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from headstart.arrays import Floats
from headstart.errors import InputError
from headstart.problems.labels import Labels
from headstart.problems.spaces.coding import CodedLabels, Whole, encoder_for
from headstart.problems.spaces.layout import MISFITS, Layout

Values = Sequence[Any]
"""One for each feature of a state: a number, or the text of a feature of that kind."""


@dataclass(frozen=True)
class Feature:
    """One value of an observation or an action. `words` name its whole numbers, from `low` on."""

    name: str
    kind: Literal["whole", "continuous", "text"]
    low: float = -math.inf
    high: float = math.inf
    dtype: str = "float64"
    words: tuple[str, ...] = ()

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def count(self) -> float:
        """How many values it can take."""
        return int(self.high) - int(self.low) + 1 if self.kind == "whole" and self.is_bounded else math.inf

    def numbered(self) -> Whole:
        """For a feature whose `count` is finite."""
        return Whole(self.name, int(self.low), int(self.count), self.words)


@dataclass(frozen=True, eq=False)
class Features:
    """Reads the features of raw observations. `pick`, if given, first takes from each what matters."""

    layout: Layout
    each: tuple[Feature, ...]
    pick: Callable[[Any], Any] | None = None

    @classmethod
    def of_labels(cls, states: Labels) -> Self:
        """Those of listed states, such as a table's: their details, or else the parts of their labels."""
        if isinstance(states, CodedLabels) and states.details is None:
            wholes = (each for each in states.coding.features if isinstance(each, Whole))
            return cls(
                states.coding.layout,
                tuple(Feature(f.name, "whole", f.first, f.values[-1], "int64", f.words) for f in wholes),
            )
        details = None if states.details is None else states.details.drop(columns="name", errors="ignore")
        frame = states.frame() if details is None or details.columns.empty else details
        features, columns = zip(*(_numeric(str(name), cells) for name, cells in frame.items()), strict=True)
        return cls(Layout("tuple", parts=(Layout(),) * len(features)), features, _Rows(states, columns))

    @property
    def columns(self) -> list[str]:
        """The headings by which a sheet can describe a state."""
        return [feature.name for feature in self.each]

    parts = columns

    @property
    def needs_labels(self) -> bool:
        """Whether the features are looked up in a problem's list of states, and so cannot leave it."""
        return isinstance(self.pick, _Rows)

    def values(self, observation: Any) -> Values:
        """The observation's features, checked."""
        picked = observation if self.pick is None else self.pick(observation)
        try:
            values = self.layout.take_apart(picked)
            if len(values) != len(self.each):
                raise ValueError(f"it has {len(values)} numbers, not {len(self.each)}")
            for at in self._continuous:
                if math.isnan(values[at]):
                    raise ValueError("it holds NaN")
            for at, low, high in self._whole:
                if not (low <= values[at] <= high and values[at] == int(values[at])):
                    bounds = f" from {low} to {high}" * self.each[at].is_bounded
                    raise ValueError(f"{self.each[at].name} must be a whole number{bounds}")
        except MISFITS as error:
            if self.pick is None:
                raise InputError(
                    f"the observation {picked!r:.200} does not fit the observation space: {error}"
                ) from None
            raise InputError(
                f"`state` gave {picked!r:.200}, which is unlike what it gave first: {error} "
                "(a continuous feature must be a float from the start)"
            ) from None
        return values

    def observation(self, values: Values) -> Any:
        """The way back from `values`; None where `pick` has left something out."""
        return self.layout.put_together(iter(values)) if self.pick is None else None

    @cached_property
    def _continuous(self) -> list[int]:
        return [at for at, feature in enumerate(self.each) if feature.kind == "continuous"]

    @cached_property
    def _whole(self) -> list[tuple[int, float, float]]:
        return [(at, each.low, each.high) for at, each in enumerate(self.each) if each.kind == "whole"]


class _Rows:
    def __init__(self, states: Labels, columns: Sequence[list[Any]]) -> None:
        self._states, self._columns = states, columns

    @cached_property
    def _encode(self) -> Callable[[Any], int]:
        return encoder_for(self._states)

    def __call__(self, observation: Any) -> Values:
        state = self._encode(observation)
        return [column[state] for column in self._columns]


def listed_features(states: Labels) -> tuple[tuple[Feature, ...], Floats]:
    """Every column that describes these states, and states x features of their numbers."""
    features, columns = zip(
        *(_numeric(str(name), cells) for name, cells in states.features.items()), strict=True
    )
    return features, np.array(columns, np.float64).T


def _numeric(name: str, cells: pd.Series) -> tuple[Feature, list[Any]]:
    if cells.dtype.kind in "iuf" and not cells.isna().any():
        kind: Literal["whole", "continuous"] = "continuous" if cells.dtype.kind == "f" else "whole"
        numbers = np.asarray(cells).tolist()
        return Feature(name, kind, min(numbers), max(numbers)), numbers
    codes, words = pd.factorize(cells, use_na_sentinel=False)
    return Feature(name, "whole", 0, len(words) - 1, "int64", tuple(map(str, words))), codes.tolist()
