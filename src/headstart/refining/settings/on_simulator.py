"""Half of a simulator's steps go to a model, and half to pairs of episodes."""

from dataclasses import replace
from typing import Any

import numpy as np

from headstart.advice.advice import Advice
from headstart.errors import InputError
from headstart.evaluation.rollouts import length_that_matters
from headstart.learners.learner import Learner
from headstart.learners.model_based.agent import ModelBased
from headstart.learners.python_agents import PythonLearner
from headstart.offline.planning import plan_from
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import listed_features
from headstart.progress import Advance
from headstart.refining.judges.judge import Judge
from headstart.refining.judges.table import TableJudge, counted_table
from headstart.refining.lines import Decider
from headstart.refining.settings.setting import OnProblem, Setting
from headstart.training.batch import Batch
from headstart.training.training import Training

_EXPLORING, _REHEARSING = 0.4, 0.1  # shares of the steps; the rest test the result
_STEPS_FOR_A_PAIR = 20  # of a state and an action, if they are to be counted one by one
_WHOLE_EPISODE = 0.99  # a discount from here on is taken to stand in for the episode's plain return
_FEWEST_PAIRS = 4  # of episodes
_LONGEST_EPISODE = 20  # times the mean, in a test without a time limit


def on_simulator(problem: Problem, advice: tuple[Advice, ...], seed: int, steps: int) -> Setting:
    """Few states are counted one by one, and many go to a network."""
    is_counted = problem.is_tabular and (
        len(problem.features.each) == 1 or _STEPS_FOR_A_PAIR * problem.n_states * problem.n_actions <= steps
    )
    return (WithCounts if is_counted else WithNetwork)(problem, advice, seed, steps)


class OnSimulator(OnProblem):
    def _explore(self, learner: Learner, share: float, advance: Advance) -> Batch:
        """Let a learner take this share of the steps."""
        problem, steps = self.problem, round(share * self.steps)
        if problem.time_limit or problem.discount < 1:
            self._check_room()
        with problem.dynamics.in_use():
            batch = Training(problem, learner, self.advice).batch([self.seed])
            batch.train("steps", steps, lambda taken: advance(taken / steps))
        self.steps_taken = steps
        episodes, truncations = batch.cursors[0][["episodes", "truncations"]].item()
        if problem.time_limit is None and episodes and not truncations:
            # Without a limit, each pair of episodes would have to allow for the longest possible.
            limit = min(_LONGEST_EPISODE * (steps // episodes + 5), length_that_matters(problem))
            self.problem = replace(problem, time_limit=limit)
        self._check_room()
        return batch

    def _check_room(self) -> None:
        needed = 4 * _FEWEST_PAIRS * length_that_matters(self.problem)  # pairs, in half of the steps
        if self.steps < needed:
            raise InputError(
                f"steps must be at least {needed:,} to test a sheet on {self.problem.name}, "
                "or its time limit shorter"
            )


class WithCounts(OnSimulator):
    def judge(self, advance: Advance) -> Judge:
        from headstart.learners.model_based.snapshot import Snapshot

        agents: Any = self._explore(ModelBased(), _EXPLORING + _REHEARSING, advance).agents
        found = Snapshot.of(agents.inner)
        table = counted_table(
            found.transitions, found.q, found.tried, found.legal, found.starts, found.discount
        )
        features, x = listed_features(self.problem.states)
        return TableJudge(table, found.discount, features, x[found.states], found.error)


class WithNetwork(OnSimulator):
    def judge(self, advance: Advance) -> Judge:
        from headstart.refining.collecting import Collector

        batch: Any = self._explore(PythonLearner(Collector), _EXPLORING, advance)
        self._batch: Batch = batch
        self._collector: Collector = batch.bridge.agent
        self._earlier: Any = self._collector.fitted.model, self._collector.fitted.policy()
        return self._refitted()

    def judge_after_rehearsal(self, sheet: Decider) -> Judge:
        self._collector.rehearse(sheet)
        self.steps_taken += round(_REHEARSING * self.steps)
        with self.problem.dynamics.in_use():
            self._batch.train("steps", self.steps_taken)
        return self._refitted()

    def _refitted(self) -> Judge:
        from headstart.refining.judges.network import NetworkJudge

        problem, fitted = self._batch.problem, self._collector.fitted
        random = np.random.default_rng([self.seed, self.steps_taken])
        plan = plan_from(fitted.data, fitted.features, problem.discount, random, self._earlier)
        self._earlier = plan.model, plan.values
        discount = 1.0 if problem.time_limit and problem.discount >= _WHOLE_EPISODE else problem.discount
        starts = fitted.data.first_rows()
        return NetworkJudge(plan, problem.features.each, starts, discount, problem.time_limit, random)
