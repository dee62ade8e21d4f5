"""How studies scale: over cores, to many runs, and on Dask.

python benchmarks/studies.py [workers] [many] [overhead] [dask]
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
from timing import back_to_back

import headstart as hs
from headstart.parallel.jobs import split_into_jobs
from headstart.studies.cells import Cell
from headstart.training.budget import Budget
from headstart.training.training import Training

ARMS = {"plain": hs.Arm(hs.QLearning())}


class Live(gymnasium.Env):
    """Taxi without its table, so that it is stepped in Python."""

    def __init__(self):
        self.taxi = gymnasium.make("Taxi-v4").unwrapped
        self.observation_space, self.action_space = self.taxi.observation_space, self.taxi.action_space

    def reset(self, *, seed=None, options=None):
        return self.taxi.reset(seed=seed)[0], {}

    def step(self, action):
        return *self.taxi.step(action)[:4], {}


def study_of(problem, **options):
    return lambda _: hs.study(problem, ARMS, **options)


def workers():
    """Two workers against one. Starting the second process counts."""
    cases = {
        "Taxi's table, 128 seeds x 1M steps": (hs.load_problem("Taxi-v4"), 128, 1_000_000, 5),
        "live Taxi, 64 seeds x 20,000 steps": (hs.load_problem(Live(), time_limit=200), 64, 20_000, 1),
    }
    for name, (problem, seeds, steps, repeats) in cases.items():
        studies = [study_of(problem, seeds=seeds, steps=steps, workers=count) for count in (1, 2)]
        one, two = back_to_back(*studies, repeats=repeats)
        print(f"{name}: one worker {one:.2f} s, two {two:.2f} s, {one / two:.2f}x")


def time_in_runs(**options):
    """The processor seconds that a study on one worker takes in all, and in learning and scoring."""
    spent, run = [], Cell.run

    def timed(*arguments):
        began = time.process_time()
        runs = run(*arguments)
        spent.append(time.process_time() - began)
        return runs

    Cell.run, began = timed, time.process_time()
    hs.study(arms=ARMS, workers=1, **options).curves  # noqa: B018
    Cell.run = run
    return time.process_time() - began, sum(spent)


def many():
    """100,000 short runs, kept in a folder."""
    problem = hs.load_problem("FrozenLake-v1")
    hs.study(problem, ARMS, steps=1000, seeds=1)  # compiles
    for steps in (1000, 10_000):
        with tempfile.TemporaryDirectory() as out:
            total, inside = time_in_runs(problem=problem, steps=steps, seeds=100_000, out=out)
            files = len(list(Path(out).rglob("*")))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"100,000 runs of {steps:,} steps: {total:.1f} s, {total - inside:.2f} s", end=" ")
        print(
            f"({1 - inside / total:.0%}) outside learning and scoring, {peak:.0f} MB at most, {files} files"
        )


def overhead():
    """What a study that keeps no folder adds to its runs."""
    problem = hs.load_problem("FrozenLake8x8-v1")
    times = [time_in_runs(problem=problem, steps=1000, seeds=16) for _ in range(51)]
    extra = sorted(total - inside for total, inside in times)[25]
    print(f"A study of 16 seeds, with its curves as a DataFrame, adds {extra * 1e3:.2f} ms to its runs")


def dask():
    """A task's cost to the client and the scheduler, which share this process and work in turn."""
    from distributed import Client, LocalCluster

    problem, tasks = hs.load_problem("Taxi-v4"), 1000
    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        options = {"steps": 0, "evaluate": False, "workers": tasks}  # a task for each seed, and no work
        hs.study(problem, ARMS, seeds=20, executor=client.get_executor(), **options)
        began = time.process_time()
        hs.study(problem, ARMS, seeds=tasks, executor=client.get_executor(), **options)
        cost = (time.process_time() - began) / tasks
    print(f"A Dask task on Taxi costs the client and the scheduler {cost * 1e3:.1f} ms")
    for steps in (10**6, 10**8):
        seeds = split_into_jobs(
            None, Training(problem, hs.QLearning(), ()), Budget.of(steps), range(10**5), 1000
        )[0].seeds
        seconds = time_in_runs(problem=problem, steps=steps, seeds=seeds)[0]
        print(f"Runs of {steps:,} steps make tasks of {seconds:.2f} s: work for {seconds / cost:,.0f} cores")


def main():
    parts = {part.__name__: part for part in (many, overhead, workers, dask)}  # `many` reads peak memory
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
