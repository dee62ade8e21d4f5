"""What a saved run knows of its problem. That is data alone, so a run outlives an edit to the user's code."""

import dataclasses
import hashlib
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.functions import UsersFunction
from headstart.introspection.walking import stored_fields
from headstart.jit.batching import shared_fields
from headstart.problems.environments.live import LiveDynamics
from headstart.problems.problem import Problem
from headstart.training.batch import Batch


def outline_of(problem: Problem) -> dict[str, Any]:
    """What can be compared before any batch is built."""
    counted = {"number of states": problem.n_states} if problem.is_tabular else {}
    return counted | {
        "number of actions": problem.n_actions,
        "discount": problem.discount,
        "time limit": problem.time_limit,
    }


def identity_of(batch: Batch) -> dict[str, Any]:
    problem, live = batch.problem, batch.problem.dynamics
    is_listed = batch.states.are_listed or not isinstance(live, LiveDynamics)
    frames = [problem.states.frame()] if is_listed else []
    labels = [pd.util.hash_pandas_object(frame).to_numpy() for frame in (*frames, problem.actions.frame())]
    dynamics: list[Any] = [
        problem.legal if is_listed else None,
        problem.table or list(shared_fields(batch.environments)),
    ]
    if isinstance(live, LiveDynamics):
        options = live.env.unwrapped.spec.kwargs if live.env.unwrapped.spec else {}
        options = {key: value for key, value in options.items() if key != "render_mode"}
        if is_listed:
            states: Any = live.observations.states.coding
        else:
            states = (
                problem.features.layout,
                problem.features.each,
                getattr(batch.states, "aggregation", None),
            )
        dynamics += [problem.name, sorted(options.items()), states, live.actions.coding, live.uses_masks]
    return outline_of(problem) | {"labels": data_digest(labels), "dynamics": data_digest(dynamics)}


def data_digest(value: Any) -> str:
    """A digest of the data in `value`. Functions and other objects count only by their type."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        return data_digest([value[name] for name in value.dtype.names])  # without the padding between them
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        content = repr((value.shape, value.dtype.str)).encode() + value.tobytes()
    elif isinstance(value, list | tuple):
        content = "".join(map(data_digest, value)).encode()
    elif dataclasses.is_dataclass(value) and not isinstance(value, UsersFunction):
        return data_digest(stored_fields(value))
    else:
        value = value.item() if isinstance(value, np.generic) else value
        content = ascii(value if isinstance(value, int | float | str) else type(value).__name__).encode()
    return hashlib.sha256(content).hexdigest()
