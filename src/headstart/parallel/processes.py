"""Sends work to other processes.

Work travels by cloudpickle, and loky starts the processes. So it may hold classes from a notebook
or from a script, and the script needs no `__main__` guard.
"""

import importlib
import math
import multiprocessing
import os
import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any, cast

from headstart.parallel.jobs import Job

_SECONDS_TO_START = 1.5


def run_packed(parcel: bytes, seeds: Sequence[int]) -> Any:
    """What a worker runs, here or on a cluster. Each job gets a fresh copy, so none inherits from another."""
    from headstart.introspection.copying import unpack

    return unpack(zlib.decompress(parcel))(seeds, lambda _: None)


def packed(job: Job[Any]) -> bytes:
    from headstart.introspection.copying import pack

    return zlib.compress(pack(job.work, job.users_objects), level=1)


class LocalProcesses(Executor):
    """Processes that start only for work that is long enough, and end with the block or with their parent."""

    def __init__(self, most: int) -> None:
        self._most = 0 if multiprocessing.current_process().daemon else most  # a daemon may have no children
        self._pool: Any = None
        self._greetings: list[Future[int]] = []

    def capacity(self, seconds_left: float) -> int:
        """How many are up. A job must not wait for one that is starting, as others may finish them all."""
        if self._pool is None and self._most and seconds_left >= _SECONDS_TO_START:
            from joblib.externals.loky import ProcessPoolExecutor

            count = min(self._most, max(int(seconds_left), 1))
            self._pool = ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),))
            with _deaf_to_interrupts():
                self._greetings = [self._pool.submit(os.getpid) for _ in range(count)]
        return sum(greeting.done() for greeting in self._greetings)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return cast("Future[Any]", self._pool.submit(function, *arguments, **keywords))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A process inherits this, so that Ctrl-C spares it while it starts."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would undo the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    from joblib.externals.loky import process_executor

    # Or loky takes compiled code for a leak, and starts the worker again.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=end_with_parent, daemon=True).start()
    importlib.import_module("headstart.studies.cells")  # most of the time that a first job would take
