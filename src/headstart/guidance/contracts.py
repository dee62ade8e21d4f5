"""What learners and guidance offer each other, and the rest of the program.

Both are frozen dataclasses of settings. They build the compiled agents, and hold no state.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from headstart.advice.advice import Advice, normalised
from headstart.arrays import Flags, Floats, Keys
from headstart.engine.luck import run_keys
from headstart.engine.roles import Agent
from headstart.problems.problem import Problem


@dataclass(frozen=True)
class Setup:
    """All that is known when a batch of runs starts. `legal` is shared with the world."""

    problem: Problem
    advice: tuple[Advice, ...]
    seeds: Keys
    legal: Flags

    @property
    def runs(self) -> int:
        return len(self.seeds)

    def keys(self, purpose: str) -> Keys:
        """A random key for each run, independent of those for any other purpose."""
        return run_keys(self.seeds, purpose)

    def action_weights(self) -> Floats:
        """States x actions: the sources' pooled preference. See `Advice.action_weights`."""
        weights = (source.action_weights(self.legal) for source in self.advice)
        return normalised(sum(weights, np.zeros(self.problem.shape)))

    def state_values(self) -> Floats | None:
        """The mean of the values that the sources give each state (0 if silent), if any give values."""
        stated = [values for source in self.advice if (values := source.state_values(self.legal)) is not None]
        if not stated:
            return None
        mean: Floats = np.nansum(stated, axis=0) / np.maximum((~np.isnan(stated)).sum(axis=0), 1)
        return mean


class Learner(ABC):
    """A way to learn from experience."""

    @abstractmethod
    def agent(self, setup: Setup) -> Agent:
        """A fresh agent for each run of the batch."""

    @property
    def step_cost(self) -> int:
        """The environment steps taken for each of the agent's own: more than 1 if it has sub-agents."""
        return 1


class Guidance:
    """A way to use advice. This one, the base of all others, ignores it."""

    def prior(self, setup: Setup) -> Floats | float:
        """What to add to the initial Q-table."""
        return 0.0

    def wrap(self, agent: Agent, setup: Setup) -> Agent:
        """The agent, with the guidance around it."""
        return agent

    @property
    def extra_steps(self) -> int:
        """The environment steps that the guidance takes for each of the agent's."""
        return 0
