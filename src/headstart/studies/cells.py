"""A study is a grid of problems x arms. Each cell of it is run once for every seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from headstart.advice.advice import Advice
from headstart.arrays import Flags, Floats, Ints
from headstart.guidance.contracts import Learner
from headstart.problems.problem import Problem
from headstart.progress import Advance
from headstart.training.batch import Batch
from headstart.training.budget import Budget
from headstart.training.scoring import score


@dataclass(frozen=True)
class Arm:
    """One way to learn, to be set beside others.

    Args:
        learner: A learner or its name; the default learner if left out.
        advice: Anything that `load_advice` takes, or a list of such sources.
    """

    learner: Learner | str | None = None
    advice: Any = None


class Runs(NamedTuple):
    """Finished runs of one cell. All but `seed` are runs x checkpoints."""

    seed: Ints
    step: Ints
    episodes: Ints
    score: Floats
    value: Floats  # NaN where policies are not evaluated

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Ints | Flags) -> Self:
        columns: list[Any] = [column[rows] for column in self]
        return type(self)(*columns)


@dataclass(frozen=True, eq=False)
class Cell:
    """One arm on one problem: all that a worker needs, but for the seeds."""

    problem_name: str
    arm_name: str
    problem: Problem
    learner: Learner
    advice: tuple[Advice, ...]
    budget: Budget
    evaluate: bool

    def run(self, seeds: Sequence[int], advance: Advance) -> Runs:
        batch = Batch(self.problem, self.learner, self.advice, seeds)
        history = batch.record(self.budget, advance, policies=self.evaluate)
        if self.evaluate:
            values = score(self.problem, history, seeds, lambda: advance(0))
        else:
            values = np.full(history.steps.shape, np.nan)
        return Runs(np.array(seeds, np.int64), history.steps, history.episodes, history.score, values)
