"""What a study found."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from headstart.errors import InputError, unknown
from headstart.studies.cells import Cell, Runs


class Results:
    """Every run of a study, at every checkpoint."""

    def __init__(self, runs: Mapping[Cell, Runs]) -> None:
        self.cells, self._runs = list(runs), runs
        self.problems = list(dict.fromkeys(cell.problem_name for cell in runs))
        self.arms = list(dict.fromkeys(cell.arm_name for cell in runs))

    def runs(self, arm: str, problem: str | None = None) -> Runs:
        """One arm's results as arrays of seeds x checkpoints: `step`, `episodes`, `score` and `value`."""
        if problem is None and len(self.problems) > 1:
            raise InputError(f"say which problem: {', '.join(self.problems)}")
        if problem is not None and problem not in self.problems:
            raise InputError(unknown("problem", problem, self.problems))
        cells = {cell.arm_name: cell for cell in self.cells if problem in (None, cell.problem_name)}
        if arm not in cells:
            raise InputError(unknown("arm", arm, cells))
        return self._runs[cells[arm]]

    @cached_property
    def curves(self) -> pd.DataFrame:
        """`arm, seed, step, value`: what the policy is worth at each checkpoint."""
        return self._tidy("step", "value")

    @cached_property
    def history(self) -> pd.DataFrame:
        """`arm, seed, step, episodes, score`: the totals earned while learning, up to each checkpoint."""
        return self._tidy("step", "episodes", "score")

    def _tidy(self, *names: str) -> pd.DataFrame:
        every = self._runs.values()
        cell_of_row = np.repeat(np.arange(len(every)), [runs.step.size for runs in every])
        labels = {"problem": [cell.problem_name for cell in self.cells]} if len(self.problems) > 1 else {}
        labels["arm"] = [cell.arm_name for cell in self.cells]
        columns = {name: pd.array(texts, "str").take(cell_of_row) for name, texts in labels.items()}
        columns["seed"] = np.concatenate([runs.seed.repeat(runs.step.shape[1]) for runs in every])
        columns |= {name: np.concatenate([getattr(runs, name).ravel() for runs in every]) for name in names}
        return pd.DataFrame(columns, copy=False)
