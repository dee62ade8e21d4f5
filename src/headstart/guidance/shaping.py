"""Potential-based shaping (Ng, Harada and Russell 1999).

The agent learns from r + γ Φ(s') − Φ(s) in place of r. Along any episode these terms cancel, all
but Φ of the start, so no potential Φ changes which policy is best. That needs Φ = 0 at an ending.
"""

from dataclasses import dataclass

import numpy as np

from headstart.arrays import Floats, Record
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, fold_in
from headstart.engine.tabular import TabularAgent, Wrapper
from headstart.guidance.guidance import Guidance
from headstart.guidance.schedules import Rate, Schedule, check_schedule, rate
from headstart.guidance.setup import Setup
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import Part

_POTENTIAL_STEP_SIZE = 0.1


class Potential(Part):
    def at(self, state: int) -> float:
        raise NotImplementedError

    def begin(self, state: int) -> None:
        """An episode starts in `state`."""

    def before(self, transition: Transition) -> float:
        """Where the transition started."""
        return self.at(transition.state)

    def follow(self, transition: Transition, key: PRNGKey) -> None:
        """Change, if this potential does, after one of the agent's steps."""

    def has_room(self) -> bool:
        """As for an agent: a potential may hold agents of its own."""
        return True

    def grown(self) -> "Potential":
        return self


class Shaped(Wrapper):
    potential: Potential
    discount: float

    def begin(self, state: int) -> None:
        self.inner.begin(state)
        self.potential.begin(state)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        ahead = 0.0 if transition.terminated else self.potential.at(transition.next_state)
        reward = transition.reward + self.discount * ahead - self.potential.before(transition)
        shaped = Transition(
            transition.state,
            transition.action,
            reward,
            transition.next_state,
            transition.terminated,
            transition.truncated,
        )
        self.inner.learn(shaped, key)
        self.potential.follow(transition, fold_in(key, 7))

    def q_value(self, state: int, action: int) -> float:
        return self.inner.q_value(state, action) + self.potential.at(state)

    def has_room(self) -> bool:
        return self.inner.has_room() and self.potential.has_room()

    def grown(self) -> "Shaped":
        return self._replace(inner=self.inner.grown(), potential=self.potential.grown())


class StatedPotential(Potential):
    values: Floats
    strength: Rate

    def at(self, state: int) -> float:
        return float(self.strength.at(state, 0) * self.values[state])

    def follow(self, transition: Transition, key: PRNGKey) -> None:
        self.strength.tick(transition)


class ObservedPotential(StatedPotential):
    """For values that differ within a state: its entry is that of the latest observation in it."""

    held: Record

    def begin(self, state: int) -> None:
        self.held.value = self.values[state]

    def before(self, transition: Transition) -> float:
        return float(self.strength.at(transition.state, 0) * self.held.value)

    def follow(self, transition: Transition, key: PRNGKey) -> None:
        self.strength.tick(transition)
        self.begin(transition.next_state)


class LearntPotential(StatedPotential):
    """The value of following the advice, learnt by TD(0) from the steps that happen to follow it."""

    weights: Floats
    discount: float

    def follow(self, transition: Transition, key: PRNGKey) -> None:
        if self.weights[transition.state, transition.action] > 0:
            ahead = 0.0 if transition.terminated else self.values[transition.next_state]
            error = transition.reward + self.discount * ahead - self.values[transition.state]
            self.values[transition.state] += _POTENTIAL_STEP_SIZE * error
        self.strength.tick(transition)


@dataclass(frozen=True)
class Shaping(Guidance):
    """Shapes rewards with the advice's state values, times `strength`.

    A schedule for `strength` makes the potential change over time. Advice that gives only actions
    has no values, so the potential is then the value of following it, learnt along the way.
    """

    strength: Schedule = 1.0

    def __post_init__(self) -> None:
        check_schedule("Shaping's strength", self.strength)

    def wrap(self, agent: TabularAgent, setup: Setup) -> TabularAgent:
        strength, discount = rate(self.strength, setup), setup.problem.discount
        if setup.has_advice_on_values and setup.states.are_listed:
            return Shaped(agent, StatedPotential(setup.state_values(), strength), discount)
        if setup.has_advice_on_values:
            held = memo(setup.runs, value=0.0)
            return Shaped(agent, ObservedPotential(setup.state_values(), strength, held), discount)
        if not setup.has_advice_on_actions:
            return agent
        learnt = per_run(np.zeros((setup.runs, setup.shape[0])))
        return Shaped(agent, LearntPotential(learnt, strength, setup.action_weights(), discount), discount)
