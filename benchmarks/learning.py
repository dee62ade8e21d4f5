"""Q-learning through `hs.learn` and `hs.study`, curves included, against hand-tuned JAX on one core.

python benchmarks/learning.py [--steps N]
"""

import argparse

from timing import back_to_back, use_one_core

use_one_core()  # before any library counts the cores

import jax_peer  # noqa: E402
import numpy as np  # noqa: E402
from inputs import random_table  # noqa: E402

import headstart as hs  # noqa: E402

PROBLEMS = {
    "FrozenLake8x8": lambda: hs.load_problem("FrozenLake8x8-v1"),
    "CliffWalking": lambda: hs.load_problem("CliffWalking-v1"),
    "Taxi": lambda: hs.load_problem("Taxi-v4"),
    "rainy Taxi": lambda: hs.load_problem("Taxi-v4", is_rainy=True),
    "random 20 x 2 x 2": lambda: random_table(20, 2, 2),
    "random 100 x 16 x 3": lambda: random_table(100, 16, 3),
    "random 1,000 x 4 x 10": lambda: random_table(1000, 4, 10),
    "random 10,000 x 8 x 5": lambda: random_table(10_000, 8, 5),
}


def ours(problem, steps, seeds):
    learner = hs.QLearning(step_size=0.1, epsilon=0.1)
    if seeds == 1:
        return lambda repeat: hs.learn(problem, learner, steps=steps, seed=repeat).curve
    arms = {"plain": hs.Arm(learner)}
    return lambda repeat: hs.study(problem, arms, steps=steps, seeds=seeds, seed=repeat * seeds).curves


def return_while_learning(problem, steps, seeds):
    """The same figure as the peer gives, to show that both do the same work."""
    runs = hs.study(problem, {"plain": hs.Arm(hs.QLearning())}, steps=steps, seeds=seeds).runs("plain")
    return np.mean(runs.score[:, -1] / runs.episodes[:, -1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="for each seed")
    parser.add_argument("--only", default="", help="part of a problem's name")
    arguments = parser.parse_args()
    steps = arguments.steps
    print("| Problem | Seeds | headstart, M steps/s | JAX | Ratio | Return per episode | JAX's |")
    print("|---|---|---|---|---|---|---|")
    for name in (name for name in PROBLEMS if arguments.only in name):
        problem = PROBLEMS[name]()
        for seeds in (1, 16):
            peers = jax_peer.jobs(problem, steps, seeds)
            here, *others = back_to_back(ours(problem, steps, seeds), *peers, repeats=21 if seeds == 1 else 5)
            there = min(others)
            rates = (
                f"{steps * seeds / here / 1e6:.0f} | {steps * seeds / there / 1e6:.0f} | {there / here:.2f}"
            )
            returns = f"{return_while_learning(problem, steps, seeds):.3g} | {peers[0](0):.3g}"
            print(f"| {name} | {seeds} | {rates} | {returns} |", flush=True)


if __name__ == "__main__":
    main()
