"""Every learner, guidance, kind of problem, reader, report and command, at one size and ten times that.

    python benchmarks/breadth.py [PART OF A NAME ...]

A growth of 10 is linear. Memory is the peak of what Python and NumPy allocate or, for a command, of
its whole process. Compiling is left out.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path

import gymnasium
import log_problems
import numpy as np
import pandas as pd
from inputs import open_map, random_table, table_rows
from refining import SHEETS
from timing import use_one_core

import headstart as hs

CASES = {}  # name: (the smaller size, its unit, a function from a size to the job that is timed)
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
BATTERY, SHEET = f"{EXAMPLES / 'battery.py'}:problem", EXAMPLES / "battery_rules.csv"
FOLDERS = (f"out-{number}" for number in count())


def case(name, size, unit):
    return lambda prepare: CASES.setdefault(name, (size, unit, prepare))


def learning(source, learner, advice=None, **options):
    def prepare(steps):
        problem = hs.load_problem(source, **options)
        given = advice(problem) if advice else None
        return partial(hs.learn, problem, learner, advice=given, steps=steps)

    return prepare


def best_policy(problem):
    return hs.solve(problem).policy


def best_values(problem):
    return hs.Advice(potential=hs.solve(problem).values)


def cases(problem):
    return hs.Cases.from_play(problem, 10_000)


for name, learner in {
    "Q-learning": hs.QLearning(),
    "Sarsa": hs.Sarsa(),
    "Expected Sarsa": hs.ExpectedSarsa(),
    "Double Q-learning": hs.DoubleQLearning(),
    "Sarsa(λ)": hs.SarsaLambda(),
    "Q(λ)": hs.QLambda(),
    "softmax": hs.QLearning(temperature=1.0),
    "schedules": hs.QLearning(step_size=hs.VisitCount(1, 0.7), epsilon=hs.Decay(1, 0.999)),
    "case-based": hs.CaseBased(),
}.items():
    case(f"learner: {name}", 500_000, "steps")(learning("Taxi-v4", learner))
case("learner: default", 50_000, "steps")(learning("Taxi-v4", None, is_rainy=True))
case("guidance: learnt trust", 50_000, "steps")(learning("Taxi-v4", None, best_policy, is_rainy=True))

for name, (guidance, advice) in {
    "fading preference": (hs.FadingPreference(), best_policy),
    "Q-table prior": (hs.QPrior(), best_policy),
    "shaping": (hs.Shaping(), best_values),
    "learnt shaping": (hs.Shaping(), best_policy),
    "ensemble": (hs.Ensemble([hs.QLearning(), hs.Sarsa()]), best_policy),
    "growing cases": (hs.CasePreference(), cases),
}.items():
    case(f"guidance: {name}", 500_000, "steps")(learning("Taxi-v4", hs.QLearning(guidance=guidance), advice))

for name in ("tetris", "tetris-window", "gamble", "maze"):
    case(f"problem: {name}", 500_000, "steps")(learning(name, hs.QLearning()))
for name in ("Blackjack-v1", "CartPole-v1"):
    case(f"problem: {name}, live", 10_000, "steps")(learning(name, hs.QLearning()))


class Walk(hs.Simulator):
    def states(self):
        return 100

    def actions(self):
        return 2

    def reset(self, random):
        return 50

    def step(self, state, action, random):
        next_state = min(max(state + 2 * action - 1, 0), 99)
        return next_state, 1.0 * (next_state == 99), next_state == 99


case("problem: compiled simulator", 500_000, "steps")(learning(Walk(), hs.QLearning()))


@case("problem: step by step", 5000, "steps")
def step_by_step(steps):
    def job():
        env = gymnasium.make("Taxi-v4")
        agent = hs.Agent(hs.load_problem(env), hs.QLearning())
        observation, _ = env.reset(seed=0)
        for _ in range(steps):
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            agent.observe(observation, reward, terminated, truncated)
            if terminated or truncated:
                observation, _ = env.reset()

    return job


def table(states):
    return random_table(states, 4, 5)


def any_policy(problem):
    return np.arange(problem.n_states) % problem.n_actions


def saved(frame, name):
    frame.to_parquet(name) if name.endswith("parquet") else frame.to_csv(name, index=False)
    return name


def table_file(states, name="table.csv"):
    return saved(table_rows(table(states)), name)


def rules_file(states):
    rules = {"state": [f"s{state}" for state in range(states)], "action": "a0"}
    return saved(pd.DataFrame(rules), "rules.csv")


def log_file(rows):
    outcomes = table_rows(table(1000))
    return saved(outcomes.sample(rows, replace=True, random_state=0).drop(columns="probability"), "log.csv")


def on_table(name, work):
    """Register `work(problem)`, which gives the job, for random tables of two sizes."""
    case(name, 10_000, "states")(lambda states: work(table(states)))


on_table("size: solve", lambda problem: partial(hs.solve, problem))
on_table("size: evaluate", lambda problem: partial(hs.evaluate, problem, any_policy(problem)))
on_table(
    "size: Q-learning and its curve",
    lambda problem: lambda: hs.learn(problem, "q-learning", steps=problem.n_states * 100).curve,
)
on_table("size: default learner", lambda problem: partial(hs.learn, problem, steps=problem.n_states * 5))
on_table(
    "size: audit",
    lambda problem: partial(
        hs.audit, hs.learn(problem, advice=any_policy(problem), steps=problem.n_states * 5)
    ),
)
on_table("reader: advice function", lambda problem: partial(hs.load_advice, lambda state: state % 4, problem))
case("size: solve a map", 25_000, "cells")(
    lambda cells: partial(hs.solve, hs.load_problem(open_map(cells), slip=0.1))
)
case("reader: table, CSV", 10_000, "states")(lambda states: partial(hs.load_problem, table_file(states)))
case("reader: table, Parquet", 10_000, "states")(
    lambda states: partial(hs.load_problem, table_file(states, "table.parquet"))
)
case("reader: map", 100_000, "cells")(lambda cells: partial(hs.load_problem, open_map(cells)))
case("reader: rules", 10_000, "rules")(
    lambda rules: partial(hs.load_advice, rules_file(rules), hs.load_problem(table_file(rules)))
)
case("reader: log as advice", 100_000, "rows")(
    lambda rows: partial(hs.load_advice, log_file(rows), hs.load_problem(table_file(1000)))
)
case("reader: log to improve", 100_000, "rows")(lambda rows: partial(hs.improve, log_file(rows)))


def battery():
    return hs.load_problem(BATTERY)


def feature_log(rows):
    env, behaviour, *_ = log_problems.cases()["battery"]
    return saved(log_problems.make_log(env, behaviour, rows // log_problems.STEPS, 0), "battery.csv")


case("features: learn", 1000, "steps")(lambda steps: partial(hs.learn, battery(), advice=SHEET, steps=steps))
case("features: refine", 6000, "steps")(lambda steps: partial(hs.refine, battery(), SHEET, steps=steps))
case("features: read a log", 48_000, "rows")(lambda rows: partial(hs.load_log, feature_log(rows)))
case("features: evaluate on a log", 12_000, "rows")(
    lambda rows: partial(
        lambda path: hs.evaluate(hs.load_log(path, 0.95), SHEETS["battery"]), feature_log(rows)
    )
)
case("features: improve", 12_000, "rows")(lambda rows: partial(hs.improve, feature_log(rows), 0.95))
case("size: refine a table", 1000, "states")(
    lambda states: partial(hs.refine, table(states), pd.DataFrame({"state": ["<100", "*"], "action": [1, 0]}))
)


@case("report: comparison", 2000, "states")
def comparison_report(states):
    problem = table(states)
    result = hs.compare(problem, any_policy(problem), steps=5000, seeds=2)
    return lambda: result.save(next(FOLDERS))


@case("report: study", 1000, "seeds")
def study_report(seeds):
    arms = {name: hs.Arm(name) for name in ("sarsa", "q-learning")}
    results = hs.study(hs.load_problem("cliff"), arms, steps=1000, seeds=seeds)
    return lambda: results.write_report(f"{next(FOLDERS)}.html")


@case("study: sweep", 30, "seeds")
def sweep(seeds):
    problem = hs.load_problem("cliff")
    return partial(hs.sweep, problem, best_policy(problem), seeds=seeds)


# A child's peak starts from its parent's, so a small process has to stand in between.
PEAK_OF_CHILD = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def command(*words):
    """A job that runs the command, and gives its peak memory."""

    def job():
        line = [sys.executable, "-m", "headstart", *map(str, words)]
        line += ["--out", next(FOLDERS)] * (words[0] != "evaluate")
        done = subprocess.run([sys.executable, "-c", PEAK_OF_CHILD, *line], check=True, capture_output=True)
        return int(done.stdout.split()[-1]) * (1 if sys.platform == "darwin" else 1024)

    return job


@case("command: study", 100, "seeds")
def study_command(seeds):
    Path("study.toml").write_text(
        'problems = ["Taxi-v4"]\nlearners = ["sarsa", "q-learning"]\nsteps = 50_000'
    )
    return command("study", "study.toml", "--seeds", seeds)


case("command: solve", 10_000, "states")(lambda states: command("solve", table_file(states)))
case("command: learn", 1000, "states")(lambda states: command("learn", table_file(states)))
case("command: compare", 100, "states")(
    lambda states: command(
        "compare", table_file(states), "--advice", rules_file(states), "--seeds", 5, "--steps", 40 * states
    )
)
case("command: improve", 100_000, "rows")(lambda rows: command("improve", log_file(rows)))
case("command: learn over features", 1000, "steps")(
    lambda steps: command("learn", BATTERY, "--advice", SHEET, "--steps", steps)
)
case("command: refine", 6000, "steps")(
    lambda steps: command("refine", BATTERY, "--advice", SHEET, "--steps", steps)
)
case("command: evaluate on a log", 12_000, "rows")(
    lambda rows: command(
        "evaluate", feature_log(rows), "--advice", saved(SHEETS["battery"], "rules.csv"), "--discount", 0.95
    )
)
for paper in ("rls-cbdt", "prior-knowledge"):
    case(f"command: reproduce {paper}", 2, "seeds")(
        partial(lambda paper, seeds: command("reproduce", paper, "--quick", "--seeds", seeds), paper)
    )


def measure(name, job):
    """Seconds and peak bytes. Tracing slows Python, so memory takes a run of its own."""
    began = time.perf_counter()
    peak = job()
    seconds = time.perf_counter() - began
    if not name.startswith("command"):
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return seconds, peak


def main():
    use_one_core()
    print("| Case | Smaller size | ms | At 10x | Growth | MB | At 10x |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, (size, unit, prepare) in CASES.items():
            if not any(part in name for part in sys.argv[1:] or [""]):
                continue
            job = prepare(size)
            job()
            small, small_peak = measure(name, job)
            large, large_peak = measure(name, prepare(10 * size))
            times = f"{small * 1e3:,.1f} | {large * 1e3:,.0f} | {large / small:.1f}"
            print(
                f"| {name} | {size:,} {unit} | {times} | {small_peak / 1e6:,.1f} | {large_peak / 1e6:,.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
