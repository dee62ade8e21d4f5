"""Looks at what an environment shows, on a copy, so that the user's own is left as it is."""

from typing import Any

import gymnasium
import numpy as np

from headstart.errors import CannotCopyError, InputError
from headstart.introspection.copying import copy_of, faithful_copy
from headstart.problems.environments.live import checked_reset
from headstart.problems.environments.masks import MaskReader
from headstart.problems.spaces.coding import Coding
from headstart.problems.spaces.features import Features, Values

_SAMPLED_STEPS, _SAMPLED_EPISODE = 2000, 200


class OnlySpaces(gymnasium.Env[Any, Any]):
    """Stands for an environment that the user steps, and headstart cannot."""

    def __init__(self, observations: Any, actions: Any) -> None:
        self.observation_space, self.action_space = observations, actions

    def reset(self, **_: Any) -> Any:
        raise InputError("this problem has spaces but no environment, so only an Agent can learn it")


def first_observation(env: gymnasium.Env[Any, Any], reader: object, *, may_reset: bool) -> Any:
    """An observation to try a user's function on, from a copy. Failing that, the original `may_reset`."""
    if isinstance(env, OnlySpaces):
        return drawn_observations(env, 1)[0]
    try:
        env = faithful_copy(env, reader) if may_reset else copy_of(env)
    except CannotCopyError:
        if not may_reset:
            return drawn_observations(env, 1)[0]
    return checked_reset(env.reset(seed=0))[0]


def drawn_observations(env: gymnasium.Env[Any, Any], count: int) -> list[Any]:
    """Members of the observation space, which the environment may never show."""
    space = copy_of(env.observation_space)
    space.seed(0)
    return [space.sample() for _ in range(count)]


def random_features(
    env: gymnasium.Env[Any, Any], features: Features, actions: Coding, uses_masks: bool
) -> tuple[list[Values], int]:
    """What a copy of the environment shows under random legal actions, if there is one; and its steps."""
    if isinstance(env, OnlySpaces):
        return [], 0
    try:
        env = faithful_copy(env, features.pick)
    except CannotCopyError:
        return [], 0
    random, masks = np.random.default_rng(0), MaskReader(actions, env)
    seen, age, steps = [], 0, 0
    for turn in range(_SAMPLED_STEPS):
        if age == 0:
            observation, info = checked_reset(env.reset(seed=turn))
            seen.append(features.values(observation))
        mask = masks.read(info) if uses_masks else None
        legal = np.arange(actions.count) if mask is None else np.flatnonzero(mask)
        ended = len(legal) == 0
        if not ended:
            observation, _, terminated, truncated, info = env.step(actions.decode(int(random.choice(legal))))
            seen.append(features.values(observation))
            ended, steps = terminated or truncated, steps + 1
        age = 0 if ended else (age + 1) % _SAMPLED_EPISODE
    return seen, steps
