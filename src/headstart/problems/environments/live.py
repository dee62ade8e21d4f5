"""Steps a Gymnasium environment from inside the compiled loop, and checks all that it returns."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import gymnasium
import numpy as np

from headstart.arrays import Flags, Keys, Record
from headstart.checks import MAX_REWARD
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey
from headstart.errors import InputError
from headstart.jit.batching import memo
from headstart.jit.callbacks import Callback, Reply, call
from headstart.problems.dynamics import Dynamics
from headstart.problems.environments.masks import MaskReader
from headstart.problems.spaces.coding import Coding

TERMINATED, TRUNCATED, NEW_LEGAL_ACTIONS = 1, 2, 4
RESET = ENDED = -1  # in place of an action, and of a state

_ENDING = TERMINATED | TRUNCATED
_CALLS_BETWEEN_SEEDS = 1000  # seeding takes as long as several steps


class Interpreter:
    """Turns what an environment returns into what compiled code may read, and keeps `legal` up to date.

    Attributes:
        told: The latest mask for each state that has had one.
    """

    def __init__(self, encode: Callable[[Any], int], masks: MaskReader | None, legal: Flags) -> None:
        self.legal, self._encode, self._masks = legal, encode, masks
        self._always_asks = masks is not None and masks.asks_env
        self.told: dict[int, Flags] = {}

    def start(self, observation: Any, info: Any) -> Reply:
        reply = self.outcome(observation, 0.0, False, False, info)
        if reply[2] & TERMINATED:
            raise InputError(f"an episode starts at {observation!r}, where no action is legal")
        return reply

    def outcome(self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any) -> Reply:
        state = self._encode(observation)
        if type(reward) is not float and type(reward) is not int:
            reward = _as_number(reward)
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            raise InputError(
                f"the environment returned the reward {reward}; it must be finite, at most 1e100"
            )
        reward = float(reward)
        if terminated:
            return state, reward, TERMINATED
        flags = TRUNCATED if truncated else 0
        mask = self._masks.read(info) if (info or self._always_asks) and self._masks else None
        if mask is not None and mask is not self.told.get(state):
            if not mask.any():  # as in a table, that ends the episode, unless it is only cut short
                return state, reward, flags or TERMINATED
            self.told[state] = mask
            if (mask != self.legal[state]).any():
                self.legal[state] = mask
                flags |= NEW_LEGAL_ACTIONS
        return state, reward, flags


def _as_number(reward: Any) -> float:
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward + 0)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the environment returned the reward {reward!r}; it must be one number") from None


@dataclass(frozen=True, eq=False)
class LiveDynamics(Dynamics):
    """A Gymnasium environment that has no table to trust."""

    env: gymnasium.Env[Any, Any]
    observations: Coding
    actions: Coding
    uses_masks: bool

    is_live = True

    @cached_property
    def legal(self) -> Flags:
        return np.ones((self.observations.count, self.actions.count), np.bool_)

    def interpreter(self) -> Interpreter:
        masks = MaskReader(self.actions, self.env) if self.uses_masks else None
        return Interpreter(self.observations.encoder(), masks, self.legal.copy())

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        driver = Driver(self)
        environment = LiveEnvironment(Callback(driver.reset), Callback(driver.step), memo(1, flags=0))
        return environment, driver.interpreter.legal

    def independent(self) -> Self:
        return replace(self, env=copy_of(self.env))


def copy_of(env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    try:
        return copy.deepcopy(env)
    except Exception as error:  # files, locks and sockets each refuse in their own way
        raise InputError(f"the environment cannot be copied: {error}") from error


class Driver:
    """One run's use of the environment.

    It seeds an episode now and then, and notes its calls since. Making them again puts the
    environment back where the run left it, whoever has used it meanwhile.
    """

    def __init__(self, live: LiveDynamics) -> None:
        self.live, self.interpreter = live, live.interpreter()
        self.seed = self.state = 0
        self.calls: list[int] = []  # actions, and RESET
        self._env, self._decode = live.env, live.actions.decoder()

    def reset(self, seed: int) -> Reply:
        if len(self.calls) >= _CALLS_BETWEEN_SEEDS or not self.calls:
            self.seed, self.calls = seed, []
        returned = self._env.reset(seed=None if self.calls else self.seed)
        self.calls.append(RESET)
        if not (isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], dict | None)):
            raise InputError(f"reset must return (observation, info), not {returned!r}")
        reply = self.interpreter.start(*returned)
        self.state = reply[0]
        return reply

    def step(self, action: int) -> Reply:
        returned = self._env.step(self._decode(action))
        self.calls.append(action)
        try:
            observation, reward, terminated, truncated, info = returned
        except (TypeError, ValueError):
            five = "(observation, reward, terminated, truncated, info)"
            raise InputError(f"step must return {five}, not {returned!r}") from None
        reply = self.interpreter.outcome(observation, reward, terminated, truncated, info)
        self.state = ENDED if reply[2] & _ENDING else reply[0]
        return reply

    def catch_up(self) -> bool:
        """Make the noted calls again, and say whether they led to the same state.

        They need not, if the environment draws on more than its seed. The next episode is then seeded.
        """
        if self.calls and not self._repeats():
            self.calls = []
            return False
        return True

    def _repeats(self) -> bool:
        again = Driver(self.live)
        legal = again.interpreter.legal
        for each in self.calls:
            if each == RESET:
                again.reset(self.seed)
            elif again.state != ENDED and legal[again.state, each]:
                again.step(each)
            else:
                return False
        allows_as_much = again.state == ENDED or (legal >= self.interpreter.legal)[again.state].all()
        return again.state == self.state and bool(allows_as_much)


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
