"""Finds the columns that hold states and actions, and numbers their labels."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.files.headings import next_spellings, spelling
from headstart.files.sheet import Sheet
from headstart.files.writing import printable

BLANK = -1
_OTHER_ROLES = ("next_state", "probability", "cost", "done", "truncated", "episode", "step", "time", "note")
_WHOLE = r"(0|-?[1-9][0-9]{0,17})"


def state_columns(sheet: Sheet) -> tuple[list[str], list[str]]:
    """The headings of the state, and those of the next state, which may be none."""
    state = sheet.chosen.get("state") or _usual_state_columns(sheet)
    if not state:
        raise sheet.lacks("state")
    following = sheet.chosen.get("next_state") or _next_columns(sheet, state)
    if following and len(following) != len(state):
        raise InputError(f"{sheet.name}: the state is in {state}, but the next state in {following}")
    return state, following


def action_columns(sheet: Sheet) -> list[str]:
    return sheet.chosen.get("action") or [sheet.required("action")]


def unused_columns(sheet: Sheet, *more_roles: str) -> list[str]:
    """Those that hold no part of a step, and play none of these roles."""
    state, following = state_columns(sheet)
    used = {*state, *following, *action_columns(sheet), sheet.column("reward") or sheet.column("cost")}
    used |= {sheet.column(role) for role in ("done", "note", *more_roles)}
    return [heading for heading in sheet.headings if heading not in used]


def tell_state_columns(sheet: Sheet, unused: list[str]) -> None:
    """Only the user knows if a column belongs to the state, so say which do wherever that was a guess."""
    state, following = state_columns(sheet)
    if "state" not in sheet.chosen and (unused or not (following or sheet.column("state"))):
        left = f", and no use is made of {', '.join(unused[:30])}" if unused else ""
        tell(sheet, f"the state is read from {', '.join(state[:30])}{left}; the columns option changes that")


def tell(sheet: Sheet, news: str) -> None:
    logging.getLogger("headstart").warning("%s.", printable(f"{sheet.name}: {news}"))


def _usual_state_columns(sheet: Sheet) -> list[str]:
    """Those that have a next column, or the usual one, or else all that play no other role."""
    single = sheet.column("state")
    taken: set[str | None] = {heading for headings in sheet.chosen.values() for heading in headings}
    taken |= {sheet.column(role) for role in ("action", "reward") if role not in sheet.chosen}
    if single is not None:
        taken |= {sheet.column("step"), sheet.column("time")}
    paired = [each for each in sheet.headings if each not in taken and sheet.named(*next_spellings(each))]
    if paired and (single is None or single in paired):
        return paired
    if single is not None:
        return [single]
    taken |= {sheet.column(role) for role in _OTHER_ROLES if role not in sheet.chosen}
    others = [heading for heading in sheet.headings if heading not in taken]
    return [each for each in others if spelling(each).startswith(("state", "obs"))] or others


def _next_columns(sheet: Sheet, state: list[str]) -> list[str]:
    found = [sheet.named(*next_spellings(heading)) for heading in state]
    if not any(found):
        found = [sheet.column("next_state")]
    return [heading for heading in found if heading is not None]


def number_labels(sheet: Sheet, kind: str, *groups: Sequence[str]) -> tuple[pd.Index, list[Ints]]:
    """The labels in some groups of columns, and for each group the index of each row's label.

    Whole numbers are sorted; other labels come in the order in which they first appear. Only a
    group after the first may have `BLANK` rows.
    """
    parts = [_number_part(sheet, headings) for headings in zip(*groups, strict=True)]
    for heading, (_, codes) in zip(groups[0], parts, strict=True):
        sheet.refuse(codes[0] == BLANK, f"the {kind} is blank in column {heading!r}")
    if len(parts) == 1:
        return parts[0][0].rename(kind), parts[0][1]

    stacked = np.array([np.concatenate(codes) for _, codes in parts])
    blank = stacked == BLANK
    partly = (blank.any(axis=0) != blank.all(axis=0)).reshape(len(groups), -1).any(axis=0)
    sheet.refuse(partly, f"a part of the next {kind} is blank")
    stacked = stacked[:, ~blank[0]]
    joint = np.zeros(stacked.shape[1], np.int64)
    for (labels, _), part in zip(parts, stacked, strict=True):
        joint, _ = pd.factorize(
            joint * len(labels) + part, sort=all(each.dtype.kind == "i" for each, _ in parts)
        )
    example = np.empty(joint.max() + 1, np.int64)
    example[joint] = np.arange(len(joint))
    keys = pd.MultiIndex([labels for labels, _ in parts], stacked[:, example], names=list(groups[0]))
    indices = np.full(blank.shape[1], BLANK)
    indices[~blank[0]] = joint
    return keys, np.split(indices, len(groups))


def _number_part(sheet: Sheet, headings: Sequence[str]) -> tuple[pd.Index, list[Ints]]:
    """Number the labels that some columns share, such as `size` and `next_size`."""
    columns = [sheet.distinct(heading) for heading in headings]
    texts = [list(map(str, values)) for _, values in columns]
    spelt = pd.Series([text for each in texts for text in each], dtype=str)
    is_whole = spelt.str.fullmatch(_WHOLE) | (spelt == "")
    if is_whole[: len(texts[0])].all():  # one blank makes pandas write the next state 3 as 3.0
        spelt[~is_whole] = spelt[~is_whole].str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
        is_whole = spelt.str.fullmatch(_WHOLE) | (spelt == "")
    filled = np.flatnonzero(spelt != "")
    keys = spelt[filled].astype("int64[pyarrow]") if is_whole.all() else spelt[filled]
    index: Any = np.full(len(spelt), BLANK, np.int32)  # half the memory of a long log
    index[filled], found = pd.factorize(keys, sort=bool(is_whole.all()))
    if sheet.is_text:
        labels = pd.Index(found.tolist())
    else:  # a DataFrame's labels keep their types
        given = [value for _, values in columns for value in values]
        firsts = filled[np.unique(index[filled], return_index=True)[1]]
        labels = pd.Index([given[place] for place in firsts], tupleize_cols=False)
    by_column = np.split(index, np.cumsum([len(each) for each in texts[:-1]], dtype=np.int64))
    return labels, [part[codes] for part, (codes, _) in zip(by_column, columns, strict=True)]


def rewards(sheet: Sheet) -> Floats | None:
    """Each row's reward, or minus its cost; None if the sheet has neither column."""
    if reward := sheet.column("reward"):
        return sheet.numbers(reward)
    return 0.0 - sheet.numbers(cost) if (cost := sheet.column("cost")) else None
