"""Problems from Gymnasium environments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from headstart.checks import check_count, check_size
from headstart.errors import InputError
from headstart.problems.builtin.as_gymnasium import BuiltInEnv
from headstart.problems.environments.factories import call_factory, make_env
from headstart.problems.environments.live import LiveDynamics, copy_of
from headstart.problems.environments.masks import MaskReader
from headstart.problems.environments.own_tables import is_harmlessly_wrapped, time_limit_of, trusted_table
from headstart.problems.environments.well_known import Known, known_about
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.problems.simulators.simulator import Simulator, problem_from_simulator
from headstart.problems.spaces.coding import CodedLabels, Coding
from headstart.problems.spaces.reading import Bins, Names, action_coding, checked_names, observation_coding

_SAMPLED_STEPS, _SAMPLED_EPISODE = 2000, 200


def problem_from_env(
    source: Any,
    *,
    time_limit: int | None = None,
    bins: Bins | None = None,
    features: Names | None = None,
    actions: Sequence[str] | None = None,
    masks: bool | None = None,
    table: bool | None = None,
    **options: Any,
) -> Problem:
    """The environment's table if that can be trusted, and otherwise the environment itself.

    Args:
        source: An `Env`, a `Simulator`, a function that makes either, "module:factory", a
            Gymnasium id, or a pair of an observation space and an action space.
        bins: For continuous features: one count, or a count or edges for each, in order or by name.
        features: A name for each number in an observation. A dict can name their values too.
        actions: A name for each action.
        masks: Whether action masks say what is legal. By default they do, except in Taxi.
        table: False never reads `P`. True reads it even where it cannot be checked in full.
        options: For `gymnasium.make`, or for the factory.
    """
    for option, value in ("masks", masks), ("table", table):
        if not isinstance(value, bool | None):
            raise InputError(f"{option} must be True or False, not {value!r}")
    time_limit = None if time_limit is None else check_count("time_limit", time_limit)
    env = (
        make_env(source, time_limit, **options) if isinstance(source, str) else call_factory(source, options)
    )
    if isinstance(env, Simulator | Problem):
        given = {"bins": bins, "features": features, "actions": actions, "masks": masks, "table": table}
        for option in (option for option, value in given.items() if value is not None):
            raise InputError(f"{option} is an option for Gymnasium environments only")
        problem = env if isinstance(env, Problem) else problem_from_simulator(env)
        return replace(problem, time_limit=time_limit or problem.time_limit)
    if isinstance(env, tuple) and len(env) == 2:
        env = OnlySpaces(*env)
    if not isinstance(env, gymnasium.Env):
        kinds = "a name, a file, a DataFrame, a gymnasium.Env, a Simulator or a pair of spaces"
        raise InputError(f"a problem comes from {kinds}, not {env!r:.80}")
    if type(env.unwrapped) is BuiltInEnv and is_harmlessly_wrapped(env) and table is not False:
        problem, limit = env.unwrapped.problem, time_limit or time_limit_of(env)
        return replace(
            problem, states=_by_index(problem.states), actions=_by_index(problem.actions), time_limit=limit
        )

    if not (hasattr(env, "observation_space") and hasattr(env, "action_space")):
        raise InputError(f"{type(env.unwrapped).__name__} needs an observation_space and an action_space")
    known = known_about(env)
    uses_masks = known.masks if masks is None else masks
    states, moves = _labels(env, known, bins, features, actions, uses_masks)
    live = LiveDynamics(env, states.coding, moves.coding, uses_masks)
    is_stepped = table is False or bins is not None
    trusted, inner_limit = (None, None) if is_stepped else trusted_table(live, vouched=bool(table))
    limits = [time_limit] if trusted and time_limit else [time_limit, time_limit_of(env), inner_limit]
    name = env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__
    return Problem(name, states, moves, trusted or live, time_limit=min(filter(None, limits), default=None))


class OnlySpaces(gymnasium.Env[Any, Any]):
    """Stands for an environment that the user steps, and headstart cannot."""

    def __init__(self, observations: Any, actions: Any) -> None:
        self.observation_space, self.action_space = observations, actions

    def reset(self, **_: Any) -> Any:
        raise InputError("this problem has spaces but no environment, so only an Agent can learn it")


def _by_index(labels: Labels) -> Labels:
    """A built-in problem's labels as its environment has them: indices, with all else as details."""
    if isinstance(labels.keys, pd.RangeIndex):
        return labels
    return Labels(
        labels.kind, pd.RangeIndex(len(labels)), labels.features.rename(columns={labels.kind: "name"})
    )


def _labels(
    env: gymnasium.Env[Any, Any],
    known: Known,
    bins: Bins | None,
    features: Names | None,
    actions: Sequence[str] | None,
    uses_masks: bool,
) -> tuple[CodedLabels, CodedLabels]:
    moves = action_coding(env.action_space)
    check_size(1, moves.count)
    features = known.features if features is None else features
    if known.bins and features and (bins is None or isinstance(bins, Mapping)):
        bins = dict(zip(features, known.bins, strict=False)) | dict(bins or {})
    observations = observation_coding(
        env.observation_space,
        features,
        bins,
        spans=known.spans,
        sample=lambda: _random_observations(env, moves, uses_masks),
    )
    check_size(observations.count, moves.count)
    details = known.details if bins is None else None
    actions = known.actions if actions is None else checked_names("actions", actions, moves.count)
    names = None if actions is None else pd.DataFrame({"name": actions})
    return CodedLabels("state", observations, details), CodedLabels("action", moves, names)


def _random_observations(env: gymnasium.Env[Any, Any], actions: Coding, uses_masks: bool) -> Iterator[Any]:
    """What a copy of the environment shows under random legal actions."""
    if isinstance(env, OnlySpaces):
        return
    try:
        env = copy_of(env)
    except InputError:
        return
    random, masks = np.random.default_rng(0), MaskReader(actions, env)
    age = 0
    for step in range(_SAMPLED_STEPS):
        if age == 0:
            observation, info = env.reset(seed=step)
            yield observation
        mask = masks.read(info) if uses_masks else None
        legal = np.arange(actions.count) if mask is None else np.flatnonzero(mask)
        ended = len(legal) == 0
        if not ended:
            observation, _, terminated, truncated, info = env.step(actions.decode(int(random.choice(legal))))
            yield observation
            ended = terminated or truncated
        age = 0 if ended else (age + 1) % _SAMPLED_EPISODE
