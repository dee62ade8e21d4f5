"""Cells that hold dicts, such as logged observations: as objects, Parquet structs or text."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

_OPENING = re.compile(r"""\s*(OrderedDict\(\[?\(?\{?|\{)\s*(["'][^"']*["']|\d+)\s*[:,]""")
_CONSTANTS = {"True_": True, "False_": False, "nan": None}


def is_dict(cell: object) -> bool:
    """Whether it is one, or text that opens like one. A set, as in "{1, 2}", does not."""
    if isinstance(cell, str):
        return bool(_OPENING.match(cell)) and (":" in cell or "OrderedDict" in cell)
    return isinstance(cell, Mapping)


def read_dict(text: str) -> dict[Any, Any]:
    """A dict from JSON, or as Python prints it. No code is run.

    >>> read_dict("{'stock': np.int64(3), 'place': array([0.5, -1.], dtype=float32)}")
    {'stock': 3, 'place': [0.5, -1.0]}
    """
    with suppress(ValueError, TypeError, RecursionError):
        return dict(json.loads(text or "{}"))
    with suppress(ValueError, TypeError, RecursionError, SyntaxError, MemoryError):
        return dict(ast.literal_eval(_WithoutTypes().visit(ast.parse(text.strip(), mode="eval"))))
    raise ValueError(f"{text!r:.80} is not a dict, as the first cell of the column is")


class _WithoutTypes(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> Any:
        return self.visit(node.args[0]) if node.args else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.attr]) if node.attr in _CONSTANTS else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node


def columns_by_key(cells: pd.Series, name: str = "") -> dict[str, pd.Series]:
    """A column for each key. Nested ones and arrays are named as a `Dict` space's features are."""
    filled = cells.notna().to_numpy()
    first = cells.iloc[filled.argmax()]
    if isinstance(first, Mapping) and isinstance(cells.dtype, pd.ArrowDtype):
        parts = cells.struct.explode()
    elif isinstance(first, Mapping):
        parts = pd.DataFrame([cell if isinstance(cell, Mapping) else {} for cell in cells], dtype=object)
    elif isinstance(first, list | tuple | np.ndarray):
        arrays = cells.astype(object).where(filled, None)
        parts = pd.DataFrame([np.ravel(np.array(cell, object)).tolist() for cell in arrays], dtype=object)
        if parts.shape[1] == 1:
            return {name: parts[0].set_axis(cells.index)}
    else:
        return {name: cells}
    found: dict[str, pd.Series] = {}
    for key, part in parts.set_axis(cells.index).items():
        found |= columns_by_key(part, f"{name}_{key}" if name else str(key))
    return found
