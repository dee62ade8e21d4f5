"""Gathers the steps from which a model of a simulator is learnt."""

import numpy as np

from headstart.approximation.agent import FittedAgent
from headstart.arrays import Flags
from headstart.learners.neural.inputs import feature_kinds
from headstart.learners.python_agents import Experience, PythonAgent
from headstart.policies.network_policy import greedy_action, inputs_of
from headstart.policies.states import State
from headstart.problems.problem import NO_ACTION, Problem
from headstart.refining.lines import Decider

_GROWTH = 1 / 3  # between fits: only the last model counts, so the steps before it need not be the best
_ADVISED_SHARE = 0.2
_RANDOM_SHARE = 0.1  # of the steps of a sheet, so that the model learns of other actions on its routes


class Collector(PythonAgent):
    """The neural learner's explorer, with some episodes of the advice. Later, it rehearses a sheet."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, seed)
        self.fitted = FittedAgent(
            feature_kinds(problem, False), problem.n_actions, problem.discount, seed, _GROWTH
        )
        self._sheet: Decider | None = None
        self._advised_steps, self._is_advised = 0, False

    def rehearse(self, sheet: Decider) -> None:
        """The explorer no longer acts, so it needs no more fits."""
        self._sheet, self.fitted.is_frozen = sheet, True

    def begin(self, state: State) -> None:
        self.fitted.begin(state.legal)
        self._is_advised = self._advised_steps < _ADVISED_SHARE * len(self.fitted.data)

    def act(self, state: State) -> int:
        inputs, action = inputs_of(state, False), NO_ACTION
        if self._sheet is not None:
            decided = self._sheet.in_states(inputs[np.newaxis], state.legal[np.newaxis])
            action = self._any_of(decided.options[0])
        elif self._is_advised:
            action, self._advised_steps = state.advised.draw(self.random.random()), self._advised_steps + 1
        if action == NO_ACTION:
            return self.fitted.act(inputs, state.legal)
        return self._any_of(state.legal) if self.random.random() < _RANDOM_SHARE else action

    def learn(self, experience: Experience) -> None:
        state, action, reward, reached, terminated, truncated = experience
        inputs = inputs_of(state, False), inputs_of(reached, False)
        self.fitted.learn(inputs[0], action, reward, inputs[1], reached.legal, terminated, truncated)

    def policy(self, state: State) -> int:
        return greedy_action(self.fitted.policy(), state, False)

    def _any_of(self, options: Flags) -> int:
        return int(self.random.choice(np.flatnonzero(options)))
