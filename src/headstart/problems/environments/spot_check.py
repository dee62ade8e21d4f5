"""Checks a user's `P` against what a copy of their environment does.

Every pair that `P` can reach is tried many times, within whole episodes, so that what the state
leaves out shows too. Each outcome must be listed, and must come about as often as listed.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.problems.environments.interpreting import TERMINATED, TRUNCATED
from headstart.problems.environments.live import Driver
from headstart.problems.tables.table import Table
from headstart.progress import Progress

Outcome = tuple[int, float, bool]  # next state, reward, terminated
Listing = Mapping[tuple[int, int], Mapping[Outcome, float]]  # each pair's outcomes and their chances

_FEWEST_TRIES, _MOST_TRIES = 10, 2000  # of each pair
_PLANNED_STEPS, _MOST_STEPS = 60_000, 300_000
_MOST_SWEEPS = 50_000
_LONG_EPISODE = 2000
_FALSE_ALARM = 1e-6
_START = -1, -1  # stands for a reset among the pairs


class Untrue(InputError):
    """The environment did something that `P` does not say."""


class SpotCheck:
    """One walk through an environment. `run` raises `Untrue` at the first disagreement.

    Attributes:
        time_limit: The age at which the environment itself cuts episodes short, if it does.
    """

    def __init__(self, driver: Driver, listing: Listing, table: Table) -> None:
        starts = {(state, 0.0, False): chance for state, chance in enumerate(table.start.tolist()) if chance}
        self.time_limit: int | None = None
        self._driver, self._listing, self._table = driver, {**listing, _START: starts}, table
        self._actions = [np.flatnonzero(row).tolist() for row in table.legal]
        self._seen: dict[tuple[int, int], Counter[Outcome]] = {pair: Counter() for pair in self._listing}
        self._tries = np.zeros(table.legal.shape, np.int64)
        self._random = np.random.default_rng(0)
        self._state = self._age = self._oldest = self._steps = self._sweeps = 0

    def run(self) -> bool:
        """Whether every pair in reach has been tried often enough to trust `P`."""
        reachable = self._reachable()
        wanted = int(np.clip(_PLANNED_STEPS // reachable.sum(), _FEWEST_TRIES, _MOST_TRIES))
        for _ in range(_MOST_TRIES):
            self._reset()
        self._linger()
        if reachable.sum() * _FEWEST_TRIES > _MOST_STEPS:
            self._compare_frequencies()
            return False
        with Progress("Checking P", _MOST_STEPS) as progress:
            for tries in _FEWEST_TRIES, wanted:
                self._cover(reachable * tries, progress.advance)
        self._compare_frequencies()
        return bool((self._tries >= reachable * _FEWEST_TRIES).all())

    def _reachable(self) -> Any:
        reached = set(np.flatnonzero(self._table.start).tolist())
        frontier = list(reached)
        for state in frontier:
            ahead = {
                to for each in self._actions[state] for to, _, ends in self._listing[state, each] if not ends
            }
            frontier += ahead - reached
            reached |= ahead
        return self._table.legal & np.isin(np.arange(self._table.n_states), frontier)[:, None]

    def _linger(self) -> None:
        """Avoid endings for a while, to meet whatever depends on an episode's age."""
        for _ in range(2 * _LONG_EPISODE):
            state, actions = self._state, self._random.permutation(self._actions[self._state]).tolist()
            risks = [
                sum(p for (*_, ends), p in self._listing[state, each].items() if ends) for each in actions
            ]
            self._step(actions[risks.index(min(risks))])

    def _cover(self, wanted: Any, advance: Callable[[int], object]) -> None:
        """Take the actions that lack tries, and where none does, head for a state in which one does."""
        lacking: list[list[int]] = np.maximum(wanted - self._tries, 0).tolist()
        left, route = sum(map(sum, lacking)), [-1] * len(lacking)
        while left and self._steps < _MOST_STEPS and self._sweeps < _MOST_SWEEPS:
            state, row = self._state, lacking[self._state]
            if most := max(row):
                action = row.index(most)
                row[action], left = most - 1, left - 1
            else:
                if route[state] < 0:
                    route = self._route(np.asarray((wanted > self._tries).any(axis=1)))
                action = route[state]
            advance(1)
            if action < 0:
                self._steps += 1
                self._reset()
            else:
                self._step(action)

    def _route(self, goals: Any) -> list[int]:
        """For each state, the action most likely to reach a goal soon; -1 at a goal, or far from any."""
        table, pairs = self._table, self._table.pair
        goes_on = 0.9 * table.probability * ~table.done
        nearness, spare = goals.astype(np.float64), 10
        while spare:
            self._sweeps += 1 + len(pairs) // 10_000
            q = np.bincount(pairs, goes_on * nearness[table.next_state], table.legal.size)
            q = q.reshape(table.legal.shape)
            before, nearness = nearness, np.maximum(goals, q.max(axis=1))
            spare -= bool(nearness[self._state] > 0 or np.count_nonzero(nearness) == np.count_nonzero(before))
        route: list[int] = np.where(goals | (nearness == 0), -1, q.argmax(axis=1)).tolist()
        return route

    def _reset(self) -> None:
        self._state, _, _ = self._driver.reset(int(self._random.integers(2**31)))
        self._age = 0
        self._note(_START, (self._state, 0.0, False))
        self._compare_actions()

    def _step(self, action: int) -> None:
        pair = self._state, action
        self._state, reward, flags = self._driver.step(action)
        self._tries[pair] += 1
        self._steps, self._age = self._steps + 1, self._age + 1
        self._note(pair, (self._state, reward, bool(flags & TERMINATED)))
        if flags & TRUNCATED:
            if self._age <= self._oldest or self.time_limit not in (None, self._age):
                raise Untrue("the environment cuts episodes short at no fixed step")
            self.time_limit = self._age
        elif not flags & TERMINATED:
            self._oldest = max(self._oldest, self._age)
            self._compare_actions()
        if flags & (TERMINATED | TRUNCATED) or self._age == _LONG_EPISODE:
            self._reset()

    def _note(self, pair: tuple[int, int], outcome: Outcome) -> None:
        if outcome not in self._listing[pair]:
            state, reward, ends = outcome
            alike = [each for each in self._listing[pair] if each[0] == state and each[2] == ends]
            alike = [each for each in alike if math.isclose(each[1], reward, rel_tol=1e-6)]  # as in float32
            if not alike:
                raise Untrue(f"{_text(pair, outcome)}, which is not listed")
            outcome = alike[0]
        self._seen[pair][outcome] += 1

    def _compare_actions(self) -> None:
        listed, masked = self._actions[self._state], self._driver.interpreter.told.get(self._state)
        if not listed or (masked is not None and np.flatnonzero(masked).tolist() != listed):
            raise Untrue(f"P's actions in state {self._state} are not those that are legal")

    def _compare_frequencies(self) -> None:
        """Test each outcome alone, and all that are listed alike together, which shows smaller faults."""
        from scipy.special import bdtr

        groups: dict[Any, list[tuple[int, int, float, Any]]] = {}
        for pair, outcomes in self._listing.items():
            tries, total = self._seen[pair].total(), sum(outcomes.values())
            for place, (outcome, chance) in enumerate(outcomes.items() if tries else ()):
                count = self._seen[pair][outcome], tries, chance / total, (pair, outcome)
                for key in (pair, outcome), (place, round(chance / total, 9)):
                    groups.setdefault(key, []).append(count)
        for group in groups.values():
            hits, tries, chance = sum(each[0] for each in group), sum(each[1] for each in group), group[0][2]
            tail = min(bdtr(hits, tries, chance), bdtr(tries - hits, tries, 1 - chance))
            if tail < _FALSE_ALARM / len(groups):
                where = _text(*group[0][3]) + (", as did others like it," if len(group) > 1 else "")
                raise Untrue(f"{where} {hits:,} times in {tries:,}, but the listed chance is {chance:.3g}")


def _text(pair: Sequence[int], outcome: Outcome) -> str:
    if pair == _START:
        return f"an episode started in state {outcome[0]}"
    ending = ", and ended" if outcome[2] else ""
    return f"action {pair[1]} in state {pair[0]} led to state {outcome[0]} with reward {outcome[1]:g}{ending}"
