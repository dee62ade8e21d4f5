"""Advice from logged decisions, in states that the log need not hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice, Adviser, Answer, normalised
from headstart.arrays import Flags, Floats, Ints
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import Feature, Values

_NEIGHBOURS = 5
_OUT_OF_REACH = 1e6  # in standard deviations: how far apart two words or texts are


@dataclass(frozen=True, eq=False)
class NearestDecisions(Adviser):
    """What the log did in this state or, with continuous features, in the few that are nearest to it.

    Numbers are measured in their standard deviations. Words and texts must be the same.
    """

    features: tuple[Feature, ...]
    states: pd.DataFrame
    counts: Ints  # states x actions

    @cached_property
    def outline(self) -> Advice:  # type: ignore[override]
        return Advice(preference=np.zeros((1, self.counts.shape[1])))

    def ask(self, observation: Any, values: Values, legal: Flags) -> Answer:
        point = list(values)
        for at, codes in self._text_codes.items():
            point[at] = codes.get(point[at], -1)
        is_measured = any(each.kind == "continuous" for each in self.features)
        count, reach = (_NEIGHBOURS, _OUT_OF_REACH / 2) if is_measured else (1, 1e-12)
        _, rows = self._tree.query(point * self._scale, range(1, count + 1), distance_upper_bound=reach)
        counts = self.counts[rows[rows < len(self.counts)]].sum(axis=0, keepdims=True)
        if (key := counts.tobytes()) not in self._known:
            self._known[key] = Answer(Advice(preference=normalised(counts.astype(np.float64))))
        return self._known[key]

    def fits(self, problem: Problem) -> bool:
        return self.features == problem.features.each and super().fits(problem)

    @cached_property
    def _text_codes(self) -> dict[int, dict[str, int]]:
        texts = {at: self.states[each.name] for at, each in enumerate(self.features) if each.kind == "text"}
        return {at: {text: code for code, text in enumerate(cells.unique())} for at, cells in texts.items()}

    @cached_property
    def _points(self) -> Floats:
        coded = {
            self.features[at].name: self.states.iloc[:, at].map(codes)
            for at, codes in self._text_codes.items()
        }
        return np.asarray(self.states.assign(**coded), np.float64)

    @cached_property
    def _scale(self) -> Floats:
        spread = self._points.std(axis=0)
        are_names = [each.kind == "text" or bool(each.words) for each in self.features]
        return np.where(are_names, _OUT_OF_REACH, 1 / np.where(spread > 0, spread, 1))

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._points * self._scale)

    @cached_property
    def _known(self) -> dict[bytes, Answer]:
        return {}
