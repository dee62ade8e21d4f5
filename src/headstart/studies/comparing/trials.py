"""The runs of one arm of a comparison, of which the best is kept."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from headstart.arrays import Floats
from headstart.errors import InputError
from headstart.evaluation.rollouts import length_that_matters, roll_out_together
from headstart.files.archive import Arrays
from headstart.progress import Advance
from headstart.runs.run import Run
from headstart.storage.histories import packed_history, unpacked_history
from headstart.studies.cells import Cell, runs_of
from headstart.studies.comparing.plan import StepPlan
from headstart.studies.runs import Runs
from headstart.training.batch import Batch, History
from headstart.training.curves import score

_FEWEST_EPISODES, _MOST_EPISODES = 20, 1000  # on which each final policy is judged
_USUAL_STEPS = 5000


class Finalist(NamedTuple):
    """A run's seed, and its final policy's returns on the episodes that all runs share."""

    seed: int
    returns: Floats
    arrays: Arrays | None  # from which the run can be had without stepping Python again

    def gaps(self, other: "Finalist") -> Floats:
        shared = min(len(self.returns), len(other.returns))
        return self.returns[:shared] - other.returns[:shared]


class TrialResults(NamedTuple):
    runs: Runs
    finalists: list[Finalist]
    env_steps: int


@dataclass(frozen=True, eq=False)
class Trials:
    cell: Cell
    plan: StepPlan
    selection_seed: int

    def run(self, seeds: Sequence[int], advance: Advance) -> TrialResults:
        with self.cell.training.isolated() as training:
            batch = training.batch(seeds)
            history = batch.record(self.cell.budget, advance)
            values, steps = score(batch, history, advance, self.plan.curve_episodes)
            returns = list(values[:, -1:])
            if batch.problem.table is None:
                finals = (batch.policy_from(kept, is_latest=True) for kept in history.policies[:, -1])
                for run, policy in enumerate(finals):
                    (sample,) = roll_out_together(
                        batch.problem, [policy], self.selection_seed, self._is_enough, lambda _: advance(0)
                    )
                    returns[run], steps = sample.discounted, steps + sample.steps
        arrays = _arrays_of(batch, history, values) if training.runs_python else None
        finalists = [Finalist(*each, arrays) for each in zip(seeds, returns, strict=True)]
        return TrialResults(
            runs_of(seeds, history, values), finalists, steps + int(history.steps[:, -1].sum())
        )

    def rebuilt(self, finalist: Finalist) -> tuple[Run, int]:
        """The finalist's run, and the steps that it took to have it again."""
        training = self.cell.training
        with training.problem.dynamics.in_use():
            batch = training.batch([finalist.seed])
            if finalist.arrays is None:
                run = Run(batch, batch.record(self.cell.budget))
                return run, run.steps
        batch.restore(finalist.arrays)
        return Run(batch, unpacked_history(batch, finalist.arrays)), 0

    def _is_enough(self, episodes: int, steps: int) -> bool:
        is_spent = steps + length_that_matters(self.cell.problem) > self.plan.selection_steps
        return (
            is_spent or episodes >= _MOST_EPISODES or (episodes >= _FEWEST_EPISODES and steps >= _USUAL_STEPS)
        )


def _arrays_of(batch: Batch, history: History, values: Floats) -> Arrays | None:
    with suppress(InputError):  # a user's own agent need not be able to
        return batch.to_arrays() | packed_history(batch, history, lambda: values)
    return None


def best_of(finalists: Sequence[Finalist]) -> Finalist:
    """On the episodes that all have played. Of equals, the first seed."""
    shared = min(len(each.returns) for each in finalists)
    return max(finalists, key=lambda each: (float(np.mean(each.returns[:shared])), -each.seed))
