"""Sends work to other processes.

Work travels by cloudpickle, and loky starts the processes. So it may hold classes from a notebook
or from a script, and the script needs no `__main__` guard.
"""

import functools
import os
import pickle
import signal
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, wait
from multiprocessing import resource_tracker
from typing import Any, Self

POLL_SECONDS = 0.05


class CannotSendError(Exception):
    """The work cannot be done in another process, though it may well be done in this one."""


def pack(work: Callable[..., Any]) -> bytes:
    import cloudpickle

    try:
        return zlib.compress(cloudpickle.dumps(work), level=1)
    except Exception as error:  # a user's `__reduce__` may raise anything
        raise CannotSendError(f"the problem cannot be pickled ({error})") from error


def run_packed(parcel: bytes, seeds: Sequence[int]) -> Any:
    """What a worker runs, here or on a cluster."""
    return _unpack(parcel)(seeds, lambda _: None)


@functools.lru_cache(maxsize=2)  # jobs in a row share their work
def _unpack(parcel: bytes) -> Any:
    try:
        return pickle.loads(zlib.decompress(parcel))
    except Exception as error:
        raise CannotSendError(f"a worker cannot load the problem ({error!r})") from error


class WorkerProcess:
    """A process that ends with its `with` block, or with its parent.

    It is for a thread other than the main one. Waiting for it calls `pulse`.
    """

    def __init__(self, pulse: Callable[[], object]) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),))
        self._pulse, self._pack = pulse, functools.lru_cache(maxsize=1)(pack)

    def __enter__(self) -> Self:
        if hasattr(signal, "pthread_sigmask"):  # the process inherits this, so Ctrl-C spares its start too
            resource_tracker.ensure_running()  # starting it later would undo the mask
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._call(os.getpid)  # take no job before the process is up: others may finish them all
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(kill_workers=True)

    def run(self, work: Callable[..., Any], seeds: Sequence[int]) -> Any:
        """The work's outcome. What it raises comes back with the other process's traceback."""
        return self._call(run_packed, self._pack(work), seeds)

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            future = self._pool.submit(function, *arguments)
            while not wait([future], POLL_SECONDS).done:
                self._pulse()
            return future.result()
        except BrokenExecutor as error:
            raise CannotSendError("a worker process has died") from error


def _serve(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=end_with_parent, daemon=True).start()
    import headstart.training.scoring  # noqa: F401
