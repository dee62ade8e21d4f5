"""Gymnasium's own transition tables, where they can be trusted."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from headstart.errors import InputError
from headstart.problems.table import Table

# No wrapper updates `P`, so it holds only under those that leave states, rewards and dynamics alone.
_HARMLESS_WRAPPERS = (
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)
_TABLE_DRIVEN = (toy_text.CliffWalkingEnv, toy_text.FrozenLakeEnv, toy_text.TaxiEnv)


def layers(env: gymnasium.Env[Any, Any]) -> list[gymnasium.Env[Any, Any]]:
    """The wrappers of an environment from the outside in, then the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def time_limit_of(env: gymnasium.Env[Any, Any]) -> int | None:
    """The smallest of the environment's time limits."""
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, wrappers.TimeLimit)]
    return min(limits, default=None)


def is_harmlessly_wrapped(env: gymnasium.Env[Any, Any]) -> bool:
    return all(type(wrapper) in _HARMLESS_WRAPPERS for wrapper in layers(env)[:-1])


def has_true_table(env: gymnasium.Env[Any, Any]) -> bool:
    """Whether `P` and `initial_state_distrib` describe what stepping the environment does."""
    core = env.unwrapped
    spaces = env.observation_space, env.action_space
    if not all(isinstance(space, gymnasium.spaces.Discrete) and space.start == 0 for space in spaces):
        return False
    if not is_harmlessly_wrapped(env):
        return False
    if getattr(core, "fickle_passenger", False):
        return False  # Taxi changes the destination outside `P`
    steps_by_table = any(
        type(core).step is known.step and type(core).reset is known.reset for known in _TABLE_DRIVEN
    )
    return steps_by_table and not {"step", "reset"} & vars(core).keys()


def read_table(env: gymnasium.Env[Any, Any]) -> Table:
    """The table in `P`, which lists (probability, next state, reward, terminated) for each pair."""
    core: Any = env.unwrapped
    rows = [
        (state, action, *outcome)
        for state, moves in core.P.items()
        for action, outcomes in moves.items()
        for outcome in outcomes
    ]
    try:
        state, action, probability, next_state, reward, done = np.array(rows, dtype=np.float64).T
    except (TypeError, ValueError):
        raise InputError("P must list (probability, next state, reward, terminated)") from None
    return Table.from_outcomes(
        (int(core.observation_space.n), int(core.action_space.n)),
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        done=done,
        start=core.initial_state_distrib,
    )
