"""The contract of a learner: a frozen dataclass of settings, which builds agents and holds no state."""

from abc import ABC, abstractmethod

from headstart.engine.tabular import TabularAgent
from headstart.guidance.setup import Setup


class Learner(ABC):
    """A way to learn from experience."""

    @abstractmethod
    def agent(self, setup: Setup) -> TabularAgent:
        """A fresh agent for each run of the batch."""

    @property
    def step_cost(self) -> int:
        """The environment steps taken for each of the agent's own: more than 1 if it has sub-agents."""
        return 1
