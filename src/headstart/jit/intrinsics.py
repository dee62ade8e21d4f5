"""Operations that Python has no way to write."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _emit_either(_context: Any, _condition: Any, if_true: Any, _if_false: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), emit


# `a if condition else b` without a branch, for a condition that the processor could not predict.
either = cast("Callable[[bool, int, int], int]", intrinsic(_emit_either))


def _branch_hint(expected: bool) -> Callable[[bool], bool]:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flag = ir.IntType(1)
        expect = builder.module.declare_intrinsic("llvm.expect", [flag], ir.FunctionType(flag, [flag, flag]))
        return builder.call(expect, [arguments[0], flag(expected)])

    def hint(_context: Any, _condition: Any) -> Any:
        return types.boolean(types.boolean), emit

    return cast("Callable[[bool], bool]", intrinsic(hint))


# The condition itself, with a hint that gives the registers to the common branch.
usually, rarely = _branch_hint(True), _branch_hint(False)


def _emit_folded_product(_context: Any, _left: Any, _right: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, factors: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(factor, wide) for factor in factors))
        return builder.xor(builder.trunc(product, word), builder.trunc(builder.lshr(product, wide(64)), word))

    return types.uint64(types.uint64, types.uint64), emit


# The two halves of a 128-bit product, combined by exclusive or.
folded_product = cast("Callable[[np.uint64, np.uint64], np.uint64]", intrinsic(_emit_folded_product))
