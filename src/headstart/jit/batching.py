"""Parts are written for one run, and built for many.

An array wrapped in `per_run` has one row for each run; all else is shared by the runs. Inside a
kernel, `one_run` gives the part as a single run sees it. A batch within each run, such as its
sub-agents, is marked twice, and each `one_run` takes off one mark and one axis.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from headstart.arrays import Record
from headstart.jit.callbacks import Callback

Batched = TypeVar("Batched")


class PerRun(NamedTuple):
    rows: Any  # an array, or another mark


def per_run(rows: NDArray[Any]) -> Any:
    """Mark an array whose first axis counts runs."""
    return PerRun(np.ascontiguousarray(rows))


def memo(runs: int, **initial: float | bool | np.generic) -> Record:
    """A record for each run, for the single numbers that a part changes as it goes."""
    layout = np.dtype([(name, np.asarray(value).dtype) for name, value in initial.items()], align=True)
    records = np.zeros(runs, layout)
    records[:] = tuple(initial.values())
    return per_run(records)


def rows_of(field: Any) -> NDArray[Any]:
    """The whole array behind a `per_run` field, for use in Python."""
    return rows_of(field.rows) if isinstance(field.rows, PerRun) else cast("NDArray[Any]", field.rows)


def per_run_arrays(part: Any, path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """All that a batch changes as it runs, each array with its path, such as `.inner.table.q`."""
    if isinstance(part, PerRun):
        yield path, rows_of(part)
    elif isinstance(part, tuple):
        for name, field in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
            yield from per_run_arrays(field, f"{path}.{name}")


def map_per_run(part: Batched, change: Callable[[str, NDArray[Any]], NDArray[Any]]) -> Batched:
    """The same part, with `change(path, rows)` in place of each per-run array."""
    return _map_marks(part, lambda path, mark: _with_rows(mark, change(path, rows_of(mark))))


def overlaid(part: Batched, earlier: Mapping[str, NDArray[Any]]) -> Batched:
    """A fresh part that takes up where another was, given that one's `per_run_arrays`.

    Where the fresh arrays are larger, the earlier ones fill their leading corner.
    """
    larger: dict[int, NDArray[Any]] = {}  # by address, since two parts may share an array

    def overlay(path: str, rows: NDArray[Any]) -> NDArray[Any]:
        kept = earlier[path]
        if (shape := tuple(np.maximum(kept.shape, rows.shape))) != rows.shape:
            rows = larger.setdefault(rows.ctypes.data, np.zeros(shape, rows.dtype).ravel()).reshape(shape)
        rows[tuple(map(slice, kept.shape))] = kept
        return rows

    return map_per_run(part, overlay)


def shared_fields(part: Any) -> Iterator[Any]:
    """The fields that all runs share; in place of a callback, the object whose method it calls."""
    if isinstance(part, Callback):
        yield getattr(part.function, "__self__", None)
    elif not isinstance(part, tuple):
        yield part
    elif not isinstance(part, PerRun):
        for field in part:
            yield from shared_fields(field)


def nested(part: Batched, size: int) -> Batched:
    """A batch of runs x `size` as a batch of runs, each of which holds a batch of `size`."""
    split = map_per_run(part, lambda _, rows: rows.reshape(len(rows) // size, size, *rows.shape[1:]))
    return _map_marks(split, lambda _, mark: PerRun(mark))


def flattened(part: Batched) -> Batched:
    """The reverse of `nested`."""
    joined = map_per_run(part, lambda _, rows: rows.reshape(len(rows) * rows.shape[1], *rows.shape[2:]))
    return _map_marks(joined, lambda _, mark: mark.rows)


def _map_marks(part: Batched, change: Callable[[str, PerRun], PerRun], path: str = "") -> Batched:
    if isinstance(part, PerRun):
        return cast("Batched", change(path, part))
    if not isinstance(part, tuple):
        return part
    names = getattr(part, "_fields", range(len(part)))
    fields = [_map_marks(field, change, f"{path}.{name}") for name, field in zip(names, part, strict=True)]
    return cast("Batched", tuple.__new__(type(part), fields))


def _with_rows(mark: PerRun, rows: NDArray[Any]) -> PerRun:
    return PerRun(
        _with_rows(mark.rows, rows) if isinstance(mark.rows, PerRun) else np.ascontiguousarray(rows)
    )


def _is_per_run(kind: Any) -> bool:
    return getattr(kind, "instance_class", None) is PerRun and isinstance(kind[0], types.Array)


def _type_in_one_run(kind: Any) -> Any:
    if _is_per_run(kind):
        rows = kind[0]
        return rows.dtype if rows.ndim == 1 else rows.copy(ndim=rows.ndim - 1)
    if isinstance(kind, types.BaseTuple):
        fields = [_type_in_one_run(field) for field in kind]
        return types.BaseTuple.from_types(fields, getattr(kind, "instance_class", None))
    return kind


def _emit_one_run(_context: Any, batch: Any, _run: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def select(kind: Any, value: Any) -> Any:
            if _is_per_run(kind):
                get_row = context.get_function(operator.getitem, _type_in_one_run(kind)(kind[0], types.intp))
                return get_row(builder, (builder.extract_value(value, 0), arguments[1]))
            if isinstance(kind, types.BaseTuple):
                fields = [select(field, builder.extract_value(value, at)) for at, field in enumerate(kind)]
                return context.make_tuple(builder, _type_in_one_run(kind), fields)
            return value

        return select(batch, arguments[0])

    return _type_in_one_run(batch)(batch, types.intp), emit


class _Selector(Protocol):
    def __call__(self, batch: Batched, run: int, /) -> Batched: ...


one_run = cast("_Selector", intrinsic(_emit_one_run))
