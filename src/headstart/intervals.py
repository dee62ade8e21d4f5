"""Student's t interval, which evaluations, plots and studies all give."""

from typing import Any


def t_margin(standard_error: Any, count: Any, confidence: float = 0.95) -> Any:
    """Half the width of the interval for a mean of `count` samples, two or more. It takes arrays too."""
    from scipy.special import stdtrit

    return stdtrit(count - 1, (1 + confidence) / 2) * standard_error
