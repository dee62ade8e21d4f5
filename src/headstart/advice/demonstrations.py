"""Advice from a log: what was done becomes a preference, and what came of it experience."""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice, normalised
from headstart.advice.dataset import Dataset
from headstart.advice.matching import action_part_columns, feature_columns
from headstart.arrays import Ints
from headstart.errors import InputError, at_place
from headstart.files.closing import without_closing_rows
from headstart.files.headings import next_spellings
from headstart.files.labelling import BLANK
from headstart.files.logs import Log, read_log
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import Problem

_SIGNS_OF_A_LOG = ("reward", "cost", "next_state", "done", "truncated", "episode", "step")


def is_log(sheet: Sheet, problem: Problem) -> bool:
    """Whether it has a column that only a log would have; or mostly repeats states, as no rules would."""
    features, actions = feature_columns(sheet, problem.states), action_part_columns(sheet, problem.actions)
    signs = {sheet.column(role) for role in _SIGNS_OF_A_LOG}
    signs |= {sheet.named(*next_spellings(heading)) for heading in features}
    if signs - {None, *features}:
        return bool(actions)
    if set(sheet.headings) - {*features, *actions, sheet.column("time")}:
        return False
    try:
        _, state, _, _ = logged_choices(sheet, problem)
    except InputError:  # a wildcard, say; a true mistake is reported when it is read as rules
        return False
    return 2 * len(np.unique(state)) < len(state)


def logged_choices(sheet: Sheet, problem: Problem) -> tuple[Log, Ints, Ints, Ints]:
    """The log, and each row's state, action and next state in the problem's indices.

    The next state is `BLANK` where the episode ended, or the log does not show it.
    """
    features = feature_columns(sheet, problem.states)
    whole = [heading for heading, feature in features.items() if feature is None]
    features = {whole[0]: None} if whole else features
    chosen = {"state": list(features), "action": action_part_columns(sheet, problem.actions)}
    for role, headings in chosen.items():
        if not headings:
            raise sheet.lacks(role)
    sheet = without_closing_rows(replace(sheet, chosen=sheet.chosen | chosen))
    log = read_log(sheet)

    state_of = _indices(sheet, log.states, problem.states, list(features.values()))
    action_of = problem.actions.find(log.actions)
    state, action = state_of[log.state], action_of[log.action]
    sheet.refuse(state == UNKNOWN, lambda row: problem.states.unknown(log.states[log.state[row]]))
    sheet.refuse(action == UNKNOWN, lambda row: problem.actions.unknown(log.actions[log.action[row]]))
    goes_on = ~log.terminated & (log.next_state != BLANK)
    next_state = np.where(goes_on, state_of[log.next_state], BLANK)
    strange = goes_on & (next_state == UNKNOWN)
    sheet.refuse(strange, lambda row: problem.states.unknown(log.states[log.next_state[row]]))
    return log, state, action, next_state


def advice_from_log(sheet: Sheet, problem: Problem) -> Advice:
    """Prefer each legal action as often as the log took it."""
    log, state, action, next_state = logged_choices(sheet, problem)
    counts = np.bincount(state * problem.n_actions + action, minlength=problem.legal.size)
    advice = Advice(preference=normalised(np.where(problem.legal, counts.reshape(problem.shape), 0.0)))
    if log.reward is None or not log.is_linked:
        return advice
    usable = ((next_state != BLANK) | log.terminated) & problem.legal[state, action]
    next_state = np.where(log.terminated, state, next_state)
    steps = state, action, log.reward, next_state, log.terminated, log.starts_episode
    return replace(advice, experience=Dataset(*(column[usable] for column in steps)))


def _indices(sheet: Sheet, logged: pd.Index, states: Labels, features: list[str | None]) -> Ints:
    """The problem's index for each of the log's states, or `UNKNOWN`."""
    if features == [None]:
        found = states.find(logged)
        found[found == UNKNOWN] = states.find(map(_unpacked, logged[found == UNKNOWN]))
        return found
    described = logged.to_frame(index=False).set_axis(features, axis="columns")
    if sheet.mark == ",":
        numeric = [feature for feature in features if states.features[feature].dtype.kind == "f"]
        described[numeric] = described[numeric].astype(str).replace(",", ".", regex=True)
    with at_place(sheet.name):
        return states.locate(described)


def _unpacked(label: Hashable) -> Hashable:
    """The numbers of an observation that was saved as text, such as "[0.1 -2.5]"."""
    if isinstance(label, str) and (inside := re.fullmatch(r"[(\[](.+)[)\]]", label, re.DOTALL)):
        with suppress(ValueError):
            return tuple(map(float, inside[1].replace(",", " ").split()))
    return label
