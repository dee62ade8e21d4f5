"""One source of know-how, in the form that every learner reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from headstart.advice.dataset import Dataset
from headstart.arrays import Flags, Floats, Ints
from headstart.checks import MAX_REWARD
from headstart.errors import InputError
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import Values
from headstart.problems.tables.table import SUM_TOLERANCE

NO_RULE = -1
SILENCE = {"preference": 0.0, "q": np.nan, "potential": np.nan, "rule_of": NO_RULE}
"""The arrays of `Advice`, and what each holds where it says nothing."""


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """What one source says about a problem. Get one from `load_advice`. It may be silent anywhere.

    The arrays are there only where an entry for each state says all that the source does.

    Attributes:
        name: What reports call this source.
        preference: States x actions. Above 0 is preferred (1, or a probability), below 0 is
            avoided, and 0 is silent.
        q: States x actions of values, NaN where silent.
        potential: A value for each state, NaN where silent.
        rules: The text of each rule, if the advice came from rules.
        rule_of: States x actions: the rule behind each preference, or `NO_RULE`.
        experience: Logged steps with their rewards, if the advice came from a log that has them.
        adviser: On a live environment, the function, rules or log itself, to ask about raw observations.
    """

    name: str = "advice"
    preference: Floats | None = None
    q: Floats | None = None
    potential: Floats | None = None
    rules: tuple[str, ...] = ()
    rule_of: Ints | None = None
    experience: Dataset | None = None
    adviser: "Adviser | None" = field(default=None, compare=False)

    @property
    def is_tabulated(self) -> bool:
        return self.adviser is None or bool(self.arrays)

    @property
    def outline(self) -> "Advice":
        """Advice that has an array of each kind that this source gives."""
        return self if self.adviser is None or self.is_tabulated else self.adviser.outline

    @property
    def arrays(self) -> dict[str, Any]:
        """Those that it has, by name."""
        return {name: array for name in SILENCE if (array := getattr(self, name)) is not None}

    def rows(self, states: Any) -> "Advice":
        """What the arrays say of some states."""
        arrays = {name: array[states] for name, array in self.arrays.items()}
        return Advice(self.name, rules=self.rules, **arrays)

    def without_spare_adviser(self) -> Self:
        """Without the adviser, if the arrays say the same."""
        return replace(self, adviser=None) if self.adviser is not None and self.is_tabulated else self

    def check_fits(self, problem: Problem) -> None:
        """Refuse advice that was made for another problem, or whose numbers are unusable."""
        for kind, array in self.arrays.items():
            shape = problem.shape[:1] if kind == "potential" else problem.shape
            if np.shape(array) != shape:
                raise InputError(
                    f"{self.name}: {kind} has shape {np.shape(array)}; the problem needs {shape}"
                )
            if (np.abs(array) > MAX_REWARD).any() or (kind == "preference" and np.isnan(array).any()):
                raise InputError(f"{self.name}: {kind} holds a number that is not finite")
        if self.experience is not None:
            self.experience.check_fits(self.name, problem)
        if self.adviser is not None and not self.is_tabulated and not self.adviser.fits(problem):
            raise InputError(f"{self.name} was loaded for a problem with other features or actions")

    def coverage(self) -> pd.DataFrame:
        """A row for each rule: its text, and in how many states it decides. With 0, it never applies.

        Where states are not listed, those that no condition tells apart count as one.
        """
        if self.adviser is not None and not self.is_tabulated:
            return self.adviser.coverage()
        states = np.zeros(len(self.rules), np.int64)
        if self.rule_of is not None:
            ordered = np.sort(self.rule_of, axis=1)
            once_a_state = np.diff(ordered, axis=1, prepend=NO_RULE) > 0
            states = np.bincount(ordered[once_a_state], minlength=len(self.rules))
        return pd.DataFrame({"rule": self.rules, "states": states})

    def action_weights(self, legal: Flags) -> Floats:
        """States x actions: how likely the advice is to take each action; a row of zeros where silent.

        Stated preferences come first, then the best of the Q-values. Where actions are only
        avoided, the others share the weight.
        """
        weights = np.zeros(legal.shape)
        allowed = legal if self.preference is None else legal & (self.preference >= 0)
        if self.preference is not None:
            weights = np.where(allowed, self.preference, 0.0)
        if self.q is not None:
            known = allowed & ~np.isnan(self.q)
            values = np.where(known, self.q, -np.inf)
            best = known & (values >= values.max(axis=1, keepdims=True))
            weights = np.where(weights.any(axis=1, keepdims=True), weights, best)
        avoids = (allowed != legal).any(axis=1, keepdims=True)
        weights = np.where(weights.any(axis=1, keepdims=True), weights, allowed & avoids)
        return normalised(weights)

    def state_values(self, legal: Flags) -> Floats | None:
        """A value for each state, from the potential or else the best Q-value; NaN where silent."""
        if self.q is None:
            return self.potential
        best: Floats = np.fmax.reduce(np.where(legal, self.q, np.nan), axis=1)
        return best if self.potential is None else np.where(np.isnan(self.potential), best, self.potential)

    def __repr__(self) -> str:
        kinds = [kind for kind in ("preference", "q", "potential") if getattr(self.outline, kind) is not None]
        kinds += ["experience"] * (self.experience is not None)
        return f"<Advice {self.name}: {', '.join(kinds) or 'silent'}>"


class Answer(NamedTuple):
    """What a source says of one state: arrays of one row and, if actions are continuous, the very action."""

    advice: Advice
    raw_action: Any = None


class Adviser(ABC):
    """A source that is asked about one state at a time, as the environment shows it."""

    outline: Advice
    """Any answer that has an array of each kind that it gives."""

    @abstractmethod
    def ask(self, observation: Any, values: Values, legal: Flags) -> Answer:
        """Equal answers should hold the very same `Advice`, so that what follows from it can be kept."""

    def fits(self, problem: Problem) -> bool:
        outline = self.outline.q if self.outline.preference is None else self.outline.preference
        return outline is None or outline.shape[1] == problem.n_actions

    def coverage(self) -> pd.DataFrame:
        return Advice().coverage()


def pooled_weights(sources: tuple[Advice, ...], legal: Flags) -> Floats:
    """States x actions: the preference of several sources together. See `Advice.action_weights`."""
    return normalised(sum((source.action_weights(legal) for source in sources), np.zeros(legal.shape)))


def pooled_values(sources: tuple[Advice, ...], legal: Flags) -> Floats:
    """The mean of the values that the sources give each state; 0 where all are silent."""
    stated = [values for source in sources if (values := source.state_values(legal)) is not None]
    stated = stated or [np.zeros(len(legal))]
    mean: Floats = np.nansum(stated, axis=0) / np.maximum((~np.isnan(stated)).sum(axis=0), 1)
    return mean


def normalised(weights: Floats) -> Floats:
    """Each row scaled to sum to 1; rows of zeros stay so."""
    totals = weights.sum(axis=1, keepdims=True)
    scaled: Floats = weights / np.where(totals > 0, totals, 1.0)
    return scaled


def are_distributions(chances: Floats) -> Flags:
    """Which rows are probabilities that sum to 1, or else all 0."""
    with np.errstate(invalid="ignore"):
        sums = chances.sum(axis=1)
    return np.asarray((chances >= 0).all(axis=1) & ((np.abs(sums - 1) <= SUM_TOLERANCE) | (sums == 0)))
