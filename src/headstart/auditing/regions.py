"""Ranges of features in which one action gains on another, found by a greedy search over boxes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.problems.spaces.features import Feature

_MOST_REGIONS, _MOST_CONDITIONS = 12, 3
_PROMISING_ACTIONS = 3
_LEAST_SHARE = 0.03  # of all that there is to gain
_LEAST_IMPROVEMENT = 1.05  # that a further condition must bring, to be worth reading


class Region(NamedTuple):
    """The rows that meet all of some conditions, which are given in words."""

    rows: Flags
    conditions: tuple[str, ...]


def best_regions(
    features: Sequence[Feature], values: Floats, gains: Floats, groups: Ints
) -> Iterator[tuple[int, Region]]:
    """The action and the region that gain most, again and again, from among the rows that are left.

    `gains` has a column for each action. A region lies within one of the `groups`, and none in that of −1.
    """

    def best_in(rows: Flags) -> tuple[float, int, Region]:
        promising = np.argsort(-np.maximum(gains[rows], 0).sum(axis=0))[:_PROMISING_ACTIONS].tolist()
        found = ((action, best_region(features, values, gains[:, action], rows)) for action in promising)
        return max(
            ((gains[region.rows, action].sum(), action, region) for action, region in found),
            key=lambda each: each[0],
        )

    least, left = _LEAST_SHARE * gains.max(axis=1).sum(), groups >= 0
    best = {group: best_in(groups == group) for group in np.unique(groups[left])}
    for _ in range(_MOST_REGIONS):
        if not best or best[group := max(best, key=lambda each: best[each][0])][0] <= least:
            return
        _, action, region = best.pop(group)
        yield action, region
        left &= ~region.rows
        if (rest := left & (groups == group)).any():
            best[group] = best_in(rest)


def best_region(features: Sequence[Feature], values: Floats, gains: Floats, rows: Flags) -> Region:
    """The part of `rows` with the largest sum of `gains`. `values` has a column for each feature."""
    region, unused = Region(rows, ()), list(range(len(features)))
    while unused and len(region.conditions) < _MOST_CONDITIONS:
        cuts = {at: _best_cut(features[at], values[:, at], gains, region.rows) for at in unused}
        best = max(unused, key=lambda at: gains[cuts[at].rows].sum())
        if gains[cuts[best].rows].sum() <= max(_LEAST_IMPROVEMENT * gains[region.rows].sum(), 0):
            break
        region = Region(cuts[best].rows, region.conditions + cuts[best].conditions)
        unused.remove(best)
    return region


def _best_cut(feature: Feature, column: Floats, gains: Floats, rows: Flags) -> Region:
    if feature.kind == "continuous":
        column = _rounded(column)
    if not (rows := rows & ~np.isnan(column)).any():
        return Region(rows, ())
    levels, level_of = np.unique(column[rows], return_inverse=True)
    totals = np.bincount(level_of, gains[rows])
    if feature.words:
        kept = levels[totals > 0]
        words = " or ".join(feature.words[int(level - feature.low)] or "blank" for level in kept)
        return Region(rows & np.isin(column, kept), (f"{feature.name} is {words}",))
    # The best run of levels ends where the running sum is furthest above its least value so far.
    running = np.r_[0, totals.cumsum()]
    stop = int((running[1:] - np.minimum.accumulate(running[:-1])).argmax()) + 1
    start = int(running[:stop].argmin())
    low, high = levels[start], levels[stop - 1]
    if low == high:
        words = f"{low:.10g}"
    elif stop == len(levels):
        words = f"{low:.10g} or more"
    else:
        words = f"{high:.10g} or less" if start == 0 else f"{low:.10g} to {high:.10g}"
    return Region(rows & (low <= column) & (column <= high), (f"{feature.name} is {words}",))


def _rounded(column: Floats) -> Floats:
    """To a round unit of at most a tenth of its spread, so that the bounds of a range are short."""
    spread = np.nanstd(column)
    return column.round(1 - int(np.floor(np.log10(spread)))) + 0.0 if spread else column
