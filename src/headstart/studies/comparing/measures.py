"""How two sets of learning curves differ. Curves are seeds x checkpoints, and pair up by seed."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.studies.runs import Runs
from headstart.studies.statistics import ROUNDING, Estimate, mean_interval, paired_differences

Verdict = Literal["helps", "hurts", "no clear difference"]

_CHECKPOINTS_AT_TARGET = 3


@dataclass(frozen=True)
class Measure:
    """A figure for each arm, and guided less unguided, each with a 95% interval."""

    without_advice: Estimate
    guided: Estimate
    difference: Estimate

    @classmethod
    def of(cls, without_advice: Floats, guided: Floats) -> Self:
        gaps = paired_differences(guided, without_advice)
        return cls(mean_interval(without_advice), mean_interval(guided), mean_interval(gaps))


def verdict_from(time_ahead: Measure) -> Verdict:
    if time_ahead.difference.low > 0:
        return "helps"
    return "hurts" if time_ahead.difference.high < 0 else "no clear difference"


def shares_of_time_ahead(ours: Runs, theirs: Runs, target: float, until: float) -> Floats:
    """For each seed, the share of the steps up to `until` in which our run had the better policy.

    Values at the target or above are equal, and no margin counts for more than another: one dreadful early
    policy must not outweigh all that follows. A stretch is judged by its end, so step 0 has no say.
    """
    shares = []
    for steps, values, other_steps, other_values in zip(
        ours.step, ours.value, theirs.step, theirs.value, strict=True
    ):
        ends = np.union1d(steps, other_steps).clip(max=until)
        mine, yours = (
            np.minimum(curve, target)[marks.searchsorted(ends[1:])]
            for marks, curve in ((steps, values), (other_steps, other_values))
        )
        shares.append(np.diff(ends) @ (paired_differences(mine, yours) > 0) / until)
    return np.array(shares)


def mean_heights(steps: Ints, values: Floats, until: float) -> Floats:
    """The area under each curve up to the step `until`, divided by that many steps."""
    heights = []
    for marks, curve in zip(steps, values, strict=True):
        cut = np.append(marks[marks < until], until)
        heights.append(np.trapezoid(np.interp(cut, marks, curve), cut) / until)
    return np.array(heights)


def steps_to_reach(steps: Ints, values: Floats, target: float) -> tuple[Floats, int]:
    """When each run first holds the target for three checkpoints or to its end, and how many never do.

    Those count as having taken all of their steps, so a mean of these is a lower bound.
    """
    reached = values >= target - ROUNDING * abs(target)
    holds = reached.copy()
    for ahead in range(1, _CHECKPOINTS_AT_TARGET):
        holds[:, :-ahead] &= reached[:, ahead:]
    ever = holds.any(axis=1)
    first = np.where(ever, holds.argmax(axis=1), -1)
    return steps[np.arange(len(steps)), first].astype(np.float64), int(np.sum(~ever))
