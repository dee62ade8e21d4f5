"""The single edits that would most cut a sheet's regret, if it went on meeting the same states.

Each condition is found as a tree finds a split: from the sums of the gains in each class of a column.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.advice.expressions import Expression
from headstart.arrays import Flags, Floats, Ints
from headstart.refining.columns import Column
from headstart.refining.judges.judge import Visits
from headstart.refining.lines import INSERTED, Decider, Line, Lines

_MOST_CONDITIONS = 3  # of a new line
_MOST_LINES, _MOST_PLACES, _MOST_ACTIONS = 30, 3, 4  # to edit, to insert at, and to insert, in one round

# What an edit costs a reader, where moving a threshold costs 1.
_TO_DELETE, _TO_INSERT, _FOR_A_CONDITION, _FOR_ARITHMETIC = 0.95, 1.1, 0.05, 0.25


class Proposal(NamedTuple):
    sheet: Lines
    gain: float
    cost: float

    @property
    def merit(self) -> float:
        return self.gain / self.cost


class Proposer:
    def __init__(self, visits: Visits, columns: Sequence[Column]) -> None:
        self.visits, self.columns = visits, columns
        self.classes = np.column_stack([column.classes(visits.x) for column in columns])
        self.losses = visits.regrets * visits.weights[:, np.newaxis]
        self._offsets = np.cumsum([0, *(column.count for column in columns)])
        self._slots = self.classes + self._offsets[:-1]

    def losses_of(self, sheet: Lines, rows: Flags | slice = slice(None)) -> tuple[Ints, Floats]:
        """The line that decides in each state, and the weighted regret there."""
        decider = Decider([sheet], self.columns, self.losses.shape[1])
        decided = decider.in_classes(self.classes[rows], self.visits.legal[rows])
        chances = decided.chances(None if self.visits.usual is None else self.visits.usual[rows])
        return decided.line, (chances * self.losses[rows]).sum(axis=1)

    def loss_of(self, sheet: Lines) -> float:
        return float(self.losses_of(sheet)[1].sum())

    def proposals(self, sheet: Lines, *, may_insert: bool) -> list[Proposal]:
        """The best first."""
        deciding, losses = self.losses_of(sheet)
        by_line = np.bincount(deciding, losses, len(sheet) + 1)
        found: list[Proposal] = []
        for place in np.argsort(-by_line[:-1], kind="stable")[:_MOST_LINES].tolist():
            found += self._changes(sheet, place, deciding, losses)
        if may_insert:
            costliest = np.argsort(-by_line)[: _MOST_PLACES - 1]
            for place in {0, *costliest[by_line[costliest] > 0].tolist()}:
                found += self._insertions(sheet, place, deciding, losses)
        return sorted(found, key=lambda each: -each.merit)

    def _changes(self, sheet: Lines, place: int, deciding: Ints, losses: Floats) -> Iterator[Proposal]:
        line, own, without = sheet[place], deciding == place, (*sheet[:place], *sheet[place + 1 :])

        def with_line(changed: Line, gain: float, cost: float) -> Proposal:
            return Proposal((*sheet[:place], changed, *sheet[place + 1 :]), gain, cost)

        if line.avoided or not line.preferred:
            yield Proposal(without, float(losses.sum()) - self.loss_of(without), _TO_DELETE)
            return
        otherwise = losses.copy()
        otherwise[own] = self.losses_of(without, own)[1]
        is_last_resort = place == len(sheet) - 1 and not line.conditions
        if not is_last_resort:
            yield Proposal(without, float((losses - otherwise).sum()), _TO_DELETE)
        instead = np.where(self.visits.legal[own], self.losses[own], otherwise[own, np.newaxis])
        by_action = (losses[own, np.newaxis] - instead).sum(axis=0)
        for action in np.argsort(-by_action)[:2].tolist() if own.any() else ():
            if line.preferred != {action}:
                yield with_line(replace(line, preferred=frozenset([action])), by_action[action], 1.0)
        if not is_last_resort:
            for changed, gain, cost in self._other_conditions(line, place, deciding, otherwise):
                yield with_line(changed, gain, cost)

    def _other_conditions(
        self, line: Line, place: int, deciding: Ints, otherwise: Floats
    ) -> Iterator[tuple[Line, float, float]]:
        """The line with one condition moved, added or dropped; the gain of that, and its cost."""
        gains = self._gains(line.preferred, otherwise) * (deciding >= place)
        holds = {at: allowed[self.classes[:, at]] for at, allowed in line.conditions.items()}
        sums = self._sums(gains, deciding == place)
        for at, allowed in line.conditions.items():
            others = [each for other, each in holds.items() if other != at]
            rest = np.all([deciding >= place, *others], axis=0)
            sums[at] = np.bincount(self.classes[rest, at], gains[rest], len(allowed)).astype(np.float64)
        is_full = len(line.conditions) >= _MOST_CONDITIONS + (line.origin != INSERTED)
        for at, column in enumerate(self.columns):
            now = line.conditions.get(at, np.ones(column.count, np.bool_))
            if is_full and at not in line.conditions:
                continue
            for allowed in _moves(column, sums[at], now):
                conditions = {
                    other: each for other, each in (line.conditions | {at: allowed}).items() if not each.all()
                }
                cost = 1.0 if at in line.conditions else 1 + _cost_of(column)
                gain = float(sums[at] @ (1.0 * allowed - now))
                yield replace(line, conditions=conditions), gain, cost

    def _insertions(self, sheet: Lines, place: int, deciding: Ints, losses: Floats) -> Iterator[Proposal]:
        reaches = deciding >= place
        savings = np.maximum(losses[:, np.newaxis] - self.losses, 0) * self.visits.legal
        promise = savings[reaches].sum(axis=0)
        for action in np.argsort(-promise)[: min(np.count_nonzero(promise), _MOST_ACTIONS)].tolist():
            line, rows, cost = Line({}, frozenset([action])), reaches, _TO_INSERT
            gains = self._gains(line.preferred, losses)
            for _ in range(_MOST_CONDITIONS):
                if len(line.conditions) == len(self.columns):
                    break
                at, allowed = self._next_condition(gains, rows, line)
                if allowed.all():
                    break
                line = replace(line, conditions=line.conditions | {at: allowed})
                rows = rows & allowed[self.classes[:, at]]
                cost += _cost_of(self.columns[at])
                yield Proposal((*sheet[:place], line, *sheet[place:]), float(gains[rows].sum()), cost)
            if not line.conditions and place == len(sheet):
                yield Proposal((*sheet, line), float(gains[rows].sum()), cost)

    def _next_condition(self, gains: Floats, rows: Flags, line: Line) -> tuple[int, Flags]:
        options = self._best_sets(gains, rows, line)
        gain, at, allowed = max(options, key=lambda each: each[0] / (1 + _cost_of(self.columns[each[1]])))
        if gain <= 0:  # no one condition pays, but two may: so scale the losses to just cancel the gains
            won, lost = np.maximum(gains[rows], 0).sum(), np.maximum(-gains[rows], 0).sum()
            scaled = np.where(gains > 0, gains, gains * won / max(lost, 1e-300))
            _, at, allowed = max(self._best_sets(scaled, rows, line), key=lambda each: each[0])
        return at, allowed

    def _best_sets(self, gains: Floats, rows: Flags, line: Line) -> Iterator[tuple[float, int, Flags]]:
        """For each column that the line does not test: the most that it can gain, its place, and how."""
        for at, sums in enumerate(self._sums(gains, rows)):
            if at not in line.conditions:
                allowed = _best_set(self.columns[at], sums)
                yield float(sums @ allowed), at, allowed

    def _gains(self, actions: frozenset[int], otherwise: Floats) -> Floats:
        """Of taking one of these. Where none is legal, the line is passed over."""
        legal, losses = self.visits.legal[:, list(actions)], self.losses[:, list(actions)]
        return np.asarray(
            ((otherwise[:, np.newaxis] - losses) * legal).sum(axis=1) / np.maximum(legal.sum(axis=1), 1)
        )

    def _sums(self, gains: Floats, rows: Flags) -> list[Floats]:
        """For each column, by class."""
        rows = rows & (gains != 0)
        sums = np.bincount(
            self._slots[rows].ravel(), gains[rows].repeat(len(self.columns)), self._offsets[-1]
        )
        return np.split(sums.astype(np.float64), self._offsets[1:-1])


def _cost_of(column: Column) -> float:
    return _FOR_A_CONDITION + _FOR_ARITHMETIC * (column.is_new and isinstance(column.source, Expression))


def _best_set(column: Column, sums: Floats) -> Flags:
    """The classes of the largest sum: any words, or a range that is open-ended unless much is gained."""
    if not column.is_ordered:
        return sums > 0 if (sums > 0).any() and (sums < 0).any() else np.ones(column.count, np.bool_)
    running = np.r_[0, sums.cumsum()][column.edges]
    stop = int((running[1:] - np.minimum.accumulate(running[:-1])).argmax()) + 1
    start, last = int(running[:stop].argmin()), len(running) - 1
    slack = _FOR_A_CONDITION * abs(running[stop] - running[start]) / 2
    start = 0 if running[0] - running[start] <= slack else start
    stop = last if running[stop] - running[-1] <= slack else stop
    return column.between(column.edges[start], column.edges[stop])


def _moves(column: Column, sums: Floats, now: Flags) -> Iterator[Flags]:
    """New sets for a condition. Regrets mislead far from the sheet, so there are shorter moves too."""
    inside = np.flatnonzero(now)
    if not column.is_ordered or now.all() or not len(inside) or np.ptp(inside) >= len(inside):
        options = [
            _best_set(column, sums) if column.is_ordered or now.all() else (sums > 0) | (now & (sums == 0))
        ]
    else:
        start, stop, running = inside[0], min(inside[-1] + 1, column.count - 1), np.r_[0, sums.cumsum()]
        starts = _towards(start, column.edges[column.edges < stop], -running)
        stops = _towards(stop, column.edges[column.edges > start], running)
        options = [
            column.between(*each)
            for each in [*((new, stop) for new in starts), *((start, new) for new in stops)]
        ]
    for allowed in {each.tobytes(): each for each in [*options, np.ones_like(now)]}.values():
        if allowed.any() and (allowed != now).any():
            yield allowed


def _towards(edge: int, edges: Ints, worth: Floats) -> list[int]:
    """The best of the edges, or the nearest of equals; one halfway there; and a step each way."""
    at = int(np.abs(edges - edge).argmin())
    best = int(np.lexsort((np.abs(edges - edge), -worth[edges]))[0])
    steps = [at - 1, at + 1] if 0 < edge < len(worth) - 2 else []
    return [
        int(edges[each]) for each in dict.fromkeys([best, (at + best) // 2, *steps]) if 0 <= each < len(edges)
    ]
