"""The one way in for problems."""

from dataclasses import replace
from typing import Any

import gymnasium

from headstart.problems.environments import problem_from_env
from headstart.problems.problem import Problem


def load_problem(
    source: Any, *, discount: float | None = None, time_limit: int | None = None, **options: Any
) -> Problem:
    """Load a problem from a Gymnasium id or environment."""
    problem = problem_from_env(gymnasium.make(source, **options) if isinstance(source, str) else source)
    return replace(
        problem,
        discount=problem.discount if discount is None else discount,
        time_limit=problem.time_limit if time_limit is None else time_limit,
    )
