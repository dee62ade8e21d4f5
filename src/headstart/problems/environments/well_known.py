"""Names for the features and actions of Gymnasium's own environments, which give only numbers."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.envs import classic_control, toy_text

from headstart.problems.environments.own_tables import layers

_TAXI_STOPS = np.array(["red", "green", "yellow", "blue", "taxi"])


@dataclass(frozen=True)
class Known:
    """What is known about an environment. The fields are those of `problem_from_env` and `Labels`."""

    actions: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    details: pd.DataFrame | None = None
    bins: tuple[int, ...] = ()
    spans: tuple[tuple[float, float], ...] = ()
    masks: bool = True


def known_about(env: gymnasium.Env[Any, Any]) -> Known:
    """The names of a well-known environment, as far as its wrappers leave them true."""
    *around, core = layers(env)
    known = _known_about_core(core)
    same_actions = env.action_space == core.action_space and not any(
        isinstance(wrapper, gymnasium.ActionWrapper) for wrapper in around
    )
    same_states = env.observation_space == core.observation_space and not any(
        isinstance(wrapper, gymnasium.ObservationWrapper) for wrapper in around
    )
    actions = known.actions if same_actions and _counts(core.action_space, known.actions) else None
    if same_states and _describes(core.observation_space, known):
        return Known(actions, known.features, known.details, known.bins, known.spans, known.masks)
    return Known(actions, masks=known.masks)


def _counts(space: Any, names: Any) -> bool:
    return names is not None and space == gymnasium.spaces.Discrete(len(names))


def _describes(space: Any, known: Known) -> bool:
    """A subclass may have changed the space."""
    if known.features is None:
        return _counts(space, known.details)
    return (space.shape or (len(getattr(space, "spaces", ())),)) == (len(known.features),)


def _known_about_core(core: Any) -> Known:
    if isinstance(core, toy_text.TaxiEnv):
        row, column, passenger, destination = np.indices((5, 5, 5, 4)).reshape(4, -1)
        stops = {"passenger": _TAXI_STOPS[passenger], "destination": _TAXI_STOPS[destination]}
        return Known(
            ("south", "north", "east", "west", "pickup", "dropoff"),
            details=pd.DataFrame({"row": row, "column": column, **stops}),
            masks=False,  # its masks mean "changes the state", not "legal"
        )
    if isinstance(core, toy_text.FrozenLakeEnv):
        return Known(("left", "down", "right", "up"), details=_cells(core.nrow, core.ncol))
    if isinstance(core, toy_text.CliffWalkingEnv):
        return Known(("up", "right", "down", "left"), details=_cells(*core.shape))
    if isinstance(core, toy_text.BlackjackEnv):
        return Known(("stick", "hit"), ("player", "dealer", "ace"))
    if isinstance(core, classic_control.CartPoleEnv):
        return Known(
            ("left", "right"),
            ("position", "velocity", "angle", "angular_velocity"),
            bins=(4, 4, 6, 6),
            spans=((-2.4, 2.4), (-2.0, 2.0), (-0.18, 0.18), (-1.5, 1.5)),
        )
    if isinstance(core, classic_control.MountainCarEnv):
        return Known(("left", "coast", "right"), ("position", "velocity"))
    if isinstance(core, classic_control.AcrobotEnv):
        angles = "cos_shoulder", "sin_shoulder", "cos_elbow", "sin_elbow"
        return Known(("negative", "none", "positive"), (*angles, "shoulder_velocity", "elbow_velocity"))
    if any(kind.__name__ == "LunarLander" for kind in type(core).__mro__):  # importing it needs Box2D
        motion = "x", "y", "x_velocity", "y_velocity", "angle", "angular_velocity"
        return Known(("none", "left", "main", "right"), (*motion, "left_leg", "right_leg"))
    return Known()


def _cells(rows: int, columns: int) -> pd.DataFrame:
    row, column = np.indices((rows, columns)).reshape(2, -1)
    return pd.DataFrame({"row": row, "column": column})
