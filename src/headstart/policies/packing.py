"""Frozen dataclasses as JSON and NumPy arrays. No code is stored: a function must be given again."""

import dataclasses
import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.functions import UsersFunction
from headstart.errors import InputError
from headstart.files.archive import Arrays
from headstart.problems.labels import Labels
from headstart.problems.spaces.coding import CodedLabels, Coding


class Packer:
    """Turns values into JSON, but for their arrays, which it adds to `arrays`.

    Attributes:
        functions: The role and the name of each function that was left out.
    """

    def __init__(self, arrays: Arrays, known: Iterable[object] = ()) -> None:
        self.arrays = arrays
        self.functions: list[tuple[str, str]] = []
        self._numbers = {id(each): (number, each) for number, each in enumerate(known)}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, bool | int | float | str | None):
            return value
        if isinstance(value, tuple | list):
            return [self.pack(each) for each in value]
        if id(value) in self._numbers:
            return {"again": self._numbers[id(value)][0]}
        packed = self._pack_object(value)
        self._numbers[id(value)] = len(self._numbers), value
        return packed

    def _pack_object(self, value: Any) -> dict[str, Any]:
        name = f"value{len(self.arrays)}"
        if isinstance(value, np.ndarray):
            self.arrays[name] = value
            return {"array": name}
        if isinstance(value, dict):
            return {"dict": self.pack(list(value.items()))}
        if isinstance(value, pd.DataFrame):
            return {"frame": _packed_frame(value, f"{name}_", self.arrays), "name": f"{name}_"}
        if isinstance(value, Labels):
            coding = dataclasses.asdict(value.coding) if isinstance(value, CodedLabels) else None
            columns = _packed_frame(value.features, f"{name}_", self.arrays)
            labels = {"coding": coding, "keys": value.keys.nlevels, "columns": columns}
            return {"labels": labels, "kind": value.kind, "name": f"{name}_"}
        is_ours = dataclasses.is_dataclass(value) and type(value).__module__.startswith("headstart.")
        if is_ours and not isinstance(value, UsersFunction):
            fields = {
                field.name: self.pack(getattr(value, field.name)) for field in dataclasses.fields(value)
            }
            return {"class": type(value).__name__, "fields": fields}
        role, function = ("advice", value.function) if isinstance(value, UsersFunction) else ("state", value)
        function = getattr(function, "func", function)
        self.functions.append((role, getattr(function, "__name__", type(function).__name__)))
        return {"function": role}


class Unpacker:
    """The way back. It makes only the `classes` that it is given, and gets functions from `function_for`."""

    def __init__(
        self,
        arrays: Arrays,
        classes: Iterable[type],
        function_for: Callable[[str], Any],
        known: Iterable[object] = (),
    ) -> None:
        self._arrays, self._function_for, self._objects = arrays, function_for, list(known)
        self._classes = {kind.__name__: kind for kind in classes}

    def unpack(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return tuple(map(self.unpack, packed))
        if not isinstance(packed, dict):
            return packed
        if "again" in packed:
            return self._objects[packed["again"]]
        self._objects.append(value := self._unpack_object(packed))
        return value

    def _unpack_object(self, packed: dict[str, Any]) -> Any:
        match packed:
            case {"array": name}:
                return self._arrays[name]
            case {"dict": items}:
                return dict(self.unpack(items))
            case {"frame": columns, "name": name}:
                return pd.concat(_columns(columns, name, self._arrays), axis="columns")
            case {"labels": labels, "kind": kind, "name": name}:
                return unpacked_labels(kind, labels, name, self._arrays)
            case {"class": name, "fields": fields} if name in self._classes:
                return self._classes[name](**{key: self.unpack(each) for key, each in fields.items()})
            case {"function": role}:
                return self._function_for(role)
        raise InputError("it holds something that this headstart does not know")


def unpacked_labels(kind: str, packed: dict[str, Any], name: str, arrays: Arrays) -> Labels:
    from pydantic import TypeAdapter

    columns = _columns(packed["columns"], name, arrays)
    keys, others = columns[: packed["keys"]], columns[packed["keys"] :]
    details = pd.concat(others, axis="columns") if others else None
    if packed["coding"] is not None:
        return CodedLabels(kind, TypeAdapter(Coding).validate_python(packed["coding"]), details)
    return Labels(kind, pd.MultiIndex.from_arrays(keys) if len(keys) > 1 else pd.Index(keys[0]), details)


def _packed_frame(frame: pd.DataFrame, name: str, arrays: Arrays) -> list[tuple[str, Any]]:
    """Each heading with its cells, but for columns of numbers, which go into `arrays`."""
    columns = []
    for place, (heading, column) in enumerate(frame.items()):
        is_numbers = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        if is_numbers:
            arrays[f"{name}{place}"] = column.to_numpy()
        columns.append(
            (heading, None if is_numbers else json.loads(json.dumps(column.tolist(), default=str)))
        )
    return columns


def _columns(packed: list[tuple[str, Any]], name: str, arrays: Arrays) -> list[pd.Series]:
    return [
        pd.Series(arrays[f"{name}{place}"] if cells is None else list(map(_hashable, cells)), name=heading)
        for place, (heading, cells) in enumerate(packed)
    ]


def _hashable(cell: Any) -> Any:
    return tuple(map(_hashable, cell)) if isinstance(cell, list) else cell
