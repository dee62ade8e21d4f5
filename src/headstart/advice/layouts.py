"""Turns other layouts of advice into a sheet of rules: Q-tables as pandas saves them, and charts."""

import re
from dataclasses import replace

import pandas as pd

from headstart.advice.charts import rules_of_chart
from headstart.advice.columns import action_part_columns, condition_columns
from headstart.errors import InputError
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import Problem

_AROUND_ACTION = re.compile(r"^((q|action|act|a)([\W_]+|(?=\d)))+|\)$|_q$", re.IGNORECASE)


def as_rules(sheet: Sheet, problem: Problem) -> Sheet:
    """The sheet with columns for the state or its features, and for the action or each action."""
    features = condition_columns(sheet, problem.described)
    action = action_part_columns(sheet, problem.actions)
    roles = {sheet.column(role) for role in ("potential", "value", "note")}
    others = [each for each in sheet.headings if each not in features and each not in roles]
    is_ace = action == ["A"] and any(heading[0].isdigit() for heading in others)
    if is_ace and (chart := rules_of_chart(sheet, problem, others)):
        return chart
    if not (action or sheet.column("avoid")):
        found, are_numbers = _actions_in(others, problem.actions), all(map(sheet.holds_numbers, others))
        if not (are_numbers and UNKNOWN not in found) and (chart := rules_of_chart(sheet, problem, others)):
            return chart
        if are_numbers and UNKNOWN in found and len(others) == problem.n_actions > 1:
            raise InputError(
                f"{sheet.name}, header: {others[found.index(UNKNOWN)]!r} names no action; the actions are "
                f"{problem.actions.listed()}. Rename the columns, or give an array in that order"
            )
        sheet = _renamed(sheet, problem.actions, dict(zip(others, found, strict=True)))
    return sheet if features else _with_states(sheet, problem)


def _renamed(sheet: Sheet, actions: Labels, action_of: dict[str, int]) -> Sheet:
    names = {}
    if sheet.headings == ["0"]:  # what pandas calls a Series without a name
        names = {"0": "value" if UNKNOWN in actions.find(sheet.distinct("0")[1]) else "action"}
    elif UNKNOWN in actions.find(action_of) and len(set(action_of.values()) - {UNKNOWN}) == len(action_of):
        names = {heading: str(actions[action]) for heading, action in action_of.items()}
    return replace(sheet, frame=sheet.frame.rename(columns=names))


def _actions_in(headings: list[str], actions: Labels) -> list[int]:
    """Those in headings such as `left`, `Q(left)` and `action_0`. Numbers that are no labels count them."""
    names = [_AROUND_ACTION.sub("", heading) for heading in headings]
    for spelt in (headings, names):
        if UNKNOWN not in (found := actions.find(spelt)):
            return list(found)
    counts = [[str(first + place) for place in range(len(actions))] for first in (0, 1)]
    return list(range(len(actions)) if names in counts else found)


def _with_states(sheet: Sheet, problem: Problem) -> Sheet:
    """pandas keeps the states in its index. One that only counts the rows must count all states."""
    headings = [heading for heading in sheet.headings if heading != sheet.column("note")]
    has_other_columns = len(headings) > 1 and UNKNOWN in problem.actions.find(headings)
    if has_other_columns or not problem.can_be_listed:
        return sheet
    counted = list(map(str, range(len(sheet))))
    labels = counted if sheet.row_labels is None else sheet.row_labels.loc[sheet.frame.index].tolist()
    if list(map(str, labels)) == counted:
        if len(sheet) != problem.n_states:
            return sheet
        if UNKNOWN in problem.states.find(counted):
            labels = list(problem.states)
    cells = pd.Series(labels, sheet.frame.index, object)
    cells = cells.map(str).astype(sheet.frame.dtypes.iloc[0]) if sheet.is_text else cells
    return replace(sheet, frame=sheet.frame.assign(state=cells))
