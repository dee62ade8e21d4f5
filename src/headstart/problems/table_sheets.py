"""Problems from a transition table in a file or a DataFrame."""

from collections.abc import Hashable, Mapping

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.checks import check_number, check_size
from headstart.errors import InputError, at_place
from headstart.files.labelling import (
    BLANK,
    action_columns,
    number_labels,
    refuse_twins,
    rewards,
    state_columns,
    tell,
    tell_state_columns,
    unused_columns,
)
from headstart.files.numbers import read_flag
from headstart.files.sheet import Columns, Sheet, Source, read_sheet
from headstart.files.writing import printable, stem_of
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import Problem
from headstart.problems.tables.shorthands import spelt_out
from headstart.problems.tables.table import SUM_TOLERANCE, Table

Start = Hashable | Mapping[Hashable, float]


def problem_from_sheet(
    source: Source, *, start: Start = None, columns: Columns | None = None, encoding: str | None = None
) -> Problem:
    """A problem from rows of `state, action, next_state, probability, reward`, and perhaps `done`.

    Args:
        start: The label of the state where episodes start, or a probability for each of several.
            By default the table's `start` column says so, or else it is the first state.
        columns: The heading, or headings, for each role whose column has an unusual name.
        encoding: That of a CSV file, where it is not to be detected.
    """
    return read_problem(read_sheet(source, columns=columns, encoding=encoding), start)


def is_table(sheet: Sheet) -> bool:
    """Whether it has next states, and probabilities that sum to 1 for each state and action, unlike a log."""
    probability = sheet.column("probability")
    if not (probability and sheet.column("action") and (sheet.column("reward") or sheet.column("cost"))):
        return False
    state_headings, next_headings = state_columns(sheet)
    if not next_headings or sheet.column("episode"):
        return False
    _, (pair,) = number_labels(sheet, "state", [*state_headings, *action_columns(sheet)])
    sums = np.bincount(pair, sheet.numbers(probability, blank=0.0))
    if np.mean(np.abs(sums - 1) <= SUM_TOLERANCE) <= 0.5:
        return False
    # A short log has such sums too, but each row starts where the last ended, and few states offer a choice.
    _, (state, next_state) = number_labels(sheet, "state", state_headings, next_headings)
    goes_on = next_state[:-1] == state[1:]
    is_walk = goes_on.any() and (goes_on | sheet.flags(sheet.column("done"))[:-1]).all()
    return not (is_walk and len(sums) < 1.5 * len(np.unique(state)))


def read_problem(sheet: Sheet, start: Start = None) -> Problem:
    sheet = spelt_out(sheet)
    state_headings, next_headings = state_columns(sheet)
    action_keys, (action,) = number_labels(sheet, "action", action_columns(sheet))
    if not next_headings:
        wide = "A wide table, with a column for each next state, must have the states' labels as headings"
        raise InputError(f"{sheet.lacks('next_state')}. {wide}")
    state_keys, (state, next_state) = number_labels(sheet, "state", state_headings, next_headings)
    states = Labels("state", state_keys, heading=state_headings[0] * (len(state_headings) == 1))
    actions = Labels("action", action_keys)
    check_size(len(states), len(actions))
    reward = rewards(sheet)
    if reward is None:
        raise sheet.lacks("reward")
    unused = unused_columns(sheet, "probability", "start")
    tell_state_columns(sheet, unused)
    done = _done(sheet, unused)
    sheet.refuse((next_state == BLANK) & ~done, "the next state is blank, and the row is not marked done")
    next_state = np.where(next_state == BLANK, state, next_state)
    _refuse_misspelt_endings(sheet, states, state, next_state, done)
    for headings in zip(state_headings, next_headings, strict=True) if states.keys.dtype.kind != "i" else ():
        refuse_twins(sheet, headings, meant=set(sheet.labels(headings[1])))  # nothing leads to a slip

    table = Table.from_outcomes(
        (len(states), len(actions)),
        state=state,
        action=action,
        next_state=next_state,
        probability=_probabilities(sheet, state * len(actions) + action),
        reward=reward,
        done=done,
        start=_start_in_sheet(sheet, state, len(states)) if start is None else _given_start(start, states),
        where=lambda row: (
            f"{sheet.where(row)} (state {states[state[row]]!r}, action {actions[action[row]]!r})"
        ),
    )
    name = stem_of(sheet.name) if sheet.name != "the DataFrame" else ""
    return Problem(printable(name) or "table", states, actions, table)


def _done(sheet: Sheet, unused: list[str]) -> Flags:
    """Endings under a strange heading must not be dropped, as the episodes would then go on."""
    for heading in unused if sheet.column("done") is None else ():
        try:
            flags = sheet.flags(heading)
        except InputError:
            continue
        if flags.any() and not flags.all():
            raise InputError(
                f"{sheet.name}: column {heading!r} holds yes or no, but its heading is unknown. "
                "If it marks endings, call it 'done'; if not, call it 'note' or leave it out"
            )
    return sheet.flags(sheet.column("done"))


def _probabilities(sheet: Sheet, pair: Ints) -> Floats:
    """A table with one outcome for each state and action needs no column for them."""
    if sheet.column("probability") is None and len(np.unique(pair)) == len(pair):
        return np.ones(len(pair))
    return sheet.numbers(sheet.required("probability"))


def _refuse_misspelt_endings(
    sheet: Sheet, states: Labels, state: Ints, next_state: Ints, done: Flags
) -> None:
    """A state without rows ends the episode, so `Low` for `low` would quietly change the problem."""
    acts = np.bincount(state, minlength=len(states)) > 0
    if acts.all():
        return
    if done.any():
        is_ending = acts | (np.bincount(next_state, done, len(states)) > 0)
        acting = Labels("state", states.keys[is_ending])
        sheet.refuse(
            ~is_ending[next_state],
            lambda row: (
                f"{acting.unknown(states[next_state[row]])}. If it ends the episode, mark this row done"
            ),
        )
    if states.keys.dtype.kind == "i":
        return
    twin = np.full(len(states), UNKNOWN)
    acting = Labels("state", states.keys[acts])
    twin[~acts] = acting.find(states.keys[~acts])
    sheet.refuse(
        (twin[next_state] != UNKNOWN) & ~done,
        lambda row: (
            f"the next state {states[next_state[row]]!r} has no rows, but "
            f"{acting[twin[next_state[row]]]!r} has; spell them alike, or mark this row done"
        ),
    )
    if not done.any():
        endings = ", ".join(repr(states[each]) for each in np.flatnonzero(~acts)[:10])
        tell(sheet, f"episodes end in the states that have no rows, such as {endings}")


def _given_start(start: Start, states: Labels) -> Floats:
    chances = np.zeros(len(states))
    for label, chance in (start if isinstance(start, Mapping) else {start: 1.0}).items():
        with at_place("start"):
            chances[states.index(label)] += check_number(f"the probability of {label!r}", chance, 0, 1)
    return chances


def _start_in_sheet(sheet: Sheet, state: Ints, count: int) -> Floats:
    """The `start` column holds a probability, or a yes, on one or more rows of each starting state."""
    chances = np.zeros(count)
    heading = sheet.column("start")
    if heading is None:
        chances[state.min()] = 1
        return chances

    def read(cell: object) -> float:
        try:
            return read_flag(str(cell))
        except ValueError:
            return check_number("the probability", sheet.number(cell), 0, 1)

    codes, values = sheet.each(heading, read)
    stated = np.array(values, np.float64)[codes]
    np.maximum.at(chances, state, stated)
    sheet.refuse((stated > 0) & (stated != chances[state]), "another row gives this state another start")
    if not chances.any():
        raise InputError(f"{sheet.name}: column {heading!r} marks no state as the start")
    if not np.isin(chances, (0, 1)).all() and abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise InputError(f"{sheet.name}: column {heading!r} sums to {chances.sum():.6g} over states, not 1")
    return chances / float(chances.sum())
