"""Q-learning (Watkins 1989):  Q(s, a) += α [r + γ max Q(s', ·) − Q(s, a)]."""

from dataclasses import dataclass

from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey
from headstart.engine.tabular import TabularAgent
from headstart.guidance.setup import Setup
from headstart.learners.temporal_difference import TDAgent, TDFields, TDLearner


class QLearningAgent(TDAgent):
    def next_value(self, transition: Transition, key: PRNGKey) -> float:
        return self.table.best_value(transition.next_state)


@dataclass(frozen=True)
class QLearning(TDLearner):
    """Learns the values of the best policy, whichever way it explores."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> TabularAgent:
        return QLearningAgent(**shared)
