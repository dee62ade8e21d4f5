"""What a step costs: Sarsa(0) on `tetris` against Taxi, and RLs-CBDT against Sarsa(0), on one core.

python benchmarks/tetris.py [--steps N]
"""

import argparse

from timing import back_to_back, use_one_core

use_one_core()  # before any library counts the cores

import headstart as hs  # noqa: E402
from headstart.papers.rls_cbdt.experiments import CBDT, EXPERT_STEPS, rls_cbdt, sarsa  # noqa: E402


def learning(problem, learner, steps, advice=None):
    """A job that learns from scratch, for so many of the base agent's steps."""
    total = steps * learner.step_cost
    return lambda seed: hs.learn(problem, learner, advice=advice, steps=total, seed=seed, checkpoints=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000_000)
    steps = parser.parse_args().steps

    taxi, tetris = hs.load_problem("Taxi-v4"), hs.load_problem("tetris")
    cases = hs.Cases.from_play(tetris, EXPERT_STEPS, **CBDT)
    settings = {
        "the paper's schedules": (sarsa(), rls_cbdt()),
        "constant rates": (hs.Sarsa(), hs.Sarsa(guidance=hs.Ensemble([hs.QLearning()] * 2))),
    }
    for name, (plain, shaped) in settings.items():
        jobs = (
            learning(taxi, plain, steps),
            learning(tetris, plain, steps),
            learning(tetris, shaped, steps, cases),
        )
        on_taxi, on_tetris, ensemble = (seconds / steps * 1e9 for seconds in back_to_back(*jobs, repeats=5))
        print(f"With {name}, in ns per base step:")
        print(f"  Sarsa(0) on Taxi    {on_taxi:6.1f}")
        print(f"  Sarsa(0) on tetris  {on_tetris:6.1f}  {on_tetris / on_taxi:.1f} times Taxi")
        print(f"  RLs-CBDT on tetris  {ensemble:6.1f}  {ensemble / on_tetris:.1f} times Sarsa(0)")

    print("CBDT alone on tetris, in ns per step:")
    sizes = 1_000, 1_000_000
    jobs = (learning(tetris, hs.CaseBased(**CBDT | {"memory": size}), steps // 10) for size in sizes)
    for size, seconds in zip(sizes, back_to_back(*jobs, repeats=3), strict=True):
        print(f"  memory of {size:>9,} {seconds / (steps // 10) * 1e9:6.1f}")


if __name__ == "__main__":
    main()
