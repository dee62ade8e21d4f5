"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.uint32]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]

# A structured array, or one record of it. Compiled code can assign to a record's fields.
Records = Any
Record = Any


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view
