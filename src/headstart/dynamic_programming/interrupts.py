"""Lets a long kernel answer Ctrl-C, without having to stop and resume."""

import math
from typing import Self

import numpy as np

from headstart.arrays import Ints
from headstart.jit.callbacks import Callback, Reply, call
from headstart.jit.compiling import Part
from headstart.progress import Advance

_WORK_BETWEEN_CALLS = 4_000_000  # entries of a table: some tens of milliseconds


class InterruptCheck(Part):
    """Calls Python now and then, which is when Python handles signals."""

    callback: Callback
    work: Ints

    @classmethod
    def of(cls, advance: Advance | None = None, total_work: float = math.inf) -> Self:
        """Each call tells `advance` the share of `total_work` done since the last."""

        def report(work: int) -> Reply:
            if advance is not None:
                advance(work / total_work)
            return 0, 0.0, 0

        return cls(Callback(report), np.zeros(1, np.int64))

    def count(self, work: int) -> None:
        self.work[0] += work
        if self.work[0] >= _WORK_BETWEEN_CALLS:
            call(self.callback, self.work[0])
            self.work[0] = 0
