"""The three settings of `refine`: how each gets a model to search, and tests what was found."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice
from headstart.errors import InputError
from headstart.evaluation.evaluating import checked_policy
from headstart.evaluation.gain import Gain, measure_gain
from headstart.evaluation.rollouts import length_that_matters
from headstart.learners.model_based.agent import ModelBased, planning_discount
from headstart.learners.python_agents import PythonLearner
from headstart.offline.doubly_robust import estimate
from headstart.offline.evaluating import as_target, gain_between, logged_behaviour
from headstart.offline.folds import NetworkFold, folds_of
from headstart.offline.log import Log
from headstart.offline.planning import plan_from, plan_on
from headstart.offline.tabular.iteration import iterate
from headstart.offline.tabular.model import LogModel
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import listed_features
from headstart.progress import Advance
from headstart.refining.judges.judge import Judge
from headstart.refining.judges.table import TableJudge, counted_table
from headstart.refining.lines import Decider
from headstart.studies.references import advised_policy
from headstart.training.training import Training

_EXPLORING, _REHEARSING = 0.4, 0.1  # shares of the steps; the rest test the result
_STEPS_FOR_A_PAIR = 20  # of a state and an action, if they are to be counted one by one
_WHOLE_EPISODE = 0.99  # a discount from here on is taken to stand in for the episode's plain return
_FEWEST_PAIRS = 4  # of episodes
_LONGEST_EPISODE = 20  # times the mean, in a test without a time limit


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


class OnTable(Setting):
    def __init__(self, problem: Problem, advice: tuple[Advice, ...], seed: int, steps: int) -> None:
        self.problem, self.advice, self.seed, self.steps = problem, advice, seed, steps

    def judge(self, advance: Advance) -> Judge:
        assert self.problem.table is not None
        return TableJudge(
            self.problem.table, planning_discount(self.problem), *listed_features(self.problem.states)
        )

    def gain(self, rules: pd.DataFrame) -> Gain:
        problem = self.problem
        before, after = (
            checked_policy(problem, each) for each in (advised_policy(problem, self.advice), rules)
        )
        gain = measure_gain(problem, before, after, self.seed, self.steps - self.steps_taken, spends_all=True)
        self.steps_taken += gain.steps
        return gain


class OnSimulator(OnTable):
    """Half of the steps go to a model, and half to pairs of episodes."""

    def judge(self, advance: Advance) -> Judge:
        problem, steps = self.problem, round((_EXPLORING + _REHEARSING) * self.steps)
        if problem.time_limit or problem.discount < 1:
            self._check_room(self.steps - steps)
        self._is_counted = _can_be_counted(problem, self.steps)
        if self._is_counted:
            training = Training(problem, ModelBased(), self.advice)
        else:
            from headstart.refining.collecting import Collector

            training, steps = (
                Training(problem, PythonLearner(Collector), self.advice),
                round(_EXPLORING * self.steps),
            )
        with problem.dynamics.in_use():
            self._batch = training.batch([self.seed])
            self._batch.train("steps", steps, lambda taken: advance(taken / steps))
        self.steps_taken, (episodes, cut) = steps, self._batch.cursors[0][["episodes", "truncations"]].item()
        if (
            problem.time_limit is None and episodes and not cut
        ):  # or each pair would have to allow for the worst
            self.problem = replace(
                problem,
                time_limit=min(_LONGEST_EPISODE * (steps // episodes + 5), length_that_matters(problem)),
            )
        self._check_room(self.steps // 2)
        return self._counted() if self._is_counted else self._fitted()

    def judge_after_rehearsal(self, sheet: Decider) -> Judge | None:
        if self._is_counted:
            return None
        self._collector.sheet, self._collector.fitted.growth = sheet, 1e9
        self.steps_taken += round(_REHEARSING * self.steps)
        with self.problem.dynamics.in_use():
            self._batch.train("steps", self.steps_taken)
        return self._fitted()

    @property
    def _collector(self) -> Any:
        return cast("Any", self._batch).bridge.agent

    def _check_room(self, steps: int) -> None:
        if steps < (needed := 2 * _FEWEST_PAIRS * length_that_matters(self.problem)):
            raise InputError(
                f"steps must be at least {2 * needed:,} to test a sheet on {self.problem.name}, "
                "or its time limit shorter"
            )

    def _counted(self) -> Judge:
        from headstart.learners.model_based.snapshot import Snapshot

        found = Snapshot.of(cast("Any", self._batch.agents).inner)
        table = counted_table(
            found.transitions, found.q, found.tried, found.legal, found.starts, found.discount
        )
        features, x = listed_features(self.problem.states)
        return TableJudge(table, found.discount, features, x[found.states], found.error)

    def _fitted(self) -> Judge:
        from headstart.refining.judges.network import NetworkJudge

        problem, fitted = self._batch.problem, self._collector.fitted
        random = np.random.default_rng([self.seed, self.steps_taken])
        earlier = getattr(self, "_plan", None)
        earlier = (earlier.model, earlier.values) if earlier else (fitted.model, fitted.policy())
        self._plan = plan_from(fitted.data, fitted.features, problem.discount, random, earlier)
        discount = 1.0 if problem.time_limit and problem.discount >= _WHOLE_EPISODE else problem.discount
        return NetworkJudge(
            self._plan, problem.features.each, fitted.data.first_rows(), discount, problem.time_limit, random
        )


def _can_be_counted(problem: Problem, steps: int) -> bool:
    if not problem.is_tabular:
        return False
    return (
        len(problem.features.each) == 1 or _STEPS_FOR_A_PAIR * problem.n_states * problem.n_actions <= steps
    )


class OnLog(Setting):
    """Half of the episodes go to a model, and half are held out."""

    def __init__(self, log: Log, advice: Any, seed: int) -> None:
        self.log, self.problem, self.seed = log, log.problem, seed
        self._before = None if advice is None else as_target(log, advice)
        self._fold = folds_of(log, seed, 2)[0]

    def judge(self, advance: Advance) -> Judge:
        log, fold = self.log, self._fold
        if not isinstance(fold, NetworkFold):
            return self._counted()
        from headstart.refining.judges.network import NetworkJudge

        plan, rows = plan_on(fold), fold.training[log.is_complete[fold.training]]
        starts = np.flatnonzero(log.is_start[rows] | ~log.is_start[rows].any())
        usual = fold.network.probabilities
        return NetworkJudge(
            plan, log.columns.each, starts, log.discount, None, fold.random(2), log.columns.rows_of, usual
        )

    def _counted(self) -> Judge:
        log, rows = self.log, self._fold.training
        model, discount = LogModel(log, rows), min(log.discount, 1 - 1e-4)
        found, states = iterate(model).advantages, slice(len(log.x))
        tried, q = model.samples[states] > 0, (found.baseline + found.estimate)[states]
        transitions = log.discount * model.transitions.tocsr()[: tried.size, states]
        start = np.bincount(log.state[log.is_start], minlength=len(log.x)) / log.is_start.sum()
        table = counted_table(transitions, q, tried, np.ones_like(tried), start, log.discount)
        errors = (found.spread / np.sqrt(np.maximum(model.samples, 1)))[states]
        usual = self._fold.behaviour(np.arange(len(log.x))) + ~tried.any(axis=1, keepdims=True)
        return TableJudge(table, discount, log.columns.each, log.x, errors, usual)

    def gain(self, rules: pd.DataFrame) -> Gain:
        log, folds = self.log, [self._fold]
        before = (
            logged_behaviour(log, folds) if self._before is None else estimate(log, folds, [self._before])
        )
        return gain_between(log, before, estimate(log, folds, [as_target(log, rules)]))
