"""Matrices that are DataFrames, matched by their labels and not by position."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from headstart.errors import InputError, at_place
from headstart.problems.labels import Labels


class Aligned(NamedTuple):
    """The arguments of `Problem.from_arrays` in one order, and the labels if they came with any."""

    transitions: Any
    rewards: Any
    start: Any
    states: Labels | None
    actions: Labels | None


def aligned(transitions: Any, rewards: Any, start: Any) -> Aligned:
    actions = Labels("action", pd.Index(list(transitions))) if isinstance(transitions, Mapping) else None
    if isinstance(transitions, Mapping | list | tuple):
        each_action = transitions.values() if isinstance(transitions, Mapping) else transitions
        transitions = list(map(_indexed, each_action))
    rewards, states = _indexed(rewards), _states_of(transitions)
    if isinstance(rewards, pd.DataFrame):
        if actions is None and rewards.shape[1] == len(transitions):
            actions = _labels("action", rewards.columns)
        if states is None and len(transitions) and len(rewards) == np.shape(transitions[0])[0]:
            states = _labels("state", rewards.index)

    with at_place("transitions"):
        if states is not None:
            transitions = [_in_order(each, states, states, 0.0) for each in transitions]
    with at_place("rewards"):
        if isinstance(rewards, Mapping):
            by_action = _in_order(pd.Series(rewards, dtype=object), actions)
            rewards = [_indexed(each) for each in by_action]
        if isinstance(rewards, list | tuple):
            rewards = [_in_order(each, states, states, 0.0) for each in rewards]
        rewards = _in_order(rewards, states, actions)
    with at_place("start"):
        if isinstance(start, Mapping | pd.Series):
            start = _in_order(pd.Series(start), states, missing=0.0)
        elif states is not None and np.ndim(start) == 0 and (isinstance(start, str) or start in states.keys):
            start = states.index(start)
    return Aligned(transitions, rewards, start, states, actions)


def _indexed(given: Any) -> Any:
    """`read_csv` leaves the labels of the rows in a first column, unless it is told."""
    if not isinstance(given, pd.DataFrame) or given.empty:
        return given
    first = given.columns[0]
    holds_labels = given.dtypes.iloc[0].kind in "OU" and isinstance(given.iloc[0, 0], str)
    return given.set_index(first) if holds_labels or str(first) == "Unnamed: 0" else given


def _states_of(transitions: Any) -> Labels | None:
    """The labels of the rows, or else of the columns. Whole numbers are sorted, as in a table."""
    frames = (
        [each for each in transitions if isinstance(each, pd.DataFrame)]
        if isinstance(transitions, list)
        else []
    )
    axes = [each.columns if _is_unlabelled(each.index) else each.index for each in frames]
    if not axes:
        return None
    keys = axes[0].append(axes[1:]).unique()
    return _labels("state", keys.sort_values() if keys.dtype.kind == "i" else keys)


def _labels(kind: str, keys: pd.Index) -> Labels:
    if keys.nlevels == 1 and keys.astype(str).str.fullmatch(r"0|[1-9]\d{0,17}").all():
        keys = keys.astype(np.int64)  # a header is text
    return Labels(kind, keys if keys.nlevels > 1 else keys.rename(kind))


def _is_unlabelled(axis: pd.Index) -> bool:
    return isinstance(axis, pd.RangeIndex) and axis.start == 0 and axis.step == 1


def _in_order(given: Any, rows: Labels | None, columns: Labels | None = None, missing: float = np.nan) -> Any:
    """An array in the order of these labels. An axis without labels is in that order already."""
    if not isinstance(given, pd.DataFrame | pd.Series):
        return given
    for axis, (keys, labels) in enumerate(zip(given.axes, (rows, columns), strict=False)):
        if labels is None or (_is_unlabelled(keys) and len(keys) == len(labels)):
            continue
        places = pd.Index([labels.index(key) for key in keys])
        if places.has_duplicates:
            raise InputError(f"the {labels.kind} {keys[places.duplicated()][0]!r} is there twice")
        if np.isnan(missing) and len(places) < len(labels):
            absent = np.setdiff1d(np.arange(len(labels)), places)[0]
            raise InputError(f"the {labels.kind} {labels[absent]!r} is missing")
        given = given.set_axis(places, axis=axis).reindex(range(len(labels)), axis=axis, fill_value=missing)
    return (given if np.isnan(missing) else given.fillna(missing)).to_numpy()
