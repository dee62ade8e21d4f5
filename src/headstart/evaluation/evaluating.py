"""What a policy is worth: exactly on a table, and by sampling elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np

from headstart.advice.earlier_work import has_arrays_for
from headstart.advice.loading import load_advice
from headstart.arrays import Floats, Ints
from headstart.checks import check_count, check_seed
from headstart.dynamic_programming.policy_values import ending_chance, from_start, policy_values
from headstart.errors import InputError
from headstart.evaluation.rollouts import Rollouts, roll_out
from headstart.intervals import skewed_interval
from headstart.policies.checking import checked_array
from headstart.policies.feature_policies import AdvicePolicy, FeaturePolicy
from headstart.policies.states import StateReader
from headstart.problems.problem import Problem, check_problem
from headstart.problems.tables.table import Table
from headstart.progress import Progress

_PILOT_EPISODES = 5
_FEWEST_EPISODES, _MOST_EPISODES = 30, 10_000
_LIVE_STEPS, _COMPILED_STEPS = 100_000, 2_000_000  # about a second's worth of each


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's worth.

    Attributes:
        value: The expected discounted return from the start.
        interval: A 95% interval for `value`, of no width where that is exact.
        episodes: How many were sampled; 0 where the value is exact.
        values: The value from each state, where it is exact.
        caveat: Where the policy leaves the log, if that has widened the interval.
    """

    value: float
    interval: tuple[float, float]
    episodes: int
    values: Floats | None = field(repr=False)
    _episode_return: Callable[[], float] = field(repr=False)
    _ending_chance: Callable[[], float] = field(repr=False)
    caveat: str = ""

    @property
    def exact(self) -> bool:
        return self.episodes == 0

    @cached_property
    def episode_return(self) -> float:
        """The expected plain sum of rewards in an episode, within the time limit."""
        return self._episode_return()

    @cached_property
    def ending_chance(self) -> float:
        """The chance that an episode ends by itself. In a sample: the share not cut short."""
        return self._ending_chance()

    def to_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("value", "interval", "episode_return", "caveat")}

    def __str__(self) -> str:
        low, high = self.interval
        how = "exact" if self.exact else f"95% interval {low:.6g} to {high:.6g}, {self.episodes:,} episodes"
        if low == high and not self.exact:
            how = unanimous(self.episodes)
        endless = 1 - self.ending_chance
        fate = "never end" if self.exact else "did not end"
        warning = f"; {endless:.1%} of episodes {fate}" if endless > 1e-9 else ""
        warning += f"; widened, as {self.caveat}" if self.caveat else ""
        return f"{self.value:.6g} ({how}{warning})"


@runtime_checkable
class Logged(Protocol):
    """A log, which values policies in its own way."""

    def evaluate(self, policy: Any, seed: int) -> Evaluation: ...


def unanimous(episodes: int) -> str:
    """What it shows that a sample did not vary: by the rule of three, little about rare outcomes."""
    rarest = max(episodes // 3, 2)
    return f"the same in all {episodes:,} episodes, which could miss an outcome as rare as 1 in {rarest:,}"


def evaluate(
    problem: Problem | Logged,
    policy: Any,
    *,
    horizon: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """The value of a policy: exact on a table, estimated on a log, and otherwise sampled.

    Args:
        problem: What `load_problem` or `load_log` gave.
        policy: An action index for each state, states x actions of probabilities, a run, a
            `Policy`, or anything that `load_advice` takes. Where it is silent, every legal action is
            equally likely; on a log, the logged behaviour stands in.
        horizon: Count only this many steps.
        episodes: How many to sample; by default, about a second's worth. A table needs none.
    """
    if isinstance(problem, Logged):
        if horizon is not None or episodes is not None:
            raise InputError("horizon and episodes are for a problem; a log is valued as it is")
        return problem.evaluate(policy, check_seed(seed))
    checked = checked_policy(problem, policy)
    horizon = None if horizon is None else check_count("horizon", horizon)
    if problem.table is not None and isinstance(checked, np.ndarray):
        return _exactly(problem, problem.table, checked, horizon)
    episodes = None if episodes is None else check_count("episodes", episodes, 2, 10**8)
    with problem.dynamics.in_use():
        return _by_sampling(problem, checked, horizon, episodes, check_seed(seed, spare=1))


def checked_policy(problem: Problem, given: Any) -> Ints | Floats | FeaturePolicy:
    """Checked arrays, or a policy that reads raw observations."""
    check_problem(problem)
    if not hasattr(given, "predict"):
        inner = getattr(given, "policy", given)
        if isinstance(inner, np.ndarray | list | tuple) and (
            inner is given or has_arrays_for(given, problem)
        ):
            return checked_array(problem, inner)
        if isinstance(inner, FeaturePolicy) and problem.table is None and _same_actions(inner, problem):
            return inner
    advice = load_advice(given, problem)
    if (
        advice.outline.potential is not None
        and advice.outline.preference is None
        and advice.outline.q is None
    ):
        raise InputError(f"{advice.name} gives values of states but no actions, so it is not a policy")
    if advice.adviser is None:
        return checked_array(problem, advice.action_weights(problem.legal))
    return AdvicePolicy(StateReader.of(problem, (advice,)), problem.uses_masks)


def _same_actions(policy: FeaturePolicy, problem: Problem) -> bool:
    return bool(policy.actions.keys.equals(problem.actions.keys))


def _exactly(problem: Problem, table: Table, policy: Ints | Floats, horizon: int | None) -> Evaluation:
    values = policy_values(table, policy, problem.discount, horizon)
    value = from_start(table, values)
    return Evaluation(
        value=value,
        interval=(value, value),
        episodes=0,
        values=values,
        _episode_return=lambda: from_start(
            table, policy_values(table, policy, 1.0, horizon or problem.time_limit)
        ),
        _ending_chance=lambda: ending_chance(table, policy),
    )


def _by_sampling(
    problem: Problem,
    policy: Ints | Floats | FeaturePolicy,
    horizon: int | None,
    episodes: int | None,
    seed: int,
) -> Evaluation:
    if episodes is None:
        # A pilot sets the count. Stopping on the sample's own steps would favour long episodes.
        pilot = roll_out(problem, policy, _PILOT_EPISODES, seed + 1, horizon=horizon)
        steps = _LIVE_STEPS if problem.dynamics.is_live else _COMPILED_STEPS
        episodes = int(np.clip(steps * _PILOT_EPISODES // pilot.steps, _FEWEST_EPISODES, _MOST_EPISODES))
    with Progress("Evaluating", episodes) as progress:
        sample = roll_out(problem, policy, episodes, seed, horizon=horizon, advance=progress.advance)
    return evaluation_of(sample)


def evaluation_of(sample: Rollouts) -> Evaluation:
    episodes = len(sample.discounted)
    value = float(sample.discounted.mean())
    plain = float(sample.plain.mean())
    ended = 1 - sample.truncations / episodes
    return Evaluation(value, skewed_interval(sample.discounted), episodes, None, lambda: plain, lambda: ended)
