"""Rules, once read from their sheet, and what they advise in any states."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.advice import NO_RULE, SILENCE, Advice, Adviser, Answer, normalised
from headstart.advice.expressions import Expression
from headstart.advice.matching import Conditions
from headstart.advice.partitions import Partition
from headstart.arrays import Flags, Floats, Ints
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import Values

NEVER = np.iinfo(np.int64).max  # the row of a rule that does not exist: every real rule comes first

_MOST_COUNTED = 1_000_000
_MOST_REMEMBERED = 100_000


@dataclass(frozen=True, eq=False)
class Rules:
    conditions: Conditions

    def advice(self, classes: Ints, legal: Flags) -> Advice:
        """For states that have these classes and legal actions."""
        raise NotImplementedError

    def _first(self, classes: Ints, rows: Ints) -> Ints:
        """For each state, the lowest of the `rows` of the conditions that it meets, or `NEVER`."""
        first = np.full((len(classes), *rows.shape[1:]), NEVER)
        for states, conditions in self.conditions.matches(classes):
            first[states] = np.minimum(first[states], rows[conditions])
        return first


@dataclass(frozen=True, eq=False)
class PreferenceRules(Rules):
    """In each state the first rule that prefers an open action wins. Earlier rules may close some."""

    rows: Ints  # conditions x (preferring, avoiding) x actions: the first row that does so
    texts: tuple[str, ...]

    def advice(self, classes: Ints, legal: Flags) -> Advice:
        preferring, avoiding = np.where(legal, self._first(classes, self.rows).swapaxes(0, 1), NEVER)
        preferring[avoiding < preferring] = NEVER
        winner = preferring.min(axis=1, keepdims=True)
        preferred, avoided = (preferring == winner) & (winner != NEVER), avoiding < winner
        return Advice(
            preference=preferred.astype(np.float64) - avoided,
            rules=self.texts,
            rule_of=np.where(preferred, preferring, np.where(avoided, avoiding, NO_RULE)),
        )


@dataclass(frozen=True, eq=False)
class QRules(Rules):
    """Each action has the value of the first row that names it."""

    rows: Ints  # conditions x actions
    values: Floats  # by row

    def advice(self, classes: Ints, legal: Flags) -> Advice:
        return Advice(q=looked_up(self.values, np.where(legal, self._first(classes, self.rows), NEVER)))


@dataclass(frozen=True, eq=False)
class FirstMatchRules(Rules):
    """The first condition that a state meets says all."""

    by_condition: Advice  # with one more row, which is silent
    are_probabilities: bool = False

    def advice(self, classes: Ints, legal: Flags) -> Advice:
        first = self._first(classes, np.arange(len(self.conditions)))
        advice = self.by_condition.rows(first.clip(max=len(self.conditions)))
        for name, array in advice.arrays.items():
            if name != "potential":
                array[~legal] = SILENCE[name]
        if self.are_probabilities and advice.preference is not None:
            return replace(advice, preference=normalised(advice.preference))
        return advice


@dataclass(frozen=True, eq=False)
class RuleAdviser(Adviser):
    """Tests the rules' conditions on raw features.

    Attributes:
        places: Of each column's feature among the problem's; or the arithmetic on some.
        raw_actions: Where actions are continuous, the one that each row names, or None.
    """

    rules: Rules
    places: tuple[int | Expression, ...]
    partitions: tuple[Partition, ...]
    outline: Advice
    raw_actions: tuple[Any, ...] = ()

    def ask(self, observation: Any, values: Values, legal: Flags) -> Answer:
        classes = tuple([class_of(pick(values)) for pick, class_of in self._readers])
        if (answer := self._known.get(key := (classes, legal.tobytes()))) is None:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            answer = self._known[key] = self._answer(
                self.rules.advice(np.array([classes]), legal[np.newaxis])
            )
        return answer

    def fits(self, problem: Problem) -> bool:
        own = {place: each.feature for place, each in zip(self.places, self.partitions, strict=True)}
        own = {place: feature for place, feature in own.items() if isinstance(place, int)}
        return own.items() <= set(enumerate(problem.features.each)) and super().fits(problem)

    def coverage(self) -> pd.DataFrame:
        counts = [each.count for each in self.partitions]
        if math.prod(counts) > _MOST_COUNTED or self.outline.rule_of is None:
            return pd.DataFrame({"rule": self.outline.rules, "states": np.nan})
        classes = np.array(np.unravel_index(np.arange(math.prod(counts)), counts)).T
        legal = np.ones((len(classes), self.outline.rule_of.shape[1]), np.bool_)
        return self.rules.advice(classes, legal).coverage()

    def _answer(self, advice: Advice) -> Answer:
        content = b"".join(array.tobytes() for array in advice.arrays.values())
        raw_action = None
        if self.raw_actions and advice.preference is not None and advice.rule_of is not None:
            preferred = advice.rule_of[advice.preference > 0]
            raw_action = self.raw_actions[preferred[0]] if len(preferred) == 1 else None
        return self._distinct.setdefault(content, Answer(advice, raw_action))

    @cached_property
    def _readers(self) -> list[tuple[Any, Any]]:
        picks = (itemgetter(place) if isinstance(place, int) else place.of for place in self.places)
        return [(pick, each.class_of) for pick, each in zip(picks, self.partitions, strict=True)]

    @cached_property
    def _known(self) -> dict[Any, Answer]:
        return {}

    @cached_property
    def _distinct(self) -> dict[bytes, Answer]:
        return {}


def looked_up(numbers: Floats, rows: Ints) -> Floats:
    """The number in each of these rows, and NaN for `NEVER`."""
    return np.append(numbers, np.nan)[np.minimum(rows, len(numbers))]
