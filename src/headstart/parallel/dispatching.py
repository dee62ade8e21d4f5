"""Hands jobs to an executor: the user's own, or else threads or processes on this machine.

Compiled code lets go of Python's lock, so threads serve it. Jobs that run Python need processes, which
are slow to start, so the calling thread works on those too. It also does any job that cannot be sent.
"""

import logging
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic

from headstart.errors import CannotCopyError, InputError
from headstart.parallel.jobs import Job, Keep, Outcome
from headstart.parallel.processes import LocalProcesses, packed, run_packed
from headstart.progress import Advance

_POLL_SECONDS = 0.05
_JOBS_UNDER_WAY = 2000
_BYTES_UNDER_WAY = 2**28  # every job carries its problem, so workers need no shared disk


def run_jobs(
    jobs: Sequence[Job[Outcome]],
    keep: Keep[Outcome],
    advance: Advance,
    workers: int,
    executor: Executor | None = None,
) -> None:
    """Do every job. If this raises, as on Ctrl-C, no thread or process of its own goes on working."""
    if executor is not None:
        _Dispatcher(jobs, keep, advance, executor).run()
        return
    compiled, in_python = ([job for job in jobs if job.runs_python == flag] for flag in (False, True))
    with ThreadPoolExecutor(workers) if min(workers, len(compiled)) > 1 else LocalProcesses(0) as helpers:
        _Dispatcher(compiled, keep, advance, helpers).run()
    with LocalProcesses(min(workers, len(in_python)) - 1) as helpers:
        _Dispatcher(in_python, keep, advance, helpers).run()


class _Dispatcher(Generic[Outcome]):
    def __init__(
        self, jobs: Sequence[Job[Outcome]], keep: Keep[Outcome], advance: Advance, executor: Executor
    ) -> None:
        self._keep, self._report, self._executor = keep, advance, executor
        self._is_local = isinstance(executor, LocalProcesses)
        self._in_threads = isinstance(executor, ThreadPoolExecutor)
        self._waiting = deque(jobs)
        self._unsendable: deque[Job[Outcome]] = deque()
        self._under_way: dict[Future[Outcome], Job[Outcome]] = {}
        self._finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        self._packed_work: object = None  # jobs in a row share their work
        self._parcel = b""
        self._began, self._size, self._done = time.monotonic(), sum(job.size for job in jobs), 0.0
        self._most_under_way, self._has_warned, self._has_stopped = _JOBS_UNDER_WAY, False, False

    def run(self) -> None:
        try:
            while self._waiting or self._unsendable or self._under_way:
                own = self._unsendable or (self._waiting if self._is_local else None)
                if own:
                    job = own.popleft()
                    self._keep(job, job.work(job.seeds, self._advance_and_exchange))
                else:
                    self._exchange(_POLL_SECONDS)
        except CancelledError:
            raise InputError("the executor dropped its jobs, as it does when its scheduler is lost") from None
        finally:
            self._has_stopped = True
            for future in self._under_way:
                future.cancel()

    def _advance(self, amount: float) -> None:
        if self._has_stopped:
            raise KeyboardInterrupt
        self._done += amount
        self._report(amount)

    def _advance_and_exchange(self, amount: float) -> None:
        self._advance(amount)
        self._exchange(0)

    def _exchange(self, seconds_to_wait: float) -> None:
        """Send out as many jobs as the executor should have, and take in those that are finished."""
        if isinstance(self._executor, LocalProcesses) and self._waiting:
            pace = (time.monotonic() - self._began) / self._done if self._done else 0.0
            self._most_under_way = self._executor.capacity(pace * (self._size - self._done))
        while self._waiting and len(self._under_way) < self._most_under_way:
            self._send(self._waiting.popleft())
        with suppress(Empty):
            if self._under_way:
                self._receive(self._finished.get(timeout=seconds_to_wait))

    def _send(self, job: Job[Outcome]) -> None:
        try:
            if self._in_threads:
                future = self._executor.submit(job.work, job.seeds, self._advance)
            else:
                if job.work != self._packed_work:
                    self._parcel, self._packed_work = packed(job), job.work
                parcel = self._parcel
                self._most_under_way = min(self._most_under_way, max(_BYTES_UNDER_WAY // len(parcel), 8))
                future = self._executor.submit(run_packed, parcel, job.seeds)
        except (CannotCopyError, BrokenExecutor) as error:
            self._take_back(job, error)
        else:
            self._under_way[future] = job
            future.add_done_callback(self._finished.put)

    def _receive(self, future: Future[Outcome]) -> None:
        job, error = self._under_way.pop(future), future.exception()
        if isinstance(error, CannotCopyError | BrokenExecutor) or type(error).__name__ == "KilledWorker":
            self._take_back(job, error)
        else:
            self._keep(job, future.result())
            self._advance(0 if self._in_threads else job.size)

    def _take_back(self, job: Job[Outcome], error: BaseException | None) -> None:
        if not self._has_warned:
            cause = error if isinstance(error, CannotCopyError) else "a worker process has died"
            logging.getLogger("headstart").warning("Going on in one process: %s", cause)
        self._has_warned = True
        self._unsendable.append(job)
