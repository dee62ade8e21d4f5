"""Many logs close each episode with a row that holds its last state and no action."""

from dataclasses import replace

import numpy as np

from headstart.files.cells import are_blank
from headstart.files.episodes import Episodes
from headstart.files.headings import spelling
from headstart.files.labelling import BLANK, action_columns
from headstart.files.sheet import Sheet

_TOTALS = {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "mean", "average"}


def without_closing_rows(sheet: Sheet) -> Sheet:
    """Such a row is no step, so its marks and its reward go to the step before it.

    A blank action within an episode stays, to be refused.
    """
    headings = action_columns(sheet)
    idle = np.all([are_blank(sheet.frame[heading]) for heading in headings], axis=0)
    idle[-1] &= _TOTALS.isdisjoint(map(spelling, sheet.frame.iloc[-1]))  # whose reward is no step's
    if not idle.any() or idle.all():
        return sheet
    episodes = Episodes(sheet)
    (following, _), order = episodes.following, episodes.order
    before, row = order[:-1], order[1:]
    closes = idle[row] & ~idle[before]
    closes &= (episodes.done | episodes.cut)[before] | (
        (following[before] == row) & (following[row] == BLANK)
    )
    before, row = before[closes], row[closes]

    frame = sheet.frame.copy()
    for heading in filter(None, map(sheet.column, ("done", "truncated"))):
        source, marked = np.arange(len(sheet)), sheet.flags(heading)[row]
        source[before[marked]] = row[marked]
        frame[heading] = frame[heading].array.take(source)
    if heading := sheet.column("reward") or sheet.column("cost") or "":
        amounts = sheet.numbers(heading, blank=np.nan)
        amounts[before] += np.nan_to_num(amounts[row])
        frame[heading] = amounts
    for heading in headings if sheet.is_text else ():  # the blanks made pandas write the action 3 as 3.0
        if frame[heading].str.fullmatch(r"(-?\d+[.,]0)?").all():
            frame[heading] = frame[heading].str.slice(stop=-2)
    return replace(sheet, frame=frame.drop(index=frame.index[row]))
