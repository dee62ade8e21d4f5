"""By how much one policy beats another."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.evaluation.evaluating import Evaluation, evaluate, evaluation_of, unanimous
from headstart.evaluation.rollouts import Rollouts, length_that_matters, roll_out_together
from headstart.intervals import skewed_interval
from headstart.policies.policy import Policy
from headstart.problems.problem import Problem
from headstart.progress import Progress

_FEWEST_PAIRS, _MOST_PAIRS = 50, 10_000
_LIVE_STEPS, _COMPILED_STEPS = 100_000, 4_000_000
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Gain:
    """What a new policy earns over the one that it would replace.

    Attributes:
        value: The gain in discounted return, with its 95% `interval`.
        episode_return: The gain in plain return, with its `episode_return_interval`; NaN where
            episodes need not end.
        before, after: What each of the two earns.
        episodes: How many pairs of episodes it rests on; 0 where it is exact.
        steps: The environment steps that those took.
    """

    value: float
    interval: tuple[float, float]
    episode_return: float
    episode_return_interval: tuple[float, float]
    before: Evaluation
    after: Evaluation
    episodes: int = 0
    steps: int = 0

    @classmethod
    def exact(cls, before: Evaluation, after: Evaluation) -> Self:
        value, plain = (
            _difference(getattr(after, name), getattr(before, name)) for name in ("value", "episode_return")
        )
        plain = plain if math.isfinite(before.episode_return + after.episode_return) else math.nan
        return cls(value, (value, value), plain, (plain, plain), before, after)

    @classmethod
    def sampled(cls, before: Rollouts, after: Rollouts, *, has_time_limit: bool) -> Self:
        gains, plain = after.discounted - before.discounted, after.plain - before.plain
        if not has_time_limit and before.truncations + after.truncations:
            plain = plain * math.nan
        return cls(
            float(gains.mean()),
            skewed_interval(gains),
            float(plain.mean()),
            skewed_interval(plain),
            evaluation_of(before),
            evaluation_of(after),
            len(gains),
            before.steps + after.steps,
        )

    def of_no_change(self) -> "Gain":
        """That of keeping the policy from `before`."""
        plain = 0.0 if math.isfinite(self.episode_return) else math.nan
        return Gain(
            0.0, (0.0, 0.0), plain, (plain, plain), self.before, self.before, self.episodes, self.steps
        )

    def to_dict(self) -> dict[str, object]:
        worth = {
            name: {"value": each.value, "episode_return": each.episode_return}
            for name, each in (("before", self.before), ("after", self.after))
        }
        return {name: getattr(self, name) for name in _FIGURES} | worth

    def __repr__(self) -> str:
        low, high = self.interval
        how = (
            f"95% interval {low:.6g} to {high:.6g}, {self.episodes:,} episodes" if self.episodes else "exact"
        )
        how = unanimous(self.episodes) if self.episodes and low == high else how
        return f"<Gain {self.value:.6g} ({how})>"


_FIGURES = "value", "interval", "episode_return", "episode_return_interval", "episodes"


def measure_gain(
    problem: Problem,
    before: Ints | Floats | Policy,
    after: Ints | Floats | Policy,
    seed: int,
    most_steps: float = math.inf,
    *,
    spends_all: bool = False,
) -> Gain:
    """Exactly on a table, and otherwise on fresh pairs of episodes, of which `most_steps` must allow two."""
    if problem.table is not None:
        return _exact_gain(problem, before, after)
    usual: float = _LIVE_STEPS if problem.dynamics.is_live or isinstance(after, Policy) else _COMPILED_STEPS
    usual, most_pairs = (most_steps, math.inf) if spends_all else (usual, _MOST_PAIRS)
    pair_at_most = 2 * length_that_matters(problem)

    def is_enough(pairs: int, steps: int) -> bool:
        return (
            pairs >= most_pairs
            or (pairs >= _FEWEST_PAIRS and steps >= usual)
            or steps + pair_at_most > most_steps
        )

    with problem.dynamics.in_use(), Progress("Measuring the gain", min(usual, most_steps)) as progress:
        samples = roll_out_together(problem, [before, after], seed, is_enough, progress.advance)
    return Gain.sampled(*samples, has_time_limit=problem.time_limit is not None)


def _exact_gain(problem: Problem, *policies: Ints | Floats | Policy) -> Gain:
    """At discount 1, only an episode's steps count if there is a time limit, or a value would be infinite."""
    is_undiscounted = problem.discount == 1
    if not (is_undiscounted and problem.time_limit):
        found = [evaluate(problem, policy) for policy in policies]
        if not is_undiscounted or np.isfinite([each.value for each in found]).all():
            return Gain.exact(*found)
    return Gain.exact(*(evaluate(problem, policy, horizon=problem.episode_limit) for policy in policies))


def _difference(ours: float, theirs: float) -> float:
    return 0.0 if math.isclose(ours, theirs, rel_tol=_ROUNDING) else ours - theirs
