"""Tells a log from a problem, where a command takes either."""

import os

import gymnasium
import numpy as np

from headstart.checks import check_number
from headstart.errors import InputError
from headstart.files.labelling import action_columns, number_labels, state_columns
from headstart.files.minari_datasets import is_minari
from headstart.files.sheet import Columns, Sheet, read_sheet
from headstart.offline.loading import load_log, log_of
from headstart.offline.log import Log
from headstart.problems.builtin.catalogue import BUILT_IN
from headstart.problems.grids.drawings import is_drawing
from headstart.problems.table_sheets import is_table
from headstart.problems.tables.shorthands import spelt_out

_ACTIONS_IN_A_STATE = 1.5  # on average, at least, in a table


def log_if_it_is_one(
    source: str, discount: float, columns: Columns | None, encoding: str | None
) -> Log | None:
    if is_minari(source):
        return load_log(source, discount) if os.path.isdir(source) or _is_dataset_id(source) else None  # noqa: PTH112 (never raises)
    if not os.path.isfile(source) or is_drawing(source):  # noqa: PTH113 (never raises)
        return None
    sheet = read_sheet(source, columns=columns, encoding=encoding)
    return None if _lists_outcomes(sheet) else log_of(sheet, check_number("discount", discount, 0, 1))


def _is_dataset_id(name: str) -> bool:
    """Both kinds of id look alike, but those of Minari have a namespace, and no environment has it."""
    known = [*gymnasium.registry, *(each.gymnasium_id for each in BUILT_IN.values())]
    return "/" in name and name.partition("/")[0] not in {each.partition("/")[0] for each in known}


def _lists_outcomes(sheet: Sheet) -> bool:
    """Whether it has probabilities that sum to 1, or else each choice of action just once."""
    if sheet.column("episode") or sheet.column("step"):
        return False
    try:
        sheet = spelt_out(sheet)
    except InputError:
        return False
    state, following = state_columns(sheet)
    if sheet.column("probability") or not following:
        return is_table(sheet)
    _, (pairs,) = number_labels(sheet, "state", [*state, *action_columns(sheet)])
    states = len(number_labels(sheet, "state", state)[0])
    return len(np.unique(pairs)) == len(sheet) >= _ACTIONS_IN_A_STATE * states
