"""Progress on standard error, shown only once the work turns out to be long."""

import sys
import threading
import time
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress

Advance = Callable[[float], object]
"""Hears how much more work is done. Calls are frequent, so it may also raise to stop the work."""

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 10.0


class Progress:
    """A bar on a terminal, and a line now and then elsewhere. Any thread may advance it."""

    def __init__(self, title: str, total: float) -> None:
        self._title, self._total, self._done = title, max(total, 1), 0.0
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: rich.progress.Progress | None = None
        self._lock = threading.Lock()
        self._closed = False

    def advance(self, amount: float) -> None:
        """Count finished work. This also stops a worker thread whose caller has been interrupted."""
        if self._closed:
            raise KeyboardInterrupt
        with self._lock:
            self._done += amount
            if self._done and time.monotonic() >= self._due:
                self._show(min(self._done / self._total, 1.0))

    def _show(self, share: float) -> None:
        if not sys.stderr.isatty():
            print(f"{self._title}: {share:.0%}", file=sys.stderr)
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            return
        if self._bar is None:
            import rich.console
            import rich.progress

            self._bar = rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True)
            self._bar.add_task(self._title, total=1.0)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=share)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._lock:
            self._closed = True
            if self._bar is not None:
                self._bar.stop()
