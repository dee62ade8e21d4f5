"""How a raw observation or action holds its values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy import ndarray

MISFITS = (TypeError, ValueError, LookupError, OverflowError)
"""What taking apart a value of another layout can raise."""


@dataclass(frozen=True)
class Layout:
    """A value stands alone, in an array, or in a part of a tuple or a dict. What is no number is text."""

    kind: Literal["number", "array", "tuple", "dict", "text"] = "number"
    shape: tuple[int, ...] = ()
    dtype: str = "int64"
    keys: tuple[str | int, ...] = ()
    parts: tuple["Layout", ...] = ()

    def take_apart(self, raw: Any) -> Sequence[Any]:
        if self.kind == "array":
            numbers: list[Any] = np.ravel(raw).tolist()
            return numbers
        if self.kind == "number":
            return [raw.item() if isinstance(raw, ndarray) else raw]
        if self.kind == "text":
            return [as_text(raw)]
        pieces = [raw[key] for key in self.keys] if self.kind == "dict" else raw
        return [
            each for part, piece in zip(self.parts, pieces, strict=True) for each in part.take_apart(piece)
        ]

    def put_together(self, numbers: Iterator[Any]) -> Any:
        if self.kind in ("number", "text"):
            return next(numbers)
        if self.kind == "array":
            flat = [next(numbers) for _ in range(math.prod(self.shape))]
            return np.array(flat, self.dtype).reshape(self.shape)
        pieces = [part.put_together(numbers) for part in self.parts]
        return dict(zip(self.keys, pieces, strict=True)) if self.kind == "dict" else tuple(pieces)

    @property
    def is_hashable(self) -> bool:
        return self.kind in ("number", "tuple") and all(part.is_hashable for part in self.parts)


def as_text(value: Any) -> str:
    """Text that is the same for equal values, in every process.

    >>> as_text({"keys": {2, 1}, "at": np.array([0, 3])})
    '{at: (0, 3), keys: {1, 2}}'
    """
    if isinstance(value, ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"({', '.join(map(as_text, value))})"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(as_text, value)))}}}"
    if isinstance(value, Mapping):
        return as_text({f"{as_text(key)}: {as_text(each)}" for key, each in value.items()})
    is_described = " object at 0x" not in str(value) or not hasattr(value, "__dict__")
    return str(value) if is_described else f"{type(value).__name__}{as_text(vars(value))}"
