"""The measure of the advice benchmark: steps until the recommended policy is near-optimal."""

import itertools
import math
from dataclasses import replace

import numpy as np

import headstart as hs
from headstart.dynamic_programming.policy_values import start_values
from headstart.training.batch import Batch
from headstart.training.curves import scoring_horizon

ADVICE = ("none", "right", "mostly", "half", "random", "worst")
CHECKS_IN_A_ROW = 3
TIE = 1e-7


class Task:
    """A problem with its exact solution, which draws the advice and scores the policies."""

    def __init__(self, make, share):
        self.problem = problem = make()
        self.solution, self.horizon = hs.solve(problem), scoring_horizon(problem)
        uniform = problem.legal / np.maximum(problem.legal.sum(axis=1, keepdims=True), 1)
        self.floor = floor = hs.evaluate(problem, uniform, horizon=self.horizon).value
        self.goal = floor + share * (self.solution.value - floor)
        self.is_best = self.solution.q >= self.solution.q.max(axis=1, keepdims=True) - TIE

    def advice(self, kind, seed):
        """Its sources: none, or one with an action for each state."""
        if kind == "none":
            return ()
        random, legal = np.random.default_rng(seed), self.problem.legal

        def any_of(allowed):
            return (random.random(legal.shape) * (allowed & legal)).argmax(axis=1)

        right, guessed, draw = any_of(self.is_best), any_of(legal), random.random(len(legal))
        actions = {
            "right": right,
            "mostly": np.where(draw < 0.2, guessed, right),
            "half": np.where(draw < 0.5, -1, right),
            "random": guessed,
            "worst": np.where(legal, self.solution.q, np.inf).argmin(axis=1),
        }[kind]
        return (hs.load_advice(np.where(legal.any(axis=1), actions, -1), self.problem),)

    def steps_needed(self, learner, kind, seed, limit):
        """The first of three good checks in a row, or infinity if that would be past the limit."""
        batch = Batch(self.problem, learner, self.advice(kind, seed), [seed])
        checks, good = (round(50 * 1.15**power) for power in itertools.count()), []
        while len(good) < CHECKS_IN_A_ROW:
            check = next(checks)
            if check > limit and not good:
                return math.inf
            batch.train("steps", check)
            policies = batch.policies().astype(np.int64)
            value = start_values(self.problem.table, policies, self.problem.discount, self.horizon)[0]
            good = [*good, check] if value >= self.goal else []
        return good[0]

    def measure(self, learner, kind, seeds, limit):
        """The geometric mean of the steps, where a failed run counts as the limit; and how many failed."""
        steps = np.array([self.steps_needed(learner, kind, seed, limit) for seed in seeds])
        return geometric_mean(np.minimum(steps, limit)), int(np.isinf(steps).sum())

    def gains(self, max_loss, seed, steps):
        """The total reward over what mostly right advice would earn, after each episode from the tenth on.

        For problems whose episodes all run to the time limit.
        """
        (advice,), limit = self.advice("mostly", seed), self.problem.time_limit
        plain = replace(self.problem, discount=1.0)
        earned = hs.evaluate(plain, advice.preference.argmax(axis=1), horizon=limit).value
        batch, gains = Batch(self.problem, hs.ModelBased(max_loss), (advice,), [seed]), []
        for episodes in range(10, steps // limit + 1):
            batch.train("episodes", episodes)
            gains.append((batch.cursors["score"][0] / episodes - earned) / abs(earned))
        return gains

    def shortfalls(self, kind, seed, checkpoints):
        """How far the policy is below the advice, as a share of the way from random play to the optimum."""
        (advice,) = self.advice(kind, seed)
        batch, policies = (
            Batch(self.problem, hs.ModelBased(), (advice,), [seed]),
            [advice.preference.argmax(axis=1)],
        )
        for checkpoint in checkpoints:
            batch.train("steps", checkpoint)
            policies.append(batch.policies()[0])
        distinct, which = np.unique(np.array(policies, np.int64), axis=0, return_inverse=True)
        values = start_values(self.problem.table, distinct, self.problem.discount, self.horizon)[which]
        return (values[0] - values[1:]) / max(self.solution.value - self.floor, TIE)

    def tuned_q_learning(self, seeds, limit):
        """The best of 20 settings. One is dropped once a run takes four times the best mean so far."""
        best, fewest = None, math.inf
        highest = float(self.solution.q.max())
        for initial_q, epsilon, step_size in itertools.product(
            (highest, 0.0), (0.4, 0.1), (0.2, 0.05, 0.5, 1, 0.02)
        ):
            learner = hs.QLearning(step_size=step_size, epsilon=epsilon, initial_q=initial_q)
            runs = (self.steps_needed(learner, "none", seed, min(4 * fewest, limit)) for seed in seeds)
            steps = list(itertools.takewhile(math.isfinite, runs))
            if len(steps) == len(seeds) and geometric_mean(steps) < fewest:
                best, fewest = learner, geometric_mean(steps)
        return best

    def audit_counts(self, kind, seed, steps):
        """How many states the audit flags, how many of those are wrong, and how many wrong ones were met."""
        (advice,) = self.advice(kind, seed)
        report = hs.audit(hs.learn(self.problem, advice=advice, steps=steps, seed=seed, checkpoints=1))
        is_wrong = ((advice.preference > 0) & ~self.is_best).any(axis=1)
        flagged = self.problem.states.find(report.mistakes.state)
        unmet = self.problem.states.find(report.untested.state[report.untested.reason == "never reached"])
        return len(flagged), is_wrong[flagged].sum(), is_wrong.sum() - is_wrong[unmet].sum()


def geometric_mean(numbers):
    return float(np.exp(np.mean(np.log(numbers))))
