"""Problems from Gymnasium environments."""

from typing import Any

import gymnasium

from headstart.checks import check_size
from headstart.errors import InputError
from headstart.problems.gym_tables import has_true_table, read_table, time_limit_of
from headstart.problems.labels import Labels
from headstart.problems.live import LiveEnvironment
from headstart.problems.problem import Problem


def problem_from_env(env: gymnasium.Env[Any, Any]) -> Problem:
    """The environment's table if that can be trusted, and otherwise the environment itself."""
    seen, taken = env.observation_space, env.action_space
    if not (isinstance(seen, gymnasium.spaces.Discrete) and isinstance(taken, gymnasium.spaces.Discrete)):
        raise InputError(f"the environment's spaces must be Discrete, not {seen} and {taken}")
    check_size(int(seen.n), int(taken.n))
    states = Labels.numbered("state", int(seen.n), int(seen.start))
    actions = Labels.numbered("action", int(taken.n), int(taken.start))
    dynamics = read_table(env) if has_true_table(env) else LiveEnvironment(env, states, actions)
    name = env.spec.id if env.spec else type(env.unwrapped).__name__
    return Problem(name, states, actions, dynamics, time_limit=time_limit_of(env))
