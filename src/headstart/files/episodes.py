"""Puts the rows of a log into episodes."""

from functools import cached_property

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.files.headings import spelling
from headstart.files.labelling import BLANK
from headstart.files.sheet import Sheet


class Episodes:
    """Works out the order of rows only when asked, as a log with next states can do without it.

    Attributes:
        done, cut: Which rows are marked as ending their episode, and which as cutting it short.
        are_marked: Whether the sheet shows at all where one episode stops and the next begins.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, heading = sheet, sheet.column("done")
        self.done, self.cut = sheet.flags(heading), sheet.flags(sheet.column("truncated"))
        if "done" in spelling(heading) and self.done[self.cut].all():
            self.done &= ~self.cut  # the older Gym's `done`, which covers time limits too
        self.are_marked = any(sheet.column(role) for role in ("episode", "step", "done", "truncated"))

    @property
    def order(self) -> Ints:
        """The rows by episode, and then by step or time."""
        return np.arange(len(self._sheet))[self._sorted]

    @cached_property
    def following(self) -> tuple[Ints, Flags]:
        """The row after each in its episode, or `BLANK`; and whether steps are missing between the two."""
        rows = self._sorted
        goes_on = np.append(~_rises(self._episode[rows]), False) & ~(self.done | self.cut)[rows]
        skips = np.zeros(len(goes_on), np.bool_)
        if self._clock is not None and self._sheet.column("step"):
            ticks = np.diff(self._clock[rows])
            goes_on[:-1] &= ticks > 0
            if (goes_on[:-1] & (ticks == 1)).any():
                skips[rows] = goes_on & np.append(ticks > 1, False)
        following = np.arange(1, len(goes_on) + 1) if isinstance(rows, slice) else np.roll(rows, -1)
        following[~goes_on] = BLANK
        if not isinstance(rows, slice):
            following[rows] = following.copy()  # from sorted order back to the sheet's
        return following, skips

    @cached_property
    def _sorted(self) -> Ints | slice:
        """Indexes the rows in order. A clock that repeats within an episode settles nothing."""
        episode, clock = self._episode, self._clock
        rows = np.argsort(episode, kind="stable") if _rises(episode[::-1]).any() else slice(None)
        if clock is None or (_rises(clock[rows]) | _rises(episode[rows])).all():
            return rows
        by_clock = np.lexsort((clock, episode))
        return by_clock if (_rises(clock[by_clock]) | _rises(episode[by_clock])).all() else rows

    @cached_property
    def _episode(self) -> Ints:
        """Each row's episode, numbered in order of appearance."""
        heading = self._sheet.column("episode")
        if heading is None:
            return np.zeros(len(self._sheet), np.int64)
        codes, names = self._sheet.distinct(heading)
        if "" in names:
            self._sheet.refuse(codes == names.index(""), "the episode is blank")
        return codes

    @cached_property
    def _clock(self) -> Floats | None:
        """The step numbers; or else times, if all are numbers or ISO dates, which read only one way."""
        if step := self._sheet.column("step"):
            return self._sheet.numbers(step)
        if (time := self._sheet.column("time")) is None:
            return None
        codes, cells = self._sheet.distinct(time)
        texts = pd.Series(cells, dtype=str)
        moments = pd.to_numeric(texts, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if np.isnan(moments).any():
            dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
            moments = (dates - dates.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
        return None if np.isnan(moments).any() else np.asarray(moments[codes])


def _rises(numbers: Ints | Floats) -> Flags:
    return numbers[1:] > numbers[:-1]
