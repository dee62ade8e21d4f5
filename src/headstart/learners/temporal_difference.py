"""What all temporal-difference learners share: their settings, a Q-table and a way to explore.

Each moves Q(s, a) by a step size α towards r + γ x (a value of the next state s'). That value is 0
after a termination, but not after a time limit. They differ in which value it is.
"""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, TypedDict

import numpy as np

from headstart.arrays import Flags, Floats
from headstart.checks import check_number
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, uniforms
from headstart.engine.tabular import TabularAgent, Wrapper
from headstart.errors import InputError
from headstart.guidance.guidance import Guidance
from headstart.guidance.preference import FadingPreference
from headstart.guidance.schedules import Rate, Schedule, check_schedule, rate
from headstart.guidance.setup import Setup
from headstart.jit.batching import per_run
from headstart.learners.exploration import EpsilonGreedy, Exploration, Softmax
from headstart.learners.learner import Learner
from headstart.learners.q_table import QTable, q_table


class TDAgent(TabularAgent):
    table: QTable
    exploration: Exploration
    step_size: Rate
    discount: float

    def next_value(self, transition: Transition, key: PRNGKey) -> float:
        """What the state that the step led to is taken to be worth."""
        raise NotImplementedError

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.exploration.rate.tick(transition)
        target = transition.reward
        if not transition.terminated:
            target += self.discount * self.next_value(transition, key)
        self.correct(transition, target - self.table.q[transition.state, transition.action])
        self.step_size.tick(transition)

    def correct(self, transition: Transition, error: float) -> None:
        self.table.add(
            transition.state,
            transition.action,
            self.step_size.at(transition.state, transition.action) * error,
        )

    def add_to_initial_value(self, state: int, action: int, change: float) -> None:
        self.table.add(state, action, change)

    def act(self, state: int, key: PRNGKey) -> int:
        return self.exploration.choose(self.table, state, key)

    def notice_legal_actions(self, state: int) -> None:
        self.table.rank(state)

    def policy(self, state: int, key: PRNGKey) -> int:
        return self.table.best_action(state, key)

    def q_value(self, state: int, action: int) -> float:
        return float(self.table.q[state, action])

    def greedy_action(self, state: int) -> int:
        return int(self.table.greedy_action[state])

    def step_size_at(self, state: int, action: int) -> float:
        return self.step_size.at(state, action)


class LatePrior(Wrapper):
    """Adds a state's prior to its values once the state is met, since only then is its advice known."""

    inner: TDAgent
    prior: Floats
    is_added: Flags

    def meet(self, state: int) -> None:
        if not self.is_added[state]:
            self.is_added[state] = True
            for action in range(self.prior.shape[1]):
                self.inner.add_to_initial_value(state, action, self.prior[state, action])
            self.inner.notice_legal_actions(state)

    def begin(self, state: int) -> None:
        self.meet(state)
        self.inner.begin(state)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.meet(transition.next_state)
        self.inner.learn(transition, key)

    def policy(self, state: int, key: PRNGKey) -> int:
        self.meet(state)
        return self.inner.policy(state, key)

    def q_value(self, state: int, action: int) -> float:
        self.meet(state)
        return self.inner.q_value(state, action)

    def greedy_action(self, state: int) -> int:
        self.meet(state)
        return self.inner.greedy_action(state)


class TDFields(TypedDict):
    table: QTable
    exploration: Exploration
    step_size: Rate
    discount: float


@dataclass(frozen=True)
class TDLearner(Learner):
    """The settings of every temporal-difference learner.

    Args:
        step_size: α, a number or a schedule.
        epsilon: The chance of a random action, a number or a schedule.
        temperature: If given, explore by softmax at this temperature, in place of ε-greedy.
        initial_q: Where every value starts, or a (low, high) range to draw each from.
        guidance: How advice is used.
    """

    step_size: Schedule = 0.1
    epsilon: Schedule = 0.1
    temperature: Schedule | None = None
    initial_q: float | tuple[float, float] = 0.0
    guidance: Guidance = field(default_factory=FadingPreference)

    def __post_init__(self) -> None:
        check_schedule("step_size", self.step_size, 1)
        check_schedule("epsilon", self.epsilon, 1)
        if self.temperature is not None:
            check_schedule("temperature", self.temperature)
        bounds = self.initial_q if isinstance(self.initial_q, tuple) else (self.initial_q,) * 2
        if len(bounds) != 2:
            raise InputError(f"initial_q must be a number or (low, high), not {self.initial_q}")
        check_number("initial_q", bounds[1], check_number("initial_q", bounds[0]))
        if not isinstance(self.guidance, Guidance):
            raise InputError(f"guidance must be one such as QPrior(1) or Shaping(), not {self.guidance!r}")

    @abstractmethod
    def unguided_agent(self, setup: Setup, shared: TDFields) -> TabularAgent:
        """This family's agent, from the fields that all of them have."""

    def agent(self, setup: Setup) -> TabularAgent:
        prior = self.guidance.prior(setup)
        is_late = isinstance(prior, np.ndarray) and not setup.states.are_listed
        shared = TDFields(
            table=q_table(self._initial_values(setup) + (0.0 if is_late else prior), setup.legal),
            exploration=self._exploration(setup),
            step_size=rate(self.step_size, setup, by_action=True),
            discount=setup.problem.discount,
        )
        agent: Any = self.unguided_agent(setup, shared)
        if is_late:
            agent = LatePrior(
                agent, np.asarray(prior), per_run(np.zeros((setup.runs, setup.shape[0]), np.bool_))
            )
        return self.guidance.wrap(agent, setup)

    @property
    def uses_advice(self) -> bool:
        return type(self.guidance) is not Guidance

    @property
    def step_cost(self) -> int:
        return 1 + self.guidance.extra_steps

    def _initial_values(self, setup: Setup) -> Floats:
        shape = setup.runs, *setup.shape
        if not isinstance(self.initial_q, tuple):
            return np.full(shape, float(self.initial_q))
        low, high = self.initial_q
        return low + (high - low) * uniforms(setup.keys("initial q"), setup.legal.size).reshape(shape)

    def _exploration(self, setup: Setup) -> Exploration:
        if self.temperature is None:
            return EpsilonGreedy(rate(self.epsilon, setup))
        return Softmax(
            rate(self.temperature, setup), per_run(np.zeros((setup.runs, setup.problem.n_actions)))
        )
