"""Q-learning (Watkins 1989):  Q(s, a) += α [r + γ max Q(s', ·) − Q(s, a)]."""

from dataclasses import dataclass

from headstart.engine.luck import Luck
from headstart.engine.roles import Agent, Step
from headstart.guidance.contracts import Setup
from headstart.learners.temporal_difference import TDAgent, TDFields, TDLearner


class QLearningAgent(TDAgent):
    def next_value(self, step: Step, luck: Luck) -> float:
        return self.table.best_value(step.next_state)


@dataclass(frozen=True)
class QLearning(TDLearner):
    """Learns the values of the best policy, whichever way it explores."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> Agent:
        return QLearningAgent(**shared)
