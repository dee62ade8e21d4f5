"""Splits seeds into jobs."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from headstart.checks import check_count
from headstart.problems.problem import Problem
from headstart.progress import Advance
from headstart.training.budget import Budget

Outcome = TypeVar("Outcome")
Work = Callable[[Sequence[int], Advance], Outcome]

_PAIRS_IN_A_JOB = 200_000  # few enough to stay in the processor's cache between checkpoints
_ACTIONS_IN_A_JOB = 10_000_000  # in the policies of all its checkpoints
_STEPS_IN_A_JOB = 20_000_000  # an interruption loses the jobs under way, so they stay short
_STEPS_IN_AN_EPISODE = 100  # a guess, which only sizes jobs


@dataclass(frozen=True, eq=False)
class Job(Generic[Outcome]):
    """A call of `work(seeds, advance)`, which will report `size` to `advance` in all."""

    work: Work[Outcome]
    seeds: Sequence[int]
    size: int
    runs_python: bool


Keep = Callable[[Job[Outcome], Outcome], object]
"""Receives each job's outcome, in any order, on the calling thread."""


def worker_count(workers: int | None) -> int:
    """The number asked for, or else that of the cores which this process may use."""
    if workers is not None:
        return check_count("workers", workers, 1, 4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split_into_jobs(
    work: Work[Outcome], problem: Problem, budget: Budget, seeds: Sequence[int], workers: int
) -> list[Job[Outcome]]:
    """Jobs large enough to share Python's overhead, and small enough to keep every worker busy."""
    runs_python = problem.dynamics.is_live
    steps = budget.total * (1 if budget.unit == "steps" else _STEPS_IN_AN_EPISODE)
    most = min(
        _PAIRS_IN_A_JOB // problem.legal.size,
        _ACTIONS_IN_A_JOB // (problem.n_states * len(budget.checkpoints)),
        _STEPS_IN_A_JOB // max(steps, 1),
    )
    rounds = math.ceil(len(seeds) / (workers * max(most, 1)))
    size = 1 if runs_python else math.ceil(len(seeds) / (workers * max(rounds, 1)))
    groups = (seeds[first : first + size] for first in range(0, len(seeds), max(size, 1)))
    return [Job(work, group, budget.total * len(group), runs_python) for group in groups]
