"""The one way in for logs."""

import re
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from headstart.arrays import Flags, Floats, Ints
from headstart.checks import check_number, check_size
from headstart.errors import InputError
from headstart.files.cells import are_blank
from headstart.files.closing import without_closing_rows
from headstart.files.episodes import Episodes
from headstart.files.headings import spelling, spellings_of
from headstart.files.labelling import BLANK, action_columns, refuse_twins, state_columns, tell
from headstart.files.logs import Steps, first_steps, read_steps, roles_of
from headstart.files.measurements import read_column, with_vectors_spread
from headstart.files.minari_datasets import is_minari, read_minari
from headstart.files.sheet import Columns, Sheet, read_sheet
from headstart.learners.neural.inputs import MAX_ACTIONS, MAX_INPUTS
from headstart.offline.log import Log
from headstart.policies.state_columns import StateColumns
from headstart.problems.labels import Labels
from headstart.problems.problem import DEFAULT_DISCOUNT
from headstart.problems.spaces.features import Feature

_NUMBERED = re.compile(r"(state|observation|obs)s?\d+")
_KINDS = {"continuous": "number", "whole": "whole number", "text": "text"}
_SAMPLE_ROWS = 2000
_VISITS_FOR_A_TABLE, _SHARE_FOR_A_TABLE = 20, 0.9  # for each action of a state; and the steps in such states


def load_log(
    source: Any,
    discount: float = DEFAULT_DISCOUNT,
    *,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> Log:
    """Load past decisions. A notice says what role each column was given.

    The state must hold all that the logged decisions depended on, and nothing that came of them. If those
    who acted knew more, an action can look good only because it was taken in easy cases.

    Args:
        source: A CSV, Parquet or Excel file, or a DataFrame, with a state, an action and a reward on each
            row, and either the next state or the marks of episodes. Or a Minari dataset, or its id or folder.
        discount: 0 if each row is a decision on its own.
        columns: The heading, or headings, for each role whose column has an unusual name.
        encoding: That of a CSV file, where it is not to be detected.
    """
    discount = check_number("discount", discount, 0, 1)
    if is_minari(source):
        log = log_of(read_minari(source), discount)
    else:
        log = log_of(read_sheet(source, columns=columns, encoding=encoding), discount)
    pa.default_memory_pool().release_unused()  # the cells of a long log, which Arrow would hold on to
    return log


def log_of(sheet: Sheet, discount: float) -> Log:
    sheet = without_closing_rows(sheet)
    if not (sheet.column("reward") or sheet.column("cost")):
        raise sheet.lacks("reward")
    episodes, groups = Episodes(sheet), [headings for headings in state_columns(sheet) if headings]
    for heading in action_columns(sheet):
        refuse_twins(sheet, [heading])
    is_table = _is_table(sheet, groups[0])
    columns, x, steps = (_as_table if is_table else _as_features)(sheet, episodes, groups)
    _check(sheet, steps, columns, is_table, discount)

    roles = roles_of(sheet, episodes)
    roles |= {each.name: f"state ({_KINDS[each.kind]})" for each in columns.each if each.name in roles}
    order, starts = _order(steps, episodes)
    is_start = (
        starts if episodes.keys or sheet.column("step") else _without_arrivals(steps, starts, episodes.cut)
    )
    assert steps.reward is not None
    log = Log(
        name=sheet.name,
        discount=discount,
        columns=columns,
        states=Labels("state", steps.states) if is_table else None,
        actions=Labels("action", steps.actions),
        x=x,
        state=steps.state[order],
        action=steps.action[order],
        reward=steps.reward[order],
        propensity=None if steps.propensity is None else steps.propensity[order],
        next_state=steps.next_state[order],
        terminated=steps.terminated[order] | (discount == 0),
        starts_episode=starts[order],
        is_start=is_start[order] | (discount == 0),
        roles=roles,
    )
    tell(sheet, str(log))
    return log


def _order(steps: Steps, episodes: Episodes) -> tuple[Any, Any]:
    """What sorts the rows, and which of them start an episode."""
    if not steps.is_linked:
        return slice(None), np.ones(len(steps.state), np.bool_)
    return episodes.sorted, first_steps(steps, episodes)


def _without_arrivals(steps: Steps, starts: Flags, cut: Flags) -> Flags:
    """Among shuffled steps, episodes start in a state as often as its departures outnumber arrivals."""
    count = len(steps.states)
    arrives = ~(steps.terminated | cut) & (steps.next_state != BLANK)
    unlinked = np.bincount(steps.next_state[arrives], minlength=count) - np.bincount(
        steps.state[~starts], minlength=count
    )
    rows = np.flatnonzero(starts)
    later = (
        pd.Series(steps.state[rows])
        .groupby(steps.state[rows], sort=False)
        .cumcount(ascending=False)
        .to_numpy()
    )
    is_start = np.zeros_like(starts)
    is_start[rows] = later >= unlinked[steps.state[rows]]
    return is_start if is_start.any() else starts


def _is_table(sheet: Sheet, headings: list[str]) -> bool:
    """Whether the states are mere labels, or recur so often that one need not be learnt from another."""
    sample = with_vectors_spread(replace(sheet, frame=sheet.frame.iloc[:_SAMPLE_ROWS]), headings)
    read = [read_column(sample, heading) for heading in sample.headings]
    if any((numbers % 1 > 0).any() and 2 * len(np.unique(numbers)) > len(numbers) for numbers, _ in read):
        return False
    if len(read) == 1 and (read[0][1] or _is_plain_state(headings[0])) and not (read[0][0] % 1 > 0).any():
        return True
    state = np.zeros(len(sheet), np.int64)
    for codes in map(sheet.codes, headings):
        state = pd.factorize(state * (codes.max() + 1) + codes)[0]
    visits, actions = np.bincount(state), sheet.codes(action_columns(sheet)[0]).max() + 1
    recurs = visits[visits >= _VISITS_FOR_A_TABLE * actions].sum() >= _SHARE_FOR_A_TABLE * len(sheet)
    return bool(recurs or len(visits) <= _VISITS_FOR_A_TABLE) and not any(
        np.isnan(each).any() for each, _ in read
    )


def _is_plain_state(heading: str) -> bool:
    return spelling(heading) in spellings_of("state")


def _as_table(
    sheet: Sheet, episodes: Episodes, groups: list[list[str]]
) -> tuple[StateColumns, Floats, Steps]:
    steps = read_steps(sheet, episodes)
    for headings in zip(*groups, strict=True):
        refuse_twins(sheet, headings)
    example = np.zeros(len(steps.states), np.int64)  # any row will do for a state that nobody acted in
    example[steps.state] = np.arange(len(sheet))
    columns, (x,) = _read_states(replace(sheet, frame=sheet.frame.iloc[example]), groups[:1])
    return columns, x, steps


def _as_features(
    sheet: Sheet, episodes: Episodes, groups: list[list[str]]
) -> tuple[StateColumns, Floats, Steps]:
    columns, (x, *stated) = _read_states(sheet, groups)
    for each in columns.each:
        if each.words and each.name in sheet.headings:
            refuse_twins(sheet, [each.name])
    indices: list[Ints] = [np.arange(len(x), dtype=np.int32)]
    if stated:
        is_blank = np.all([are_blank(sheet.frame[heading]) for heading in groups[1]], axis=0)
        x = np.concatenate([x, np.where(is_blank[:, np.newaxis], x, stated[0])])
        same, firsts = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(x + 0.0), index=False))
        example = np.zeros(len(firsts), np.int64)
        example[same] = np.arange(len(same))
        x, indices = x[example], np.split(same, 2)
        indices[1][is_blank] = BLANK
    columns = replace(columns, medians=np.array([_median_if_blank(column) for column in x.T]))
    return columns, x, read_steps(sheet, episodes, (pd.RangeIndex(len(x)), indices))


def _median_if_blank(numbers: Floats) -> float:
    known = numbers[~np.isnan(numbers)]
    if len(known) == len(numbers):
        return np.nan
    return float(np.quantile(known, 0.5, method="lower")) if len(known) else 0.0


def _read_states(sheet: Sheet, groups: list[list[str]]) -> tuple[StateColumns, list[Floats]]:
    """The rows of the state and of any next state."""
    parts = [with_vectors_spread(sheet, headings) for headings in groups]
    names = parts[0].headings
    if len(parts[-1].headings) != len(names):
        raise InputError(f"{sheet.name}: the state and the next state hold different counts of numbers")
    features, rows = [], [np.empty((len(sheet), len(names))) for _ in parts]
    for place, name in enumerate(names):
        words: tuple[str, ...] = ()
        for part, own in zip(parts, rows, strict=True):
            own[:, place], words = read_column(part, part.headings[place], words)
        is_whole = not (rows[0][:, place] % 1 > 0).any()
        features.append(
            Feature(name, "text", 0, words=words)
            if words
            else Feature(name, "whole" if is_whole else "continuous")
        )
    form: Literal["dict", "array", "value"] = "dict"
    if len(names) == 1 and _is_plain_state(names[0]):
        form = "value"
    elif len(groups[0]) == 1 < len(names) or all(_NUMBERED.fullmatch(spelling(name)) for name in names):
        form = "array"
    return StateColumns(tuple(features), form, np.full(len(names), np.nan)), rows


def _check(sheet: Sheet, steps: Steps, columns: StateColumns, is_table: bool, discount: float) -> None:
    if discount > 0 and not steps.is_linked:
        raise InputError(
            f"{sheet.name} does not show where episodes end: add a next_state, episode, step or done "
            "column, or name one with the columns option. If each row is a decision on its own, "
            "use a discount of 0"
        )
    if discount == 1 and not steps.terminated.any():
        raise InputError(f"no episode in {sheet.name} ends, so returns have no limit; use a discount below 1")
    if is_table:
        check_size(len(steps.states) + 2, len(steps.actions))
        if len(steps.states) >= len(sheet) > _VISITS_FOR_A_TABLE:
            tell(sheet, "states hardly ever recur; describe them by columns of features, and leave ids out")
    elif len(steps.actions) > min(MAX_ACTIONS, max(len(sheet) // 2, 2)):
        raise InputError(
            f"{sheet.name} has {len(steps.actions):,} different actions in {len(sheet):,} rows; round "
            f"amounts to a few levels, and keep to {MAX_ACTIONS:,} actions at most"
        )
    elif (width := sum(kind.count or 1 for kind in columns.input_kinds)) > MAX_INPUTS:
        raise InputError(
            f"{sheet.name}: the state has {width:,} numbers and names, and the limit is {MAX_INPUTS:,}; "
            "name those that matter with the columns option"
        )
