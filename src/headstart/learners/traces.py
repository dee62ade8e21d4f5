"""Sarsa(λ) and Watkins's Q(λ), with replacing traces (Sutton and Barto 2018, chapter 12).

Each error δ also corrects the pairs visited before it:  Q(s, a) += α δ e(s, a).  The trace e is 1
at a visit, and shrinks by γλ with each step. Traces are dropped once they are negligible, so a
step's cost does not grow with the size of the problem.
"""

import math
from dataclasses import dataclass

import numpy as np

from headstart.arrays import Record, Records
from headstart.checks import check_number
from headstart.engine.contracts import Transition
from headstart.engine.tabular import TabularAgent
from headstart.guidance.schedules import Rate
from headstart.guidance.setup import Setup
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import Part
from headstart.learners.q_learning import QLearningAgent
from headstart.learners.q_table import QTable
from headstart.learners.sarsa import SarsaAgent
from headstart.learners.temporal_difference import TDFields, TDLearner
from headstart.problems.problem import NO_ACTION

_NEGLIGIBLE = 1e-4
_TRACE = np.dtype([("state", np.uint32), ("action", np.uint32), ("weight", np.float64)])


class Traces(Part):
    entries: Records  # oldest first
    used: Record
    decay: float

    def clear(self) -> None:
        self.used.length = 0

    def spread(self, transition: Transition, error: float, table: QTable, step_size: Rate) -> None:
        """Age the traces, add this step's, and correct every pair that has one."""
        kept = 0
        for place in range(self.used.length):
            trace = self.entries[place]
            state, action, weight = trace.state, trace.action, trace.weight * self.decay
            if weight >= _NEGLIGIBLE and (state != transition.state or action != transition.action):
                self._write(kept, state, action, weight)
                kept += 1
        self._write(kept, transition.state, transition.action, 1.0)
        self.used.length = kept + 1
        for place in range(kept + 1):
            trace = self.entries[place]
            table.add(
                trace.state, trace.action, step_size.at(trace.state, trace.action) * error * trace.weight
            )

    def _write(self, place: int, state: int, action: int, weight: float) -> None:
        trace = self.entries[place]
        trace.state, trace.action, trace.weight = state, action, weight


class SarsaLambdaAgent(SarsaAgent):
    traces: Traces
    expected: Record  # the action that the previous error assumed

    def begin(self, state: int) -> None:
        self.planned.action = self.expected.action = NO_ACTION

    def correct(self, transition: Transition, error: float) -> None:
        if transition.action != self.expected.action:  # a new episode, or guidance overruled the agent
            self.traces.clear()
        self.expected.action = self.planned.action
        self.traces.spread(transition, error, self.table, self.step_size)


class QLambdaAgent(QLearningAgent):
    traces: Traces

    def begin(self, state: int) -> None:
        self.traces.clear()

    def correct(self, transition: Transition, error: float) -> None:
        if self.table.q[transition.state, transition.action] < self.table.best_value(transition.state):
            self.traces.clear()  # what follows an exploring step says nothing about the best policy
        self.traces.spread(transition, error, self.table, self.step_size)


@dataclass(frozen=True)
class _TraceLearner(TDLearner):
    trace_decay: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("trace_decay", self.trace_decay, 0, 1)

    def _traces(self, setup: Setup) -> Traces:
        decay = setup.problem.discount * self.trace_decay
        lifetime = math.log(_NEGLIGIBLE) / math.log(max(decay, _NEGLIGIBLE)) if decay < 1 else math.inf
        room = int(min(lifetime + 2, setup.legal.size))
        return Traces(per_run(np.zeros((setup.runs, room), _TRACE)), memo(setup.runs, length=0), decay)


@dataclass(frozen=True)
class SarsaLambda(_TraceLearner):
    """Sarsa that passes each error back along the episode. `trace_decay` is λ."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> TabularAgent:
        planned, expected = memo(setup.runs, action=NO_ACTION), memo(setup.runs, action=NO_ACTION)
        return SarsaLambdaAgent(**shared, planned=planned, traces=self._traces(setup), expected=expected)


@dataclass(frozen=True)
class QLambda(_TraceLearner):
    """Q-learning that passes each error back as far as the last exploring step. `trace_decay` is λ."""

    def unguided_agent(self, setup: Setup, shared: TDFields) -> TabularAgent:
        return QLambdaAgent(**shared, traces=self._traces(setup))
