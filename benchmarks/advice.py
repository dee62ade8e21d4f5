"""The advice benchmark: does good advice speed learning up, and does bad advice cost little?

    python benchmarks/advice.py [PART ...] [--seeds N]

It prints the tables of docs/default-learner.md, which explains the measure. Without a part, it runs all.
"""

import argparse
import functools
import time
from dataclasses import replace

import gymnasium
import numpy as np
from advice_measure import ADVICE, Task, geometric_mean
from advice_problems import FRESH, HELD_OUT, MAIN, OTHER, TEMPTING
from timing import use_one_core

import headstart as hs
from headstart.evaluation.rollouts import roll_out
from headstart.training.batch import Batch

LIMIT, Q_LEARNING_LIMIT, PEER_LIMIT = 500_000, 5_000_000, 10  # the last is times tuned Q-learning's steps
TUNING_SEEDS = range(1000, 1008)
GROUPS = {"Main": MAIN, "Other": OTHER, "Tempting": TEMPTING, "Held out": HELD_OUT | FRESH}


@functools.cache
def task(name):
    return Task(*(MAIN | OTHER | HELD_OUT | TEMPTING | FRESH)[name])


@functools.cache
def default_learner(name, kind, seeds):
    return task(name).measure(hs.ModelBased(), kind, seeds, LIMIT)


@functools.cache
def tuned(name, seeds):
    """Q-learning tuned for this problem on other seeds, and its result."""
    learner = task(name).tuned_q_learning(TUNING_SEEDS, Q_LEARNING_LIMIT)
    return learner, task(name).measure(learner, "none", seeds, Q_LEARNING_LIMIT)


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def cell(steps, failures=0):
    return f"{float(f'{steps:.3g}'):,.0f}" + (f" ({failures} failed)" if failures else "")


def pooled(results):
    steps, failures = zip(*results, strict=True)
    return geometric_mean(steps), sum(failures)


def by_advice(title, names, seeds):
    print_head(f"{title}: steps of the default learner", "Problem", *ADVICE)
    for name in names:
        print_row(name, *(cell(*default_learner(name, kind, seeds)) for kind in ADVICE))
    means = [pooled(default_learner(name, kind, seeds) for name in names) for kind in ADVICE]
    print_row("Geometric mean", *(cell(*mean) for mean in means))
    print_row("Times fewer than with none", *(f"{means[0][0] / steps:.2f}" for steps, _ in means))


def baseline(seeds):
    print_head("Without advice", "Problem", "Step size, ε, initial Q", "Tuned Q-learning", "Default", "Ratio")
    ratios = []
    for name in MAIN:
        (learner, theirs), ours = tuned(name, seeds), default_learner(name, "none", seeds)
        ratios.append(theirs[0] / ours[0])
        settings = f"{learner.step_size}, {learner.epsilon}, {learner.initial_q:.3g}"
        print_row(name, settings, cell(*theirs), cell(*ours), f"{ratios[-1]:.1f}")
    print_row("Geometric mean", "", "", "", f"{geometric_mean(ratios):.1f}")


def peers(seeds):
    """Tuned Q-learning with each kind of guidance. The prior's strength is tuned on mostly right advice."""

    def measure(name, guidance, kind, seeds=seeds):
        learner, (steps, _) = tuned(name, all_seeds)
        return task(name).measure(replace(learner, guidance=guidance), kind, seeds, PEER_LIMIT * steps)

    def tuned_prior(name):
        priors = [hs.QPrior(share * float(np.ptp(task(name).solution.values))) for share in (0.01, 0.1, 1)]
        return min(priors, key=lambda prior: measure(name, prior, "mostly", TUNING_SEEDS))

    all_seeds = seeds
    methods = {
        "Q-table prior": functools.cache(tuned_prior),
        "Shaping": lambda name: hs.Shaping(),
        "RLs-CBDT's ensemble": lambda name: hs.Ensemble([tuned(name, seeds)[0]] * 2),
    }
    print_head("Geometric mean of the steps over the main problems", "Method", *ADVICE[1:])
    for method, guidance in methods.items():
        results = (pooled(measure(name, guidance(name), kind) for name in MAIN) for kind in ADVICE[1:])
        print_row(method, *(cell(*result) for result in results))
    ours = (pooled(default_learner(name, kind, seeds) for name in MAIN) for kind in ADVICE[1:])
    print_row("Default learner", *(cell(*result) for result in ours))


def safety(seeds):
    checkpoints = np.geomspace(50, 30_000, 30).astype(int)
    title = "Runs over 5% of the way below the advice, at the checkpoint where there are most"
    print_head(title, "Problems", "right", "mostly")
    for group, names in GROUPS.items():
        cells = []
        for kind in ("right", "mostly"):
            below = {
                name: np.mean(
                    [task(name).shortfalls(kind, seed, checkpoints) > 0.05 for seed in seeds], 0
                ).max()
                for name in names
            }
            cells.append(", ".join(f"{name} {share:.0%}" for name, share in below.items() if share) or "none")
        print_row(group, *cells)


def on_the_job(seeds):
    steps = 50_000
    print_head(
        f"With max_loss=0.05 and mostly right advice, over {steps:,} steps",
        *("Problem", "Runs ever 5% behind", "The same, by the advice's own luck", "Gain: median, best"),
    )
    for name in ("garnet", "inventory", "repair"):
        gains = np.array([task(name).gains(0.05, seed, steps) for seed in seeds])
        luck = np.array([task(name).gains(0.0, seed, steps) for seed in seeds])
        behind = (f"{(each.min(axis=1) < -0.05).mean():.0%}" for each in (gains, luck))
        print_row(name, *behind, f"{np.nanmedian(gains[:, -1]):+.0%}, {np.nanmax(gains[:, -1]):+.0%}")


def false_accusations(seeds):
    budgets = 2_000, 10_000, 100_000
    print_head("Audits that accuse right advice", "Problem", *(f"{n:,} steps" for n in budgets))
    for name in (*TEMPTING, "noisy grid", "bandits", "four rooms", *FRESH):
        accusing = (
            np.mean([task(name).audit_counts("right", seed, n)[0] > 0 for seed in seeds]) for n in budgets
        )
        print_row(name, *(f"{share:.0%}" for share in accusing))


def audit(seeds):
    budgets, kinds = (3_000, 10_000, 100_000), ("right", "mostly", "random")
    print_head(
        "The audit: precision / recall (states flagged)", "Problem", *(f"{n:,} steps" for n in budgets)
    )

    def scores(flagged, hits, wrong):
        precision = f"{hits / flagged:.0%}" if flagged else "–"
        return f"{precision} / {hits / wrong:.0%} ({flagged:,})"

    def row(title, counts):
        print_row(title, *(scores(*each) for each in counts))

    axes = [*MAIN, *HELD_OUT], kinds, seeds[:3], budgets
    counts = np.zeros((*map(len, axes), 3), np.int64)
    for problem, name in enumerate(axes[0]):
        for at in np.ndindex(counts.shape[1:-1]):
            counts[problem, *at] = task(name).audit_counts(kinds[at[0]], seeds[at[1]], budgets[at[2]])
        row(name, counts[problem].sum(axis=(0, 1)))
    row("All", counts.sum(axis=(0, 1, 2)))
    row("All, mostly right advice", counts[:, 1].sum(axis=(0, 1)))
    print("\nStates flagged in right advice:", counts[:, 0, ..., 0].sum(axis=(0, 1)))


def tetris(seeds):
    problem = hs.load_problem("tetris")
    print_head("Tetris without advice, after a million steps", "Seed", "Lines a game")
    for seed in seeds[:3]:
        policy = hs.learn(problem, steps=1_000_000, seed=seed, checkpoints=1).policy
        print_row(seed, f"{roll_out(problem, policy, 1000, seed).score:.1f}")


def cost(seeds):
    """Over the steps that learning takes; later steps cost less."""

    def microseconds(job, steps):
        began = time.process_time()
        job(steps)
        return (time.process_time() - began) / steps * 1e6

    def step_taxi(steps):
        for step in range(steps):
            if any(taxi.step(step % 6)[2:4]):
                taxi.reset()

    def ratio(name, kind, seed):
        batch = Batch(task(name).problem, hs.ModelBased(), task(name).advice(kind, seed), [seed])
        return microseconds(functools.partial(batch.train, "steps"), 10_000) / microseconds(step_taxi, 5_000)

    taxi = gymnasium.make("Taxi-v4")
    taxi.reset(seed=0)
    print_head(
        "Time for a step of the first 10,000, as a share of Taxi's `step`", "Problem", "none", "mostly"
    )
    for name in MAIN:
        medians = (np.median([ratio(name, kind, seed) for seed in seeds[:5]]) for kind in ("none", "mostly"))
        print_row(name, *(f"{median:.2f}" for median in medians))


PARTS = {
    "main": functools.partial(by_advice, "The main problems", MAIN),
    "other": functools.partial(by_advice, "Other shapes", OTHER),
    "held-out": functools.partial(by_advice, "Held out", HELD_OUT),
    "baseline": baseline,
    "peers": peers,
    "safety": safety,
    "on-the-job": on_the_job,
    "false-accusations": false_accusations,
    "audit": audit,
    "tetris": tetris,
    "cost": cost,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}; there are {', '.join(PARTS)}")
    use_one_core()
    for part in arguments.parts or PARTS:
        PARTS[part](range(arguments.seeds))
