"""Problems from Gymnasium environments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import pandas as pd

from headstart.checks import check_count
from headstart.errors import InputError
from headstart.problems.builtin.as_gymnasium import BuiltInEnv
from headstart.problems.environments.factories import call_factory, make_env, member_named
from headstart.problems.environments.live import LiveDynamics
from headstart.problems.environments.own_tables import is_harmlessly_wrapped, time_limit_of, trusted_table
from headstart.problems.environments.sampling import OnlySpaces, first_observation, random_features
from headstart.problems.environments.well_known import Known, known_about
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.problems.simulators.simulator import Simulator, can_be_listed, problem_from_simulator
from headstart.problems.simulators.uncompiled import SimulatorEnv
from headstart.problems.spaces.coding import CodedLabels, Coding
from headstart.problems.spaces.observations import ObservationSpace
from headstart.problems.spaces.reading import (
    Bins,
    Names,
    action_coding,
    bins_by_name,
    checked_names,
    features_of,
    picked_features,
)


def problem_from_env(
    source: Any,
    *,
    time_limit: int | None = None,
    state: Callable[[Any], Any] | str | None = None,
    bins: Bins | None = None,
    features: Names | None = None,
    actions: Sequence[str] | None = None,
    action_grid: Any = None,
    masks: bool | None = None,
    table: bool | None = None,
    **options: Any,
) -> Problem:
    """The environment's table if that can be trusted, and otherwise the environment itself.

    Args:
        source: An `Env`, a `Simulator`, a function that makes either, "module:factory", a
            Gymnasium id, or a pair of an observation space and an action space.
        state: A function that picks the features from an observation, or its "module:name".
        bins: For tabular learners' continuous features: one count, or a count or edges for each, in order or
            by name.
        features: A name for each number in an observation. A dict can name their values too.
        actions: A name for each action.
        action_grid: For continuous actions: how many values to try, or a count or the values for each.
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
    if isinstance(env, Simulator) and not can_be_listed(env):
        env = SimulatorEnv(env)
        features, actions = features or env.feature_names, actions or env.action_names
    if isinstance(env, Simulator | Problem):
        given: dict[str, Any] = {
            "bins": bins,
            "features": features,
            "actions": actions,
            "masks": masks,
            "table": table,
            "state": state,
            "action_grid": action_grid,
        }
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
            problem,
            observations=_by_index(problem.states),
            actions=_by_index(problem.actions),
            time_limit=limit,
        )

    if not (hasattr(env, "observation_space") and hasattr(env, "action_space")):
        raise InputError(f"{type(env.unwrapped).__name__} needs an observation_space and an action_space")
    known = known_about(env)
    uses_masks = known.masks if masks is None else masks
    coding = action_coding(env.action_space, action_grid)
    names = known.actions if actions is None else checked_names("actions", actions, coding.count)
    moves = CodedLabels("action", coding, None if names is None else pd.DataFrame({"name": names}))
    pick = member_named(state) if isinstance(state, str) else state
    space = _observation_space(env, known, (bins, features, pick), coding, uses_masks)
    live = LiveDynamics(env, space, moves, uses_masks)
    is_stepped = table is False or bins is not None or state is not None
    trusted, inner_limit = (None, None) if is_stepped else trusted_table(live, vouched=bool(table))
    limits = [time_limit] if trusted and time_limit else [time_limit, time_limit_of(env), inner_limit]
    limit, name = min(filter(None, limits), default=None), _name_of(env)
    return Problem(name, space.states if trusted else space, moves, trusted or live, time_limit=limit)


def _name_of(env: gymnasium.Env[Any, Any]) -> str:
    if env.unwrapped.spec:
        return env.unwrapped.spec.id
    return str(env.unwrapped) if isinstance(env, SimulatorEnv) else type(env.unwrapped).__name__


def _by_index(labels: Labels) -> Labels:
    """A built-in problem's labels as its environment has them: indices, with all else as details."""
    if isinstance(labels.keys, pd.RangeIndex):
        return labels
    return Labels(
        labels.kind, pd.RangeIndex(len(labels)), labels.features.rename(columns={labels.kind: "name"})
    )


def _observation_space(
    env: gymnasium.Env[Any, Any],
    known: Known,
    options: tuple[Bins | None, Names | None, Callable[[Any], Any] | None],
    actions: Coding,
    uses_masks: bool,
) -> ObservationSpace:
    bins, names, pick = options
    if pick is None:
        features = features_of(env.observation_space, known.features if names is None else names)
    elif callable(pick):
        features, known = picked_features(pick, first_observation(env, pick, may_reset=True), names), Known()
    else:
        raise InputError(f"state must be a function of the observation, not {pick!r:.80}")
    details = known.details if bins is None else None
    if known.bins and (bins is None or isinstance(bins, Mapping)):
        bins = dict(zip(features.columns, known.bins, strict=True)) | dict(bins or {})
    sample = partial(random_features, env, features, actions, uses_masks)
    space = ObservationSpace(
        features, bins_by_name(bins, features.each), known.spans, details, sample, options[0] is not None
    )
    space.unsampled  # noqa: B018 (checks the bins)
    return space
