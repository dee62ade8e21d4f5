"""Environments' own transition tables, where they can be trusted."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from headstart.arrays import Floats
from headstart.errors import InputError
from headstart.introspection.copying import faithful_copy
from headstart.problems.environments.live import LiveDynamics
from headstart.problems.environments.spot_check import Listing, Outcome, SpotCheck
from headstart.problems.tables.table import Table

# No wrapper updates `P`, so it holds only under those that leave states, rewards and dynamics alone.
_HARMLESS_WRAPPERS = (
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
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
    return all(type(each) in _HARMLESS_WRAPPERS and not _is_patched(each) for each in layers(env)[:-1])


def trusted_table(live: LiveDynamics, *, vouched: bool) -> tuple[Table | None, int | None]:
    """The table in `P` if it says what stepping does, and any time limit that the check met.

    A table that the user has `vouched` for needs no full check, and its faults are errors.
    """
    core: Any = live.env.unwrapped
    spaces = live.env.observation_space, live.env.action_space
    is_plain = all(isinstance(space, gymnasium.spaces.Discrete) and space.start == 0 for space in spaces)
    has_table = is_plain and hasattr(core, "P") and hasattr(core, "initial_state_distrib")
    if vouched and not has_table:
        raise InputError("table=True needs `P`, `initial_state_distrib` and Discrete spaces that start at 0")
    is_fickle = getattr(core, "fickle_passenger", False)  # Taxi then changes the destination outside `P`
    is_bare = is_harmlessly_wrapped(live.env) and not is_fickle
    is_masked_taxi = isinstance(core, toy_text.TaxiEnv) and live.uses_masks
    if not (vouched or (has_table and is_bare and not is_masked_taxi)):
        return None, None
    if is_bare and not is_masked_taxi and _steps_by_table(core) and not hasattr(core, "action_masks"):
        return _table(live, _rows(core.P)), None
    try:
        return _checked_table(replace(live, env=core) if is_bare else live, vouched)
    except InputError as error:
        if vouched:
            raise InputError(f"P cannot be used: {error}") from None
        logging.getLogger("headstart").warning(f"P is not used, so the environment will be stepped: {error}")
        return None, None


def _is_patched(env: gymnasium.Env[Any, Any]) -> bool:
    return bool({"step", "reset"} & vars(env).keys())


def _steps_by_table(core: gymnasium.Env[Any, Any]) -> bool:
    kind = type(core)
    inherits = any(kind.step is known.step and kind.reset is known.reset for known in _TABLE_DRIVEN)
    return inherits and not _is_patched(core)


def _checked_table(live: LiveDynamics, vouched: bool) -> tuple[Table, int | None]:
    core: Any = live.env.unwrapped
    rows = _rows(core.P)
    table = _table(live, rows)
    if any(map(_is_patched, layers(live.env))):
        raise InputError("its `step` or `reset` has been replaced, so a copy cannot stand in for it")
    twin = faithful_copy(live.env)
    if twin.unwrapped.render_mode is not None:
        twin.unwrapped.render_mode = None
    check = SpotCheck(replace(live, env=twin).listed_driver(), _listing(rows), table)
    if not (check.run() or vouched):
        raise InputError("it is too large, or too hard to get around, to check; table=True vouches for it")
    return table, check.time_limit


def _rows(listed: Any) -> Floats:
    """State, action, probability, next state, reward and terminated, for each outcome."""
    try:
        rows = [
            (state, action, *outcome)
            for state, moves in _entries(listed)
            for action, outcomes in _entries(moves)
            for outcome in outcomes
        ]
        return np.array(rows, dtype=np.float64).reshape(len(rows), 6)
    except (TypeError, ValueError):
        raise InputError("P[state][action] must list (probability, next state, reward, terminated)") from None


def _entries(held: Any) -> Iterable[tuple[Any, Any]]:
    return held.items() if isinstance(held, Mapping) else enumerate(held)


def _table(live: LiveDynamics, rows: Floats) -> Table:
    core: Any = live.env.unwrapped
    state, action, probability, next_state, reward, done = rows.T
    return Table.from_outcomes(
        (len(live.observations.states), len(live.actions)),
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        done=done,
        start=core.initial_state_distrib,
    )


def _listing(rows: Floats) -> Listing:
    listing: dict[tuple[int, int], dict[Outcome, float]] = {}
    for state, action, probability, next_state, reward, done in rows[rows[:, 2] > 0].tolist():
        outcomes = listing.setdefault((int(state), int(action)), {})
        outcome = int(next_state), reward, bool(done)
        outcomes[outcome] = outcomes.get(outcome, 0.0) + probability
    return listing
