"""Splits seeds into jobs, and shares the jobs among this machine's cores.

The calling thread is always one of the workers, so small work waits for nothing to start. Compiled
code lets go of Python's lock, so the others are threads; for a live environment each of those
threads drives a process.
"""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from headstart.checks import check_count
from headstart.problems.problem import Problem
from headstart.progress import Advance
from headstart.training.budget import Budget
from headstart.training.processes import POLL_SECONDS, CannotSendError, WorkerProcess

Outcome = TypeVar("Outcome")
Work = Callable[[Sequence[int], Advance], Outcome]

_PAIRS_IN_A_JOB = 200_000  # few enough to stay in the processor's cache between checkpoints
_ACTIONS_IN_A_JOB = 10_000_000  # in the policies of all its checkpoints
_STEPS_IN_A_JOB = 20_000_000  # an interruption loses the jobs under way, so they stay short
_STEPS_IN_AN_EPISODE = 100  # a guess, which only sizes jobs
_SECONDS_TO_START_A_PROCESS = 1.5


@dataclass(frozen=True, eq=False)
class Job(Generic[Outcome]):
    """A call of `work(seeds, advance)`, which will report `size` to `advance` in all."""

    work: Work[Outcome]
    seeds: Sequence[int]
    size: int
    is_live: bool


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
    is_live = problem.dynamics.is_live
    steps = budget.total * (1 if budget.unit == "steps" else _STEPS_IN_AN_EPISODE)
    most = min(
        _PAIRS_IN_A_JOB // problem.legal.size,
        _ACTIONS_IN_A_JOB // (problem.n_states * len(budget.checkpoints)),
        _STEPS_IN_A_JOB // max(steps, 1),
    )
    rounds = math.ceil(len(seeds) / (workers * max(most, 1)))
    size = 1 if is_live else math.ceil(len(seeds) / (workers * max(rounds, 1)))
    groups = (seeds[first : first + size] for first in range(0, len(seeds), max(size, 1)))
    return [Job(work, group, budget.total * len(group), is_live) for group in groups]


def run_here(jobs: Sequence[Job[Outcome]], keep: Keep[Outcome], advance: Advance, workers: int) -> None:
    """Do every job. If this raises, as on Ctrl-C, no thread or process goes on working."""
    for is_live in (False, True):
        alike = [job for job in jobs if job.is_live == is_live]
        if workers > 1 and len(alike) > 1:
            _Crew(alike, keep, advance).run(min(workers, len(alike)), is_live)
        else:
            for job in alike:
                keep(job, job.work(job.seeds, advance))


class _Crew(Generic[Outcome]):
    """The calling thread and its helpers, which take jobs from one queue."""

    def __init__(self, jobs: Sequence[Job[Outcome]], keep: Keep[Outcome], advance: Advance) -> None:
        self._keep, self._report = keep, advance
        self._waiting = deque(jobs)
        self._handed_back: deque[Job[Outcome]] = deque()
        self._inbox: SimpleQueue[tuple[Job[Outcome], Outcome] | BaseException] = SimpleQueue()
        self._unfinished, self._stopped = len(jobs), threading.Event()
        self._began, self._size, self._done = time.monotonic(), sum(job.size for job in jobs), 0.0

    def run(self, workers: int, in_processes: bool) -> None:
        helpers = [
            threading.Thread(target=self._help, args=(rank, in_processes), daemon=True)
            for rank in range(1, workers)
        ]
        try:
            for helper in helpers:
                helper.start()
            while self._unfinished:
                for queue in (self._waiting, self._handed_back):
                    for job in _taken_from(queue):
                        self._receive((job, job.work(job.seeds, self._advance_and_collect)))
                if self._unfinished:
                    with suppress(Empty):
                        self._receive(self._inbox.get(timeout=POLL_SECONDS))
        finally:
            self._stopped.set()
            deadline = time.monotonic() + 0.5  # a helper that is compiling stops only afterwards
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join(max(deadline - time.monotonic(), 0))

    def _advance_and_collect(self, amount: float) -> None:
        self._advance(amount)
        while not self._inbox.empty():
            self._receive(self._inbox.get())

    def _receive(self, news: tuple[Job[Outcome], Outcome] | BaseException) -> None:
        if isinstance(news, BaseException):
            raise news
        self._keep(*news)
        self._unfinished -= 1

    def _advance(self, amount: float) -> None:
        if self._stopped.is_set():
            raise KeyboardInterrupt
        self._done += amount
        self._report(amount)

    def _help(self, rank: int, in_process: bool) -> None:
        try:
            if in_process:
                self._drive_a_process(rank)
            else:
                for job in _taken_from(self._waiting):
                    self._inbox.put((job, job.work(job.seeds, self._advance)))
        except BaseException as error:
            self._inbox.put(error)

    def _drive_a_process(self, rank: int) -> None:
        while self._seconds_left() < rank * _SECONDS_TO_START_A_PROCESS:
            if self._stopped.wait(0.1):
                return
        with suppress(CannotSendError), WorkerProcess(lambda: self._advance(0)) as process:
            for job in _taken_from(self._waiting):
                try:
                    self._inbox.put((job, process.run(job.work, job.seeds)))
                    self._advance(job.size)
                except CannotSendError as error:
                    if rank == 1 and not self._handed_back:
                        logging.getLogger("headstart").warning("Going on in one process: %s", error)
                    self._handed_back.append(job)

    def _seconds_left(self) -> float:
        return (time.monotonic() - self._began) * (self._size / self._done - 1) if self._done else 0.0


def _taken_from(queue: deque[Job[Outcome]]) -> Iterator[Job[Outcome]]:
    with suppress(IndexError):
        while True:
            yield queue.popleft()
