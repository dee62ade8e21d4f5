"""How alike two states are, and running sums that weigh all remembered cases by it.

The sums hold, for each action, how many cases there are and their total utility. Hamming similarity
is a sum over features, so one row of sums for each value of each feature is all that a query reads.
Any other similarity has a row for each state, and a query reads those of all remembered states.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Indices, Ints, Record
from headstart.checks import MAX_PAIRS, check_number
from headstart.errors import InputError, unknown
from headstart.jit.batching import memo, per_run
from headstart.jit.callbacks import Callback, Reply, call
from headstart.jit.compiling import Part
from headstart.problems.labels import Labels

ROUNDING = 1e-9  # a difference this small, relative to the numbers behind it, is taken to be none


@dataclass(frozen=True)
class Hamming:
    """The share of their features in which two states agree. A query's cost does not grow with the memory.

    Args:
        features: Columns of `problem.states.features`; by default all that describe a state.
        within: Features that must agree, or the states are not alike at all.
    """

    features: str | Sequence[str] = ()
    within: str | Sequence[str] = ()


@dataclass(frozen=True)
class Gaussian:
    """exp(−d² / 2 `width`²), for the distance d between numeric features that are scaled to run from 0 to 1.

    `features` and `within` are as for `Hamming`.
    """

    width: float = 0.1
    features: str | Sequence[str] = ()
    within: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        check_number("Gaussian's width", self.width, 1e-100)


Similarity: TypeAlias = Hamming | Gaussian | Callable[[Any, Any], float] | None
"""None makes each state alike only to itself. A function takes two observations, and returns 0 to 1."""


class Tallies(Part):
    """Sums for a similarity that is in proportion to the rows that two states share."""

    rows: Indices  # states x the rows that a case in that state counts in
    counts: Floats  # rows x actions
    totals: Floats

    def tally(self, state: int, action: int, change: int) -> None:
        for row in self.rows[state]:
            self.counts[row, action] += change

    def credit(self, state: int, action: int, utility: float) -> None:
        for row in self.rows[state]:
            total = self.totals[row, action] + utility
            self.totals[row, action] = total if abs(total) > ROUNDING * abs(utility) else 0.0

    def wipe(self, state: int, action: int) -> None:
        for row in self.rows[state]:
            self.totals[row, action] = 0.0

    def gather(self, state: int, weights: Floats, utilities: Floats) -> None:
        """Add Σ σ to `weights` and Σ σ u to `utilities`, over the cases of each action."""
        for row in self.rows[state]:
            self._add_row(row, 1.0, weights, utilities)

    def _add_row(self, row: int, similarity: float, weights: Floats, utilities: Floats) -> None:
        for action in range(len(weights)):
            weights[action] += similarity * self.counts[row, action]
            utilities[action] += similarity * self.totals[row, action]


class PairwiseSimilarity(Part):
    def between(self, state: int, other: int) -> float:
        raise NotImplementedError


class GaussianSimilarity(PairwiseSimilarity):
    points: Floats  # in widths
    group: Ints

    def between(self, state: int, other: int) -> float:
        if self.group[state] != self.group[other]:
            return 0.0
        squared = 0.0
        for feature in range(self.points.shape[1]):
            squared += (self.points[state, feature] - self.points[other, feature]) ** 2
        return math.exp(-squared / 2)


class AskedSimilarity(PairwiseSimilarity):
    ask: Callback
    states: int

    def between(self, state: int, other: int) -> float:
        return call(self.ask, state * self.states + other)[1]


class PairwiseTallies(Tallies):
    similarity_of: PairwiseSimilarity
    cases_in: Ints  # for each state
    held: Indices  # the states that have cases come first
    place: Indices  # of each state in `held`
    used: Record

    def tally(self, state: int, action: int, change: int) -> None:
        self.counts[state, action] += change
        if self.cases_in[state] == 0:
            self._move(state, self.used.length)
            self.used.length += 1
        self.cases_in[state] += change
        if self.cases_in[state] == 0:
            self.used.length -= 1
            self._move(self.held[self.used.length], self.place[state])

    def gather(self, state: int, weights: Floats, utilities: Floats) -> None:
        for other in self.held[: self.used.length]:
            similarity = self.similarity_of.between(state, other)
            if similarity > 0:
                self._add_row(other, similarity, weights, utilities)

    def _move(self, state: int, place: int) -> None:
        self.held[place], self.place[state] = state, place


def check_similarity(similarity: object) -> None:
    is_function = callable(similarity) and not isinstance(similarity, type)
    if not (is_function or isinstance(similarity, Hamming | Gaussian | None)):
        raise InputError(
            f"similarity must be None, Hamming(), Gaussian() or a function of two states, not {similarity!r}"
        )


def empty_tallies(similarity: Similarity, states: Labels, actions: int, runs: int) -> Tallies:
    rows = np.arange(len(states), dtype=np.uint32)[:, None]
    if isinstance(similarity, Hamming):
        rows = _rows_by_feature(*_features(similarity, states))
    count = int(rows.max()) + 1
    if count * actions > MAX_PAIRS:
        raise InputError(f"the features take {count:,} values in all, which is too many; choose fewer")
    counts, totals = (per_run(np.zeros((runs, count, actions))) for _ in range(2))
    if isinstance(similarity, Hamming | None):
        return Tallies(rows, counts, totals)
    shape = runs, len(states)
    return PairwiseTallies(
        rows,
        counts,
        totals,
        _gaussian(similarity, states) if isinstance(similarity, Gaussian) else _asked(similarity, states),
        cases_in=per_run(np.zeros(shape, np.int64)),
        held=per_run(np.zeros(shape, np.uint32)),
        place=per_run(np.zeros(shape, np.uint32)),
        used=memo(runs, length=0),
    )


def _features(similarity: Hamming | Gaussian, states: Labels) -> tuple[pd.DataFrame, Ints]:
    """The features to compare, and a number for each group of states that may be compared."""
    every = states.features
    names, within = (
        list(given) if isinstance(given, list | tuple) else [given]
        for given in (similarity.features, similarity.within)
    )
    for name in (*names, *within):
        if name not in list(every.columns):
            raise InputError(unknown("feature", name, every.columns))
    # A state's number or name says nothing about it, unless it is all that there is.
    names = names or [name for name in every.columns if name not in ("state", "name", *within)]
    group = every.groupby(within, dropna=False).ngroup() if within else np.zeros(len(every))
    return every[names or every.columns[:1]], np.array(group, np.int64)


def _rows_by_feature(features: pd.DataFrame, group: Ints) -> Indices:
    rows, taken = np.empty(features.shape, np.uint32), 0
    for place, (_, column) in enumerate(features.items()):
        value, _ = pd.factorize(column, use_na_sentinel=False)
        row, distinct = pd.factorize(group * len(features) + value)
        rows[:, place], taken = taken + row, taken + len(distinct)
    return rows


def _gaussian(similarity: Gaussian, states: Labels) -> GaussianSimilarity:
    features, group = _features(similarity, states)
    points = features.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for name, is_numeric in zip(features.columns, np.isfinite(points).all(axis=0).tolist(), strict=True):
        if not is_numeric:
            raise InputError(f"Gaussian needs numbers, but the feature {name!r} has others; try `within`")
    span = np.ptp(points, axis=0)
    scaled = (points - points.min(axis=0)) / np.where(span > 0, span, 1) / similarity.width
    return GaussianSimilarity(np.ascontiguousarray(scaled), group)


def _asked(function: Callable[[Any, Any], float], states: Labels) -> AskedSimilarity:
    observations = states.observations()

    @functools.lru_cache(2**19)
    def ask(pair: int) -> Reply:
        one, other = (observations[state] for state in divmod(pair, len(observations)))
        answer: Any = function(one, other)
        number = float(answer) if isinstance(answer, bool | np.bool_) else answer
        return 0, check_number(f"the similarity of {one!r} and {other!r}", number, 0, 1), 0

    return AskedSimilarity(Callback(ask), len(observations))
