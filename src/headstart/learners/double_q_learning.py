"""Double Q-learning (van Hasselt 2010).

A coin picks one of two tables to learn. It chooses the next action, and the other values it:

    A(s, a) += α [r + γ B(s', argmax A(s', ·)) − A(s, a)]

The agent acts on their mean.
"""

from dataclasses import dataclass

from headstart.engine.batching import rows_of
from headstart.engine.luck import Luck, chance
from headstart.engine.roles import Agent, Step
from headstart.guidance.contracts import Setup
from headstart.learners.q_table import QTable, q_table
from headstart.learners.temporal_difference import TDAgent, TDFields, TDLearner


class DoubleQLearningAgent(TDAgent):
    first: QTable
    second: QTable

    def learn(self, step: Step, luck: Luck) -> None:
        self.exploration.rate.tick(step)
        if chance(luck, 0.5):
            self._teach(self.first, self.second, step, luck)
        else:
            self._teach(self.second, self.first, step, luck)
        self.step_size.tick(step)

    def _teach(self, pupil: QTable, judge: QTable, step: Step, luck: Luck) -> None:
        state, action, target = step.state, step.action, step.reward
        if not step.terminated:
            target += self.discount * judge.q[step.next_state, pupil.best_action(step.next_state, luck)]
        pupil.add(state, action, self.step_size.at(state, action) * (target - pupil.q[state, action]))
        mean = (pupil.q[state, action] + judge.q[state, action]) / 2
        self.table.add(state, action, mean - self.table.q[state, action])

    def notice_legal_actions(self, state: int) -> None:
        self.table.rank(state)
        self.first.rank(state)
        self.second.rank(state)

    def step_size_at(self, state: int, action: int) -> float:
        return self.step_size.at(state, action) / 2


@dataclass(frozen=True)
class DoubleQLearning(TDLearner):
    """Q-learning without its bias towards actions that have been lucky."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> Agent:
        initial = rows_of(shared["table"].q)
        first, second = q_table(initial, setup.legal), q_table(initial, setup.legal)
        return DoubleQLearningAgent(**shared, first=first, second=second)
