"""Steps a Gymnasium environment from inside the compiled loop, and checks all that it returns."""

import copy
from functools import cached_property
from typing import Any, Self

import gymnasium
import numpy as np

from headstart.arrays import Flags, Keys, Record
from headstart.checks import MAX_REWARD
from headstart.engine.batching import memo
from headstart.engine.callbacks import Callback, Reply, call
from headstart.engine.luck import Luck
from headstart.engine.roles import World
from headstart.errors import InputError
from headstart.problems.dynamics import Dynamics
from headstart.problems.labels import Labels

_TERMINATED, _TRUNCATED, _NEW_LEGAL_ACTIONS = 1, 2, 4


class LiveWorld(World):
    reset_env: Callback
    step_env: Callback
    latest: Record

    def reset(self, luck: Luck) -> int:
        state, _, self.latest.flags = call(self.reset_env, int(luck >> np.uint64(33)))
        return state

    def step(self, state: int, action: int, luck: Luck) -> tuple[int, float, bool, bool]:
        next_state, reward, flags = call(self.step_env, action)
        self.latest.flags = flags
        return next_state, reward, flags & _TERMINATED != 0, flags & _TRUNCATED != 0

    def changed_legal_actions(self) -> bool:
        return bool(self.latest.flags & _NEW_LEGAL_ACTIONS)


class LiveEnvironment(Dynamics):
    """A Gymnasium environment that has no table to trust."""

    is_live = True

    def __init__(self, env: gymnasium.Env[Any, Any], states: Labels, actions: Labels) -> None:
        self.env, self.states, self.actions = env, states, actions

    @cached_property
    def legal(self) -> Flags:
        return np.ones((len(self.states), len(self.actions)), np.bool_)

    def world(self, keys: Keys) -> tuple[World, Flags]:
        stepper = _Stepper(self)
        return LiveWorld(Callback(stepper.reset), Callback(stepper.step), memo(1, flags=0)), stepper.legal

    def independent(self) -> Self:
        return copy.deepcopy(self)


class _Stepper:
    """One run's use of the environment."""

    def __init__(self, live: LiveEnvironment) -> None:
        self.env, self.legal, self.actions = live.env, live.legal.copy(), list(live.actions)
        self.state_of = {label: state for state, label in enumerate(live.states)}
        self.seeded = False

    def reset(self, seed: int) -> Reply:
        observation, _ = self.env.reset(seed=None if self.seeded else seed)
        self.seeded = True
        return self._state(observation), 0.0, 0

    def step(self, action: int) -> Reply:
        observation, reward, terminated, truncated, _ = self.env.step(self.actions[action])
        reward = float(reward)
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            raise InputError(f"the environment returned the reward {reward}; it must be finite")
        return self._state(observation), reward, _TERMINATED if terminated else _TRUNCATED if truncated else 0

    def _state(self, observation: Any) -> int:
        try:
            return self.state_of[observation]
        except (KeyError, TypeError):
            space = self.env.observation_space
            raise InputError(f"the environment returned {observation!r}, which is not in {space}") from None
