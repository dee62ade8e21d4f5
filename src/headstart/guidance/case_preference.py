"""A fading preference for cases that are updated while learning."""

from dataclasses import dataclass

import numpy as np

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
        weights = per_run(np.zeros((setup.runs, *setup.shape)))
        memories = growing_memories(setup.advice, setup.problem, setup.runs, setup.states.listed_indices())
        return Remembering(self.preferring(agent, setup, weights), memories)
