"""Hands jobs to an executor that the user owns, such as a Dask cluster's."""

import functools
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from headstart.errors import InputError
from headstart.progress import Advance
from headstart.training.processes import POLL_SECONDS, CannotSendError, pack, run_packed
from headstart.training.workers import Job, Keep, Outcome, run_here

_JOBS_UNDER_WAY = 2000
_BYTES_UNDER_WAY = 2**28  # every job carries its problem, so workers need no shared disk
_SECONDS_TO_CONNECT = 10


def run_on(executor: Executor, jobs: Sequence[Job[Outcome]], keep: Keep[Outcome], advance: Advance) -> None:
    """Do every job on the executor, but for those that cannot be pickled, which run here in turn."""
    in_threads, packed = isinstance(executor, ThreadPoolExecutor), functools.lru_cache(maxsize=1)(pack)
    under_way: dict[Future[Outcome], Job[Outcome]] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    staying: list[Job[Outcome]] = []

    def collect(until: int) -> None:
        while len(under_way) > until or not finished.empty():
            with suppress(Empty):
                future = finished.get(timeout=POLL_SECONDS)
                job = under_way.pop(future)
                keep(job, future.result())
                advance(0 if in_threads else job.size)

    try:
        for job in jobs:
            try:
                # Threads need no parcel, but an environment that has none cannot be copied for them.
                parcel = packed(job.work) if job.is_live or not in_threads else b""
            except CannotSendError as error:
                if not staying:
                    logging.getLogger("headstart").warning("Going on in one process: %s", error)
                staying.append(job)
                continue
            if in_threads:
                future = executor.submit(job.work, job.seeds, advance)
            else:
                future = executor.submit(run_packed, parcel, job.seeds)
            under_way[future] = job
            future.add_done_callback(finished.put)
            collect(until=max(min(_JOBS_UNDER_WAY, _BYTES_UNDER_WAY // (len(parcel) + 1)), 8))
        collect(until=0)
    except CannotSendError as error:
        raise InputError(f"{error}; every worker needs the packages that the problem uses") from error
    except CancelledError:
        raise InputError("the executor dropped its jobs, as it does when its scheduler is lost") from None
    finally:
        for future in under_way:
            future.cancel()
    run_here(staying, keep, advance, workers=1)


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask scheduler at `address`, which gives a lost worker's jobs to another."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'headstart[dask]'") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger("headstart").warning("Waiting for a worker to join %s.", address)
        yield client.get_executor(pure=False)
