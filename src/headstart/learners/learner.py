"""The contract of a learner: a frozen dataclass of settings, which builds agents and holds no state."""

from abc import ABC, abstractmethod
from typing import cast

from headstart.engine.contracts import CompiledAgent
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.guidance.setup import Setup


class Learner(ABC):
    """A way to learn from experience."""

    @abstractmethod
    def agent(self, setup: Setup) -> CompiledAgent:
        """A fresh agent for each run of the batch."""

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

    def tabular_agent(self, setup: Setup) -> TabularAgent:
        if self.runs_python:
            raise InputError(f"only a tabular learner will do here, and {self.name} is plain Python")
        return cast("TabularAgent", self.agent(setup))
