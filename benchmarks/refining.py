"""`refine`: the gap that a few edits close, and short sheets for control.

    python benchmarks/refining.py NAME ... [--seeds N] [--first N] [--show]

It prints a line for each run. docs/refining.md explains the measures.
"""

import argparse
import time
from pathlib import Path

import gymnasium
import log_problems
import pandas as pd
from feature_problems import OPERATIONS, Pumps, score, timed

import headstart as hs

EXAMPLES = Path(__file__).parents[1] / "examples"
SHEETS = {
    "pumps": pd.DataFrame(
        [{name: ">=15", "action": number} for number, name in enumerate(Pumps.names, 1)] + [{"action": 0}],
        columns=[*Pumps.names, "action"],
    ).fillna("*"),
    "battery": pd.DataFrame({"price": ["<25", ">65", "*"], "action": [1, 2, 0]}),
    "churn": pd.DataFrame({"usage": ["<2", "*", "*"], "tickets": ["*", ">=2", "*"], "action": [2, 1, 0]}),
}
LINES = {"CartPole-v1": 3, "Acrobot-v1": 4, "MountainCar-v0": 5, "LunarLander-v3": 24}
PLANTED = {
    "Taxi-v4": ("taxi_advice.csv", 0.99, "line 17"),
    "Blackjack-v1": ("blackjack_rules.csv", 1, "line 9"),
}


def operation(name, seed):
    """The gap is 0 at the rule's return and 1 at the optimum's, on the same episodes."""
    env = timed(OPERATIONS[name]())
    refined = hs.refine(hs.load_problem(timed(OPERATIONS[name]())), SHEETS.get(name), seed=seed)
    policies = env.unwrapped.rule, env.unwrapped.best, refined.to_policy()
    rule, best, ours = (score(env, lambda seen, _, each=each: each(seen), 100) for each in policies)
    return refined, f"{(ours - rule) / (best - rule):.2f} of the gap, gain {ours - rule:.4g}"


def churn(name, seed):
    env, behaviour, discount, episodes = log_problems.cases()[name]
    log = hs.load_log(log_problems.make_log(env, behaviour, episodes, seed), discount)
    refined = hs.refine(log, SHEETS[name], seed=seed)
    policies = log_problems.sampler(behaviour), env.rule, env.best, refined.to_policy()
    logged, rule, best, ours = (
        log_problems.true_returns(env, log_problems.one_by_one(each), discount, 20_000).mean()
        for each in policies
    )
    return refined, f"{(ours - logged) / (best - logged):.2f} of the gap, gain {ours - rule:.4g}"


def control(name, seed):
    refined = hs.refine(hs.load_problem(name), max_rules=LINES[name], seed=seed)
    return refined, f"earns {score(gymnasium.make(name), refined.to_policy(), 100):.0f}"


def planted(name, seed):
    sheet, discount, line = PLANTED[name]
    refined = hs.refine(hs.load_problem(name, discount=discount), EXAMPLES / sheet, seed=seed)
    return (
        refined,
        f"the planted mistake is {'' if refined.edits['line'].head(1).tolist() == [line] else 'NOT '}first",
    )


PARTS = (
    dict.fromkeys(OPERATIONS, operation)
    | {"churn": churn}
    | dict.fromkeys(LINES, control)
    | dict.fromkeys(PLANTED, planted)
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--show", action="store_true", help="print each result too")
    given = parser.parse_args()
    for name in given.names:
        for seed in range(given.first, given.first + given.seeds):
            began = time.process_time()
            refined, measured = PARTS[name](name, seed)
            low, high = refined.gain.episode_return_interval
            print(
                f"{name}, seed {seed}: {measured}; interval {low:.4g} to {high:.4g};",
                f"{len(refined.rules)} lines, {len(refined.edits)} edits, {refined.env_steps:,} steps,",
                f"{time.process_time() - began:.0f} s",
                f"\n{refined}\n" * given.show,
                flush=True,
            )
