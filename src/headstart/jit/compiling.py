"""The three ways to compile code: `kernel`, `inline` and `Part`.

Compiled code runs without reference counting, which is about ten times faster. So it may not
allocate: arrays are made in Python and passed in. It checks no bounds either.
"""

from collections import Counter, namedtuple
from collections.abc import Callable
from contextlib import suppress
from inspect import get_annotations, isfunction, signature
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast, dataclass_transform

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import register_jitable, register_model

from headstart.errors import InputError
from headstart.jit.cache import KernelCache

if numba.config.DISABLE_JIT:
    raise InputError("headstart cannot run while NUMBA_DISABLE_JIT is set, as its loop exists only compiled")

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE_OPTIONS = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}

_DEFINITIONS: Counter[str] = Counter()
_SPECIALISED: dict[tuple[Any, bytes], Any] = {}

# Casts a state or an action to an unsigned type, which spares each look-up a test for negative indices.
index = cast("Callable[[Any], int]", np.uint32)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and lets other threads run."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        dispatcher._cache = KernelCache(function)
    return cast("Function", dispatcher)


def specialised(function: Function, *examples: Any) -> Function:
    """A kernel for arguments of exactly these types, whose calls skip the 10 µs of working them out."""
    dispatcher: Any = function
    key = dispatcher, compute_fingerprint(examples)
    if key not in _SPECIALISED:
        _SPECIALISED[key] = dispatcher.compile(tuple(map(numba.typeof, examples)))
    return cast("Function", _SPECIALISED[key])


def inline(function: Function) -> Function:
    """Let compiled code call a function, at no cost for the call."""
    return cast("Function", register_jitable(**_INLINE_OPTIONS)(function))


class _Method(numba.types.BoundFunction):  # type: ignore[misc]
    def get_impl_key(self, call: Any) -> Any:
        return self.template.function.get_impl_key(call)


register_model(_Method)(lambda models, method: models[method.this])  # it is stored as its part is


@infer_getattr
class _MethodsOfParts(AttributeTemplate):  # type: ignore[misc]
    """Compiles `part.method(x)` as `method(part, x)`, with the method of that part's own class."""

    key = numba.types.BaseNamedTuple

    def generic_resolve(self, part: Any, name: str) -> Any:
        method = getattr(part.instance_class, name, None)
        if not (issubclass(part.instance_class, Part) and isfunction(method)):
            return None

        parameters = signature(method)

        class Call(AbstractTemplate):  # type: ignore[misc]
            key = method
            function = self.context.resolve_value_type(method)

            def generic(self, arguments: Any, keywords: Any) -> Any:
                call = self.function.get_call_type(self.context, (part, *arguments), keywords)
                return call.replace(pysig=parameters).as_method()

        return _Method(Call, part)


class _PartType(type):
    """Makes each subclass of `Part` a named tuple, which Numba can take apart at compile time."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
        for method in filter(isfunction, body.values()):
            inline(method)
        inherited = [field for base in bases for field in getattr(base, "_fields", ())]
        declared = get_annotations(type(name, (), body))
        fields = list(dict.fromkeys([*inherited, *declared]))
        defaults = {
            key: value for base in bases for key, value in getattr(base, "_field_defaults", {}).items()
        }
        defaults |= {field: body.pop(field) for field in declared if field in body}
        if list(defaults) != fields[len(fields) - len(defaults) :]:
            raise TypeError(f"in {name}, the fields that have a default must come last")
        layout = namedtuple(name, fields, defaults=defaults.values())  # type: ignore[misc]
        # Numba tells named tuples apart by name, so a class that is defined again needs another.
        _DEFINITIONS[name] += 1
        unique = name if _DEFINITIONS[name] == 1 else f"{name}_{_DEFINITIONS[name]}"
        return super().__new__(cls, unique, (layout, *bases), {"__qualname__": name, **body, "__slots__": ()})


@dataclass_transform(frozen_default=True)
class Part(metaclass=_PartType):
    """A piece of a run, such as an environment or an agent: fields, and methods that compiled code can call.

    Fields are declared as in a dataclass, and hold numbers, arrays or other parts. They are fixed,
    so whatever changes lives in an array. Each mix of part classes compiles to its own flat loop.
    A part needs at least one field, and its methods cannot return arrays.
    """

    if TYPE_CHECKING:

        def _replace(self, **changes: Any) -> Self: ...
