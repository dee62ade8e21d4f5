"""Settings that change as learning goes on: step sizes, exploration rates and strengths."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from headstart.arrays import Floats, Record
from headstart.checks import MAX_REWARD, check_number
from headstart.engine.contracts import Transition
from headstart.errors import InputError, unknown
from headstart.guidance.setup import Setup
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import Part


@dataclass(frozen=True)
class Decay:
    """`start`, multiplied by `factor` after each episode (or step), down to `floor`."""

    start: float
    factor: float
    floor: float = 0.0
    every: Literal["episode", "step"] = "episode"

    def __post_init__(self) -> None:
        check_number("Decay's start", self.start, 0)
        check_number("Decay's factor", self.factor, 0, 1)
        check_number("Decay's floor", self.floor, 0, self.start)
        if self.every not in ("episode", "step"):
            raise InputError(unknown("unit of decay", self.every, ("episode", "step")))


@dataclass(frozen=True)
class VisitCount:
    """`start` / n^`power` at the nth visit: to the state and action for a step size, else to the state."""

    start: float = 1.0
    power: float = 1.0

    def __post_init__(self) -> None:
        check_number("VisitCount's start", self.start, 0)
        check_number("VisitCount's power", self.power, 0, 10)


Schedule = float | Decay | VisitCount


def check_schedule(name: str, schedule: Schedule, high: float = MAX_REWARD) -> None:
    """No schedule ever rises, so its start decides whether it stays from 0 to `high`."""
    check_number(name, schedule.start if isinstance(schedule, Decay | VisitCount) else schedule, 0, high)


class Rate(Part):
    """A schedule at work."""

    def at(self, state: int, action: int) -> float:
        raise NotImplementedError

    def tick(self, transition: Transition) -> None:
        """Move on, once a step has been learnt from."""


class ConstantRate(Rate):
    value: float

    def at(self, state: int, action: int) -> float:
        return self.value


class DecayingRate(Rate):
    now: Record
    factor: float
    floor: float
    every_step: bool

    def at(self, state: int, action: int) -> float:
        return float(self.now.value)

    def tick(self, transition: Transition) -> None:
        if self.every_step or transition.terminated or transition.truncated:
            self.now.value = max(self.now.value * self.factor, self.floor)


class CountedRate(Rate):
    visits: Floats
    by_action: int  # 0 puts all of a state's visits in one column
    start: float
    power: float

    def at(self, state: int, action: int) -> float:
        visit = self.visits[state, action * self.by_action] + 1
        return float(self.start / (visit if self.power == 1 else visit**self.power))

    def tick(self, transition: Transition) -> None:
        self.visits[transition.state, transition.action * self.by_action] += 1


def rate(schedule: Schedule, setup: Setup, *, by_action: bool = False) -> Rate:
    """The compiled form of a schedule."""
    match schedule:
        case Decay(start, factor, floor, every):
            floor = max(float(floor), 1e-300)  # arithmetic on subnormal numbers is slow
            return DecayingRate(memo(setup.runs, value=float(start)), float(factor), floor, every == "step")
        case VisitCount(start, power):
            states, actions = setup.shape
            visits = np.zeros((setup.runs, states, actions if by_action else 1))
            return CountedRate(per_run(visits), int(by_action), float(start), float(power))
        case _:
            return ConstantRate(float(schedule))
