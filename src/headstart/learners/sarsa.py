"""Sarsa (Rummery and Niranjan 1994) and Expected Sarsa (van Seijen and others 2009).

Sarsa:           Q(s, a) += α [r + γ Q(s', a') − Q(s, a)], for the action a' that it takes next.
Expected Sarsa:  the same, with the mean over the actions that it might take.
"""

from dataclasses import dataclass

from headstart.arrays import Record
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey
from headstart.engine.tabular import TabularAgent
from headstart.guidance.setup import Setup
from headstart.jit.batching import memo
from headstart.learners.temporal_difference import TDAgent, TDFields, TDLearner
from headstart.problems.problem import NO_ACTION


class SarsaAgent(TDAgent):
    planned: Record  # a', which is chosen while learning and taken afterwards

    def begin(self, state: int) -> None:
        self.planned.action = NO_ACTION

    def act(self, state: int, key: PRNGKey) -> int:
        if self.planned.action == NO_ACTION:
            return self.exploration.choose(self.table, state, key)
        return int(self.planned.action)

    def next_value(self, transition: Transition, key: PRNGKey) -> float:
        action = self.planned.action = self.exploration.choose(self.table, transition.next_state, key)
        return float(self.table.q[transition.next_state, action])


class ExpectedSarsaAgent(TDAgent):
    def next_value(self, transition: Transition, key: PRNGKey) -> float:
        return self.exploration.expected_value(self.table, transition.next_state)


@dataclass(frozen=True)
class Sarsa(TDLearner):
    """Learns the values of its own behaviour, exploration included."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> TabularAgent:
        return SarsaAgent(**shared, planned=memo(setup.runs, action=NO_ACTION))


@dataclass(frozen=True)
class ExpectedSarsa(TDLearner):
    """Sarsa without the noise from its own next choice."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> TabularAgent:
        return ExpectedSarsaAgent(**shared)
