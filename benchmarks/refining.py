"""`refine`: the gap that a few edits close, and short sheets for control.

    python benchmarks/refining.py NAME ... [--seeds N] [--first N] [--show]

It prints a line for each run. docs/refining.md explains the measures.
"""

import argparse
import time
from pathlib import Path

import gymnasium
import log_problems
import numpy as np
import pandas as pd
from feature_problems import OPERATIONS, Pumps, score, timed
from gymnasium.spaces import Box, Dict, Discrete
from unseen_problems import UNSEEN

import headstart as hs

EXAMPLES = Path(__file__).parents[1] / "examples"
SHEETS = {
    "pumps": pd.DataFrame(
        [{name: ">=15", "action": number} for number, name in enumerate(Pumps.names, 1)] + [{"action": 0}],
        columns=[*Pumps.names, "action"],
    ).fillna("*"),
    "battery": pd.DataFrame({"price": ["<25", ">65", "*"], "action": [1, 2, 0]}),
    "churn": pd.DataFrame({"usage": ["<2", "*", "*"], "tickets": ["*", ">=2", "*"], "action": [2, 1, 0]}),
    "tickets": pd.DataFrame({"seconds_left": [">864000", "*"], "action": [2, 1]}),
    "admission": pd.DataFrame({"queue": ["<6", "*"], "action": [1, 0]}),
    "reservoir": pd.DataFrame({"litres": [">2000000000", "*"], "action": [3, 1]}),
}
MAKERS = {name: lambda make=make: timed(make()) for name, make in OPERATIONS.items()} | UNSEEN
LINES = {"CartPole-v1": 3, "Acrobot-v1": 4, "MountainCar-v0": 5, "LunarLander-v3": 24}
STALLS = {"optimal stall": 18, "timid stall": 24}  # the threshold in the sheet
PLANTED = {
    "Taxi-v4": ("taxi_advice.csv", 0.99, "line 17"),
    "Blackjack-v1": ("blackjack_rules.csv", 1, "line 9"),
}


def operation(name, seed):
    """The gap is 0 at the rule's return and 1 at the optimum's, on the same episodes."""
    env = MAKERS[name]()
    inner = env.unwrapped
    features = dict.fromkeys(env.observation_space) | getattr(inner, "NAMES", {})
    refined = hs.refine(hs.load_problem(MAKERS[name](), features=features), SHEETS.get(name), seed=seed)
    policies = lambda seen, _: inner.rule(seen), lambda seen, _: inner.best(seen), refined.to_policy()
    rule, best, ours = (score(env, each, getattr(inner, "EPISODES", 100)) for each in policies)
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


class Stall(gymnasium.Env):
    """Opening pays above 18 degrees, with noise that two policies do not share. Humidity means nothing."""

    observation_space = Dict(temperature=Box(0, 40, (), float), humidity=Box(0, 1, (), float))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(), {}

    def step(self, action):
        reward = action * (float(self.seen["temperature"]) - 18) + self.np_random.normal(0, 3, 2)[action]
        return self.draw(), reward, False, False, {}

    def draw(self):
        temperature, humidity = map(np.asarray, self.np_random.uniform(0, [40, 1]))
        self.seen = {"temperature": temperature, "humidity": humidity}
        return self.seen


def stall(name, seed):
    cut, problem = STALLS[name], hs.load_problem(Stall(), time_limit=10, discount=0.5)
    sheet = pd.DataFrame({"temperature": [f">={cut}", "*"], "action": [1, 0]})
    refined = hs.refine(problem, sheet, steps=6000, seed=seed)
    policy, rng = refined.to_policy(), np.random.default_rng(0)
    grid = [{"temperature": each, "humidity": rng.random()} for each in np.arange(0.005, 40, 0.01)]
    gain = 10 * np.mean(
        [(policy(each) - (each["temperature"] >= cut)) * (each["temperature"] - 18) for each in grid]
    )
    low, high = refined.gain.episode_return_interval
    return refined, f"gain {gain:.3g}, {'' if low <= gain <= high else 'NOT '}covered"


PARTS = (
    dict.fromkeys(MAKERS, operation)
    | {"churn": churn}
    | dict.fromkeys(LINES, control)
    | dict.fromkeys(PLANTED, planted)
    | dict.fromkeys(STALLS, stall)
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
