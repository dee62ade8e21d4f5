"""Lets a long kernel answer Ctrl-C, without having to stop and resume."""

import numpy as np

from headstart.arrays import Ints
from headstart.jit.callbacks import Callback, Reply, call
from headstart.jit.compiling import Part
from headstart.progress import Progress

_WORK_BETWEEN_CALLS = 4_000_000  # entries of a table: some tens of milliseconds


class Pulse(Part):
    """Calls Python now and then, which is when Python handles signals.

    Kernels take its fields one by one: Numba is slow to find the type of a tuple with a callback.
    """

    callback: Callback
    work: Ints

    def spend(self, work: int) -> None:
        self.work[0] += work
        if self.work[0] >= _WORK_BETWEEN_CALLS:
            self.work[0] = 0
            call(self.callback, 0)


def new_pulse(progress: Progress | None = None) -> tuple[Callback, Ints]:
    """The fields of a pulse, which keeps `progress` on show."""

    def beat(_: int) -> Reply:
        if progress is not None:
            progress.advance(0)
        return 0, 0.0, 0

    return Callback(beat), np.zeros(1, np.int64)
