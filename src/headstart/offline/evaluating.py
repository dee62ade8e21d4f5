"""What a log says that a policy is worth, and where it cannot say."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.auditing.regions import best_region
from headstart.errors import InputError
from headstart.evaluation.evaluating import Evaluation
from headstart.evaluation.gain import Gain
from headstart.files.writing import printable
from headstart.intervals import skewed_interval
from headstart.offline.bases import Target
from headstart.offline.doubly_robust import EpisodeScores, estimate
from headstart.offline.folds import Fold
from headstart.offline.steps import LoggedSteps
from headstart.offline.targets import target_chances
from headstart.policies.logged_policies import supported

_Z = 1.96
_MOST_UNSUPPORTED = 0.5  # steps in an episode, discounted
_WORTH_A_WORD = 0.1  # of the interval's width
_LEAST_EFFECTIVE = 0.01  # share of the steps
_MOST_ROWS_FOR_A_REGION = 50_000
_MOST_NAMED_STATES = 5


def evaluate_on_log(log: LoggedSteps, policy: Any, get_folds: Callable[[], Sequence[Fold]]) -> Evaluation:
    """Where the policy is silent, the logged behaviour stands in."""
    target, folds = as_target(log, policy), get_folds()
    found = estimate(log, folds, [target] * len(folds))
    (low, high), margin, caveat = skewed_interval(found.scores), _margin(log, found), ""
    if (steps := float(found.unsupported.sum())) > _MOST_UNSUPPORTED or margin > _WORTH_A_WORD * (high - low):
        caveat = printable(
            f"{_off_the_log(log, folds[0], target, found)}, about {steps:.2g} times an episode"
        )
        if steps > _MOST_UNSUPPORTED:
            raise InputError(f"{log.name} cannot tell what this policy is worth: {caveat}")
    elif found.most_bias > _WORTH_A_WORD * (high - low) or (
        log.states is None and effective_steps(found.weights) < _LEAST_EFFECTIVE * len(log)
    ):
        where = _region(log, found.weights - 2 * found.weights.mean())
        caveat = printable(f"it spends its time {where}, and the log is thin there")
    if caveat:
        logging.getLogger("headstart").warning("The interval is widened, as %s.", caveat)
    return _evaluation(log, found, caveat)


def as_target(log: LoggedSteps, policy: Any) -> Target:
    chances = target_chances(log, policy)
    return Target(lambda states: chances[states].toarray())


def logged_behaviour(log: LoggedSteps, folds: Sequence[Fold]) -> EpisodeScores:
    return estimate(
        log, folds, [Target(lambda states: np.zeros((len(states), len(log.actions))))] * len(folds)
    )


def gain_between(
    log: LoggedSteps, before: EpisodeScores, after: EpisodeScores, inflation: float = 1.0
) -> Gain:
    """The difference is taken within each episode, so which ones happen to be in the log cancels.

    `inflation` is that of the variance, where the episodes' scores are not independent.
    """
    gains = after.scores - before.scores
    gains[np.abs(gains) < 1e-7 * np.abs(before.scores).max()] = 0  # what the solver leaves
    differing = EpisodeScores(
        gains.mean() + inflation**0.5 * (gains - gains.mean()),
        after.weights - before.weights,
        np.abs(after.unsupported - before.unsupported),
        after.extremes,
        before.most_bias + after.most_bias if gains.any() else 0.0,
    )
    value, interval = float(gains.mean()), _interval(log, differing)
    plain = (value, interval) if log.discount in (0, 1) else (math.nan, (math.nan, math.nan))
    return Gain(
        value, interval, *plain, _evaluation(log, before), _evaluation(log, after), _episodes(log, after)
    )


def _evaluation(log: LoggedSteps, found: EpisodeScores, caveat: str = "") -> Evaluation:
    value = float(found.scores.mean())
    plain = value if log.discount in (0, 1) else math.nan
    return Evaluation(
        value, _interval(log, found), _episodes(log, found), None, lambda: plain, lambda: math.nan, caveat
    )


def _episodes(log: LoggedSteps, found: EpisodeScores) -> int:
    return round(int(log.is_start.sum()) * len(found.scores) / (int(log.unit[-1]) + 1))


def _interval(log: LoggedSteps, found: EpisodeScores) -> tuple[float, float]:
    """It allows for truncated weights, and for one more step as extreme as any that the log has."""
    mean, margin = float(found.scores.mean()), _margin(log, found) + found.most_bias
    gained = np.maximum(found.weights, 0).astype(float)
    totals = np.maximum(np.bincount(log.action, gained, len(log.actions)), 1e-300)
    typical = np.bincount(log.action, gained**2, len(log.actions)) / totals
    unseen = _Z * np.abs(typical * found.extremes).max(axis=1)
    below, above = np.hypot(np.subtract(skewed_interval(found.scores), mean), unseen).tolist()
    return mean - below - margin, mean + above + margin


def _margin(log: LoggedSteps, found: EpisodeScores) -> float:
    """A step off the log may turn its best return into its worst, or the other way."""
    return min(float(found.unsupported.sum()), 1.0) * float(np.ptp(log.returns))


def _off_the_log(log: LoggedSteps, fold: Fold, target: Target, found: EpisodeScores) -> str:
    """In words, the action that it most often takes without support, and where."""
    rows = np.arange(0, len(log), len(log) // _MOST_ROWS_FOR_A_REGION + 1)
    rows = np.union1d(rows, [found.unsupported.argmax()])
    states, weights = log.state[rows], found.unsupported[rows]
    lacking = target.chances(states) * ~supported(fold.behaviour(states), fold.least_chance)
    if not (by_action := weights @ lacking).any():
        return f"it goes on from {_named_states(log, states, weights)} to states in which nobody acted"
    action = int(by_action.argmax())
    if log.states is not None and len(log.columns.each) == 1:
        where = f"in {_named_states(log, states, weights * lacking[:, action])}"
    else:
        is_lacking = lacking[:, action] > 0
        where = _region(log, np.where(is_lacking, 1.0, -min(is_lacking.mean() * 4, 1.0)), rows)
    return f"it takes the action {log.actions.text(action)} {where}, which the log all but never did"


def _region(log: LoggedSteps, gains: Floats, rows: Ints | None = None) -> str:
    """The one with the largest sum of `gains`, which are for all rows or for these."""
    if rows is None:
        rows = np.arange(0, len(log), len(log) // _MOST_ROWS_FOR_A_REGION + 1)
        gains = gains[rows]
    conditions = best_region(
        log.columns.each, log.x[log.state[rows]], gains, np.ones(len(rows), np.bool_)
    ).conditions
    return f"where {' and '.join(conditions)}" if conditions else "in states of all kinds"


def effective_steps(weights: Floats) -> float:
    """Kish's effective sample size: how many steps of equal weight would tell as much."""
    return float(np.abs(weights).sum(dtype=float) ** 2 / max(np.square(weights).sum(dtype=float), 1e-300))


def _named_states(log: LoggedSteps, states: Ints, weights: Floats) -> str:
    assert log.states is not None
    totals = np.bincount(states, weights)
    count = int(np.count_nonzero(totals))
    named = ", ".join(map(log.states.text, np.argsort(-totals)[: min(count, _MOST_NAMED_STATES)]))
    more = f" and {count - _MOST_NAMED_STATES:,} more" * (count > _MOST_NAMED_STATES)
    return f"the state{'s' * (count > 1)} {named}{more}"
