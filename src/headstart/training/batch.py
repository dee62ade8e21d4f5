"""Runs of one learner that differ only in their seeds, stepped by one call of the loop."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from headstart.advice.advice import Advice
from headstart.arrays import Flags, Floats, Keys, Records
from headstart.checks import check_seed
from headstart.engine.loop import FOREVER, Pacer, new_cursors
from headstart.engine.prng import fold_in, run_keys
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.guidance.setup import Setup
from headstart.jit.batching import one_run
from headstart.jit.compiling import index, kernel, specialised
from headstart.learners.learner import Learner
from headstart.problems.problem import NO_ACTION, Problem
from headstart.progress import Advance
from headstart.training.budget import Budget

Policies = NDArray[np.int16]

_MAX_HISTORY_BYTES = 8 * 2**30


@dataclass(frozen=True)
class History:
    """A batch at each checkpoint. Every array starts with the axes runs x checkpoints."""

    steps: NDArray[np.int64]  # of the environment, so sub-agents' steps count too
    episodes: NDArray[np.int64]
    score: Floats  # summed over all learning steps so far
    policies: Policies


class Batch:
    """A run for each seed. A run's results do not depend on the others, nor on where it is paused."""

    def __init__(
        self, problem: Problem, learner: Learner, advice: tuple[Advice, ...], seeds: Sequence[int]
    ) -> None:
        if problem.dynamics.is_live and len(seeds) != 1:
            raise InputError("a live environment serves one run at a time")
        numbers = np.array([check_seed(seed) for seed in seeds], np.uint64)
        self.environments, legal = problem.dynamics.environment(run_keys(numbers, "world"))
        self.learner, self.setup = learner, Setup(problem, advice, numbers, legal)
        self.agents = learner.agent(self.setup)
        self.cursors: Records = new_cursors(self.setup.keys("steps"), problem.episode_limit)
        self._tie_keys = self.setup.keys("ties")
        self._has_action = np.asarray(legal.any(axis=1))
        self._pacer = Pacer()

    def train(self, unit: str, total: int, advance: Advance = lambda _: None) -> None:
        """Take every run to `total` "steps" or "episodes", telling `advance` how many more are done."""
        cost = self.learner.step_cost if unit == "steps" else 1
        self.agents = self._pacer.play(
            self.environments,
            self.agents,
            self.cursors,
            steps=total // cost if unit == "steps" else FOREVER,
            episodes=total if unit == "episodes" else FOREVER,
            advance=lambda done: advance(done * cost),
        )

    def record(self, budget: Budget, advance: Advance = lambda _: None, *, policies: bool = True) -> History:
        """Train through the budget, and keep the counts at each checkpoint, and the `policies` if asked."""
        marks, states = len(budget.checkpoints), self.setup.problem.n_states
        shape = marks if policies else 0, self.setup.runs, states
        if 2 * math.prod(shape) > _MAX_HISTORY_BYTES:
            raise InputError(f"{marks:,} checkpoints of {states:,} states take over 8 GB; ask for fewer")
        kept = np.empty(shape, np.int16)
        as_bytes = self.cursors.view(np.uint8)  # bytes copy faster than records
        cursors = np.empty((marks, len(as_bytes)), np.uint8)
        if policies:
            write = specialised(_write_policies, self.agents, self._tie_keys, self._has_action, kept[0])
        for place, checkpoint in enumerate(budget.checkpoints):
            self.train(budget.unit, checkpoint, advance)
            if policies:
                write(self.agents, self._tie_keys, self._has_action, kept[place])
            cursors[place] = as_bytes
        counts = cursors.view(self.cursors.dtype).T
        steps = counts["steps"] * self.learner.step_cost
        return History(steps, counts["episodes"], counts["score"], kept.swapaxes(0, 1))

    def policies(self) -> Policies:
        """Runs x states: the recommended actions. Ties fall at random, but the same way each time."""
        policies = np.empty((self.setup.runs, self.setup.problem.n_states), np.int16)
        _write_policies(self.agents, self._tie_keys, self._has_action, policies)
        return policies

    def q(self) -> Floats:
        """Runs x states x actions: the estimated values, and −∞ for illegal actions."""
        values = np.empty((self.setup.runs, *self.setup.problem.shape))
        _write_values(self.agents, self.setup.legal, values)
        return values


def isolated(problem: Problem) -> Problem:
    """The problem with a copy of any live environment, so that no run inherits from another."""
    if problem.dynamics.is_live:
        with suppress(InputError):  # what cannot be copied runs one at a time
            return replace(problem, dynamics=problem.dynamics.independent())
    return problem


@kernel
def _write_policies(agents: TabularAgent, keys: Keys, has_action: Flags, policies: Policies) -> None:
    for run in range(len(policies)):
        agent = one_run(agents, run)
        agent.update_policy()
        for state in range(len(has_action)):
            policies[run, state] = NO_ACTION
            if has_action[state]:
                policies[run, state] = agent.policy(index(state), fold_in(keys[run], state))


@kernel
def _write_values(agents: TabularAgent, legal: Flags, values: Floats) -> None:
    for run in range(len(values)):
        agent = one_run(agents, run)
        agent.update_policy()
        for state, action in np.ndindex(legal.shape):
            is_legal = legal[state, action]
            values[run, state, action] = agent.q_value(index(state), index(action)) if is_legal else -np.inf
