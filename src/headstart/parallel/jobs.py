"""Splits seeds into jobs."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Generic, TypeVar

from headstart.checks import check_count
from headstart.errors import InputError
from headstart.progress import Advance
from headstart.training.budget import Budget
from headstart.training.training import Training

Outcome = TypeVar("Outcome")
Work = Callable[[Sequence[int], Advance], Outcome]

_PAIRS_IN_A_JOB = 200_000  # few enough to stay in the processor's cache between checkpoints
_ACTIONS_IN_A_JOB = 10_000_000  # in the policies of all its checkpoints
_STEPS_IN_A_JOB = 20_000_000  # an interruption loses the jobs under way, so they stay short
_WORKERS_OF_AN_EXECUTOR = 32  # it cannot be asked, and this only sizes jobs
_STEPS_IN_AN_EPISODE = 100  # a guess, which only sizes jobs


@dataclass(frozen=True, eq=False)
class Job(Generic[Outcome]):
    """A call of `work(seeds, advance)`, which will report `size` to `advance` in all.

    `users_objects` are those within `work` that another process must have just as they are here.
    """

    work: Work[Outcome]
    seeds: Sequence[int]
    size: int
    runs_python: bool
    users_objects: object


Keep = Callable[[Job[Outcome], Outcome], object]
"""Receives each job's outcome, in any order, on the calling thread."""


def worker_count(workers: int | None, executor: Executor | None = None) -> int:
    """The number asked for, or else that of the cores which this process may use."""
    if executor is not None and not isinstance(executor, Executor):
        raise InputError("executor must be a concurrent.futures.Executor; for Dask, client.get_executor()")
    if workers is not None:
        return check_count("workers", workers, 1, 4096)
    if executor is not None:
        return _WORKERS_OF_AN_EXECUTOR
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split_into_jobs(
    work: Work[Outcome], training: Training, budget: Budget, seeds: Sequence[int], workers: int
) -> list[Job[Outcome]]:
    """Jobs large enough to share Python's overhead, and small enough to keep every worker busy."""
    problem, size = training.problem, 1
    if not training.runs_python:
        steps = budget.total * (1 if budget.unit == "steps" else _STEPS_IN_AN_EPISODE)
        most = min(
            _PAIRS_IN_A_JOB // problem.legal.size,
            _ACTIONS_IN_A_JOB // (problem.n_states * len(budget.checkpoints)),
            _STEPS_IN_A_JOB // max(steps, 1),
        )
        rounds = math.ceil(len(seeds) / (workers * max(most, 1)))
        size = max(math.ceil(len(seeds) / (workers * max(rounds, 1))), 1)
    groups = (seeds[first : first + size] for first in range(0, len(seeds), size))
    theirs = training.users_objects()
    return [Job(work, group, budget.total * len(group), training.runs_python, theirs) for group in groups]
