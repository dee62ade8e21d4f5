"""Steps a user's simulator in compiled code, and checks all that it returns."""

from typing import Any

import numpy as np

from headstart.arrays import Flags, Keys
from headstart.checks import MAX_REWARD
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey
from headstart.jit.batching import one_run
from headstart.jit.callbacks import Callback, call
from headstart.jit.compiling import Part, index, kernel
from headstart.problems.simulators.draws import Draws
from headstart.problems.spaces.coding import Coding

INVALID = -1
START = -1  # in place of a state, asks for a reset


class Number(Part):
    """A `Coding` for compiled code: of one whole number."""

    first: int
    size: int

    def decode(self, place: int) -> Any:
        return self.first + np.int64(place)

    def encode(self, raw: Any) -> int:
        fits = self.first <= raw < self.first + self.size and int(raw) == raw
        return int(np.int64(raw) - self.first) if fits else INVALID


class NoNumbers(Part):
    size: int = 1

    def decode(self, place: int) -> Any:
        return ()

    def encode(self, raw: Any) -> int:
        return INVALID if len(raw) else 0


class Numbers(Part):
    """The same for a tuple of whole numbers: its first, and the rest."""

    head: Number
    rest: Any
    size: int

    def decode(self, place: int) -> Any:
        high, low = divmod(index(place), index(self.rest.size))
        return (self.head.decode(high),) + self.rest.decode(low)  # noqa: RUF005 (Numba needs the +)

    def encode(self, raw: Any) -> int:
        high, low = self.head.encode(raw[0]), self.rest.encode(raw[1:])
        return INVALID if min(high, low) == INVALID else int(high * self.rest.size + low)


def compiled_coding(coding: Coding) -> Number | Numbers:
    numbers = [Number(int(feature.values[0]), feature.count) for feature in coding.features]
    if coding.layout.kind == "number":
        return numbers[0]
    whole: Any = NoNumbers()
    for number in reversed(numbers):
        whole = Numbers(number, whole, number.size * whole.size)
    return whole  # type: ignore[no-any-return]


class SimulatorEnvironment(Environment):
    simulator: Any
    states: Number | Numbers
    actions: Number | Numbers
    draws: Draws
    has_action: Flags
    failed: Keys  # the key of a step that returned something wrong
    complain: Callback  # takes that step's pair, or START, and raises an error

    def reset(self, key: PRNGKey) -> int:
        state = self.states.encode(self.raw_reset(key))
        if state == INVALID or not self.has_action[state]:
            self.failed[0] = key
            call(self.complain, START)
        return state

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        raw, reward, done = self.raw_step(state, action, key)
        next_state = self.states.encode(raw)
        if next_state == INVALID or not abs(reward) <= MAX_REWARD:
            self.failed[0] = key
            call(self.complain, state * self.actions.size + action)
        return next_state, float(reward), bool(done) or not self.has_action[next_state], False

    def raw_reset(self, key: PRNGKey) -> Any:
        self.draws.restart(key)
        return self.simulator.reset(self.draws)

    def raw_step(self, state: int, action: int, key: PRNGKey) -> Any:
        self.draws.restart(key)
        return self.simulator.step(self.states.decode(state), self.actions.decode(action), self.draws)


@kernel
def try_reset(environments: SimulatorEnvironment, key: PRNGKey) -> Any:
    """What the simulator returns, unchecked."""
    return one_run(environments, 0).raw_reset(key)


@kernel
def try_step(environments: SimulatorEnvironment, state: int, action: int, key: PRNGKey) -> Any:
    return one_run(environments, 0).raw_step(state, action, key)


@kernel
def write_legal(environments: SimulatorEnvironment, first: int, legal: Flags) -> None:
    """Fill in rows of legal actions, from the state `first` on."""
    for row, action in np.ndindex(legal.shape):
        state = environments.states.decode(first + row)
        legal[row, action] = environments.simulator.is_legal(state, environments.actions.decode(action))
