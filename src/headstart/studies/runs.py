"""Finished runs: arrays for working with, and tidy tables for keeping."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Ints


class Key(NamedTuple):
    """The names that a cell goes by."""

    problem: str
    arm: str


class Runs(NamedTuple):
    """The runs of one arm on one problem. All but `seed` are runs x checkpoints."""

    seed: Ints
    step: Ints
    episodes: Ints
    score: Floats  # summed over all learning steps so far
    value: Floats  # of the policy; NaN where policies are not evaluated

    @classmethod
    def gathered(cls, parts: Sequence[Self], seeds: Ints | None = None) -> Self:
        """The runs with these seeds, or else all in order of seed, out of parts that may overlap."""
        if len(parts) == 1 and seeds is not None and np.array_equal(parts[0].seed, seeds):
            return parts[0]
        found, rows = np.unique(np.concatenate([part.seed for part in parts]), return_index=True)
        rows = rows if seeds is None else rows[found.searchsorted(seeds)]
        columns: list[Any] = [np.concatenate(pieces)[rows] for pieces in zip(*parts, strict=True)]
        return cls(*columns)


def curves_of(runs: Mapping[Key, Runs]) -> pd.DataFrame:
    """`arm, seed, step, value`, after `problem` if there are several."""
    several = len({key.problem for key in runs}) > 1
    return _tidy(runs, Key._fields if several else ["arm"], ["step", "value"])


def history_of(runs: Mapping[Key, Runs]) -> pd.DataFrame:
    """All that is known of the runs, with a row for each checkpoint."""
    return _tidy(runs, Key._fields, Runs._fields[1:])


def runs_in(history: pd.DataFrame) -> dict[Key, Runs]:
    """The way back from `history_of`."""
    found = {}
    for names, rows in history.groupby(list(Key._fields), sort=False):
        count = rows["seed"].nunique()
        seeds, *columns = (rows[name].to_numpy().reshape(count, -1) for name in Runs._fields)
        found[Key(*names)] = Runs(seeds[:, 0], *columns)
    return found


def _tidy(runs: Mapping[Key, Runs], labels: Sequence[str], numbers: Sequence[str]) -> pd.DataFrame:
    every = runs.values()
    cell_of_row = np.repeat(np.arange(len(runs)), [each.step.size for each in every])
    columns = {
        name: pd.array([getattr(key, name) for key in runs], "str").take(cell_of_row) for name in labels
    }
    columns["seed"] = np.concatenate([each.seed.repeat(each.step.shape[1]) for each in every])
    columns |= {name: np.concatenate([getattr(each, name).ravel() for each in every]) for name in numbers}
    return pd.DataFrame(columns, copy=False)
