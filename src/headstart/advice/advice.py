"""One source of know-how, in the form that every learner reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from headstart.advice.dataset import Dataset
from headstart.arrays import Flags, Floats, Ints
from headstart.checks import MAX_REWARD
from headstart.errors import InputError
from headstart.problems.problem import Problem
from headstart.problems.tables.table import SUM_TOLERANCE

NO_RULE = -1


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """What one source says about a problem. Get one from `load_advice`. It may be silent anywhere.

    Attributes:
        name: What reports call this source.
        preference: States x actions. Above 0 is preferred (1, or a probability), below 0 is
            avoided, and 0 is silent.
        q: States x actions of values, NaN where silent.
        potential: A value for each state, NaN where silent.
        rules: The text of each rule, if the advice came from rules.
        rule_of: States x actions: the rule behind each preference, or `NO_RULE`.
        experience: Logged steps with their rewards, if the advice came from a log that has them.
    """

    name: str = "advice"
    preference: Floats | None = None
    q: Floats | None = None
    potential: Floats | None = None
    rules: tuple[str, ...] = ()
    rule_of: Ints | None = None
    experience: Dataset | None = None

    def check_fits(self, problem: Problem) -> None:
        """Refuse advice that was made for another problem, or whose numbers are unusable."""
        shapes = {"preference": problem.shape, "q": problem.shape, "potential": problem.shape[:1]}
        for field, shape in (shapes | {"rule_of": problem.shape}).items():
            array = getattr(self, field)
            if array is None:
                continue
            if np.shape(array) != shape:
                raise InputError(
                    f"{self.name}: {field} has shape {np.shape(array)}; the problem needs {shape}"
                )
            if (np.abs(array) > MAX_REWARD).any() or (field == "preference" and np.isnan(array).any()):
                raise InputError(f"{self.name}: {field} holds a number that is not finite")
        if self.experience is not None:
            self.experience.check_fits(self.name, problem.shape)

    def coverage(self) -> pd.DataFrame:
        """A row for each rule: its text, and in how many states it decides. With 0, it never applies."""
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
        parts = ("preference", "q", "potential", "experience")
        kinds = [kind for kind in parts if getattr(self, kind) is not None]
        return f"<Advice {self.name}: {', '.join(kinds) or 'silent'}>"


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
