"""Intervals for a mean, which evaluations, plots and studies all give."""

import math
from typing import Any

import numpy as np

from headstart.arrays import Floats


def t_margin(standard_error: Any, count: Any, confidence: float = 0.95) -> Any:
    """Half the width of Student's interval for a mean of `count` samples, two or more; arrays will do."""
    from scipy.special import stdtrit

    return stdtrit(count - 1, (1 + confidence) / 2) * standard_error


def skewed_interval(samples: Floats) -> tuple[float, float]:
    """A 95% interval for the mean of returns, which a few disasters often skew.

    It is Student's, with the end on the side of the long tail moved out by Hall's (1992) transformation.
    """
    count, mean = len(samples), float(samples.mean())
    if count < 2:
        return -math.inf, math.inf
    if (samples == samples[0]).all():
        return float(samples[0]), float(samples[0])
    deviation = float(samples.std(ddof=1))
    skewness = float(np.mean(((samples - mean) / deviation) ** 3))
    near = float(t_margin(count**-0.5, count))
    size = max(abs(skewness), 1e-6)
    far = max(3 / size * (1 - np.cbrt(1 - size * (near + size / (6 * count)))), near)
    below, above = (far, near) if skewness < 0 else (near, far)
    return mean - below * deviation, mean + above * deviation
