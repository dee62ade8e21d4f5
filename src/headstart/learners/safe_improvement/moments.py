"""The running mean and variance of a sample, by Welford's method."""

import numpy as np

from headstart.arrays import Record
from headstart.jit.compiling import inline

MOMENTS = np.dtype(
    [
        ("count", np.float64),
        ("mean", np.float64),
        ("sum_squares", np.float64),  # of the deviations from the mean
    ]
)


@inline
def add(sample: Record, value: float, weight: float) -> None:
    sample.count += weight
    deviation = value - sample.mean
    sample.mean += weight * deviation / sample.count
    sample.sum_squares += weight * deviation * (value - sample.mean)


@inline
def reweigh(sample: Record, weight: float) -> None:
    """Make each value so far count for this much."""
    sample.count *= weight
    sample.sum_squares *= weight
    sample.mean *= weight > 0


@inline
def copy(sample: Record, to: Record) -> None:
    to.count, to.mean, to.sum_squares = sample.count, sample.mean, sample.sum_squares


@inline
def with_pseudo_observation(sample: Record, value: float, weight: float) -> tuple[float, float]:
    """The mean and its variance, had `value` been seen as well, with this weight."""
    count, deviation = sample.count + weight, value - sample.mean
    sum_squares = sample.sum_squares + deviation**2 * weight * sample.count / count
    return sample.mean + deviation * weight / count, sum_squares / count**2
