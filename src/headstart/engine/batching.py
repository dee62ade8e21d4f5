"""Parts are written for one run, and built for many.

An array wrapped in `per_run` has one row for each run; all else is shared by the runs. Inside a
kernel, `one_run` gives the part as a single run sees it.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from headstart.arrays import Record

Batched = TypeVar("Batched")


class PerRun(NamedTuple):
    rows: NDArray[Any]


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
    return cast("PerRun", field).rows


def per_run_arrays(part: Any, path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """All that a batch changes as it runs, each array with its path, such as `.inner.table.q`."""
    if isinstance(part, PerRun):
        yield path, part.rows
    elif isinstance(part, tuple):
        for name, field in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
            yield from per_run_arrays(field, f"{path}.{name}")


def map_per_run(
    part: Batched, change: Callable[[str, NDArray[Any]], NDArray[Any]], path: str = ""
) -> Batched:
    """The same part, with `change(path, rows)` in place of each per-run array."""
    if isinstance(part, PerRun):
        return cast("Batched", per_run(change(path, part.rows)))
    if not isinstance(part, tuple):
        return part
    names = getattr(part, "_fields", range(len(part)))
    fields = [map_per_run(field, change, f"{path}.{name}") for name, field in zip(names, part, strict=True)]
    return cast("Batched", tuple.__new__(type(part), fields))


def _is_per_run(kind: Any) -> bool:
    return getattr(kind, "instance_class", None) is PerRun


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
