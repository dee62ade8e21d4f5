"""Double Q-learning (van Hasselt 2010).

A coin picks one of two tables to learn. It chooses the next action, and the other values it:

    A(s, a) += α [r + γ B(s', argmax A(s', ·)) − A(s, a)]

The agent acts on their mean.
"""

from dataclasses import dataclass

from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, chance
from headstart.engine.tabular import TabularAgent
from headstart.guidance.setup import Setup
from headstart.jit.batching import rows_of
from headstart.learners.q_table import QTable, q_table
from headstart.learners.temporal_difference import TDAgent, TDFields, TDLearner


class DoubleQLearningAgent(TDAgent):
    first: QTable
    second: QTable

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.exploration.rate.tick(transition)
        if chance(key, 0.5):
            self._teach(self.first, self.second, transition, key)
        else:
            self._teach(self.second, self.first, transition, key)
        self.step_size.tick(transition)

    def _teach(self, pupil: QTable, judge: QTable, transition: Transition, key: PRNGKey) -> None:
        state, action, target = transition.state, transition.action, transition.reward
        if not transition.terminated:
            target += (
                self.discount * judge.q[transition.next_state, pupil.best_action(transition.next_state, key)]
            )
        pupil.add(state, action, self.step_size.at(state, action) * (target - pupil.q[state, action]))
        mean = (pupil.q[state, action] + judge.q[state, action]) / 2
        self.table.add(state, action, mean - self.table.q[state, action])

    def add_to_initial_value(self, state: int, action: int, change: float) -> None:
        self.table.add(state, action, change)
        self.first.add(state, action, change)
        self.second.add(state, action, change)

    def notice_legal_actions(self, state: int) -> None:
        self.table.rank(state)
        self.first.rank(state)
        self.second.rank(state)

    def step_size_at(self, state: int, action: int) -> float:
        return self.step_size.at(state, action) / 2


@dataclass(frozen=True)
class DoubleQLearning(TDLearner):
    """Q-learning without its bias towards actions that have been lucky."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> TabularAgent:
        initial = rows_of(shared["table"].q)
        first, second = q_table(initial, setup.legal), q_table(initial, setup.legal)
        return DoubleQLearningAgent(**shared, first=first, second=second)
