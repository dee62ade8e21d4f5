"""Cuts a range of numbers into bins, and picks a value to stand for each."""

import math
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from headstart.arrays import Floats
from headstart.checks import check_count
from headstart.errors import InputError
from headstart.problems.spaces.coding import Binned
from headstart.problems.spaces.features import Feature

MAX_BINS = 100_000

_DEFAULT_STATES, _MOST_DEFAULT_BINS = 4096, 20
_UNSEEN_SPAN = 6.0  # of a feature that has no bounds and has not been seen: three units each way


def default_count(features: int) -> int:
    """An even number of bins for each feature, which gives a few thousand states at most."""
    return int(np.clip((_DEFAULT_STATES ** (1 / features) + 1e-9) // 2 * 2, 2, _MOST_DEFAULT_BINS))


def span_of(feature: Feature, seen: Floats) -> tuple[float, float]:
    """The range to spread bins over: the bounds, and where there is none, what has been seen."""
    has_low, has_high = math.isfinite(feature.low), math.isfinite(feature.high)
    seen = seen[np.isfinite(seen)]
    if len(seen):
        low, high = feature.low if has_low else seen.min(), feature.high if has_high else seen.max()
        if low < high:
            return float(low), float(high)
    low = feature.low if has_low else feature.high - _UNSEEN_SPAN if has_high else -_UNSEEN_SPAN / 2
    return low, feature.high if has_high else low + _UNSEEN_SPAN


def binned(feature: Feature, bins: Any, span: tuple[float, float]) -> Binned:
    """`bins` is their edges, or how many to spread over `span`. An edge at a bound cuts nothing."""
    if isinstance(bins, Real):
        count = check_count(f"the number of bins for {feature.name}", bins, 1, MAX_BINS)
        cuts = _even_edges(*span, count)[1:-1]
    else:
        cuts = _checked_edges(feature.name, bins)
        span = feature.low, feature.high
    is_whole = np.dtype(feature.dtype).kind != "f"
    with np.errstate(over="ignore"):  # an observation that equals an edge must do so in its own type
        exact = np.ceil(cuts) if is_whole else cuts.astype(feature.dtype).astype(np.float64)
    exact, firsts = np.unique(exact, return_index=True)
    inside = (exact > feature.low) & (exact < feature.high + is_whole)
    exact, cuts = exact[inside], (exact if is_whole else cuts[firsts])[inside]
    bounds = _finite_bounds(cuts, span[0], span[1] + is_whole)
    middle = _whole_middle if is_whole else _round_middle
    return Binned(feature.name, tuple(exact.tolist()), tuple(middle(*each) for each in pairwise(bounds)))


def grid(feature: Feature, points: Any) -> Binned:
    """Values for a continuous action: so many from bound to bound, or these. Others count as the nearest."""
    if isinstance(points, Real):
        if not feature.is_bounded:
            raise InputError(f"{feature.name} has no bounds; give action_grid a list of the values to try")
        count = check_count(f"the number of values for {feature.name}", points, 2, MAX_BINS)
        values = np.linspace(feature.low, feature.high, count)
        values = np.array(
            [_round_middle(each - 1e-5 * np.ptp(values), each + 1e-5 * np.ptp(values)) for each in values]
        )
    else:
        values = _checked_edges(feature.name, points)
    values = values.clip(feature.low, feature.high)
    return Binned(feature.name, tuple(((values[1:] + values[:-1]) / 2).tolist()), tuple(values.tolist()))


def _even_edges(low: float, high: float, count: int) -> Floats:
    """Edges of equal bins. Signs often decide what to do, so no bin spans 0."""
    if not (low < 0 < high and count > 1):
        return np.linspace(low, high, count + 1)
    below = int(np.clip(round(count * -low / (high - low)), 1, count - 1))
    return np.concatenate([np.linspace(low, 0, below + 1)[:-1], np.linspace(0, high, count - below + 1)])


def _checked_edges(name: str, given: Any) -> Floats:
    try:
        edges = np.array(given, np.float64)
    except (TypeError, ValueError):
        edges = np.array(np.nan)
    if edges.ndim != 1 or np.isnan(edges).any() or not (edges[1:] > edges[:-1]).all():
        raise InputError(f"the bins for {name} must be a count or a list of rising edges, not {given!r}")
    check_count(f"the number of edges for {name}", len(edges), 1, MAX_BINS)
    return edges


def _finite_bounds(cuts: Floats, low: float, high: float) -> list[float]:
    """The cuts between two ends. A bin without an end is drawn as wide as its neighbour."""
    first, last = (cuts[0], cuts[-1]) if len(cuts) else np.clip([0.0, 0.0], low, high)
    widths = np.diff(cuts) if len(cuts) > 1 else [1.0]
    low = low if math.isfinite(low) else first - widths[0]
    high = high if math.isfinite(high) else last + widths[-1]
    return [float(bound) for bound in (low, *cuts, high)]


def _whole_middle(low: float, high: float) -> int:
    return int((low + high - 1) // 2) if high - low >= 1 else int(low)


def _round_middle(low: float, high: float) -> float:
    """The middle, without the digits that tell nothing."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(each for each in rounded if abs(each - middle) <= (high - low) / 100)
