"""Lets compiled code call Python, at a tenth of the cost of Numba's `objmode`."""

from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Reply = tuple[int, float, int]


class Callback(np.ndarray[Any, Any]):
    """Holds a Python function as a field of a part. What it raises reaches the kernel's caller.

    It is an array of the function's address, because Numba knows an array's type at a glance. One
    field of any other class makes it work out every type afresh at each call of a kernel.
    """

    function: Callable[[int], Reply]

    def __new__(cls, function: Callable[[int], Reply]) -> Self:
        callback = np.array([id(function)], np.uintp).view(cls)
        callback.function = function  # keeps the address alive
        return callback

    def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
        return Callback, (self.function,)

    def __deepcopy__(self, _memo: Any) -> Self:
        return self


def _emit_call(_context: Any, callback: Any, _argument: Any) -> Any:
    reply_type = types.Tuple((types.int64, types.float64, types.int64))

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        address = builder.load(context.make_array(callback)(context, builder, arguments[0]).data)
        lock = python.gil_ensure()
        argument = python.long_from_longlong(arguments[1])
        reply = python.call_function_objargs(builder.inttoptr(address, python.pyobj), [argument])
        python.decref(argument)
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
