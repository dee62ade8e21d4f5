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
        visits = self.visits
        decided = Decider([sheet], self.columns, self.losses.shape[1]).in_classes(
            self.classes[rows], visits.legal[rows]
        )
        return decided.line, (
            decided.chances(None if visits.usual is None else visits.usual[rows]) * self.losses[rows]
        ).sum(axis=1)

    def proposals(self, sheet: Lines, *, may_insert: bool) -> list[Proposal]:
        """The best first."""
        deciding, losses = self.losses_of(sheet)
        by_line = np.bincount(deciding, losses, len(sheet) + 1)
        found = [
            each
            for place in np.argsort(-by_line[:-1], kind="stable")[:_MOST_LINES].tolist()
            for each in self._changes(sheet, place, deciding, losses)
        ]
        if may_insert:
            costly = [
                place for place in np.argsort(-by_line)[: _MOST_PLACES - 1].tolist() if by_line[place] > 0
            ]
            found += [
                each for place in {0, *costly} for each in self._insertions(sheet, place, deciding, losses)
            ]
        return sorted(found, key=lambda each: -each.merit)

    def _changes(self, sheet: Lines, place: int, deciding: Ints, losses: Floats) -> Iterator[Proposal]:
        line, own, without = sheet[place], deciding == place, (*sheet[:place], *sheet[place + 1 :])

        def with_line(changed: Line, gain: float, cost: float) -> Proposal:
            return Proposal((*sheet[:place], changed, *sheet[place + 1 :]), gain, cost)

        if line.avoided or not line.preferred:
            yield Proposal(without, float(losses.sum() - self.losses_of(without)[1].sum()), _TO_DELETE)
            return
        otherwise = losses.copy()
        otherwise[own] = self.losses_of(without, own)[1]
        is_last_resort = place == len(sheet) - 1 and not line.conditions
        if not is_last_resort:
            yield Proposal(without, float((losses - otherwise).sum()), _TO_DELETE)
        by_action = (
            losses[own, np.newaxis]
            - np.where(self.visits.legal[own], self.losses[own], otherwise[own, np.newaxis])
        ).sum(axis=0)
        for action in np.argsort(-by_action)[:2].tolist() if own.any() else ():
            if line.preferred != {action}:
                yield with_line(replace(line, preferred=frozenset([action])), by_action[action], 1.0)
        if is_last_resort:
            return

        gains = self._gains(line.preferred, otherwise) * (deciding >= place)
        holds = {at: allowed[self.classes[:, at]] for at, allowed in line.conditions.items()}
        sums = self._sums(gains, own)
        for at, allowed in line.conditions.items():
            rest = np.all(
                [deciding >= place, *(each for other, each in holds.items() if other != at)], axis=0
            )
            sums[at] = np.bincount(self.classes[rest, at], gains[rest], len(allowed)).astype(np.float64)
        for at, column in enumerate(self.columns):
            now = line.conditions.get(at, np.ones(column.count, np.bool_))
            if at not in line.conditions and len(line.conditions) >= _MOST_CONDITIONS + (
                line.origin != INSERTED
            ):
                continue
            for allowed in _moves(column, sums[at], now):
                conditions = {
                    other: each for other, each in (line.conditions | {at: allowed}).items() if not each.all()
                }
                cost = 1.0 if at in line.conditions else 1 + _cost_of(column)
                gain = float(sums[at] @ (1.0 * allowed - now))
                yield with_line(replace(line, conditions=conditions), gain, cost)

    def _insertions(self, sheet: Lines, place: int, deciding: Ints, losses: Floats) -> Iterator[Proposal]:
        reaches = deciding >= place
        promise = (np.maximum(losses[:, np.newaxis] - self.losses, 0) * self.visits.legal)[reaches].sum(
            axis=0
        )
        for action in np.argsort(-promise)[: min(np.count_nonzero(promise), _MOST_ACTIONS)].tolist():
            line, rows, cost = Line({}, frozenset([action])), reaches, _TO_INSERT
            gains = self._gains(line.preferred, losses)
            for _ in range(_MOST_CONDITIONS):
                options = [
                    (sums @ (allowed := _best_set(column, sums)), at, allowed)
                    for at, (column, sums) in enumerate(
                        zip(self.columns, self._sums(gains, rows), strict=True)
                    )
                    if at not in line.conditions
                ]
                if not options:
                    break
                gain, at, allowed = max(
                    options, key=lambda each: each[0] / (1 + _cost_of(self.columns[each[1]]))
                )
                if gain <= 0:  # no one condition pays, but two may: so go where there is most to gain
                    at, allowed = self._richest(gains, rows, line)
                if allowed.all():
                    break
                line, rows = (
                    replace(line, conditions=line.conditions | {at: allowed}),
                    rows & allowed[self.classes[:, at]],
                )
                cost += _cost_of(self.columns[at])
                yield Proposal((*sheet[:place], line, *sheet[place:]), float(gains[rows].sum()), cost)
            if not line.conditions and place == len(sheet):
                yield Proposal((*sheet, line), float(gains[rows].sum()), cost)

    def _richest(self, gains: Floats, rows: Flags, line: Line) -> tuple[int, Flags]:
        """The best condition, were the losses scaled to just cancel the gains."""
        won, lost = np.maximum(gains[rows], 0).sum(), np.maximum(-gains[rows], 0).sum()
        every = self._sums(np.where(gains > 0, gains, gains * won / max(lost, 1e-300)), rows)
        sets = {
            at: _best_set(column, every[at])
            for at, column in enumerate(self.columns)
            if at not in line.conditions
        }
        at = max(sets, key=lambda each: every[each] @ sets[each])
        return at, sets[at]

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
    start, stop = (
        0 if running[0] - running[start] <= slack else start,
        last if running[stop] - running[-1] <= slack else stop,
    )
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
