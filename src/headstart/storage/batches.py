"""Takes all that a run has changed out of a batch, and puts it into a fresh one.

The problem, the learner, the advice and the seed rebuild everything else. Compiled code trusts
the arrays that it is given, so a saved batch is restored only where all of those are the same.
"""

import dataclasses
import hashlib
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headstart.advice.advice import Advice
from headstart.advice.dataset import Dataset
from headstart.advice.loading import sources_of
from headstart.errors import InputError
from headstart.files.archive import Arrays
from headstart.jit.batching import PerRun, map_per_run, per_run, per_run_arrays
from headstart.jit.callbacks import Callback
from headstart.problems.environments.live import Driver, LiveDynamics
from headstart.problems.problem import Problem, check_problem
from headstart.storage.settings import describe, rebuild_learner
from headstart.training.batch import Batch


def pack(batch: Batch) -> tuple[dict[str, Any], Arrays]:
    """A header and arrays from which `unpack` makes the same batch."""
    arrays, advice = _changed_arrays(batch), batch.setup.advice
    stored = None  # cases may hold functions, so they are not stored
    if all(type(source) is Advice for source in advice):
        stored = [_packed(each, f"advice{at}", arrays) for at, each in enumerate(advice)]
    header = {
        "problem": _identity(batch),
        "learner": describe(batch.learner),
        "seed": int(batch.setup.seeds[0]),
        "advice": stored,
        "advice_digest": _digest(advice),
    }
    return header, arrays


def unpack(header: dict[str, Any], arrays: Arrays, problem: Problem, advice: Any) -> Batch:
    """The batch that was packed. `advice` is needed only where the file could not hold it."""
    check_problem(problem)
    _require_same(header["problem"], _outline(problem))
    if advice is not None:
        sources = sources_of(advice, problem)
    elif header["advice"] is None:
        raise InputError("it was advised by cases, which it does not hold; give the same `advice` again")
    else:
        sources = tuple(_advice(each, f"advice{at}", arrays) for at, each in enumerate(header["advice"]))
    if _digest(sources) != header["advice_digest"]:
        raise InputError("it was saved with other advice")
    batch = Batch(problem, rebuild_learner(header["learner"]), sources, [header["seed"]])
    _require_same(header["problem"], _identity(batch))
    _restore(batch, arrays)
    return batch


def duplicate(batch: Batch) -> Batch:
    """A batch that goes on from where this one is, and leaves it as it is."""
    twin = Batch(batch.setup.problem, batch.learner, batch.setup.advice, batch.setup.seeds.tolist())
    _restore(twin, _changed_arrays(batch))
    return twin


def rewind_environments(batch: Batch) -> None:
    """Put each live environment where its run left it. Where that fails, start new episodes."""
    drivers = _drivers(batch).values()
    if all([driver.catch_up() for driver in drivers]):  # noqa: C419 (every one must try)
        return
    logging.getLogger("headstart").warning(
        "The environment does not repeat itself from a seed, so learning goes on with a new episode."
    )
    for _, rows in per_run_arrays(_parts(batch)):
        if rows.dtype == batch.cursors.dtype:
            rows["episode_end"] = rows["steps"]


def _parts(batch: Batch) -> tuple[Any, ...]:
    return batch.environments, batch.agents, per_run(batch.cursors)


def _leaves(part: Any) -> Iterator[Any]:
    """The fields that all runs share; in place of a callback, the object whose method it calls."""
    if isinstance(part, Callback):
        yield getattr(part.function, "__self__", None)
    elif not isinstance(part, tuple):
        yield part
    elif not isinstance(part, PerRun):
        for field in part:
            yield from _leaves(field)


def _drivers(batch: Batch) -> dict[str, Driver]:
    drivers = dict.fromkeys(each for each in _leaves(_parts(batch)) if isinstance(each, Driver))
    return {f"live{number}": driver for number, driver in enumerate(drivers)}


def _changed_arrays(batch: Batch) -> Arrays:
    arrays = dict(per_run_arrays(_parts(batch), "part"))
    for name, driver in _drivers(batch).items():
        arrays[f"{name}.legal"] = driver.interpreter.legal
        arrays[f"{name}.trail"] = np.array([driver.seed, driver.state, *driver.calls], np.int64)
    return arrays


def _restore(batch: Batch, arrays: Arrays) -> None:
    fresh = _changed_arrays(batch)
    saved = {name for name in arrays if name.startswith(("part.", "live"))}
    if saved != fresh.keys() or not all(_can_be(arrays[name], rows) for name, rows in fresh.items()):
        raise InputError("its learner was built differently; it was saved by another version of headstart")
    larger: dict[int, NDArray[Any]] = {}  # by address, since two parts may share an array

    def restored(path: str, rows: NDArray[Any]) -> NDArray[Any]:
        kept = arrays[f"part{path}"]
        if kept.shape != rows.shape:
            rows = larger.setdefault(rows.ctypes.data, np.zeros(kept.size, rows.dtype)).reshape(kept.shape)
        rows[...] = kept
        return rows

    batch.environments, batch.agents, _ = map_per_run(_parts(batch), restored)
    for name, driver in _drivers(batch).items():
        driver.interpreter.legal[...] = arrays[f"{name}.legal"]
        driver.seed, driver.state, *driver.calls = arrays[f"{name}.trail"].tolist()


def _can_be(saved: NDArray[Any], fresh: NDArray[Any]) -> bool:
    """Arrays may have grown, and change in no other way."""
    same_kind = saved.dtype.descr == fresh.dtype.descr and saved.ndim == fresh.ndim
    return same_kind and all(np.greater_equal(saved.shape, fresh.shape))


def _outline(problem: Problem) -> dict[str, Any]:
    return {
        "number of states": problem.n_states,
        "number of actions": problem.n_actions,
        "discount": problem.discount,
        "time limit": problem.time_limit,
    }


def _identity(batch: Batch) -> dict[str, Any]:
    problem = batch.setup.problem
    frames = problem.states.frame(), problem.actions.frame()
    labels = [pd.util.hash_pandas_object(frame).to_numpy() for frame in frames]
    dynamics: list[Any] = [problem.legal, problem.table or list(_leaves(batch.environments))]
    if isinstance(live := problem.dynamics, LiveDynamics):
        options = live.env.unwrapped.spec.kwargs if live.env.unwrapped.spec else {}
        options = {key: value for key, value in options.items() if key != "render_mode"}
        dynamics += [problem.name, sorted(options.items()), live.observations, live.actions, live.uses_masks]
    return _outline(problem) | {"labels": _digest(labels), "dynamics": _digest(dynamics)}


def _require_same(saved: dict[str, Any], given: dict[str, Any]) -> None:
    for key, value in given.items():
        if saved[key] != value:
            how = (
                f"its {key} differ" if isinstance(value, str) else f"its {key} was {saved[key]}, not {value}"
            )
            raise InputError(f"it was saved for another problem: {how}")


def _digest(value: Any) -> str:
    """A digest of the data in `value`. Functions and other objects count only by their type."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        return _digest([value[name] for name in value.dtype.names])  # without the padding between them
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        content = repr((value.shape, value.dtype.str)).encode() + value.tobytes()
    elif isinstance(value, list | tuple):
        content = "".join(map(_digest, value)).encode()
    elif dataclasses.is_dataclass(value):
        return _digest([getattr(value, field.name) for field in dataclasses.fields(value)])
    else:
        value = value.item() if isinstance(value, np.generic) else value
        content = ascii(value if isinstance(value, int | float | str) else type(value).__name__).encode()
    return hashlib.sha256(content).hexdigest()


def _packed(holder: Advice | Dataset, name: str, arrays: Arrays) -> dict[str, Any]:
    """Put the fields that are arrays into `arrays`, and return the others."""
    others = {}
    for field in dataclasses.fields(holder):
        value = getattr(holder, field.name)
        if isinstance(value, np.ndarray):
            arrays[f"{name}.{field.name}"] = value
        elif isinstance(value, Dataset):
            others[field.name] = _packed(value, f"{name}_log", arrays)
        else:
            others[field.name] = value
    return others


def _advice(others: dict[str, Any], name: str, arrays: Arrays) -> Advice:
    def fields(prefix: str) -> dict[str, Any]:
        return {key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)}

    log = others["experience"]
    if log is not None:
        log = Dataset(**log, **fields(f"{name}_log."))
    rest: dict[str, Any] = {**others, "rules": tuple(others["rules"]), "experience": log}
    return Advice(**rest, **fields(f"{name}."))
