"""Runs the methods of compiled parts as plain Python, which needs no compiling."""

from types import SimpleNamespace

import numpy as np

from headstart.jit.batching import PerRun


def plain(rows):
    """A copy in which each record is an object with attributes."""
    if not rows.dtype.names:
        return rows.copy()
    if rows.ndim:
        return np.array([plain(each) for each in rows])
    return SimpleNamespace(**dict(zip(rows.dtype.names, rows.item(), strict=True)))


def first_run(part):
    """What `one_run` gives in compiled code."""
    if isinstance(part, PerRun):
        return plain(part.rows[0])
    return type(part)(*map(first_run, part)) if isinstance(part, tuple) else part
