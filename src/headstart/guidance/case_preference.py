"""A fading preference for cases that are updated while learning."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from headstart.advice.advice import Advice
from headstart.advice.cases.cases import growing_memories
from headstart.advice.cases.memory import Memory
from headstart.engine.batching import per_run
from headstart.engine.luck import Luck
from headstart.engine.roles import Agent, Step, Wrapper
from headstart.guidance.contracts import Setup
from headstart.guidance.preference import FadingPreference, Preferring


class Remembering(Wrapper):
    inner: Preferring
    memory: Memory

    def act(self, state: int, luck: Luck) -> int:
        self.memory.write_favourites(state, self.inner.legal[state], self.inner.weights[state])
        return self.inner.act(state, luck)

    def learn(self, step: Step, luck: Luck) -> None:
        self.inner.learn(step, luck)
        self.memory.record(step)

    def recommend(self, state: int, luck: Luck) -> int:
        self.memory.write_favourites(state, self.inner.legal[state], self.inner.weights[state])
        return self.inner.recommend(state, luck)


@dataclass(frozen=True)
class CasePreference(FadingPreference):
    """`FadingPreference` for advice that is `Cases`, to which each run adds its own steps."""

    def wrap(self, agent: Agent, setup: Setup) -> Agent:
        memories = growing_memories(setup.advice, setup.problem, setup.runs)
        everywhere = Advice(preference=np.ones(setup.problem.shape))  # cases may come to speak of any state
        preferring = cast("Preferring", super().wrap(agent, replace(setup, advice=(everywhere,))))
        weights = per_run(np.zeros((setup.runs, *setup.problem.shape)))
        return Remembering(preferring._replace(weights=weights), memories)
