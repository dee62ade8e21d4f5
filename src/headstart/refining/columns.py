"""What a sheet can test: each column's values, cut into classes at round numbers and the user's own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np

from headstart.advice.expressions import Expression
from headstart.advice.partitions import partition
from headstart.arrays import Flags, Floats, Ints
from headstart.problems.spaces.features import Feature

_MOST_CUTS = 200
_CUTS_IN_A_DEVIATION = 12
_MOST_COMBINED = 8  # features, of which sums and differences are offered
_ALIKE = 5.0  # the ratio of two features' spreads, up to which they may be added
_MOST_WORDS = 50
ANY = "*"


@dataclass(frozen=True, eq=False)
class Column:
    """A number's classes lie between its `cuts`, with one more for a blank. A word is a class of its own.

    Attributes:
        edges: The classes at which a new range may start or stop.
        is_new: The user's sheet lacks this column.
    """

    heading: str
    feature: Feature
    source: int | Expression
    cuts: Floats
    edges: Ints
    is_new: bool

    @classmethod
    def of(
        cls,
        heading: str,
        source: int | Expression,
        features: Sequence[Feature],
        x: Floats,
        cells: Sequence[Any],
        mark: str,
    ) -> Self:
        """`x` holds typical states, and `cells` the user's conditions, if any."""
        if isinstance(source, int) and features[source].words:
            return cls(heading, features[source], source, np.empty(0), np.empty(0, np.int64), not cells)
        values = _values(source, x)
        values = values[np.isfinite(values)]
        is_whole = bool((values % 1 == 0).all()) and (
            isinstance(source, Expression) or features[source].kind == "whole" or len(np.unique(values)) == 2
        )
        feature = Feature(heading, "whole" if is_whole else "continuous")
        own = np.array(partition(feature, list(cells), mark)[0].thresholds)
        offered = _round_cuts(values, is_whole)
        own = np.r_[np.ceil(own), np.floor(own) + 1] if is_whole else np.r_[own, np.nextafter(own, np.inf)]
        cuts = np.union1d(offered, own[np.isfinite(own)])
        return cls(
            heading, feature, source, cuts, np.r_[0, cuts.searchsorted(offered) + 1, len(cuts) + 1], not cells
        )

    @property
    def is_ordered(self) -> bool:
        return not self.feature.words

    @property
    def count(self) -> int:
        return len(self.feature.words) or len(self.cuts) + 2

    def values(self, x: Floats) -> Floats:
        return _values(self.source, x)

    def classes(self, x: Floats) -> Ints:
        values = self.values(x)
        if self.feature.words:
            return (values - self.feature.low).astype(np.int64)
        return np.where(np.isnan(values), self.count - 1, self.cuts.searchsorted(values, side="right"))

    def matching(self, cell: Any, mark: str) -> Flags:
        """Which classes meet one of the user's conditions."""
        split, tests = partition(self.feature, [cell], mark)
        examples: Sequence[Any] = self.feature.words
        if self.is_ordered:
            examples = [self.cuts[0] - 1 if len(self.cuts) else 0.0, *self.cuts, np.nan]
        elif self.feature.kind != "text":
            examples = range(int(self.feature.low), int(self.feature.low) + self.count)
        return np.asarray(tests.matching(cell)[[split.class_of(each) for each in examples]])

    def between(self, start: int, stop: int) -> Flags:
        """A range of classes. The whole range is no condition, so blanks meet it too."""
        classes = np.arange(self.count)
        return (classes >= start) & (classes < stop) | ((start, stop) == (0, self.count - 1))

    def text(self, allowed: Flags, like: str = "") -> str:
        """A cell for these classes, with the signs of the one that it is `like`."""
        if allowed.all():
            return ANY
        if self.feature.words:
            words = np.array(self.feature.words, object)
            is_negated = 2 * allowed.sum() > len(allowed) + 1
            return "not " * bool(is_negated) + "|".join(words[allowed != is_negated])
        first, last = np.flatnonzero(allowed)[[0, -1]]
        low, high = np.r_[-np.inf, self.cuts, np.inf][[first, last + 1]]
        if self.feature.kind != "whole":
            sides = [
                _continuous_side(*each, like) for each in ((">", low), ("<", high)) if np.isfinite(each[1])
            ]
            return " and ".join(sides)
        if np.isfinite(high - low):
            return _number(low) if high - low == 1 else f"{_number(low)}..{_number(high - 1)}"
        if np.isfinite(low):
            return f">{_number(low - 1)}" if re.search(r">(?!=)", like) else f">={_number(low)}"
        return f"<={_number(high - 1)}" if re.search("<=|≤", like) else f"<{_number(high)}"


def _continuous_side(sign: str, cut: float, like: str) -> str:
    """A cut just above a number is that of the user's `>` or `<=`."""
    is_nudged = float(f"{cut:.12g}") != cut
    keeps_its_sign = re.search(r">(?!=)" if sign == ">" else "<=|≤", like)
    is_inclusive = (sign == ">") != bool(is_nudged or keeps_its_sign)
    return f"{sign}{'=' * is_inclusive}{_number(cut * (abs(cut) > 1e-300))}"


def _number(value: float) -> str:
    return f"{value + 0.0:.12g}"


def _values(source: int | Expression, x: Floats) -> Floats:
    return np.asarray(x[:, source] if isinstance(source, int) else source.of(x.T))


def _round_cuts(values: Floats, is_whole: bool) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten."""
    if len(values) < 2 or not (spread := values.std()):
        return np.empty(0)
    low, high = (values.min(), values.max()) if is_whole else np.quantile(values, [0.0005, 0.9995])
    quartiles = float(np.ptp(np.quantile(values, [0.25, 0.75])))
    wanted = max(min(spread, quartiles or spread) / _CUTS_IN_A_DEVIATION, (high - low) / _MOST_CUTS, 1e-300)
    if is_whole:
        wanted = max((high - low) / _MOST_CUTS, 1)
    power = 10.0 ** np.floor(np.log10(wanted))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= wanted)
    multiples = np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1)
    return np.unique([float(_number(each)) for each in multiples * step])


def plain_features(features: Sequence[Feature]) -> list[int]:
    """Those that a new condition may test: not long lists of names, nor a state's code beside its parts."""
    return [
        place
        for place, each in enumerate(features)
        if len(features) == 1
        or not (len(each.words) > _MOST_WORDS or each.name == "state" or "" in each.words)
    ]


def totals_of(features: Sequence[Feature], x: Floats) -> list[str]:
    """Sums of the features whose names start with the same word, as `wear_a` and `wear_b` do."""
    families = defaultdict(list)
    for name in (features[place].name for place in _amounts(features, x)):
        families[re.split(r"[\s_\d]", name.casefold())[0]].append(name)
    return [" + ".join(names) for word, names in families.items() if len(names) > 1 and word != "state"]


def combinations_of(features: Sequence[Feature], x: Floats) -> list[str]:
    """Sums and differences of two features that are spread alike, and the sum of all if all are."""
    spreads, names, places = np.nanstd(x, axis=0), [each.name for each in features], _amounts(features, x)
    if len(places) > _MOST_COMBINED:
        return []
    pairs = [
        pair
        for pair in combinations(places, 2)
        if spreads[list(pair)].max() <= _ALIKE * spreads[list(pair)].min()
    ]
    headings = [f"{names[first]} {sign} {names[second]}" for first, second in pairs for sign in "+-"]
    if len(places) > 2 and 2 * len(pairs) == len(places) * (len(places) - 1):
        headings.append(" + ".join(names[place] for place in places))
    return headings


def _amounts(features: Sequence[Feature], x: Floats) -> list[int]:
    return [at for at in plain_features(features) if not features[at].words and len(np.unique(x[:, at])) > 2]
