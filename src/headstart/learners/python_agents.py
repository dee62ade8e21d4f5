"""Agents in plain Python. The training loop calls them back, so they go wherever a compiled one does."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from headstart.arrays import Records
from headstart.engine.contracts import CompiledAgent, Transition
from headstart.engine.prng import PRNGKey
from headstart.errors import InputError
from headstart.files.archive import Arrays, prefixed, within
from headstart.guidance.setup import Setup
from headstart.introspection.copying import copy_of
from headstart.jit.callbacks import Callback, Reply, call
from headstart.learners.learner import Learner
from headstart.policies.feature_policies import FeaturePolicy, FunctionPolicy, checked_action
from headstart.policies.states import State
from headstart.problems.problem import Problem
from headstart.states.raw import RawStates

_LETTER = np.dtype(
    [
        *((name, np.int64) for name in ("state", "action")),
        ("reward", np.float64),
        ("terminated", "?"),
        ("truncated", "?"),
    ],
    align=True,
)
_NO_REPLY = 0, 0.0, 0


class Experience(NamedTuple):
    """One step, as a `PythonAgent` is told of it. A `truncated` episode was only cut short."""

    state: State
    action: int
    reward: float
    next_state: State
    terminated: bool
    truncated: bool


class PythonAgent(ABC):
    """Subclass this, and give the class wherever a learner is asked for. Each run makes one of its own.

    An action is an index, from 0 to `problem.n_actions` - 1. Draw from `self.random`, so that a seed
    repeats a run. For settings, give `functools.partial(YourAgent, epsilon=0.2)`.
    """

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.random = problem, np.random.default_rng(seed)

    def begin(self, state: State) -> None:  # noqa: B027
        """An episode starts."""

    @abstractmethod
    def act(self, state: State) -> int:
        """The legal action to take now, exploration included."""

    @abstractmethod
    def learn(self, experience: Experience) -> None:
        """Take in a step, whose action need not be the one that `act` chose."""

    @abstractmethod
    def policy(self, state: State) -> int:
        """The best legal action as far as the agent knows. This must not change it."""

    def to_arrays(self) -> Arrays:
        """All that the agent has learnt. Only a run or an agent that is to be saved needs this."""
        raise InputError(f"to be saved, {type(self).__name__} needs the methods to_arrays and from_arrays")

    def from_arrays(self, arrays: Arrays) -> None:
        """Take up what `to_arrays` gave, as a fresh agent."""
        raise InputError(f"to be loaded, {type(self).__name__} needs the method from_arrays")


class CallingPython(CompiledAgent):
    on_begin: Callback
    on_act: Callback
    on_learn: Callback
    letter: Records  # a call carries one number, so the rest of a transition goes here

    def begin(self, state: int) -> None:
        call(self.on_begin, state)

    def act(self, state: int, key: PRNGKey) -> int:
        return call(self.on_act, state)[0]

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        letter = self.letter[0]
        letter.state, letter.action, letter.reward = transition.state, transition.action, transition.reward
        letter.terminated, letter.truncated = transition.terminated, transition.truncated
        call(self.on_learn, transition.next_state)


class Bridge:
    """The Python end of `CallingPython`."""

    def __init__(self, agent: PythonAgent, states: RawStates) -> None:
        self.agent, self.states, self._letter = agent, states, cast("Records", np.zeros(1, _LETTER))

    def compiled(self) -> CallingPython:
        return CallingPython(Callback(self._begin), Callback(self._act), Callback(self._learn), self._letter)

    def policy(self, compiled: Any, *, to_keep: bool = True) -> FeaturePolicy:
        """The present policy of the `compiled` agent. If it is `to_keep`, later learning leaves it alone."""
        agent = self._copied_agent() if to_keep else self.agent
        return FunctionPolicy(self.states.reader, self.states.problem.uses_masks, agent.policy)

    def take_over_from(self, other: "Bridge") -> None:
        self.agent = other._copied_agent()

    def _copied_agent(self) -> PythonAgent:
        return copy_of(self.agent, shared=[self.states.problem, self.states.reader])

    def to_arrays(self) -> Arrays:
        arrays = prefixed({name: np.asarray(each) for name, each in self.agent.to_arrays().items()}, "own.")
        if isinstance(generator := getattr(self.agent, "random", None), np.random.Generator):
            arrays["random"] = np.array(json.dumps(generator.bit_generator.state))
        return arrays

    def from_arrays(self, arrays: Arrays) -> None:
        self.agent.from_arrays(within(arrays, "own."))
        if "random" in arrays:
            self.agent.random.bit_generator.state = json.loads(str(arrays["random"]))

    def _begin(self, state: int) -> Reply:
        self.agent.begin(self.states.current(state))
        return _NO_REPLY

    def _act(self, number: int) -> Reply:
        state = self.states.current(number)
        return checked_action(self.agent.act(state), state), 0.0, 0

    def _learn(self, next_state: int) -> Reply:
        state, action, reward, terminated, truncated = self._letter.item()
        left, reached = self.states.left(state), self.states.current(next_state)
        self.agent.learn(Experience(left, action, reward, reached, terminated, truncated))
        return _NO_REPLY


@dataclass(frozen=True, repr=False)
class PythonLearner(Learner):
    """Makes a `PythonAgent` for each run, from the problem and the seed."""

    make: Callable[[Problem, int], PythonAgent]

    def agent(self, setup: Setup) -> CompiledAgent:
        agent: Any = self.make(setup.problem, int(setup.seeds[0]))
        if not isinstance(agent, PythonAgent):
            raise InputError(f"the learner must make a PythonAgent, not {agent!r:.80}")
        return Bridge(agent, cast("RawStates", setup.states)).compiled()

    @property
    def runs_python(self) -> bool:
        return True

    @property
    def name(self) -> str:
        return str(getattr(getattr(self.make, "func", self.make), "__name__", "PythonLearner"))

    def __repr__(self) -> str:
        return self.name
