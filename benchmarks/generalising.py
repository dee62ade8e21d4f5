"""The neural learner: steps to solve control problems, and the gap that it closes on operations.

    python benchmarks/generalising.py PART [--only NAME ...] [--advice KIND ...] [--seeds N] [--first N]

It prints a line for each run, and the means of docs/neural-learner.md, which explains the measures.
"""

import argparse
import functools
import time
import tracemalloc

import gymnasium
import numpy as np
from advice_measure import geometric_mean
from feature_problems import CONTROL, OPERATIONS, checks, score, timed
from gymnasium.envs.box2d.lunar_lander import heuristic
from unseen_problems import UNSEEN

import headstart as hs

MOST_STEPS = 60_000
CHECK_EPISODES = 20


class Watch:
    """Finds the first of two checks in a row at the mark. Its CPU seconds leave the checks out."""

    def __init__(self, name, most):
        self.env, self.mark, self.due, self.streak = gymnasium.make(name), CONTROL[name][0], checks(most), []
        self.began, self.steps, self.seconds, self.latest = time.process_time(), 0, 0.0, None

    def goes_on(self, steps, get_policy):
        if steps >= self.due[0]:
            self.steps, self.seconds = self.due.pop(0), self.seconds + time.process_time() - self.began
            is_solved = score(self.env, get_policy(), CHECK_EPISODES) >= self.mark
            self.streak = [*self.streak, (self.steps, self.seconds)] if is_solved else []
            self.began = time.process_time()
        return bool(self.due) and len(self.streak) < 2

    def result(self):
        """Steps, CPU seconds and whether it failed. A failed run counts with all that it took."""
        return (*self.streak[0], False) if len(self.streak) == 2 else (self.steps, self.seconds, True)


def play(agent, env, seed):
    """Yields the reward of each step."""
    seen, info = env.reset(seed=seed)
    while True:
        seen, reward, terminated, truncated, info = env.step(agent.act(seen, info))
        agent.observe(seen, reward, terminated, truncated, info)
        yield reward
        if terminated or truncated:
            seen, info = env.reset()


def control_advice(name, kind):
    rule, count = CONTROL[name][1], gymnasium.make(name).action_space.n
    opposite = (2, 3, 0, 1) if count == 4 else range(count)[::-1]  # the lander's actions come in pairs
    return {"none": None, "rule": rule, "reversed": lambda seen: opposite[rule(seen)]}[kind]


@functools.cache
def compile_for(name):
    np.fromiter(play(hs.Agent(name), gymnasium.make(name), 0), float, 100)


def solve(name, kind, seed):
    compile_for(name)
    watch, agent = Watch(name, MOST_STEPS), hs.Agent(name, advice=control_advice(name, kind), seed=seed)
    for _ in play(agent, gymnasium.make(name), seed):
        if not watch.goes_on(agent.steps, agent.to_policy):
            return watch.result()
    raise AssertionError


def solve_by_dqn(name, seed):
    from sb3_peer import budget, train_dqn

    train_dqn(name, seed, watch := Watch(name, budget(name)))
    return watch.result()


def report(title, measure, seeds):
    results = []
    for seed in seeds:
        results.append(measure(seed))
        print(
            f"  {title}, seed {seed}: {results[-1][0]:,} steps, {results[-1][1]:.1f} s",
            "FAILED" * results[-1][2],
            flush=True,
        )
    steps, seconds, failed = np.transpose(results)
    print(
        f"{title}: {geometric_mean(steps):,.0f} steps, {geometric_mean(seconds):.1f} s,",
        f"{failed.sum():.0f} failed",
        flush=True,
    )
    return geometric_mean(seconds)


def control(given):
    for name in given.only or CONTROL:
        for kind in given.advice:
            report(f"{name}, {kind}", functools.partial(solve, name, kind), given.seeds)


def cpu(given):
    ratios = [
        report(f"{name}, headstart", functools.partial(solve, name, "none"), given.seeds)
        / report(f"{name}, DQN", functools.partial(solve_by_dqn, name), given.seeds)
        for name in given.only or CONTROL
    ]
    print(f"CPU time against DQN: {np.round(ratios, 2)}, geometric mean {geometric_mean(ratios):.2f}")


def close_gaps(makers, given):
    """The gap is 0 at the rule's return and 1 at the optimum's, on the same episodes."""
    for name in given.only or makers:
        env, gaps = makers[name](), []
        inner = env.unwrapped
        features = dict.fromkeys(env.observation_space) | getattr(inner, "NAMES", {})
        episodes = getattr(inner, "EPISODES", 100)
        rule, best = (
            score(env, lambda seen, _, each=each: each(seen), episodes) for each in (inner.rule, inner.best)
        )
        for seed in given.seeds:
            problem = hs.load_problem(makers[name](), discount=0.99, features=features)
            began = time.process_time()
            run = hs.learn(problem, advice=inner.rule, steps=given.steps, seed=seed, checkpoints=1)
            seconds = time.process_time() - began
            gaps.append((score(env, run.to_policy(), episodes) - rule) / (best - rule))
            print(f"  {name}, seed {seed}: {gaps[-1]:.3f}, {seconds:.0f} s", flush=True)
        print(
            f"{name}: {np.mean(gaps):.2f} of the gap in {given.steps:,} steps, least {min(gaps):.2f}",
            flush=True,
        )


def operations(given):
    close_gaps({name: lambda make=make: timed(make()) for name, make in OPERATIONS.items()}, given)


def unseen(given):
    close_gaps(UNSEEN, given)


def never_worse(given):
    """How far the policy ever falls below good advice: Gymnasium's heuristic on the lander."""
    env = gymnasium.make("LunarLander-v3")
    rule = functools.partial(heuristic, env.unwrapped)
    advised = score(env, lambda seen, _: rule(seen), 100)
    for seed in given.seeds:
        run = hs.learn(hs.load_problem("LunarLander-v3"), advice=rule, steps=given.steps, seed=seed)
        learnt = {
            each.weights["values.layers.0"].tobytes(): each
            for each in run.history.policies[0]
            if hasattr(each, "weights")
        }
        leads = [round(score(env, each, 100) - advised) for each in learnt.values()]
        print(
            f"seed {seed}: the advice earns {advised:.0f}; the policies that replaced it lead by {leads}",
            flush=True,
        )


def on_the_job(given):
    """The total reward under max_loss=0.05, against what the rule earns in as many steps."""
    for name in given.only or ("pumps", "battery"):
        env = timed(OPERATIONS[name]())
        rate = score(env, lambda seen, _, env=env: env.unwrapped.rule(seen), 300) / 480
        for seed in given.seeds:
            agent = hs.Agent(timed(OPERATIONS[name]()), advice=env.unwrapped.rule, seed=seed, max_loss=0.05)
            totals = np.fromiter(play(agent, env, seed), float, given.steps).cumsum()
            due = rate * np.arange(1, given.steps + 1)
            leads = ((totals - due) / abs(due))[10 * 480 :]
            print(
                f"{name}, seed {seed}: lead at worst {leads.min():.1%}, at the end {leads[-1]:.1%}",
                flush=True,
            )


def scaling(given):
    problem = hs.load_problem(timed(OPERATIONS["pumps"]()))
    hs.learn(problem, steps=100)
    for steps in given.steps, 10 * given.steps:
        tracemalloc.start()
        began = time.process_time()
        hs.learn(problem, steps=steps)
        seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{steps:,} steps: {seconds:.0f} s, {peak / 1e6:.0f} MB of arrays at most", flush=True)


PARTS = {each.__name__: each for each in (control, cpu, operations, unseen, never_worse, on_the_job, scaling)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--only", nargs="+", help="the names of problems")
    parser.add_argument("--advice", nargs="+", default=["none", "rule", "reversed"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--steps", type=int, default=20_000, help="where the measure has a fixed length")
    arguments = parser.parse_args()
    arguments.seeds = range(arguments.first, arguments.first + arguments.seeds)
    PARTS[arguments.part](arguments)
