"""What `refine` found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from headstart.advice.loading import load_advice
from headstart.arrays import Flags, Floats
from headstart.auditing.regions import best_region
from headstart.evaluation.gain import Gain
from headstart.policies.feature_policies import AdvicePolicy
from headstart.policies.policy import Policy
from headstart.policies.states import StateReader
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.spaces.features import Feature
from headstart.refining.columns import plain_features
from headstart.refining.edits import Slot, kind_of, sheet_with
from headstart.refining.judges.judge import Visits
from headstart.refining.lines import Decided, Decider, Lines
from headstart.refining.sheets import SheetLayout

_EDIT_COLUMNS = "line", "kind", "before", "after", "gain", "share", "where", "decisions"


@dataclass(frozen=True, eq=False)
class Draft:
    """The result of a search.

    Attributes:
        edits: The slots whose edits are made, in order of their `shares` of the gain.
        visits: In the model, those of the old sheet if there was one, and of the new.
    """

    layout: SheetLayout
    slots: list[Slot]
    edits: list[int]
    shares: Floats
    features: Sequence[Feature]
    visits: list[Visits]

    @property
    def sheet(self) -> Lines:
        return sheet_with(self.slots, self.edits)

    @cached_property
    def met(self) -> Visits:
        """The situations that arise under either sheet."""
        return Visits.joined([each.weighing(1 / len(self.visits)) for each in self.visits])

    def decided(self, edits: Sequence[int]) -> Decided:
        """In the states `met`, with these edits made."""
        decider = Decider([sheet_with(self.slots, edits)], self.layout.columns, self.met.legal.shape[1])
        return decider.in_states(self.met.x, self.met.legal)

    def touched_by(self, edit: int) -> Flags:
        """The states in which the new sheet would act otherwise without it."""
        others = [each for each in self.edits if each != edit]
        return np.asarray((self.decided(self.edits).options != self.decided(others).options).any(axis=1))


@dataclass(frozen=True, eq=False, repr=False)
class RefinementFindings:
    """
    Attributes:
        gain: Of `rules` over what was given.
        is_better: Whether that gain is shown.
        rejected: The gain of edits that were tested and not made, if there were any.
        env_steps: All steps of the environment.
    """

    name: str
    problem: Problem
    draft: Draft
    gain: Gain
    is_better: bool
    rejected: Gain | None
    env_steps: int
    baseline: str

    @cached_property
    def rules(self) -> pd.DataFrame:
        """The sheet, which `load_advice` takes."""
        return self.draft.layout.frame(self.draft.sheet)

    @cached_property
    def edits(self) -> pd.DataFrame:
        """A row for each line that changes, with its `gain` on top of those before it.

        `share` is of the whole gain, by the model. It acts mainly `where` it says, in a share of `decisions`.
        """
        draft, gain = self.draft, self.gain
        whole = gain.episode_return if math.isfinite(gain.episode_return) else gain.value
        is_listed = self.is_better or draft.layout.reader is not None
        rows = [self._edit(*each, whole) for each in zip(draft.edits, draft.shares, strict=True) if is_listed]
        return pd.DataFrame(rows, columns=_EDIT_COLUMNS)

    def to_policy(self) -> Policy:
        """The sheet as a function of raw observations. It gives None where the sheet is silent."""
        problem, advice = self.problem, load_advice(self.rules, self.problem)
        if advice.adviser is not None:
            return AdvicePolicy(StateReader.of(problem, (advice,)), problem.uses_masks)
        weights = advice.action_weights(problem.legal)
        return Policy.of(problem, np.where(weights.any(axis=1), weights.argmax(axis=1), NO_ACTION))

    def to_dict(self) -> dict[str, object]:
        tables = {name: getattr(self, name).to_dict("records") for name in ("edits", "rules")}
        return {
            "gain": self.gain.to_dict(),
            "is_better": self.is_better,
            "env_steps": self.env_steps,
            **tables,
        }

    def _edit(self, place: int, share: float, whole: float) -> tuple[object, ...]:
        draft, slot = self.draft, self.draft.slots[place]
        before, after = (draft.layout.words(line) if line else "" for line in slot)
        touched = draft.touched_by(place)
        return (
            self._line(place),
            kind_of(slot),
            before,
            after,
            share * whole,
            share,
            self._where(touched),
            float(draft.met.weights @ touched),
        )

    def _line(self, place: int) -> str:
        slots, layout = self.draft.slots, self.draft.layout
        if layout.reader is None:
            return f"rule {len(sheet_with(slots[: place + 1], self.draft.edits))}"
        following = next((slot.before for slot in slots[place:] if slot.before), None)
        if following is None:
            return "at the end"
        return "above " * (slots[place].before is None) + layout.place_of(following.origin)

    def _where(self, touched: Flags) -> str:
        """The box that best fits them."""
        draft, places = self.draft, plain_features(self.draft.features)
        gains = np.where(touched, 1.0, -0.5) * draft.met.weights
        features, everywhere = [draft.features[at] for at in places], np.ones(len(gains), np.bool_)
        return " and ".join(best_region(features, draft.met.x[:, places], gains, everywhere).conditions)
