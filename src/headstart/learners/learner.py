"""The contract of a learner: a frozen dataclass of settings, which builds agents and holds no state."""

from abc import ABC, abstractmethod
from typing import cast

from headstart.engine.contracts import CompiledAgent
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.guidance.setup import Setup
from headstart.problems.problem import Problem

_UNLISTED_STEPS = 100_000


class Learner(ABC):
    """A way to learn from experience."""

    @abstractmethod
    def agent(self, setup: Setup) -> CompiledAgent:
        """A fresh agent for each run of the batch."""

    def for_problem(self, problem: Problem) -> "Learner":
        """The learner that this one stands for there."""
        return self

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def step_cost(self) -> int:
        """The environment steps taken for each of the agent's own: more than 1 if it has sub-agents."""
        return 1

    @property
    def is_default(self) -> bool:
        """Whether it is one of those that are used when none is named."""
        return False

    @property
    def uses_advice(self) -> bool:
        return True

    @property
    def runs_python(self) -> bool:
        """Whether its agent is plain Python. If not, it is a `TabularAgent`."""
        return False

    def usual_steps(self, problem: Problem) -> int:
        """About ten tries of each action in each state, as a round number from 10,000 to a million."""
        if not problem.can_be_listed:
            return _UNLISTED_STEPS
        return min(max(round(10 * int(problem.state_count) * problem.n_actions, -4), 10_000), 1_000_000)

    def usual_seeds(self, problem: Problem) -> int:
        """As many as a user will wait for in each arm of a comparison."""
        return 30

    def usual_seconds(self, steps: int) -> float:
        """Roughly how long it computes in a run, if that is long enough to be worth a warning."""
        return 0.0

    def tabular_agent(self, setup: Setup) -> TabularAgent:
        if self.runs_python:
            raise InputError(f"only a tabular learner will do here, and {self.name} is plain Python")
        return cast("TabularAgent", self.agent(setup))
