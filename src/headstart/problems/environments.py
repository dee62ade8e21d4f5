"""Problems from Gymnasium environments."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from headstart.checks import check_count, check_size
from headstart.errors import InputError
from headstart.problems.builtin_env import BuiltInEnv
from headstart.problems.coding import CodedLabels, Coding
from headstart.problems.dynamics import Dynamics
from headstart.problems.factories import call_factory, make_env
from headstart.problems.gym_tables import has_true_table, is_harmlessly_wrapped, read_table, time_limit_of
from headstart.problems.live import LiveEnvironment
from headstart.problems.masks import MaskReader
from headstart.problems.problem import Problem
from headstart.problems.spaces import Bins, Names, action_coding, checked_names, observation_coding
from headstart.problems.well_known import Known, known_about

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
        source: An `Env`, a function that makes one, a Gymnasium id, or "module:factory".
        bins: For continuous features: one count, or a count or edges for each, in order or by name.
        features: A name for each number in an observation. A dict can name their values too.
        actions: A name for each action.
        masks: Whether action masks say what is legal. By default they do, except in Taxi.
        table: False never reads `P`. True reads it even where it cannot be checked in full.
        options: For `gymnasium.make`, or for the factory.
    """
    time_limit = None if time_limit is None else check_count("time_limit", time_limit)
    env = (
        make_env(source, time_limit, **options) if isinstance(source, str) else call_factory(source, options)
    )
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"expected a gymnasium.Env, not {env!r}")
    if type(env.unwrapped) is BuiltInEnv and is_harmlessly_wrapped(env) and table is not False:
        return replace(env.unwrapped.problem, time_limit=time_limit or time_limit_of(env))
    known = known_about(env)
    uses_masks = known.masks if masks is None else masks
    states, moves = _labels(env, known, bins, features, actions, uses_masks)
    dynamics: Dynamics = LiveEnvironment(env, states.coding, moves.coding, uses_masks)
    if table is not False and bins is None and has_true_table(env) and (known.masks or not uses_masks):
        dynamics = read_table(env)
    limits = [time_limit, time_limit_of(env) if dynamics.is_live or not time_limit else None]
    name = env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__
    return Problem(name, states, moves, dynamics, time_limit=min(filter(None, limits), default=None))


def _labels(
    env: gymnasium.Env[Any, Any],
    known: Known,
    bins: Bins | None,
    features: Names | None,
    actions: Sequence[str] | None,
    uses_masks: bool,
) -> tuple[CodedLabels, CodedLabels]:
    moves = action_coding(getattr(env, "action_space", None))
    check_size(1, moves.count)
    features = known.features if features is None else features
    if known.bins and features and (bins is None or isinstance(bins, Mapping)):
        bins = dict(zip(features, known.bins, strict=False)) | dict(bins or {})
    observations = observation_coding(
        getattr(env, "observation_space", None),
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
    try:
        env = copy.deepcopy(env)
    except (TypeError, copy.Error):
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
