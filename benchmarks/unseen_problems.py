"""Problems kept out of the tuning. Each is in odd units, with features that mean nothing."""

from functools import cached_property
from typing import ClassVar

import gymnasium as gym
import numpy as np
from feature_problems import timed
from gymnasium.spaces import Box, Dict, Discrete
from scipy.stats import norm, poisson

NUMBER = Box(-1e12, 1e12, (), np.float64)


class Cluttered(gym.Env):
    """Adds heavy-tailed noise, two random walks, a constant and a random label to the real features."""

    NAMES: ClassVar = {"label": ["red", "green", "blue"]}

    def __init__(self, actions, **real):
        clutter = dict.fromkeys(("noise", "walk", "other_walk", "constant"), NUMBER) | {"label": Discrete(3)}
        self.observation_space, self.action_space = Dict([*real.items(), *clutter.items()]), Discrete(actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.walks = self.np_random.normal(size=2)
        self.start(self.np_random)
        return self._seen(), self.info()

    def step(self, action):
        reward, ended = self.move(action, self.np_random)
        self.walks += self.np_random.normal(0, 0.1, 2)
        return self._seen(), float(reward), bool(ended), False, self.info()

    def info(self):
        return {}

    def _seen(self):
        noise, label = 1e5 * self.np_random.standard_t(3), int(self.np_random.integers(3))
        walks = {"walk": 1e-4 * self.walks[0], "other_walk": 1e6 + self.walks[1]}
        return self.real() | {"noise": noise, **walks, "constant": 7.0, "label": label}


class Tickets(Cluttered):
    """Sell 20 seats in 30 days, at one of five prices in cents. It ends when either runs out."""

    EPISODES = 1000
    PRICES = np.array([6000, 9000, 12000, 16000, 22000])
    DEMAND = 4 * np.exp(-PRICES / 7000)

    def __init__(self):
        super().__init__(5, seats=Discrete(21), seconds_left=NUMBER)

    def start(self, rng):
        self.seats, self.days = int(rng.integers(5, 21)), 30

    def real(self):
        return {"seats": self.seats, "seconds_left": 86400.0 * self.days}

    def move(self, action, rng):
        sold = min(int(rng.poisson(self.DEMAND[action])), self.seats)
        self.seats, self.days = self.seats - sold, self.days - 1
        return sold * self.PRICES[action], self.seats == 0 or self.days == 0

    def rule(self, seen):
        return 2 if seen["seconds_left"] > 10 * 86400 else 1

    @cached_property
    def plan(self):
        seats, values, plan = np.arange(21)[:, None], np.zeros(21), [None]
        sold, chances = np.minimum(np.arange(30), seats), poisson.pmf(np.arange(30)[:, None], self.DEMAND)
        for _ in range(30):
            q = sold @ chances * self.PRICES + values[seats - sold] @ chances
            values, plan = q.max(1), [*plan, q.argmax(1)]
        return plan

    def best(self, seen):
        return int(self.plan[round(seen["seconds_left"] / 86400)][seen["seats"]])


class Admission(Cluttered):
    """Turn a job away, queue it, or queue it with a hired hand. A full queue takes no more: a mask."""

    NAMES: ClassVar = Cluttered.NAMES | {"job": ["small", "large", "medium"]}
    FEES, ROOM, SERVICE, HIRE, WAITING = np.array([2.0, 12.0, 5.0]), 15, (0.35, 0.35, 0.7), 3.0, 0.25
    STEPS_THAT_MATTER = 300  # at a discount of 0.95, as the rewards' level dwarfs their spread
    discount = 1.0  # that `best` plans for

    def __init__(self):
        super().__init__(3, queue=Discrete(self.ROOM + 1), job=Discrete(3))

    def start(self, rng):
        self.queue, self.job = int(rng.integers(self.ROOM + 1)), int(rng.integers(3))

    def real(self):
        return {"queue": self.queue, "job": self.job}

    def info(self):
        return {"action_mask": self.legal_in(self.real())}

    def legal_in(self, seen):
        return np.array([True, *[seen["queue"] < self.ROOM] * 2])

    def move(self, action, rng):
        if action and self.queue == self.ROOM:
            raise ValueError("the queue is full")
        reward = (action > 0) * self.FEES[self.job] - (action == 2) * self.HIRE - self.WAITING * self.queue
        self.queue = max(self.queue + (action > 0) - int(rng.random() < self.SERVICE[action]), 0)
        self.job = int(rng.integers(3))
        return 1e-6 * (reward + 500), False

    def rule(self, seen):
        return int(seen["queue"] < 6)

    @cached_property
    def plan(self):
        queue, job, action = np.ix_(range(self.ROOM + 1), range(3), range(3))
        reward = (action > 0) * self.FEES[job] - (action == 2) * self.HIRE - self.WAITING * queue
        joined, served, values = queue + (action > 0), np.array(self.SERVICE), np.zeros(self.ROOM + 2)
        for _ in range(3000):
            later = served * values[np.maximum(joined - 1, 0)] + (1 - served) * values[joined]
            q = reward + self.discount * later
            q = np.where(joined > self.ROOM, -np.inf, q)
            values[:-1] = q.max(2).mean(1)
        return q.argmax(2)

    def best(self, seen):
        return int(self.plan[seen["queue"], seen["job"]])


class Reservoir(Cluttered):
    """Release water for power, which pays more at a higher level. Running dry or over ends the episode."""

    RELEASES = np.array([0.0, 0.03, 0.06, 0.12])
    discount = 0.99  # that `best` plans for

    def __init__(self):
        super().__init__(4, litres=NUMBER, inflow=NUMBER)

    def start(self, rng):
        self.level, self.wet = rng.uniform(0.3, 0.7), rng.normal()

    def real(self):
        return {"litres": 4e9 * self.level, "inflow": 0.002 + 1e-4 * self.wet}

    def outcome(self, level, wet, release):
        after = level + 0.04 * np.exp(0.5 * wet) - release
        ended = (after < 0) | (after > 1)
        return after, np.where(ended, -300.0, 40 * np.sqrt(release) * (0.2 + level)), ended

    def move(self, action, rng):
        self.level, reward, ended = self.outcome(self.level, self.wet, self.RELEASES[action])
        self.wet = 0.8 * self.wet + 0.6 * rng.normal()
        return reward, ended

    def rule(self, seen):
        return 3 if seen["litres"] > 2e9 else 1

    @cached_property
    def plan(self):
        levels, wet = np.linspace(0, 1, 401), np.linspace(-4, 4, 41)
        moves = norm.pdf(wet, 0.8 * wet[:, None], 0.6)
        after, reward, ended = self.outcome(*np.ix_(levels, wet, self.RELEASES))
        rows, values = np.round(400 * after.clip(0, 1)).astype(int), np.zeros((401, 41))
        for _ in range(600):
            later = (values @ moves.T / moves.sum(1))[rows, np.arange(41)[:, None]]
            q = reward + self.discount * ~ended * later
            values = q.max(2)
        return q.argmax(2)

    def best(self, seen):
        wet = np.clip((seen["inflow"] - 0.002) / 1e-4, -4, 4)
        return int(self.plan[round(seen["litres"] / 1e7), round(5 * (wet + 4))])


UNSEEN = {
    "tickets": Tickets,
    "admission": lambda: timed(Admission(), 200),
    "reservoir": lambda: timed(Reservoir(), 200),
}
