"""What a live environment shows: its features and, for tabular learners alone, its states."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd

from headstart.checks import MAX_STATES
from headstart.errors import InputError
from headstart.problems.spaces.aggregation import Aggregation
from headstart.problems.spaces.binning import binned, span_of
from headstart.problems.spaces.coding import CodedLabels, Coding
from headstart.problems.spaces.features import Feature, Features, Values


@dataclass(frozen=True, eq=False)
class ObservationSpace:
    """Nothing here is listed or sampled until it is asked for.

    Attributes:
        bins: A count or edges for each feature that tabular learners cut into bins.
        spans: For each feature, the range that matters, where that is known better than the bounds.
        details: More columns that describe each state, such as a taxi's row.
        sample: Gives the features of typical states, and the steps taken to see them.
    """

    features: Features
    bins: Mapping[str, Any]
    spans: Sequence[tuple[float, float]] = ()
    details: pd.DataFrame | None = None
    sample: Callable[[], tuple[list[Values], int]] = lambda: ([], 0)
    has_users_bins: bool = False

    @cached_property
    def unsampled(self) -> Aggregation:
        """The aggregation as far as the space alone decides it, which is enough to check and to count it."""
        return self._aggregation([])

    @cached_property
    def aggregation(self) -> Aggregation:
        return self._aggregation(self._sample[0]) if self._sample[0] else self.unsampled

    def settle(self) -> int:
        """Take any sample that the bins need, so that no worker has to. Returns the steps that this took."""
        return 0 if "_sample" in vars(self) else self._sample[1]

    @cached_property
    def _sample(self) -> tuple[list[Values], int]:
        is_needed = not self.spans and any(
            isinstance(self.bins.get(feature.name), Real) and not feature.is_bounded
            for feature in self.features.each
        )
        return self.sample() if is_needed else ([], 0)

    @property
    def can_be_listed(self) -> bool:
        return self.features.pick is None and self.unsampled.count <= MAX_STATES

    @cached_property
    def states(self) -> CodedLabels:
        if not self.can_be_listed:
            raise InputError(
                "this problem's states cannot be listed, so nothing can have an entry for each; "
                "give advice and policies as functions or rules"
            )
        return CodedLabels("state", self.coding(self.aggregation), self.details)

    def coding(self, aggregation: Aggregation) -> Coding:
        return Coding("observation", self.features.layout, cast("Any", aggregation.features))

    def _aggregation(self, seen: list[Values]) -> Aggregation:
        def grouped(at: int, feature: Feature) -> Any:
            if feature.name not in self.bins:
                return feature.numbered() if feature.count < np.inf else feature
            numbers = np.array([values[at] for values in seen], np.float64)
            span = self.spans[at] if self.spans else span_of(feature, numbers)
            return binned(feature, self.bins[feature.name], span)

        return Aggregation(tuple(grouped(*each) for each in enumerate(self.features.each)))
