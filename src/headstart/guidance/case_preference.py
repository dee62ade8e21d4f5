"""A fading preference for cases that are updated while learning."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from headstart.advice.advice import Advice
from headstart.advice.cases.cases import growing_memories
from headstart.advice.cases.memory import Memory
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey
from headstart.engine.tabular import TabularAgent, Wrapper
from headstart.guidance.preference import FadingPreference, Preferring
from headstart.guidance.setup import Setup
from headstart.jit.batching import per_run


class Remembering(Wrapper):
    inner: Preferring
    memory: Memory

    def act(self, state: int, key: PRNGKey) -> int:
        self.memory.write_favourites(state, self.inner.legal[state], self.inner.weights[state])
        return self.inner.act(state, key)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.inner.learn(transition, key)
        self.memory.record(transition)

    def policy(self, state: int, key: PRNGKey) -> int:
        self.memory.write_favourites(state, self.inner.legal[state], self.inner.weights[state])
        return self.inner.policy(state, key)


@dataclass(frozen=True)
class CasePreference(FadingPreference):
    """`FadingPreference` for advice that is `Cases`, to which each run adds its own steps."""

    def wrap(self, agent: TabularAgent, setup: Setup) -> TabularAgent:
        memories = growing_memories(setup.advice, setup.problem, setup.runs)
        everywhere = Advice(preference=np.ones(setup.problem.shape))  # cases may come to speak of any state
        preferring = cast("Preferring", super().wrap(agent, replace(setup, advice=(everywhere,))))
        weights = per_run(np.zeros((setup.runs, *setup.problem.shape)))
        return Remembering(preferring._replace(weights=weights), memories)
