"""What a study found."""

import html
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from headstart.errors import InputError, unknown
from headstart.files.writing import printable
from headstart.report.text import format_cell, text_table
from headstart.studies import plotting, summaries
from headstart.studies.cells import Cell
from headstart.studies.pairing import unadvised_arms
from headstart.studies.runs import HISTORY_COLUMNS, CellName, Runs, curve_columns, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Results:
    """Every run of a study, at every checkpoint.

    Attributes:
        problems: Their names.
        arms: Their names.
        folder: Where the runs are kept, if anywhere.
        tuning: If `tune` picked these arms, the results that it picked them from.
    """

    def __init__(self, runs: Mapping[Cell, Runs], folder: Path | None = None) -> None:
        self._runs, self.folder = runs, folder
        self._by_key = {cell.key: found for cell, found in runs.items()}
        self.problems = list(dict.fromkeys(cell.key.problem for cell in runs))
        self.arms = list(dict.fromkeys(cell.key.arm for cell in runs))
        self.cells = list(runs)
        self.tuning: Results | None = None
        self._comparisons: dict[str, pd.DataFrame] = {}

    @cached_property
    def curves(self) -> pd.DataFrame:
        """`arm, seed, step, value`: each policy's worth. `problem` comes first if there are several."""
        return tidy(self._by_key, curve_columns(self._by_key))

    @cached_property
    def history(self) -> pd.DataFrame:
        """The curves, with the `episodes` finished and the `score` earned up to each checkpoint."""
        return tidy(self._by_key, HISTORY_COLUMNS)

    def runs(self, arm: str, problem: str | None = None) -> Runs:
        """One arm's results as arrays of seeds x checkpoints: `step`, `episodes`, `score` and `value`."""
        self._check_arm(arm)
        return self._by_key[CellName(self._check_problem(problem), arm)]

    def summary(self) -> pd.DataFrame:
        """Each arm's `final` value and the `area` under its curve, as a mean height, with 95% intervals."""
        return self._trimmed(self._summary)

    def comparison(self, baseline: str | None = None) -> pd.DataFrame:
        """Each arm's area against the baseline's, seed by seed. The baseline is the first arm by default.

        `p_value` and `verdict` allow for the number of rows, by Holm's method; the intervals do not.
        """
        baseline = self._check_arm(self.arms[0] if baseline is None else baseline)
        if baseline not in self._comparisons:  # its bootstrap is slow, and a report asks more than once
            baselines = summaries.against(self._runs, baseline)
            self._comparisons[baseline] = summaries.comparison(self._runs, baselines)
        return self._trimmed(self._comparisons[baseline])

    def advice_effects(self) -> pd.DataFrame:
        """As `comparison`, but each advised arm's baseline is the same learner without advice.

        An arm has no row if the study has no such baseline for it.
        """
        return self._trimmed(self._advice_effects)

    @cached_property
    def unadvised(self) -> summaries.Baselines:
        """The baselines of `advice_effects`, by problem and arm."""
        return unadvised_arms(self.cells)

    def overall(self) -> pd.DataFrame:
        """Each arm over all problems, with areas scaled from each problem's worst run, 0, to its best, 1."""
        return summaries.overall(self._runs)

    def ranking(self) -> list[str]:
        """The arms from the largest mean area to the smallest, with each problem scaled as in `overall`."""
        return summaries.ranking(self._runs)

    @cached_property
    def verdict(self) -> str:
        """The finding in a sentence or two."""
        return summaries.verdict(self._runs, self.unadvised)

    def plot(self, ax: "Axes | None" = None, *, problem: str | None = None) -> "Axes":
        """Every arm's mean learning curve with a 95% band, beside the optimum and the advice alone."""
        return plotting.plot_arms(self._runs, self._check_problem(problem), ax)

    def write_report(self, path: str | os.PathLike[str], command: str | None = None) -> None:
        """Write a new HTML page that needs no network. It ends with `command`, or else with Python code."""
        from headstart.studies.reporting import write_study_page

        tried = None if self.tuning is None else self.tuning.summary()
        write_study_page(
            Path(path),
            self._runs,
            verdict=self.verdict,
            summary=self.summary(),
            comparison=self.comparison(),
            advice_effects=self.advice_effects(),
            tried=tried,
            command=command,
        )

    def __str__(self) -> str:
        table = self.summary().filter(["problem", "arm", "final", "area", "area_low", "area_high"])
        return f"{printable(self.verdict)}\n\n{text_table(table)}"

    def __repr__(self) -> str:
        seeds = len(next(iter(self._runs.values())).seed)
        return f"<Results: {len(self.problems):,} x {len(self.arms):,} x {seeds:,} problems x arms x seeds>"

    def _repr_html_(self) -> str:
        table = self.summary().to_html(index=False, float_format=format_cell, max_rows=60)
        return f"<p>{html.escape(self.verdict)}</p>{table}"

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return summaries.summary(self._runs)

    @cached_property
    def _advice_effects(self) -> pd.DataFrame:
        return summaries.comparison(self._runs, self.unadvised)

    def _trimmed(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.drop(columns=[] if len(self.problems) > 1 else "problem")

    def _check_arm(self, arm: str) -> str:
        if arm not in self.arms:
            raise InputError(unknown("arm", arm, self.arms))
        return arm

    def _check_problem(self, problem: str | None) -> str:
        if problem is None and len(self.problems) > 1:
            raise InputError(f"say which problem: {', '.join(self.problems)}")
        if problem is not None and problem not in self.problems:
            raise InputError(unknown("problem", problem, self.problems))
        return self.problems[0] if problem is None else problem
