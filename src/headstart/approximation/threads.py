"""Keeps the arithmetic on one thread, since sums that are split among threads round differently.

The matrices are too small to gain from more. Runs go in parallel instead.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any, TypeVar, cast

import scipy.linalg  # noqa: F401  (JAX's eigenvectors use SciPy's BLAS, which must be loaded to be limited)
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])

_blas, _lock, _limit, _users = ThreadpoolController(), Lock(), ExitStack(), 0


def jit(function: Function) -> Function:
    import jax  # logs of labelled states need the limit, but no network

    return cast(Function, jax.jit(function, compiler_options={"xla_cpu_multi_thread_eigen": False}))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when the last fit in any thread ends."""
    global _users
    with _lock:
        if _users == 0:
            _limit.enter_context(_blas.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limit.close()
