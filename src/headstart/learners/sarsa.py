"""Sarsa (Rummery and Niranjan 1994) and Expected Sarsa (van Seijen and others 2009).

Sarsa:           Q(s, a) += α [r + γ Q(s', a') − Q(s, a)], for the action a' that it takes next.
Expected Sarsa:  the same, with the mean over the actions that it might take.
"""

from dataclasses import dataclass

from headstart.arrays import Record
from headstart.engine.batching import memo
from headstart.engine.luck import Luck
from headstart.engine.roles import Agent, Step
from headstart.guidance.contracts import Setup
from headstart.learners.temporal_difference import TDAgent, TDFields, TDLearner
from headstart.problems.problem import NO_ACTION


class SarsaAgent(TDAgent):
    planned: Record  # a', which is chosen while learning and taken afterwards

    def begin(self, state: int) -> None:
        self.planned.action = NO_ACTION

    def act(self, state: int, luck: Luck) -> int:
        if self.planned.action == NO_ACTION:
            return self.exploration.choose(self.table, state, luck)
        return int(self.planned.action)

    def next_value(self, step: Step, luck: Luck) -> float:
        action = self.planned.action = self.exploration.choose(self.table, step.next_state, luck)
        return float(self.table.q[step.next_state, action])


class ExpectedSarsaAgent(TDAgent):
    def next_value(self, step: Step, luck: Luck) -> float:
        return self.exploration.expected_value(self.table, step.next_state)


@dataclass(frozen=True)
class Sarsa(TDLearner):
    """Learns the values of its own behaviour, exploration included."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> Agent:
        return SarsaAgent(**shared, planned=memo(setup.runs, action=NO_ACTION))


@dataclass(frozen=True)
class ExpectedSarsa(TDLearner):
    """Sarsa without the noise from its own next choice."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> Agent:
        return ExpectedSarsaAgent(**shared)
