"""Compiles a user's own part with checks, and puts Numba's complaints about it into a few words."""

import inspect
import re
from types import FunctionType
from typing import Any

from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import register_jitable

COMPILE_ERRORS = NumbaError, UnsupportedBytecodeError

# The file, line number and source line of a place in Numba's message that is in no library.
_USERS_LINE = re.compile(r'File "(?!.*(?:numba|headstart)[/\\].*\.py")(.*)", line (\d+):\n.*\n(.*)')


def checked_subclass(kind: Any) -> Any:
    """A new class with checks on indices and on division by zero, and with a field even if it has none."""
    module = "simulators"  # not headstart's, whose parts are cached on disk by their names
    body = {"__module__": module, "__annotations__": {"padding_": int}, "padding_": 0}
    subclass = type(kind)(kind.__name__, (kind,), body)
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if not name.startswith("__"):
            twin = FunctionType(
                method.__code__, method.__globals__, name, method.__defaults__, method.__closure__
            )
            setattr(subclass, name, register_jitable(boundscheck=True, forceinline=True)(twin))
    return subclass


def cause_of(error: Exception) -> str:
    """The innermost reason and place in Numba's long message."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    place = _USERS_LINE.search(text)
    before = text[: place.start()] if place else text
    lines = [line.strip() for line in before.rpartition("nopython frontend)")[2].splitlines()]
    reason = " ".join([line for line in lines if line and not line.startswith(("Failed in", "During"))][:2])
    if "returning of array" in reason:
        reason = "it makes an array"
    return f"{reason}\n  {place[1]}, line {place[2]}: {place[3].strip()}" if place else reason
