"""Steps a Gymnasium environment from inside the compiled loop."""

import random
import threading
import weakref
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import gymnasium
import numpy as np

from headstart.arrays import Flags, Keys, Record
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey
from headstart.errors import CannotCopyError, InputError
from headstart.introspection.copying import faithful_copy
from headstart.introspection.walking import generators_in
from headstart.jit.batching import memo
from headstart.jit.callbacks import Callback, Reply, call
from headstart.problems.dynamics import Dynamics
from headstart.problems.environments.interpreting import (
    NEW_LEGAL_ACTIONS,
    TERMINATED,
    TRUNCATED,
    Interpreter,
    ListedNumbering,
    Numbering,
)
from headstart.problems.environments.masks import MaskReader
from headstart.problems.spaces.coding import CodedLabels
from headstart.problems.spaces.observations import ObservationSpace

RESET = OVER = -1  # in place of an action, and of a state

_ENDING = TERMINATED | TRUNCATED
_CALLS_BETWEEN_SEEDS = 1000  # seeding takes as long as several steps

_LOCKS: dict[int, Any] = {}  # by address, since several problems may share one environment


@dataclass(frozen=True, eq=False)
class LiveDynamics(Dynamics):
    """A Gymnasium environment that has no table to trust."""

    env: gymnasium.Env[Any, Any]
    observations: ObservationSpace
    actions: CodedLabels
    uses_masks: bool

    is_live = True

    @property
    def legal(self) -> Flags:
        return np.ones((1, len(self.actions)), np.bool_)

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        driver = self.listed_driver()
        return driver.environment(), driver.interpreter.legal

    def listed_driver(self) -> "Driver":
        states = self.observations.states
        return self.driver(ListedNumbering(states, self.actions), len(states))

    def driver(self, numbering: Numbering, rows: int) -> "Driver":
        """For one run, whose agent keeps so many rows of legal actions."""
        masks = MaskReader(self.actions.coding, self.env) if self.uses_masks else None
        return Driver(self.env, Interpreter(numbering, masks, self.legal.repeat(rows, axis=0)))

    def users_objects(self) -> tuple[object, ...]:
        return self.env, self.observations.features.pick

    def independent(self, *onlookers: object) -> Self:
        with self.in_use():
            try:
                return replace(self, env=faithful_copy(self.env, self.observations.features.pick, *onlookers))
            except CannotCopyError as error:
                raise CannotCopyError(f"this needs a second environment, but {error}") from error

    def in_use(self) -> AbstractContextManager[object]:
        core = self.env.unwrapped
        if id(core) not in _LOCKS:
            weakref.finalize(core, _LOCKS.pop, id(core), None)
        lock: AbstractContextManager[object] = _LOCKS.setdefault(id(core), threading.RLock())
        return lock


class Driver:
    """One run's use of the environment.

    It seeds an episode now and then, and notes its calls since. Making them again puts the
    environment back where the run left it, whoever has used it meanwhile.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], interpreter: Interpreter) -> None:
        self.interpreter, self.calls_between_seeds = interpreter, _CALLS_BETWEEN_SEEDS
        self.seed = self.state = 0
        self.calls: list[int] = []  # actions, and RESET
        self._env, self._raw_action = env, interpreter.numbering.raw_action

    def environment(self) -> Environment:
        return LiveEnvironment(Callback(self.reset), Callback(self.step), memo(1, flags=0))

    def reset(self, seed: int) -> Reply:
        if len(self.calls) >= self.calls_between_seeds or not self.calls:
            self.seed, self.calls = seed, []
            for number, generator in enumerate(self._generators):
                _reseed(generator, np.random.SeedSequence(seed, spawn_key=[number]))
        returned = self._env.reset(seed=None if self.calls else self.seed)
        self.calls.append(RESET)
        reply = self.interpreter.start(*checked_reset(returned))
        self.state = reply[0]
        return reply

    def step(self, action: int) -> Reply:
        returned = self._env.step(self._raw_action(action))
        self.calls.append(action)
        try:
            observation, reward, terminated, truncated, info = returned
        except (TypeError, ValueError):
            five = "(observation, reward, terminated, truncated, info)"
            raise InputError(f"step must return {five}, not {returned!r}") from None
        reply = self.interpreter.outcome(observation, reward, terminated, truncated, info)
        self.state = OVER if reply[2] & _ENDING else reply[0]
        return reply

    def catch_up(self) -> bool:
        """Make the noted calls again, and say whether they led to the same state.

        They need not, if the environment draws on more than its seed. The next episode is then seeded.
        """
        if self.calls and not self._repeats():
            self.calls = []
            return False
        return True

    @cached_property
    def _generators(self) -> list[Any]:
        """Those that `reset(seed=...)` may pass over. Every copy of one would draw the same numbers."""
        return generators_in(self._env)

    def _repeats(self) -> bool:
        ours = self.interpreter
        again = Driver(self._env, theirs := Interpreter(ours.numbering, ours.masks, ours.legal[:0]))
        again.calls_between_seeds = len(self.calls)
        for each in self.calls:
            if each == RESET:
                again.reset(self.seed)
            elif again.state != OVER and (theirs.mask is None or theirs.mask[each]):
                again.step(each)
            else:
                return False
        if again.state != self.state:
            return False
        has_no_row = again.state == OVER or not len(ours.legal)
        return has_no_row or theirs.mask is None or bool((theirs.mask >= ours.legal[again.state]).all())


def checked_reset(returned: Any) -> tuple[Any, Any]:
    if not (isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], dict | None)):
        raise InputError(f"reset must return (observation, info), not {returned!r}")
    return returned


def _reseed(generator: Any, seeds: np.random.SeedSequence) -> None:
    if isinstance(generator, random.Random):
        generator.seed(int(seeds.generate_state(1)[0]))
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seeds).state
    else:
        generator.seed(seeds.generate_state(1))


class LiveEnvironment(Environment):
    reset_env: Callback
    step_env: Callback
    latest: Record

    def reset(self, key: PRNGKey) -> int:
        state, _, self.latest.flags = call(self.reset_env, int(key >> np.uint64(33)))
        return state

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        next_state, reward, flags = call(self.step_env, action)
        self.latest.flags = flags
        return next_state, reward, flags & TERMINATED != 0, flags & TRUNCATED != 0

    def changed_legal_actions(self) -> bool:
        return bool(self.latest.flags & NEW_LEGAL_ACTIONS)
