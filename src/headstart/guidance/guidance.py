"""The contract of guidance: a frozen dataclass of settings, which brings advice to a tabular agent."""

from headstart.arrays import Floats
from headstart.engine.tabular import TabularAgent
from headstart.guidance.setup import Setup


class Guidance:
    """A way to use advice. This one, the base of all others, ignores it."""

    def prior(self, setup: Setup) -> Floats | float:
        """What to add to the initial Q-table."""
        return 0.0

    def wrap(self, agent: TabularAgent, setup: Setup) -> TabularAgent:
        """The agent, with the guidance around it."""
        return agent

    @property
    def extra_steps(self) -> int:
        """The environment steps that the guidance takes for each of the agent's."""
        return 0
