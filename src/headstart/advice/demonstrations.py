"""Advice from a log: what was done becomes a preference, and what came of it experience."""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice, normalised
from headstart.advice.columns import action_part_columns, feature_columns
from headstart.advice.dataset import Dataset
from headstart.advice.neighbours import NearestDecisions
from headstart.arrays import Ints
from headstart.errors import InputError, at_place
from headstart.files.closing import without_closing_rows
from headstart.files.headings import next_spellings
from headstart.files.labelling import BLANK
from headstart.files.logs import EpisodicSteps, read_log
from headstart.files.sheet import Sheet
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import Feature, Features
from headstart.problems.spaces.layout import as_text

_SIGNS_OF_A_LOG = ("reward", "cost", "next_state", "done", "truncated", "episode", "step")


def is_log(sheet: Sheet, problem: Problem) -> bool:
    """Whether it has a column that only a log would have, or states as no rules would."""
    features, actions = feature_columns(sheet, problem.described), action_part_columns(sheet, problem.actions)
    signs = {sheet.column(role) for role in _SIGNS_OF_A_LOG}
    signs |= {sheet.named(*next_spellings(heading)) for heading in features}
    if signs - {None, *features}:
        return bool(actions)
    if set(sheet.headings) - {*features, *actions, sheet.column("time")}:
        return False
    try:
        choices = logged_choices(sheet, problem, raw=not problem.is_tabular)
    except InputError:  # a wildcard, say; a true mistake is reported when it is read as rules
        return False
    is_measured = choices.features is not None and any(
        each.kind == "continuous" for each in problem.features.each
    )
    return is_measured or 2 * len(np.unique(choices.state)) < len(choices.state)


class Choices(NamedTuple):
    """A log in the problem's terms. `next_state` is `BLANK` where the episode ended, or the log hides it."""

    log: EpisodicSteps
    state: Ints
    action: Ints
    next_state: Ints
    features: pd.DataFrame | None  # of the states, unless they are the problem's indices


def logged_choices(sheet: Sheet, problem: Problem, *, raw: bool = False) -> Choices:
    features = feature_columns(sheet, problem.features if raw else problem.states)
    whole = [heading for heading, feature in features.items() if feature is None]
    features = {whole[0]: None} if whole else features
    chosen = {"state": list(features), "action": action_part_columns(sheet, problem.actions)}
    for role, headings in chosen.items():
        if not headings:
            raise sheet.lacks(role)
    sheet = without_closing_rows(replace(sheet, chosen=sheet.chosen | chosen))
    log = read_log(sheet)

    names, frame = list(features.values()), None
    if raw:
        frame = _raw_features(sheet, log.states, problem.features, names)
        state_of = np.where(frame.isna().any(axis=1), UNKNOWN, np.arange(len(frame)))
    else:
        state_of = _indices(sheet, log.states, problem.states, names)

    def strange(label: Hashable) -> str:
        return (
            f"the state {label} does not fit the problem's features" if raw else problem.states.unknown(label)
        )

    action_of = problem.actions.find(log.actions)
    state, action = state_of[log.state], action_of[log.action]
    sheet.refuse(state == UNKNOWN, lambda row: strange(log.states[log.state[row]]))
    sheet.refuse(action == UNKNOWN, lambda row: problem.actions.unknown(log.actions[log.action[row]]))
    goes_on = ~log.terminated & (log.next_state != BLANK)
    next_state = np.where(goes_on, state_of[log.next_state], BLANK)
    sheet.refuse(goes_on & (next_state == UNKNOWN), lambda row: strange(log.states[log.next_state[row]]))
    return Choices(log, state, action, next_state, frame)


def advice_from_log(sheet: Sheet, problem: Problem) -> Advice:
    """Prefer each legal action as often as the log took it."""
    log, state, action, next_state, features = logged_choices(sheet, problem, raw=not problem.is_tabular)
    legal = problem.legal if features is None else np.ones((len(features), problem.n_actions), np.bool_)
    counts = np.bincount(state * problem.n_actions + action, minlength=legal.size).reshape(legal.shape)
    if features is None:
        advice = Advice(preference=normalised(np.where(legal, counts, 0.0)))
    else:
        acted = counts.any(axis=1)
        advice = Advice(adviser=NearestDecisions(problem.features.each, features[acted], counts[acted]))
    if log.reward is None or not log.is_linked:
        return advice
    usable = ((next_state != BLANK) | log.terminated) & legal[state, action]
    next_state = np.where(log.terminated, state, next_state)
    steps = state, action, log.reward, next_state, log.terminated, log.starts_episode
    columns: list[Any] = [column[usable] for column in steps]
    return replace(advice, experience=replace(Dataset(*columns), features=features))


def _raw_features(
    sheet: Sheet, logged: pd.Index, features: Features, names: list[str | None]
) -> pd.DataFrame:
    """A row for each of the log's states, with NaN where a value does not fit its feature."""
    if names == [None]:
        rows = [label if isinstance(label, tuple) else (label,) for label in map(_unpacked, logged)]
        blank = (np.nan,) * len(features.each)
        frame = pd.DataFrame(
            [row if len(row) == len(blank) else blank for row in rows], columns=features.columns
        )
    elif missing := [name for name in features.columns if name not in names]:
        raise InputError(
            f"{sheet.name}: a log needs a column for each feature, and has none for {missing[0]!r}"
        )
    else:
        frame = logged.to_frame(index=False).set_axis(names, axis="columns")
    return pd.DataFrame({each.name: _raw_values(sheet, frame[each.name], each) for each in features.each})


def _raw_values(sheet: Sheet, cells: pd.Series, feature: Feature) -> Any:
    if feature.kind == "text":
        return cells.map(as_text)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, copy=True)
    if feature.words:
        places = Labels(feature.name, pd.Index(feature.words)).find(cells)
        numbers = np.where(places == UNKNOWN, numbers, feature.low + places)
    for row in np.flatnonzero(np.isnan(numbers)):
        with suppress(ValueError):
            numbers[row] = sheet.number(cells.iloc[row])
    if feature.kind == "whole":
        numbers[(numbers < feature.low) | (numbers > feature.high) | (numbers % 1 != 0)] = np.nan
    return numbers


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
