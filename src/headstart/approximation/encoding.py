"""Features in the user's units, and their encoding as inputs to a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from headstart.approximation.replay import Array, ReplayBuffer

MARGIN = 0.1  # how far past the range seen a simulated state may go, as a share of that range
MOST_LEVELS = 1000  # past this, rounding to a grid makes no difference


@dataclass(frozen=True)
class FeatureKind:
    """A feature's type and bounds. A categorical one takes the codes 0 to `count` − 1."""

    kind: Literal["continuous", "whole", "categorical"] = "continuous"
    low: float = -np.inf
    high: float = np.inf
    count: int = 0


class Encoding(NamedTuple):
    """A standardised column for each number, and a column of ±1 for each category."""

    source: Array  # the feature that each column reads
    code: Array  # the category that it marks, or −1 for a number
    centre: Array
    scale: Array

    def encode(self, xs: Array) -> Array:
        values = xs[..., self.source]
        values = np.where(self.code < 0, values, values == self.code)
        return np.asarray((values - self.centre) / self.scale, np.float32)

    def decode(self, z: Array) -> Array:
        values = self.centre + self.scale * z
        values = np.where(self.code < 0, values, self.code * (z > 0))
        return np.asarray(values @ (self.source[:, None] == np.unique(self.source)))


class Support(NamedTuple):
    """The values that each encoded column can take."""

    low: Array
    high: Array
    spacing: Array  # between the values of a count, and 0 for a continuous column
    binary: Array  # whether it is only ever `low` or `high`
    groups: Array  # categorical features x columns: 1 where the column is one of the feature's


def fit_encoding(features: Sequence[FeatureKind], data: ReplayBuffer) -> tuple[Encoding, Support]:
    """Scales come from the data, since declared bounds are often loose, and only ever narrow the support."""
    columns = []
    for index, feature in enumerate(features):
        if feature.kind == "categorical":
            columns += [(index, code, 0.5, 0.5, 0.0, 1.0, 0.0, True) for code in range(feature.count)]
        else:
            columns.append((index, -1, *_describe(feature, np.r_[data.x[:, index], data.next_x[:, index]])))
    source, code, centre, scale, low, high, spacing, binary = map(np.array, zip(*columns, strict=True))
    low, high, spacing = ((v / scale).astype(np.float32) for v in (low - centre, high - centre, spacing))
    groups = (np.unique(source[code >= 0])[:, None] == source).astype(np.float32)
    return Encoding(source, code, centre, scale), Support(low, high, spacing, binary, groups)


def _describe(feature: FeatureKind, seen: Array) -> tuple[float, float, float, float, float, bool]:
    """A number's centre, scale, bounds and spacing, and whether it is a flag."""
    low, high = seen.min(), seen.max()
    if low == high:
        return low, abs(low) or 1.0, low, high, 0.0, False
    if ((seen == low) | (seen == high)).all():
        return (low + high) / 2, (high - low) / 2, low, high, 0.0, True
    if spacing := 1.0 if feature.kind == "whole" else _spacing(seen):
        return seen.mean(), seen.std(), low, high, spacing, False
    margin = MARGIN * (high - low)
    low, high = np.clip(feature.low, low - margin, low), np.clip(feature.high, high, high + margin)
    return seen.mean(), seen.std(), low, high, 0.0, False


def _spacing(seen: Array) -> float:
    """The step of the grid that the values lie on, as counts do in any unit, or 0 if there is none."""
    values = np.unique(seen)
    span = values[-1] - values[0]
    levels = np.round(span / np.diff(values).min())
    if levels > MOST_LEVELS:
        return 0.0
    places = (values - values[0]) * levels / span
    return float(span / levels) if abs(places - places.round()).max() < 1e-3 else 0.0
