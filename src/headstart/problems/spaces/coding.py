"""The way between an environment's raw observations or actions, and indices.

A raw value is taken apart into numbers, one for each *feature*. Each number has a place among its
feature's values, and the places are the digits of the index, the last feature changing fastest.
All here is plain data, so a saved policy can carry it.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy import ndarray

from headstart.arrays import Ints
from headstart.errors import InputError
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.spaces.layout import MISFITS, Layout


@dataclass(frozen=True)
class Whole:
    """A feature that takes `count` whole numbers from `first`, each of which may have a word."""

    name: str
    first: int
    count: int
    words: tuple[str, ...] = ()

    @property
    def values(self) -> Sequence[float]:
        return range(self.first, self.first + self.count)

    @property
    def labels(self) -> Sequence[Any]:
        return self.words or self.values

    def place(self, number: Any) -> int:
        place = int(number) - self.first
        if int(number) != number or not 0 <= place < self.count:
            raise ValueError(f"{self.name} must be a whole number from {self.first} to {self.values[-1]}")
        return place


@dataclass(frozen=True)
class Binned:
    """A feature cut into bins, with a value that stands for each. A cut belongs to the bin above it."""

    name: str
    cuts: tuple[float, ...]
    values: tuple[int | float, ...]

    @property
    def count(self) -> int:
        return len(self.cuts) + 1

    @property
    def labels(self) -> Sequence[Any]:
        return self.values

    @property
    def place(self) -> Callable[[Any], int]:
        return partial(bisect_right, self.cuts)

    @property
    def ranges(self) -> list[str]:
        """Each bin as a rule sheet would write it."""
        edges = [
            np.format_float_positional(np.float32(cut) if float(np.float32(cut)) == cut else cut, trim="-")
            for cut in self.cuts
        ]
        if not edges:
            return ["*"]
        return [f"<{edges[0]}", *(f"{low}..{high}" for low, high in pairwise(edges)), f">={edges[-1]}"]


@dataclass(frozen=True)
class Coding:
    """Numbers the observations or the actions of a space that can be listed."""

    kind: Literal["observation", "action"]
    layout: Layout
    features: tuple[Whole | Binned, ...]

    @property
    def count(self) -> int:
        return math.prod(feature.count for feature in self.features)

    @property
    def is_exact(self) -> bool:
        """Whether each index stands for just one raw value."""
        return all(isinstance(feature, Whole) for feature in self.features)

    def encode(self, raw: Any) -> int:
        """The index of a raw value."""
        return self._encode(raw)

    def decode(self, index: int) -> Any:
        """A new raw value that has this index."""
        numbers = []
        for feature in reversed(self.features):
            index, place = divmod(index, feature.count)
            numbers.append(feature.values[place])
        return self.layout.put_together(reversed(numbers))

    def encoder(self) -> Callable[[Any], int]:
        """`encode`, with a memory where raw values can be looked up."""
        return (
            _remembering(self._encode, self.decode)
            if self.is_exact and self.layout.is_hashable
            else self._encode
        )

    def decoder(self) -> Callable[[int], Any]:
        """`decode`, from a list where no one can change the raw values."""
        if not self.layout.is_hashable:
            return self.decode
        return [self.decode(index) for index in range(self.count)].__getitem__

    @cached_property
    def _encode(self) -> Callable[[Any], int]:
        """This runs at every live step, so it looks up no attribute and calls as little as it can."""
        digits = [(at, feature.count, feature.place) for at, feature in enumerate(self.features)]
        kind, take_apart, is_flat = self.kind, self.layout.take_apart, len(self.layout.shape) == 1

        def encode(raw: Any) -> int:
            try:
                index, numbers = 0, raw.tolist() if is_flat and type(raw) is ndarray else take_apart(raw)
                if len(numbers) != len(digits):
                    raise ValueError(f"it has {len(numbers)} numbers, not {len(digits)}")
                for at, count, place in digits:
                    number = numbers[at]
                    if number != number:
                        raise ValueError("it holds NaN")
                    index = index * count + place(number)
            except MISFITS as error:
                raise InputError(f"the {kind} {raw!r} does not fit the {kind} space: {error}") from None
            return index

        return encode

    def __reduce__(self) -> tuple[Any, ...]:
        return Coding, (self.kind, self.layout, self.features)  # without `_encode`, which does not pickle


class CodedLabels(Labels):
    """The labels of a space: a column for each feature. They also know the raw values."""

    def __init__(self, kind: str, coding: Coding, details: pd.DataFrame | None = None) -> None:
        levels = [pd.Index(feature.labels, name=feature.name) for feature in coding.features]
        super().__init__(kind, pd.MultiIndex.from_product(levels) if len(levels) > 1 else levels[0], details)
        self.coding, self._flat = coding, replace(coding, layout=Layout("array", (len(levels),)))

    def observations(self) -> list[Any]:
        """Each as the environment has it; for bins, one from the middle."""
        return [self.coding.decode(position) for position in range(len(self))]

    def locate(self, described: pd.DataFrame) -> Ints:
        """As for any labels, but a number finds the bin that it falls in."""
        described = described.copy()
        for feature in self.coding.features:
            if isinstance(feature, Binned) and feature.name in described:
                numbers = pd.to_numeric(described[feature.name], errors="coerce").to_numpy(np.float64)
                middles = np.take(feature.values, np.searchsorted(feature.cuts, numbers, side="right"))
                described[feature.name] = pd.Series(middles, described.index, object).mask(np.isnan(numbers))
        return super().locate(described)

    def find(self, labels: Iterable[Any]) -> Ints:
        """The index of each label, raw value, or tuple of one number for each feature."""
        labels = list(labels)
        found = super().find(labels)
        for row in np.flatnonzero(found == UNKNOWN):
            found[row] = self._find_raw(labels[row])
        return found

    def _find_raw(self, label: Any) -> int:
        with suppress(InputError):
            return self.coding.encode(label)
        with suppress(*MISFITS):
            return self._flat.encode(np.asarray(label, np.float64).ravel())
        return UNKNOWN


def encoder_for(labels: Labels) -> Callable[[Any], int]:
    """The way from a raw value to its index. A problem without spaces has its labels for raw values."""
    if isinstance(labels, CodedLabels):
        return labels.coding.encoder()
    return _remembering(labels.index, labels.__getitem__)


def decoder_for(labels: Labels) -> Callable[[int], Any]:
    return labels.coding.decoder() if isinstance(labels, CodedLabels) else list(labels).__getitem__


def _remembering(encode: Callable[[Any], int], decode: Callable[[int], Hashable]) -> Callable[[Any], int]:
    known: dict[Hashable, int] = {}

    def recall(raw: Any) -> int:
        try:
            return known[raw]
        except (KeyError, TypeError):
            pass
        index = encode(raw)
        known[decode(index)] = index
        return index

    return recall
