"""Logs whose truth is known."""

import copy
from functools import cached_property

import gymnasium as gym
import numpy as np
import pandas as pd
from feature_problems import OPERATIONS, timed
from gymnasium.spaces import Box, Dict, Discrete
from scipy.special import expit
from scipy.stats import norm, poisson
from unseen_problems import Admission, Reservoir, Tickets

STEPS = 120  # in an episode, at most


class Churn(gym.Env):
    """A year of a subscriber: each month do nothing, send an email, or give 20% off."""

    def __init__(self):
        def number(low, high):
            return Box(low, high, (), np.float64)

        self.observation_space = Dict(
            [
                ("month", Discrete(13)),
                ("usage", number(0, 10)),
                ("fee", number(20, 60)),
                ("tickets", Discrete(4)),
            ]
        )
        self.action_space = Discrete(3)

    @staticmethod
    def leaving(usage, tickets, action):
        return expit(
            -0.3
            - 0.6 * usage
            + 0.3 * tickets
            - 0.9 * (action == 2)
            - (action == 1) * np.where(tickets > 0, 0.5, -0.2)
        )

    def _seen(self):
        self.tickets = min(int(self.np_random.poisson(0.5)), 3)
        return {
            "month": self.month,
            "usage": np.asarray(self.usage),
            "fee": np.asarray(self.fee),
            "tickets": self.tickets,
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.month, self.usage, self.fee = 0, self.np_random.uniform(0, 10), self.np_random.uniform(20, 60)
        return self._seen(), {}

    def step(self, action):
        left = bool(self.np_random.random() < self.leaving(self.usage, self.tickets, action))
        reward = (not left) * self.fee * (1 - 0.2 * (action == 2)) - 0.5 * (action == 1)
        self.month, self.usage = (
            self.month + 1,
            min(max(self.usage + self.np_random.normal(0, 0.6), 0.0), 10.0),
        )
        return self._seen(), reward, left or self.month == 12, False, {}

    def rule(self, seen):
        return 2 if seen["usage"] < 2 else 1 if seen["tickets"] >= 2 else 0

    def habit(self, seen):
        """Those about to leave get most of the discounts, so in the log a discount goes with leaving."""
        discount = 0.03 + 0.75 * expit(2 * (3 - seen["usage"]))
        return [0.8 * (1 - discount), 0.2 * (1 - discount), discount]

    @cached_property
    def best_actions(self):
        usage, fee, tickets, action = np.ix_(
            np.linspace(0, 10, 201), np.linspace(20, 60, 9), range(4), range(3)
        )
        edges = np.r_[-np.inf, np.linspace(0.025, 9.975, 200), np.inf]
        moves = np.diff(norm.cdf(edges, usage.reshape(-1, 1), 0.6))
        chances, onward, plan = [*poisson.pmf(range(3), 0.5), poisson.sf(2, 0.5)], np.zeros((201, 9)), []
        for _ in range(12):
            q = (1 - self.leaving(usage, tickets, action)) * (
                fee * (1 - 0.2 * (action == 2)) + onward[..., None, None]
            ) - 0.5 * (action == 1)
            onward, plan = moves @ (q.max(-1) @ chances), [q.argmax(-1), *plan]
        return plan

    def best(self, seen):
        return int(
            self.best_actions[seen["month"]][
                round(20 * float(seen["usage"])), round((float(seen["fee"]) - 20) / 5), seen["tickets"]
            ]
        )


def loosely(env, slack=0.2):
    """The problem's rule, with a random action in this share of the steps."""
    count = env.action_space.n
    return lambda seen: slack / count + (1 - slack) * np.eye(count)[env.unwrapped.rule(seen)]


def sampler(behaviour, seed=0):
    rng = np.random.default_rng(seed)
    return lambda seen: int(np.searchsorted(np.cumsum(behaviour(seen))[:-1], rng.random()))


def make_log(env, behaviour, episodes, seed):
    """A row for each step, with its episode, its place in that, and the action's propensity."""
    rows, act = [], sampler(behaviour, seed)
    env.reset(seed=seed)
    for episode in range(episodes):
        (seen, _), over, step = env.reset(), False, 0
        while not over:
            action = act(seen)
            after, reward, terminated, truncated, _ = env.step(action)
            features = {name: np.asarray(value).item() for name, value in seen.items()}
            rows.append(
                {
                    "episode": episode,
                    "step": step,
                    **features,
                    "action": action,
                    "propensity": behaviour(seen)[action],
                    "reward": reward,
                    "terminated": terminated,
                    "truncated": truncated,
                }
            )
            seen, over, step = after, terminated or truncated, step + 1
    return pd.DataFrame(rows)


def cases():
    """Each name's environment, logging behaviour, discount and number of episodes."""
    churn, others = Churn(), {name: timed(make(), STEPS) for name, make in OPERATIONS.items()}
    for env in others.values():
        env.unwrapped.discount = 0.95
    return {"churn": (churn, churn.habit, 1.0, 12_000)} | {
        name: (env, loosely(env), 0.95, 400) for name, env in others.items()
    }


def held_out_cases():
    """The same for the unseen problems. docs/logs.md says what little of the design they shaped."""
    tickets, admission, reservoir = Tickets(), timed(Admission(), STEPS), timed(Reservoir(), STEPS)
    admission.unwrapped.discount = reservoir.unwrapped.discount = 0.95
    with_room = loosely(admission)
    return {
        "tickets": (tickets, loosely(tickets), 1.0, 2000),
        "admission": (
            admission,
            lambda seen: with_room(seen) if seen["queue"] < Admission.ROOM else [1, 0, 0],
            0.95,
            400,
        ),
        "reservoir": (reservoir, loosely(reservoir), 0.95, 400),
    }


def true_returns(env, policy, discount, episodes):
    """Discounted returns, on episodes that are the same for every policy. It acts on a list of states."""
    returns = np.zeros(episodes)
    envs = [copy.copy(env.unwrapped) for _ in range(episodes)]
    going = {episode: each.reset(seed=10_000 + episode)[0] for episode, each in enumerate(envs)}
    for step in range(getattr(env.unwrapped, "STEPS_THAT_MATTER", STEPS)):
        acted, going = zip(going, policy(list(going.values())), strict=True), {}
        for episode, action in acted:
            seen, reward, terminated, _, _ = envs[episode].step(action)
            returns[episode] += discount**step * reward
            if not terminated:
                going[episode] = seen
        if not going:
            break
    return returns


def one_by_one(policy):
    return lambda states: [policy(seen) for seen in states]
