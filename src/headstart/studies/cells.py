"""A study is a grid of problems x arms. Each cell of it is run once for every seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.advice.advice import Advice
from headstart.advice.loading import sources_of
from headstart.arrays import Floats
from headstart.errors import InputError, at_place
from headstart.learners.catalogue import LearnerSource, learner_for
from headstart.learners.learner import Learner
from headstart.problems.problem import Problem
from headstart.progress import Advance
from headstart.studies.runs import CellName, Runs
from headstart.training.batch import History
from headstart.training.budget import Budget
from headstart.training.curves import score
from headstart.training.training import Training


@dataclass(frozen=True)
class Arm:
    """One way to learn, to be set beside others.

    Args:
        learner: A learner or its name; the default learner if left out.
        advice: Anything that `load_advice` takes, or a list of such sources. In a study of several
            problems, it may be a dict from each problem's name to its advice.
    """

    learner: LearnerSource = None
    advice: Any = None


@dataclass(frozen=True, eq=False)
class Cell:
    """One arm on one problem: all that a worker needs, but for the seeds."""

    key: CellName
    training: Training
    budget: Budget
    evaluate: bool

    @property
    def problem(self) -> Problem:
        return self.training.problem

    @property
    def learner(self) -> Learner:
        return self.training.learner

    @property
    def advice(self) -> tuple[Advice, ...]:
        return self.training.advice

    def run(self, seeds: Sequence[int], advance: Advance) -> Runs:
        with self.training.isolated() as training:
            batch = training.batch(seeds)
            history = batch.record(self.budget, advance, policies=self.evaluate)
            unscored = np.full(history.steps.shape, np.nan)
            values = score(batch, history, advance).values if self.evaluate else unscored
        return runs_of(seeds, history, values)


def runs_of(seeds: Sequence[int], history: History, values: Floats) -> Runs:
    counts = history.steps.copy(), history.episodes.copy(), history.score.copy()  # views hold far more
    return Runs(np.array(seeds, np.int64), *counts, values)


def learners_of(problems: Mapping[str, Problem], arms: Mapping[str, Arm]) -> dict[str, dict[str, Learner]]:
    """By problem and arm, since the default depends on the problem."""
    learners: dict[str, dict[str, Learner]] = {title: {} for title in problems}
    for title, problem in problems.items():
        for name, arm in arms.items():
            with at_place(f"arm {name!r} on {title}"):
                learners[title][name] = learner_for(problem, arm.learner)
    return learners


def cells_of(
    problems: Mapping[str, Problem],
    arms: Mapping[str, Arm],
    learners: Mapping[str, Mapping[str, Learner]],
    budgets: Mapping[str, Budget],
    evaluate: bool,
) -> list[Cell]:
    """Every arm on every problem, with its advice loaded."""
    cells = []
    for title, problem in problems.items():
        loaded: dict[int, tuple[Advice, ...]] = {}  # a grid's arms share their advice
        for name, arm in arms.items():
            with at_place(f"arm {name!r} on {title}"):
                learner, advice = learners[title][name], _advice_for(title, arm.advice, problems)
                if id(advice) not in loaded:
                    loaded[id(advice)] = sources_of(advice, problem)
            if not learner.runs_python:
                problem.choose_bins()
            sources = loaded[id(advice)]
            cells.append(
                Cell(CellName(title, name), Training(problem, learner, sources), budgets[title], evaluate)
            )
    return cells


def _advice_for(title: str, advice: Any, problems: Mapping[str, Problem]) -> Any:
    if not (isinstance(advice, Mapping) and advice and advice.keys() <= problems.keys()):
        return advice
    if title not in advice:
        raise InputError("the advice leaves out this problem; give it None if it has no advice")
    return advice[title]
