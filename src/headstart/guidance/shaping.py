"""Potential-based shaping (Ng, Harada and Russell 1999).

The agent learns from r + γ Φ(s') − Φ(s) in place of r. Along any episode these terms cancel, all
but Φ of the start, so no potential Φ changes which policy is best. That needs Φ = 0 at an ending.
"""

from dataclasses import dataclass

import numpy as np

from headstart.arrays import Floats
from headstart.engine.batching import per_run
from headstart.engine.compiling import Part
from headstart.engine.luck import Luck, fork
from headstart.engine.roles import Agent, Step, Wrapper
from headstart.guidance.contracts import Guidance, Setup
from headstart.guidance.schedules import Rate, Schedule, check_schedule, rate

_POTENTIAL_STEP_SIZE = 0.1


class Potential(Part):
    def at(self, state: int) -> float:
        raise NotImplementedError

    def follow(self, step: Step, luck: Luck) -> None:
        """Change, if this potential does, after one of the agent's steps."""

    def has_room(self) -> bool:
        """As for an agent: a potential may hold agents of its own."""
        return True

    def grown(self) -> "Potential":
        return self


class Shaped(Wrapper):
    potential: Potential
    discount: float

    def learn(self, step: Step, luck: Luck) -> None:
        ahead = 0.0 if step.terminated else self.potential.at(step.next_state)
        reward = step.reward + self.discount * ahead - self.potential.at(step.state)
        shaped = Step(step.state, step.action, reward, step.next_state, step.terminated, step.truncated)
        self.inner.learn(shaped, luck)
        self.potential.follow(step, fork(luck, 7))

    def estimate(self, state: int, action: int) -> float:
        return self.inner.estimate(state, action) + self.potential.at(state)

    def has_room(self) -> bool:
        return self.inner.has_room() and self.potential.has_room()

    def grown(self) -> "Shaped":
        return self._replace(inner=self.inner.grown(), potential=self.potential.grown())


class StatedPotential(Potential):
    values: Floats
    strength: Rate

    def at(self, state: int) -> float:
        return float(self.strength.at(state, 0) * self.values[state])

    def follow(self, step: Step, luck: Luck) -> None:
        self.strength.tick(step)


class LearntPotential(StatedPotential):
    """The value of following the advice, learnt by TD(0) from the steps that happen to follow it."""

    weights: Floats
    discount: float

    def follow(self, step: Step, luck: Luck) -> None:
        if self.weights[step.state, step.action] > 0:
            ahead = 0.0 if step.terminated else self.values[step.next_state]
            error = step.reward + self.discount * ahead - self.values[step.state]
            self.values[step.state] += _POTENTIAL_STEP_SIZE * error
        self.strength.tick(step)


@dataclass(frozen=True)
class Shaping(Guidance):
    """Shapes rewards with the advice's state values, times `strength`.

    A schedule for `strength` makes the potential change over time. Advice that gives only actions
    has no values, so the potential is then the value of following it, learnt along the way.
    """

    strength: Schedule = 1.0

    def __post_init__(self) -> None:
        check_schedule("Shaping's strength", self.strength)

    def wrap(self, agent: Agent, setup: Setup) -> Agent:
        strength, discount = rate(self.strength, setup), setup.problem.discount
        if (values := setup.state_values()) is not None:
            return Shaped(agent, StatedPotential(values, strength), discount)
        if not (weights := setup.action_weights()).any():
            return agent
        learnt = per_run(np.zeros((setup.runs, setup.problem.n_states)))
        return Shaped(agent, LearntPotential(learnt, strength, weights, discount), discount)
