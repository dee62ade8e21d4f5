"""The neural learner's agent, which also keeps the frozen policies that are tested against its advice."""

import numpy as np

from headstart.approximation.action_values import ActionValues
from headstart.approximation.agent import FittedAgent
from headstart.approximation.flattening import flatten, unflatten
from headstart.arrays import Floats
from headstart.files.archive import Arrays, prefixed, within
from headstart.learners.neural.advice_record import AdviceRecord
from headstart.learners.neural.inputs import feature_kinds
from headstart.learners.python_agents import Experience, PythonAgent
from headstart.learners.safe_improvement.evidence import ADVICE, CHALLENGER, INCUMBENT
from headstart.policies.network_policy import greedy_action, inputs_of
from headstart.policies.states import State
from headstart.problems.problem import NO_ACTION, Problem


class NeuralAgent(PythonAgent):
    def __init__(
        self, problem: Problem, seed: int, sources: int, reads_values: bool, is_on_a_budget: bool
    ) -> None:
        super().__init__(problem, seed)
        self.reads_values = reads_values
        features = feature_kinds(problem, reads_values)
        # A budget cannot pay for finding out what lies beyond the data.
        self.fitted = FittedAgent(
            features, problem.n_actions, problem.discount, seed, keeps_to_data=is_on_a_budget
        )
        self.frozen: dict[int, ActionValues] = dict.fromkeys((INCUMBENT, CHALLENGER), self.fitted.policy())
        self.advice = AdviceRecord(sources, problem.n_actions)

    def begin(self, state: State) -> None:
        self.fitted.begin(state.legal)

    def act(self, state: State) -> int:
        return self.fitted.act(self._inputs(state), state.legal)

    def action_of(self, policy: int, state: State) -> int:
        """Where the advice is silent, the best policy so far fills in."""
        if policy != ADVICE:
            return greedy_action(self.frozen[policy], state, self.reads_values)
        action = state.advised.draw(self.random.random())
        return self.policy(state) if action == NO_ACTION else action

    def learn(self, experience: Experience) -> None:
        state, action, reward, reached, terminated, truncated = experience
        model = self.fitted.model
        self.advice.append(state.advised)
        self.fitted.learn(
            self._inputs(state), action, reward, self._inputs(reached), reached.legal, terminated, truncated
        )
        if self.fitted.model is not model:
            self.advice.note_trust(self.fitted.data, self.fitted.policy())

    def policy(self, state: State) -> int:
        return greedy_action(self.fitted.policy(), state, self.reads_values)

    def freeze_challenger(self, rival: int) -> bool:
        """Whether there is anything new to test."""
        self.frozen[CHALLENGER] = best = self.fitted.policy()
        is_same = rival != ADVICE and np.array_equal(best.layers[-1], self.frozen[rival].layers[-1])
        return self.fitted.model is not None and not is_same

    def to_arrays(self) -> Arrays:
        arrays = prefixed(self.fitted.to_arrays(), "fitted.") | prefixed(self.advice.to_arrays(), "advice.")
        for policy, values in self.frozen.items():
            arrays |= flatten(values, f"frozen{policy}")
        return arrays

    def from_arrays(self, arrays: Arrays) -> None:
        self.fitted.restore(within(arrays, "fitted."))
        self.advice.restore(within(arrays, "advice."))
        self.frozen = {policy: unflatten(ActionValues, arrays, f"frozen{policy}") for policy in self.frozen}

    def _inputs(self, state: State) -> Floats:
        return inputs_of(state, self.reads_values)
