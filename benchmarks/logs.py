"""Time `improve` on large logs beside `pandas.read_csv`, and measure its peak memory.

    python benchmarks/logs.py [--rows 10000000] [--logs numbered named ...]

Each measurement is a process of its own on one core. Start-up is importing headstart's dependencies
and loading compiled code, which a process does once.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from timing import use_one_core

import headstart as hs

STATES, ACTIONS, EPISODE_STEPS = 10_000, 8, 20
LOGS = {
    "numbered": "whole numbers only, which pandas reads fastest; 5 successors for each action",
    "named": "text labels and noisy rewards",
    "episodes": "episode and step numbers in place of next states",
    "scattered": "noisy rewards, and any state may follow, so nearly every row is a new transition",
    "measured": "four continuous features, in episodes",
}


def write_log(kind: str, rows: int, path: Path) -> None:
    """Random play on a random table, in episodes of equal length."""
    rng = np.random.default_rng(0)
    successors = rng.integers(STATES, size=(STATES, ACTIONS, 5))
    chance_of_pay = rng.random((STATES, ACTIONS))
    shape = rows // EPISODE_STEPS, EPISODE_STEPS
    action, route = rng.integers(ACTIONS, size=shape), rng.integers(STATES, size=(shape[0], shape[1] + 1))
    for step in range(EPISODE_STEPS if kind != "scattered" else 0):
        route[:, step + 1] = successors[route[:, step], action[:, step], rng.integers(5, size=shape[0])]
    state, action, next_state = route[:, :-1].ravel(), action.ravel(), route[:, 1:].ravel()
    episode, step = np.divmod(np.arange(len(state)), EPISODE_STEPS)
    reward = (rng.random(len(state)) < chance_of_pay[state, action]).astype(int)
    if kind in ("named", "scattered"):
        reward = (reward + rng.normal(size=len(state))).round(4)
    if kind == "named":
        names = pa.array([f"site-{number}" for number in range(STATES)])
        state, action, next_state = names.take(state), names.take(action), names.take(next_state)
    links = {"episode": episode, "step": step} if kind == "episodes" else {"next_state": next_state}
    states = {"state": state}
    if kind == "measured":
        walks = rng.normal(size=(4, *shape)).cumsum(axis=2).reshape(4, -1).round(4)
        states, links, action = dict(zip("wxyz", walks, strict=True)), {"episode": episode}, action % 3
        reward = (walks[0] * (action - 1) + rng.normal(size=len(step))).round(4)
    done = (step == EPISODE_STEPS - 1).astype(int)
    table = pa.table({**states, "action": action, "reward": reward, **links, "done": done})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure(job: str, path: Path, small: Path) -> tuple[float, float, float]:
    """CPU seconds for a small log with start-up, then for the large one; and the peak memory in GB."""
    began = time.process_time()
    read = pd.read_csv if job == "pandas" else hs.improve
    read(small)
    started = time.process_time()
    read(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return started - began, time.process_time() - started, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS))
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    use_one_core()
    print("log         pandas  improve  ratio  with start-up   memory")
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        path, small = Path(folder, "log.csv"), Path(folder, "small.csv")
        write_log("numbered", 100, small)
        hs.improve(small)  # compiles, the first time ever
        for kind in options.logs:
            fresh.submit(write_log, kind, options.rows, path).result()
            turns = [
                [fresh.submit(measure, job, path, small).result() for job in ("pandas", "improve")]
                for _ in range(options.repeats)
            ]
            (_, reading, _), (start_up, improving, memory) = np.median(turns, axis=0)
            ratios = f"{improving / reading:5.1f}x {(start_up + improving) / reading:13.1f}x"
            print(f"{kind:<10} {reading:6.2f}s {improving:7.2f}s {ratios} {memory:5.2f} GB  {LOGS[kind]}")


if __name__ == "__main__":
    main()
