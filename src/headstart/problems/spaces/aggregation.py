"""State aggregation: which observations share a row of a tabular learner's tables."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from headstart.problems.spaces.coding import Binned, Whole
from headstart.problems.spaces.features import Feature, Values


@dataclass(frozen=True, eq=False)
class Aggregation:
    """For each feature: its bins, its few whole numbers, or the feature itself, where each value counts."""

    features: tuple[Binned | Whole | Feature, ...]

    @property
    def count(self) -> float:
        """How many groups of observations it tells apart."""
        counts = [feature.count for feature in self.features]
        return math.inf if math.inf in counts else math.prod(counts)

    def group(self, values: Values) -> list[Hashable]:
        """The values, with its bin in place of each that has one."""
        group = list(values)
        for at, place in self._binning:
            group[at] = place(group[at])
        return group

    def index(self, group: Sequence[Any]) -> int:
        """The group's place among the problem's listed states, if it has such."""
        index = 0
        for feature, value in zip(self.features, group, strict=False):
            index = index * int(feature.count) + int(value) - getattr(feature, "first", 0)
        return index

    def frame(self, groups: Sequence[Sequence[Any]]) -> pd.DataFrame:
        """The groups as a rule sheet would write them."""
        columns = {}
        for at, feature in enumerate(self.features):
            cells = [group[at] for group in groups]
            if names := feature.ranges if isinstance(feature, Binned) else feature.words:
                cells = [names[int(cell) - getattr(feature, "first", 0)] for cell in cells]
            columns[feature.name] = cells
        return pd.DataFrame(columns)

    @cached_property
    def _binning(self) -> list[tuple[int, Callable[[Any], int]]]:
        return [(at, each.place) for at, each in enumerate(self.features) if isinstance(each, Binned)]
