"""A model or a policy as a flat dict of arrays, which `numpy.savez` stores without pickle."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_type_hints

import numpy as np

from headstart.approximation.network import Layers
from headstart.approximation.replay import Array

Record = TypeVar("Record")


def flatten(record: Any, name: str) -> dict[str, Array]:
    """Named tuples and lists, nested, under dotted keys that start with `name`."""
    if not isinstance(record, tuple | list):
        return {name: np.asarray(record)}
    parts = zip(getattr(record, "_fields", range(len(record))), record, strict=True)
    return {key: array for field, part in parts for key, array in flatten(part, f"{name}.{field}").items()}


def unflatten(kind: type[Record], arrays: Mapping[str, Array], name: str) -> Record:
    def part(hint: Any, key: str) -> Any:
        if hint == Layers:
            return [arrays[f"{key}.{n}"] for n in range(sum(each.startswith(f"{key}.") for each in arrays))]
        return unflatten(hint, arrays, key) if hasattr(hint, "_fields") else arrays[key]

    return kind(*(part(hint, f"{name}.{field}") for field, hint in get_type_hints(kind).items()))
