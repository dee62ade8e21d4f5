"""Timing that the benchmarks share."""

import os
import statistics
import time


def use_one_core():
    """Keep this process, and those it starts, to one core where the system allows that."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def back_to_back(*jobs, repeats=7):
    """Each job's median seconds. They take turns, so that a slow spell of the machine slows them all.

    A job takes the number of the repeat. One more comes first, untimed, for compiling.
    """
    seconds = [[] for _ in jobs]
    for repeat in range(repeats + 1):
        for job, times in zip(jobs, seconds, strict=True):
            began = time.perf_counter()
            job(repeat)
            times.append(time.perf_counter() - began)
    return [statistics.median(times[1:]) for times in seconds]
