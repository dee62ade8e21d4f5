"""Reads a log of past decisions into numbered steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.files.headings import spelling
from headstart.files.labelling import BLANK, action_columns, number_labels, rewards, state_columns
from headstart.files.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Log:
    """One entry for each row of the sheet, in the sheet's order.

    Attributes:
        states, actions: The log's own labels, which `state`, `action` and `next_state` index.
        reward: None if the log has no rewards.
        next_state: `BLANK` where the log does not show it.
        terminated: Nothing more is earned after this step. An episode that was cut short goes on.
        order: The rows by episode, and then by step or time.
        is_linked: Whether the log shows at all what follows a step: by next states, or by marked episodes.
    """

    states: pd.Index
    actions: pd.Index
    state: Ints
    action: Ints
    reward: Floats | None
    next_state: Ints
    terminated: Flags
    starts_episode: Flags
    order: Ints
    is_linked: bool


def read_log(sheet: Sheet) -> Log:
    """A step leads to the next row only within a marked episode, so no transition is invented."""
    actions, (action,) = number_labels(sheet, "action", action_columns(sheet))
    groups = [headings for headings in state_columns(sheet) if headings]
    states, (state, *stated) = number_labels(sheet, "state", *groups)
    done, cut = _endings(sheet)
    order, following, skips = _sequence(sheet, done | cut)
    next_state = np.where((following == BLANK) | skips, BLANK, state[following])
    is_linked = bool(stated) or any(sheet.column(role) for role in ("episode", "step", "done", "truncated"))
    if stated:
        following[stated[0] != next_state] = BLANK
        next_state = stated[0]
    elif not is_linked:
        next_state[:] = BLANK

    if sheet.column("done") is None:  # then an episode ends where nobody was ever seen to go on
        acts = np.append(np.bincount(state, minlength=len(states)) > 0, False)
        done = ~acts[next_state] & ~cut & (bool(stated) | ~skips) & is_linked
    starts = np.ones(len(sheet) + 1, np.bool_)
    starts[following] = False
    return Log(
        states, actions, state, action, rewards(sheet), next_state, done, starts[:-1], order, is_linked
    )


def _endings(sheet: Sheet) -> tuple[Flags, Flags]:
    """Which steps ended their episode, and which cut it short."""
    heading = sheet.column("done")
    done, cut = sheet.flags(heading), sheet.flags(sheet.column("truncated"))
    if "done" in spelling(heading) and done[cut].all():  # the older Gym's `done`, which covers time limits
        return done & ~cut, cut
    return done, cut


def _sequence(sheet: Sheet, ends: Flags) -> tuple[Ints, Ints, Flags]:
    """The rows in order; the row after each in its episode, or `BLANK`; and where steps are missing."""
    episode, clock = _episodes(sheet), _clock(sheet)
    order = _order(episode, clock)
    goes_on = ~ends[order][:-1] & (np.diff(episode[order]) == 0)
    skips = np.zeros(len(sheet), np.bool_)
    if clock is not None and sheet.column("step"):
        ticks = np.diff(clock[order])
        goes_on &= ticks > 0
        if (ticks[goes_on] == 1).any():
            skips[order[:-1]] = goes_on & (ticks > 1)
    following = np.full(len(sheet), BLANK)
    following[order[:-1]] = np.where(goes_on, order[1:], BLANK)
    return order, following, skips


def _episodes(sheet: Sheet) -> Ints:
    heading = sheet.column("episode")
    if heading is None:
        return np.zeros(len(sheet), np.int64)
    codes, names = sheet.distinct(heading)
    if "" in names:
        sheet.refuse(codes == names.index(""), "the episode is blank")
    episodes: Ints = pd.factorize(np.array(names, object))[0][codes]
    return episodes


def _clock(sheet: Sheet) -> Floats | None:
    """The step numbers; or else times, if all are numbers or ISO dates, which can be read only one way."""
    if step := sheet.column("step"):
        return sheet.numbers(step)
    if (time := sheet.column("time")) is None:
        return None
    cells = sheet.frame[time]
    moments = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if np.isnan(moments).any():
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        moments = (dates - dates.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    return None if np.isnan(moments).any() else moments


def _order(episode: Ints, clock: Floats | None) -> Ints:
    """Rows by episode and then by the clock; a clock that repeats within an episode settles nothing."""
    order = np.argsort(episode, kind="stable")
    if clock is None or ((np.diff(clock[order]) > 0) | (np.diff(episode[order]) > 0)).all():
        return order
    by_clock = np.lexsort((clock, episode))
    repeats = (np.diff(clock[by_clock]) == 0) & (np.diff(episode[by_clock]) == 0)
    return order if repeats.any() else by_clock
