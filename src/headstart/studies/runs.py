"""Finished runs: arrays for working with, and tidy tables for keeping."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Ints


class CellName(NamedTuple):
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
        columns: list[Any] = [_joined(pieces) for pieces in zip(*parts, strict=True)]
        found, rows = np.unique(columns[0], return_index=True)
        rows = rows if seeds is None else rows[found.searchsorted(seeds)]
        if not np.array_equal(rows, np.arange(len(columns[0]))):
            columns = [column[rows] for column in columns]
        return cls(*columns)


HISTORY_COLUMNS = *CellName._fields, *Runs._fields


def curve_columns(keys: Iterable[CellName]) -> list[str]:
    return ["problem"] * (len({key.problem for key in keys}) > 1) + ["arm", "seed", "step", "value"]


def tidy(runs: Mapping[CellName, Runs], names: Sequence[str], label_type: str = "str") -> pd.DataFrame:
    """The named columns, with a row for each checkpoint of each run."""
    every = runs.values()

    def column(name: str) -> Any:
        if name in CellName._fields:
            labels = pd.array([getattr(key, name) for key in runs], label_type)
            return labels.repeat([each.step.size for each in every])
        if name == "seed":
            return _joined([each.seed.repeat(each.step.shape[1]) for each in every])
        return np.concatenate([getattr(each, name).ravel() for each in every])

    return pd.DataFrame({name: column(name) for name in names}, copy=False)


def runs_in(history: pd.DataFrame) -> dict[CellName, Runs]:
    """The way back from `tidy`, in whatever order the rows have been put since."""
    found = {}
    for names, rows in history.groupby(list(CellName._fields), sort=False, observed=True):
        rows = rows.take(np.lexsort((rows["episodes"], rows["step"], rows["seed"])))
        checkpoints = rows["seed"].value_counts()
        if checkpoints.nunique() > 1:
            raise ValueError(f"the runs of {names[1]!r} differ in their numbers of rows")
        seeds, *columns = (rows[name].to_numpy().reshape(len(checkpoints), -1) for name in Runs._fields)
        found[CellName(*names)] = Runs(seeds[:, 0], *columns)
    return found


def _joined(pieces: Sequence[Any]) -> Any:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
