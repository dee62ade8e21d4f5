"""Functions from arrays of results to intervals.

The interquartile mean, the stratified bootstrap and the probability of improvement follow Agarwal
et al. (2021), "Deep reinforcement learning at the edge of the statistical precipice". As there,
`scores` are runs x problems; a flat array is one problem.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from headstart.arrays import Floats
from headstart.checks import check_number, check_seed
from headstart.errors import InputError
from headstart.intervals import t_margin

ROUNDING = 1e-9  # a relative difference below this is the arithmetic's, not the arm's
_NUMBERS_AT_ONCE = 1_000_000


class Estimate(NamedTuple):
    """A best guess and its interval. One run says nothing of the spread, so its interval has no ends."""

    mean: float
    low: float
    high: float


def mean_interval(samples: ArrayLike, confidence: float = 0.95) -> Estimate:
    """The mean of independent samples, with Student's t interval."""
    count, mean, error = _mean_and_error(samples)
    confidence = _checked_confidence(confidence)
    margin = float(t_margin(error, count, confidence)) if count > 1 else math.inf
    return Estimate(mean, mean - margin, mean + margin)


def paired_differences(ours: Floats, theirs: Floats) -> Floats:
    """Ours less theirs, seed by seed; 0 where they differ only by rounding."""
    gaps = ours - theirs
    return np.where(np.abs(gaps) > ROUNDING * np.maximum(np.abs(ours), np.abs(theirs)), gaps, 0.0)


def p_value(differences: ArrayLike) -> float:
    """The two-sided t test that the true mean is 0. It is below 0.05 when `mean_interval` leaves out 0."""
    from scipy.special import stdtr

    count, mean, error = _mean_and_error(differences)
    if count == 1 or mean == 0:
        return 1.0
    return float(2 * stdtr(count - 1, -abs(mean) / error)) if error else 0.0


def holm(p_values: ArrayLike) -> Floats:
    """Holm's correction: the chance that any true null falls below a level is at most that level."""
    given = np.asarray(p_values, np.float64)
    order = np.argsort(given)
    corrected = np.empty(len(given))
    corrected[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return np.minimum(corrected, 1.0)


def interquartile_mean(scores: ArrayLike, confidence: float = 0.95, seed: int = 0) -> Estimate:
    """The mean of the middle half of all runs, with a stratified bootstrap interval."""
    from scipy.stats import trim_mean

    def middle_half(resamples: Floats) -> Floats:
        return np.asarray(trim_mean(resamples.reshape(len(resamples), -1), 0.25, axis=1))

    return stratified_bootstrap(scores, middle_half, confidence, seed)


def probability_of_improvement(
    scores: ArrayLike, baseline: ArrayLike, confidence: float = 0.95, seed: int = 0
) -> Estimate:
    """The chance that a run beats a run of the baseline, ties counting half, averaged over problems.

    Runs in the same row share a seed, so they are resampled together.
    """
    ours, theirs = _by_problem(scores), _by_problem(baseline)
    if ours.shape != theirs.shape:
        raise InputError(f"the scores have shape {ours.shape}, but the baseline's have {theirs.shape}")
    pairs = np.stack([ours, theirs], axis=-1)
    for problem in pairs.swapaxes(0, 1):  # ranked once, so that no resample needs sorting
        problem[:] = np.unique(problem, return_inverse=True)[1]
    mean, low, high = stratified_bootstrap(pairs, _share_of_wins, confidence, seed)
    return Estimate(mean, max(low, 0.0), min(high, 1.0))


def stratified_bootstrap(
    scores: ArrayLike, statistic: Callable[[Floats], Floats], confidence: float = 0.95, seed: int = 0
) -> Estimate:
    """A percentile interval, from resampling the runs of each problem separately.

    `statistic` maps resamples x runs x problems to a number for each resample. Plain percentiles
    are too narrow for few runs, so they are widened as a t interval is (Hesterberg 2015).
    """
    from scipy.special import ndtr

    table = _by_problem(scores)
    runs, problems = table.shape[:2]
    confidence = _checked_confidence(confidence)
    observed = float(statistic(table[None])[0])
    if runs == 1:
        return Estimate(observed, -math.inf, math.inf)
    random = np.random.default_rng(check_seed(seed))
    resamples = int(np.clip(20 * _NUMBERS_AT_ONCE // table.size, 200, 2000))
    batches = np.array_split(range(resamples), min(resamples, 1 + resamples * table.size // _NUMBERS_AT_ONCE))
    draws = (random.integers(runs, size=(len(batch), runs, problems)) for batch in batches)
    found = np.concatenate([statistic(table[rows, np.arange(problems)]) for rows in draws])
    tail = ndtr(-t_margin(math.sqrt(runs / (runs - 1)), runs, confidence))
    low, high = np.quantile(found, [tail, 1 - tail])
    return Estimate(observed, float(low), float(high))


def _checked_confidence(confidence: float) -> float:
    return check_number("confidence", confidence, 0.01, 1 - 1e-12)


def _share_of_wins(ranks: Floats) -> Floats:
    """Mann and Whitney's U as a share, from resamples x runs x problems x 2 of whole-number ranks."""
    resamples, runs, problems, _ = ranks.shape
    first_bins = 2 * runs * np.arange(resamples * problems).reshape(resamples, 1, problems, 1)
    bins = ranks.astype(np.int64) + first_bins
    level = np.bincount(bins[..., 1].ravel(), minlength=bins.size).reshape(-1, 2 * runs)
    beaten = level.cumsum(axis=1) - level / 2
    return np.asarray(beaten.take(bins[..., 0]).mean(axis=(1, 2)) / runs)


def _mean_and_error(samples: ArrayLike) -> tuple[int, float, float]:
    values = _by_problem(samples).ravel()
    if (values == values[0]).all():  # a sum would round, and make up a spread
        return len(values), float(values[0]), 0.0
    return len(values), float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values))


def _by_problem(scores: ArrayLike) -> Floats:
    table = np.atleast_1d(np.asarray(scores, np.float64))
    if table.size == 0 or not np.isfinite(table).all():
        raise InputError("a statistic needs at least one number, and all must be finite")
    return table[:, None] if table.ndim == 1 else table
