"""The cost of many short runs: the prior-knowledge reproduction against its steps in one long run.

    python benchmarks/short_runs.py [--quick] [--out DIR]

The reproduction's cost includes its tables, figures and report. The long runs use the same learner
on the same problems, without rollouts. Times are CPU seconds on one thread, after compiling.
"""

import argparse
import tempfile
import time
from pathlib import Path

from timing import use_one_core

import headstart as hs
from headstart.papers.prior_knowledge.experiments import Experiments, q_learning
from headstart.papers.prior_knowledge.reproducing import write_results

EXPLORATION = {"gamble": (1.0, 0.999), "cliff": (0.6, 0.99), "maze": (0.1, 0.99)}
LONG_RUN = 200_000_000


def seconds_per_step(name: str) -> float:
    problem, learner = hs.load_problem(name), q_learning(*EXPLORATION[name])
    hs.learn(problem, learner, steps=1000)
    began = time.process_time()
    hs.learn(problem, learner, steps=LONG_RUN, checkpoints=1)
    return (time.process_time() - began) / LONG_RUN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the seeds")
    parser.add_argument("--out", type=Path, help="keep the reproduction's files in this new folder")
    options = parser.parse_args()

    use_one_core()
    Experiments.run(seeds=2, workers=1)
    before = {name: seconds_per_step(name) for name in EXPLORATION}
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch, "results")
        out.mkdir(parents=True)
        began = time.process_time()
        done = Experiments.run(quick=options.quick, workers=1)
        running = time.process_time() - began
        write_results(done, out)
        whole = time.process_time() - began

    long_runs = 0.0
    for name in EXPLORATION:
        runs = [sweep.runs for sweep in done.sweeps if sweep.problem.name == name]
        steps, each = sum(run["steps"].sum() for run in runs), (before[name] + seconds_per_step(name)) / 2
        long_runs += steps * each
        print(f"{name}: {sum(map(len, runs)):,} runs, {steps:,} steps; one long run: {1e-6 / each:.0f}M/s")
    print(f"the same steps in long runs: {long_runs:.1f} s")
    print(f"the runs: {running:.1f} s ({running / long_runs:.2f}x)")
    print(f"the whole reproduction: {whole:.1f} s ({whole / long_runs:.2f}x; the target is at most 3x)")


if __name__ == "__main__":
    main()
