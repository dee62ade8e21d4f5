"""Lets the compiled `SafeAgent` direct a `NeuralAgent`, which is plain Python."""

from typing import TYPE_CHECKING, Any

import numpy as np

from headstart.arrays import Record
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey
from headstart.jit.batching import memo, rows_of
from headstart.jit.callbacks import Callback, Reply, call
from headstart.learners.python_agents import Bridge, CallingPython
from headstart.learners.safe_improvement.agent import FREE_EXPLORING, Improvable
from headstart.learners.safe_improvement.evidence import ADVICE, CHALLENGER, INCUMBENT
from headstart.policies.feature_policies import AdvicePolicy, FeaturePolicy
from headstart.policies.network_policy import NetworkPolicy
from headstart.problems.problem import NO_ACTION

if TYPE_CHECKING:  # it imports JAX, which the audit of a tabular run does without
    from headstart.learners.neural.agent import NeuralAgent

_POLICIES = 3


class CallingNeuralAgent(Improvable):
    python: CallingPython
    on_is_advised: Callback
    on_action_of: Callback
    on_freeze: Callback
    on_simulate: Callback
    on_promote: Callback
    clock: Record

    def begin(self, state: int) -> None:
        self.python.begin(state)

    def act(self, state: int, key: PRNGKey) -> int:
        self.clock.explored += 1
        return self.python.act(state, key)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.clock.steps += 1
        self.python.learn(transition, key)

    def is_advised(self, state: int) -> bool:
        return call(self.on_is_advised, state)[0] != 0

    def action_of(self, policy: int, state: int, key: PRNGKey) -> int:
        return call(self.on_action_of, np.int64(state) * _POLICIES + policy)[0]  # type: ignore[arg-type]

    def freeze_challenger(self, rival: int, key: PRNGKey) -> bool:
        return call(self.on_freeze, rival)[0] != 0

    def worst_simulated_trial(self) -> float:
        return call(self.on_simulate, 0)[1]

    def promote_challenger(self) -> None:
        call(self.on_promote, 0)

    def wants_to_explore(self) -> bool:
        """The steps spent exploring grow, in the end, with the square root of all steps."""
        return bool(self.clock.explored**2 <= FREE_EXPLORING * self.clock.steps)


class NeuralBridge(Bridge):
    agent: "NeuralAgent"

    def improvable(self) -> CallingNeuralAgent:
        callbacks = map(
            Callback, (self._is_advised, self._action_of, self._freeze, self._simulate, self._promote)
        )
        return CallingNeuralAgent(self.compiled(), *callbacks, memo(1, steps=0.0, explored=0.0))  # type: ignore[call-arg]

    def policy(self, compiled: Any, *, to_keep: bool = True) -> FeaturePolicy:
        """As `SafeAgent.policy` chooses."""
        agent, reader, uses_masks = self.agent, self.states.reader, self.states.problem.uses_masks
        is_frozen = has_incumbent(compiled) and not _status(compiled)["is_trusted"]
        values = agent.frozen[INCUMBENT] if is_frozen else agent.fitted.policy()
        learnt = NetworkPolicy.from_values(values, reader, uses_masks, agent.reads_values)
        if has_incumbent(compiled) or not reader.advisers:
            return learnt
        return AdvicePolicy(reader, uses_masks, learnt)

    def _act(self, number: int) -> Reply:
        self.states.keep_to_grid()
        return super()._act(number)

    def _is_advised(self, state: int) -> Reply:
        return int(self.states.current(state).advised.favourite != NO_ACTION), 0.0, 0

    def _action_of(self, request: int) -> Reply:
        state, policy = divmod(request, _POLICIES)
        if policy != ADVICE:
            self.states.keep_to_grid()
        return self.agent.action_of(policy, self.states.current(state)), 0.0, 0

    def _freeze(self, rival: int) -> Reply:
        return int(self.agent.freeze_challenger(rival)), 0.0, 0

    def _simulate(self, _: int) -> Reply:
        return 0, float(self.agent.fitted.simulated_returns(self.agent.frozen[CHALLENGER]).min()), 0

    def _promote(self, _: int) -> Reply:
        self.agent.frozen[INCUMBENT] = self.agent.frozen[CHALLENGER]
        return 0, 0.0, 0


def has_incumbent(compiled: Any) -> bool:
    """Whether a `SafeAgent`'s first run has shown a policy to be better than its advice."""
    return bool(_status(compiled)["has_incumbent"])


def _status(compiled: Any) -> Record:
    return rows_of(compiled.periods.contest.status)[0]
