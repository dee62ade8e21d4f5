"""Splits seeds into batches, and batches over this machine's cores."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from headstart.checks import check_count
from headstart.problems.problem import Problem

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_PAIRS_IN_A_BATCH = 200_000  # few enough to stay in the processor's cache between checkpoints


def worker_count(workers: int | None) -> int:
    """The number asked for, or else that of the cores which this process may use."""
    if workers is not None:
        return check_count("workers", workers, 1, 4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split_seeds(problem: Problem, seeds: Sequence[int], workers: int) -> list[Sequence[int]]:
    """Batches large enough to share Python's overhead, and small enough to keep every worker busy."""
    fitting = 1 if problem.dynamics.is_live else max(1, _PAIRS_IN_A_BATCH // problem.legal.size)
    size = min(fitting, math.ceil(len(seeds) / workers))
    return [seeds[first : first + size] for first in range(0, len(seeds), size)]


def in_threads(work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
    """The outcome of each job, in order. Compiled code lets go of Python's lock, so threads scale."""
    if workers == 1 or len(jobs) == 1:
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # running jobs stop when their `Progress` closes
