"""Puts the rows of a log into episodes."""

from functools import cached_property

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.errors import InputError
from headstart.files.episode_keys import episode_keys, refuse_links_across_ids
from headstart.files.headings import EPISODE_ENDS, spelling
from headstart.files.identifiers import is_subject
from headstart.files.labelling import BLANK, end_columns, state_columns, unused_columns
from headstart.files.sheet import Sheet
from headstart.files.times import WITHOUT_TIME, Clock, clocks_of

_MARKS = "episode", "step", "done", "truncated"


class Episodes:
    """Works out the order of rows only when asked, as a log with next states can do without it.

    Attributes:
        done, cut: Which rows are marked as ending their episode, and which as cutting it short.
        are_marked: Whether the sheet shows at all where one episode stops and the next begins.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, heading = sheet, sheet.column("done")
        self.are_marked = any(map(sheet.column, _MARKS))
        self.done, self.cut = sheet.flags(heading), sheet.flags(sheet.column("truncated"))
        if ("done" in spelling(heading) or spelling(heading) in EPISODE_ENDS) and self.done[self.cut].all():
            self.done &= ~self.cut  # the older Gym's `done`, which covers time limits too
        for other in end_columns(sheet):
            self.cut = self.cut | (sheet.flags(other) & ~self.done)

    @property
    def order(self) -> Ints:
        """The rows by episode, and then by step or time."""
        return np.arange(len(self._sheet))[self.sorted]

    @cached_property
    def following(self) -> tuple[Ints, Flags]:
        """The row after each in its episode, or `BLANK`; and whether steps are missing between the two."""
        rows = self.sorted
        goes_on = np.append(self._are_together, False) & ~(self.done | self.cut)[rows]
        skips = np.zeros(len(goes_on), np.bool_)
        if self._steps is not None:
            ticks = np.diff(self._steps[rows])
            goes_on[:-1] &= ticks > 0
            if (goes_on[:-1] & (ticks == 1)).any():
                skips[rows] = goes_on & np.append(ticks > 1, False)
        following = np.arange(1, len(goes_on) + 1) if isinstance(rows, slice) else np.roll(rows, -1)
        following[~goes_on] = BLANK
        if not isinstance(rows, slice):
            following[rows] = following.copy()  # from sorted order back to the sheet's
        if self._links_rows and "episode" not in self._sheet.chosen:
            refuse_links_across_ids(self._sheet, self._spare, self._keys, following)
        return following, skips

    @property
    def unused(self) -> list[str]:
        """The columns that play no part."""
        return [heading for heading in self._spare if heading not in self.keys]

    @property
    def keys(self) -> list[str]:
        """The columns that tell episodes apart."""
        return self._keys if self.are_marked else []

    @property
    def _links_rows(self) -> bool:
        return self.are_marked and not state_columns(self._sheet)[1]

    @cached_property
    def _spare(self) -> list[str]:
        roles = *_MARKS, "time", "propensity", "log_propensity"
        used = {*end_columns(self._sheet), self._sheet.named("date"), *self._sheet.chosen.get("time", ())}
        return [heading for heading in unused_columns(self._sheet, *roles) if heading not in used]

    @cached_property
    def _keys(self) -> list[str]:
        return episode_keys(self._sheet, self._spare, self.done)

    @cached_property
    def _episode(self) -> Ints:
        """Each row's episode, numbered in order of appearance."""
        episode = np.zeros(len(self._sheet), np.int64)
        for place, heading in enumerate(self._keys):
            codes, names = self._sheet.distinct(heading)
            if "" in names and (len(self._keys) == 1 or not is_subject(heading)):
                self._sheet.refuse(codes == names.index(""), f"the episode is blank in column {heading!r}")
            episode = pd.factorize(episode * len(names) + codes)[0] if place else codes
        return episode

    @cached_property
    def _by_episode(self) -> Ints | slice:
        episode = self._episode
        return np.argsort(episode, kind="stable") if (episode[1:] < episode[:-1]).any() else slice(None)

    @cached_property
    def _are_together(self) -> Flags:
        """For rows sorted by episode, whether each has the same one as the next."""
        episode = self._episode[self._by_episode]
        return np.asarray(episode[1:] == episode[:-1])

    @cached_property
    def _steps(self) -> Floats | None:
        return self._sheet.numbers(step) if (step := self._sheet.column("step")) else None

    @cached_property
    def sorted(self) -> Ints | slice:
        """Indexes the rows in order. A count that repeats within an episode has started again."""
        if self._steps is not None:
            return self._by_episode if (rows := self._sorted_by(self._steps)) is None else rows
        for clock in clocks_of(self._sheet, self._spare):
            if (rows := self._sorted_in_time(clock)) is not self._by_episode:
                return rows
        return self._by_episode

    def _sorted_in_time(self, clock: Clock) -> Ints | slice:
        sheet, heading = self._sheet, clock.headings[0]
        rows, *others = map(self._sorted_by, clock.readings)
        if not all(np.array_equal(np.asarray(other), np.asarray(rows)) for other in others):
            raise InputError(
                f"{sheet.name}, column {heading!r}: dates such as {sheet.first(heading)!r} may have the day "
                "or the month first, which changes the order of steps; write them as 2024-03-14"
            )
        if rows is self._by_episode or (rows is None and clock.is_count):
            return self._by_episode
        is_newest_first = (np.diff(clock.readings[0][self._by_episode]) < 0)[self._are_together].all()
        if rows is None or not (clock.is_sure or is_newest_first):
            remedy = "sort them" if rows is None else f"sort them by it with columns={ {'time': heading} }"
            raise InputError(
                f"{sheet.name}: the steps of an episode are not in order of {heading!r}, and their order "
                f"is unclear; {remedy}, add a step column, {WITHOUT_TIME}"
            )
        return rows

    def _sorted_by(self, moments: Floats) -> Ints | slice | None:
        """The rows in order of episode and moment; None if they are not so yet, and a moment repeats."""
        together, ends = self._are_together, (self.done | self.cut)[self._by_episode]
        # Episodes that only their marks tell apart may overlap in time, unless the last step comes first.
        are_listed = self._sheet.column("episode") is None and (ends[-1] or not ends[0])
        if (np.diff(moments[self._by_episode]) >= 0)[together & ~(ends[:-1] & are_listed)].all():
            return self._by_episode
        rows = np.lexsort((moments, self._episode))
        return rows if (np.diff(moments[rows]) > 0)[together].all() else None
