"""Lets compiled code call Python, at a tenth of the cost of Numba's `objmode`."""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

Reply = tuple[int, float, int]


class _CallbackType(types.Opaque):  # type: ignore[misc]
    pass


register_model(_CallbackType)(models.OpaqueModel)
unbox(_CallbackType)(lambda _type, pointer, _context: NativeValue(pointer))


class Callback:
    """Holds a Python function as a field of a part. What it raises reaches the kernel's caller."""

    _numba_type_ = _CallbackType("callback")

    def __init__(self, function: Callable[[int], Reply]) -> None:
        self.function = function


def _emit_call(_context: Any, callback: Any, _argument: Any) -> Any:
    reply_type = types.Tuple((types.int64, types.float64, types.int64))

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        function = python.object_getattr_string(arguments[0], "function")
        argument = python.long_from_longlong(arguments[1])
        reply = python.call_function_objargs(function, [argument])
        python.decref(argument)
        python.decref(function)
        with builder.if_then(cgutils.is_null(builder, reply), likely=False):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        readers = python.long_as_longlong, python.float_as_double, python.long_as_longlong
        numbers = [read(python.tuple_getitem(reply, at)) for at, read in enumerate(readers)]
        python.decref(reply)
        python.gil_release(lock)
        return context.make_tuple(builder, reply_type, numbers)

    return reply_type(callback, types.int64), emit


# The function must return exactly an int, a float and an int: they are read unchecked.
call = cast("Callable[[Callback, int], Reply]", intrinsic(_emit_call))
