"""`evaluate` and `improve` on logs whose truth is known.

    python benchmarks/offline.py value|gain [NAME ...] [--logs N] [--first N]
    python benchmarks/offline.py harm [--logs N]
    python benchmarks/offline.py time [NAME ...] [--peer PYTHON]

Every other log is given without its propensities. docs/logs.md explains the measures.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from log_problems import cases, held_out_cases, make_log, one_by_one, sampler, true_returns
from scipy.special import expit

import headstart as hs

CASES = cases() | held_out_cases()
FOR_A_TRUTH, FOR_A_POLICY = 20, 2  # times the log's episodes


def logs(name, seeds):
    env, behaviour, discount, episodes = CASES[name]
    for seed in seeds:
        frame = make_log(env, behaviour, episodes, seed)
        yield seed, hs.load_log(frame.drop(columns=["propensity"] * (seed % 2)), discount)


def returns(name, policy, times):
    env, _, discount, episodes = CASES[name]
    return true_returns(env, policy, discount, times * episodes)


def judged(name, interval, truth, variance):
    """The width is against that of running each policy for as many episodes as the log has."""
    width = np.ptp(interval) / (2 * 1.96 * (variance / CASES[name][3]) ** 0.5)
    return {"covers": interval[0] <= truth <= interval[1], "width": width}


def value(name, seeds):
    rule = CASES[name][0].unwrapped.rule
    own = returns(name, one_by_one(rule), FOR_A_TRUTH)
    for seed, log in logs(name, seeds):
        found = hs.evaluate(log, rule)
        yield seed, {"error": found.value - own.mean(), **judged(name, found.interval, own.mean(), own.var())}


def gain(name, seeds):
    env, behaviour = CASES[name][:2]
    logged, best = (
        returns(name, one_by_one(each), FOR_A_TRUTH) for each in (sampler(behaviour), env.unwrapped.best)
    )
    whole = (best - logged).mean()
    for seed, log in logs(name, seeds):
        better = hs.improve(log)
        if not better.is_better:
            yield seed, {"adopted": False, "gap closed": 0.0}
            continue
        policy = partial(greedy, better.to_policy(), getattr(env.unwrapped, "legal_in", None))
        own = returns(name, policy, FOR_A_POLICY)
        truth = whole + (own - best[: len(own)]).mean()  # the optimum's luck on the same episodes cancels
        measures = {"adopted": True, "gap closed": truth / whole, "error": better.gain.value - truth}
        yield seed, measures | judged(name, better.gain.interval, truth, own.var() + logged.var())


def greedy(policy, legal_in, states):
    rows = np.array([[seen[each.name] for each in policy.columns.each] for seen in states], float)
    legal = np.array([legal_in(seen) for seen in states]) if legal_in else True
    return [policy.actions[action] for action in policy.chances(rows, legal).argmax(axis=1).tolist()]


def no_difference(rng, x):
    """Rare clicks, likelier where the logger prefers one action."""
    clicks = rng.random(len(x)) < 0.04 * expit(2 * x[:, 0] + x[:, 1])
    return expit(x[:, 0]), 0.0, clicks, clicks


def already_optimal(rng, x):
    """It varies its action only where that costs nothing."""
    edge, usual = np.where(abs(x[:, 0]) < 0.5, 0, x[:, 0]), x[:, 1] + rng.normal(size=len(x))
    return (1 + np.sign(edge)) / 2, edge, usual, usual + edge


def rare_disasters(rng, x):
    """The rarer action mostly pays 1 more, and on average pays 1 less."""
    usual = rng.normal(size=len(x))
    return 0.1, -1.0, usual, usual + 1 - 200 * (rng.random(len(x)) < 0.01)


def harm(name, seeds):
    """Each trap gives the chance of action 1, its true advantage, and the rewards of both actions.

    Even seeds have 50 labelled states, and odd ones three continuous features.
    """
    for seed in seeds:
        rng = np.random.default_rng(seed)
        state = rng.integers(50, size=20_000)
        x = rng.normal(size=(len(state), 3)) if seed % 2 else rng.normal(size=(50, 3))[state]
        chance, edge, *rewards = TRAPS[name](rng, x)
        frame = pd.DataFrame(x, columns=["a", "b", "c"]) if seed % 2 else pd.DataFrame({"state": state})
        action = 1 * (rng.random(len(x)) < chance)
        better = hs.improve(frame.assign(action=action, reward=1.0 * np.choose(action, rewards)), discount=0)
        chosen = better.to_policy().chances(frame.to_numpy(float))[:, better.actions.index(1)]
        gains = np.mean((chosen - chance) * edge) > 0
        yield seed, {"changed": better.is_better, "without a true gain": better.is_better and not gains}


def cpu_time(name, peer):
    """Each in a process of its own, compiling included."""
    env, behaviour, discount, episodes = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        make_log(env, behaviour, episodes, 0).to_csv(path, index=False)
        ours = sys.executable, "-m", "headstart", "improve", path, "--discount", str(discount)
        theirs = peer, Path(__file__).resolve().with_name("d3rlpy_peer.py"), path, str(discount)
        seconds = []
        for command in ours, theirs:
            began = sum(os.times()[2:4])
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            seconds.append(sum(os.times()[2:4]) - began)
    print(f"{name}: improve {seconds[0]:.0f} s, d3rlpy {seconds[1]:.0f} s, {seconds[1] / seconds[0]:.1f}x")


TRAPS = {each.__name__.replace("_", " "): each for each in (no_difference, already_optimal, rare_disasters)}
PARTS = {"value": (value, CASES), "gain": (gain, CASES), "harm": (harm, TRAPS)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*PARTS, "time"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--logs", type=int, default=100)
    parser.add_argument("--first", type=int, default=100, help="the first seed; lower ones were tuned on")
    parser.add_argument("--peer", default=sys.executable, help="a Python that has d3rlpy")
    given = parser.parse_args()
    logging.getLogger("headstart").setLevel(logging.ERROR)
    if given.part == "time":
        for name in given.names or cases():
            cpu_time(name, given.peer)
        return
    measure, names = PARTS[given.part]
    for name in given.names or names:
        rows = {}
        for seed, rows[seed] in measure(name, range(given.first, given.first + given.logs)):
            print(name, seed, *(f"{key} {each:.3g};" for key, each in rows[seed].items()), file=sys.stderr)
        frame = pd.DataFrame.from_dict(rows, "index").astype(float)
        means = frame.groupby(np.where(frame.index % 2, "odd seeds", "even seeds")).mean()
        print(f"{name}, means over {len(frame)} logs:\n{means.round(3)}", flush=True)


if __name__ == "__main__":
    main()
