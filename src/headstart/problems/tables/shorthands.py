"""The shorter ways in which people write a transition table, spelt out as a row for each outcome."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from headstart.arrays import Flags
from headstart.checks import MAX_PAIRS
from headstart.errors import InputError
from headstart.files.labelling import action_columns, number_labels, rewards, state_columns, unused_columns
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.tables.illegal import of_legal_actions

_EVERY_STATE = ("*", "any", "all", "else", "otherwise")
_CONDITION = r"^[<>!]=?|^not |\||\.\.| or "


def spelt_out(sheet: Sheet) -> Sheet:
    return _without_illegal_actions(_without_wildcards(_long(sheet)))


def _long(sheet: Sheet) -> Sheet:
    """A wide table has a column of probabilities for each next state."""
    state, following = state_columns(sheet)
    if following or len(state) > 1:
        return sheet
    states = Labels("state", pd.Index(sheet.labels(state[0]), dtype=object, tupleize_cols=False))
    found = zip(sheet.headings, states.find(sheet.headings), strict=True)
    roles = {*state, *action_columns(sheet), sheet.column("reward")}
    label_of = {heading: states[at] for heading, at in found if at != UNKNOWN and heading not in roles}
    if not (headings := list(label_of)):
        return sheet
    headings += [each for each in unused_columns(sheet, "start") if each not in label_of]
    chances = np.column_stack([sheet.numbers(heading, blank=0.0) for heading in headings])
    row, column = np.nonzero(chances)  # a row of zeros makes the action illegal, as in a matrix
    frame = sheet.frame.drop(columns=headings).iloc[row]
    next_state = _cells(sheet, state[0], [label_of.get(each, each) for each in headings]).take(column)
    return replace(sheet, frame=frame.assign(next_state=next_state, probability=chances[row, column]))


def _without_wildcards(sheet: Sheet) -> Sheet:
    """A row with `*` holds for each state or action that has no more particular rows."""
    (state, following), action = state_columns(sheet), action_columns(sheet)
    given, stars = sheet, np.zeros(len(sheet), np.int64)
    for heading, partner in dict(zip(state, following, strict=False), **dict.fromkeys(action, "")).items():
        is_wild, labels = _wild_states(sheet, heading, partner) if partner else _wild_actions(sheet, heading)
        if not (is_wild.any() and labels):
            continue
        sheet.refuse(is_wild & (is_wild.sum() * len(labels) > MAX_PAIRS), "* stands for too many rows")
        copies = np.where(is_wild, len(labels), 1)
        row = np.repeat(np.arange(len(sheet)), copies)
        each = _cells(sheet, heading, labels).take(np.arange(len(row)) - (np.cumsum(copies) - copies)[row])
        frame = sheet.frame.take(row)
        for changed in filter(None, (heading, partner)):  # from * to * is to stay
            stands = (is_wild & _labels(sheet, changed).map(_is_every).to_numpy(np.bool_))[row]
            frame[changed] = frame[changed].astype(each.dtype).mask(stands, each)
        sheet, stars = replace(sheet, frame=frame), (stars + is_wild)[row]
    if not stars.any():
        return sheet
    _, (pair,) = number_labels(sheet, "state or action", [*state, *action])
    kept = stars == pd.Series(stars).groupby(pair).transform("min").to_numpy()
    return replace(sheet, frame=sheet.frame[kept]) if stars[kept].any() else given  # else it is a label


def _wild_states(sheet: Sheet, heading: str, partner: str) -> tuple[Flags, list[Any]]:
    """The rows for every state, and those states. A `*` that other states lead to is a label."""
    labels = pd.Series([each for each in sheet.labels(heading) if isinstance(each, str)], dtype=str)
    odd = labels[labels.str.lower().isin(_EVERY_STATE) | labels.str.contains(_CONDITION)].tolist()
    if not odd:
        return np.zeros(len(sheet), np.bool_), []
    state, after = _labels(sheet, heading), _labels(sheet, partner)
    reached = set(after[after != state])
    unreached = [each for each in odd if each not in reached and not each == state[0] == "all"]
    plain = set(map(str, reached.difference(odd)))
    sheet.refuse(
        state.isin([each for each in unreached if _is_condition(each, plain)]).to_numpy(),
        lambda row: f"{state[row]!r} looks like a condition; a table needs a row for each state, or *",
    )

    is_wild = state.isin(list(filter(_is_every, unreached))).to_numpy()
    own, done = state[~is_wild], sheet.column("done")
    going_on = after[~sheet.flags(done) & (after != "") & (after != state)]
    if is_wild.any() and len(own) and not done:
        going_on = going_on[~going_on.isin(after[is_wild])]  # where every state can go, as by quitting
        for row in going_on.index[~going_on.isin(own)]:
            raise InputError(
                f"{sheet.where(row)}: {after[row]!r} has no rows of its own, so it may end the episode "
                "or have those of *; give it a row, or add a done column"
            )
    return is_wild, list(dict.fromkeys([*own, *going_on]))


def _is_condition(label: str, states: set[str]) -> bool:
    """Whether it speaks of other states, as `low|high` and `>3` may."""
    parts = {part.strip() for part in re.split(_CONDITION, label)} - {""}
    return bool(parts) and parts <= states


def _wild_actions(sheet: Sheet, heading: str) -> tuple[Flags, list[Any]]:
    codes, labels = sheet.distinct(heading)
    is_wild = np.array([label == "*" and "+" not in labels for label in labels])  # or it multiplies
    return is_wild[codes], [label for label in labels if label != "*"]


def _labels(sheet: Sheet, heading: str) -> pd.Series:
    codes, labels = sheet.distinct(heading)
    return pd.Series(labels, dtype=object).take(codes).reset_index(drop=True)


def _is_every(label: object) -> bool:
    return isinstance(label, str) and label.casefold() in _EVERY_STATE


def _cells(sheet: Sheet, heading: str, labels: list[Any]) -> Any:
    """Labels as the cells of a column like this one."""
    return pd.Series(labels, dtype=sheet.frame[heading].dtype if sheet.is_text else object).array


def _without_illegal_actions(sheet: Sheet) -> Sheet:
    reward = rewards(sheet, sheet.any_numbers)
    if reward is None or not np.isneginf(reward).any():
        return sheet
    _, (state,) = number_labels(sheet, "state", state_columns(sheet)[0])
    _, (action,) = number_labels(sheet, "action", action_columns(sheet))
    return replace(sheet, frame=sheet.frame[of_legal_actions(state, action, reward, sheet.where)])
