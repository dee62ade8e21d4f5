"""What `refine` asks of a setting, and the test that all problems share."""

from abc import ABC, abstractmethod

import pandas as pd

from headstart.advice.advice import Advice
from headstart.evaluation.evaluating import checked_policy
from headstart.evaluation.gain import Gain, measure_gain
from headstart.problems.problem import Problem
from headstart.progress import Advance
from headstart.refining.judges.judge import Judge
from headstart.refining.lines import Decider
from headstart.studies.references import advised_policy


class Setting(ABC):
    problem: Problem
    steps_taken = 0

    @abstractmethod
    def judge(self, advance: Advance) -> Judge: ...

    def judge_after_rehearsal(self, sheet: Decider) -> Judge | None:
        """A better one, from some steps of a first result; None if there are none to be had."""
        return None

    @abstractmethod
    def gain(self, rules: pd.DataFrame) -> Gain:
        """Over the advice, by evidence that no judge has seen."""


class OnProblem(Setting):
    """The test is exact on a table. Elsewhere it spends the steps that are left on pairs of episodes."""

    def __init__(self, problem: Problem, advice: tuple[Advice, ...], seed: int, steps: int) -> None:
        self.problem, self.advice, self.seed, self.steps = problem, advice, seed, steps

    def gain(self, rules: pd.DataFrame) -> Gain:
        problem = self.problem
        before = checked_policy(problem, advised_policy(problem, self.advice))
        after = checked_policy(problem, rules)
        gain = measure_gain(problem, before, after, self.seed, self.steps - self.steps_taken, spends_all=True)
        self.steps_taken += gain.steps
        return gain
