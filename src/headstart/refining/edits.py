"""What tells a new sheet from the old, line by line; and the fewest of those edits that win most."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from headstart.arrays import Floats
from headstart.refining.columns import Column
from headstart.refining.judges.judge import Judge
from headstart.refining.lines import INSERTED, Line, Lines


class Slot(NamedTuple):
    """A place in both sheets. It has no line `before` where one is inserted, and none `after` a deletion."""

    before: Line | None
    after: Line | None

    @property
    def is_edit(self) -> bool:
        return not (self.before and self.after and self.before.says_the_same(self.after))


def aligned(old: Lines, new: Lines) -> list[Slot]:
    """No edit moves a line, so the two sheets merge by their origins."""
    slots, passed = [], 0
    for line in new:
        if line.origin != INSERTED:
            slots += [Slot(each, None) for each in old[passed : line.origin]]
            passed = line.origin + 1
        slots.append(Slot(None if line.origin == INSERTED else old[line.origin], line))
    return slots + [Slot(each, None) for each in old[passed:]]


def sheet_with(slots: Sequence[Slot], edits: Collection[int]) -> Lines:
    """With the edits in these slots made, and no others."""
    lines = (slot.after if place in edits else slot.before for place, slot in enumerate(slots))
    return tuple(line for line in lines if line is not None)


def fewest_edits(
    slots: Sequence[Slot], judge: Judge, columns: Sequence[Column], least_share: float, most_lines: int
) -> list[int]:
    """Undo the edit that is missed least, as long as that is by under this share of the whole gain."""
    edits = [place for place, slot in enumerate(slots) if slot.is_edit]
    whole = judge.gains(sheet_with(slots, ()), [sheet_with(slots, edits)], columns)[0][0]
    while options := [
        rest
        for rest in ([each for each in edits if each != place] for place in edits)
        if len(sheet_with(slots, rest)) <= most_lines
    ]:
        gains, errors = judge.gains(
            sheet_with(slots, edits), [sheet_with(slots, rest) for rest in options], columns
        )
        is_spare = -gains <= np.maximum(
            least_share * whole, judge.errors_to_keep * errors * (gains > gains.min())
        )
        if not is_spare.any():
            break
        edits = options[int(np.where(is_spare, gains, -np.inf).argmax())]
    return edits


def in_order_of_gain(
    slots: Sequence[Slot], edits: Sequence[int], judge: Judge, columns: Sequence[Column]
) -> tuple[list[int], Floats]:
    """Each is the best to make after those before it. With them, its share of the whole gain."""
    made: list[int] = []
    gains, left = [], list(edits)
    while left:
        found = judge.gains(
            sheet_with(slots, made), [sheet_with(slots, [*made, each]) for each in left], columns
        )[0]
        gains.append(max(found.max(), 0))
        made.append(left.pop(int(found.argmax())))
    return made, np.array(gains) / (sum(gains) or 1)


def kind_of(slot: Slot) -> str:
    before, after = slot
    if before is None or after is None:
        return "delete the line" if before else "insert a line"
    kinds = ["change the action"] * (before.preferred != after.preferred)
    for at in after.changed_columns(before):
        is_kept, is_added = at in after.conditions, at not in before.conditions
        kinds.append("add a condition" if is_added else "move a threshold" if is_kept else "drop a condition")
    return ", ".join(dict.fromkeys(kinds))
