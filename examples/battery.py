"""A battery that trades power by the hour, and the three rules that run it today.

headstart refine examples/battery.py:problem --advice examples/battery_rules.csv
"""

import math
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

import headstart as hs

HOLD, BUY, SELL = range(3)


class Battery(gymnasium.Env):
    """It holds six units. The price has a daily cycle and lasting shocks, and a sale loses a tenth."""

    observation_space = Dict(charge=Discrete(7), hour=Discrete(24), price=Box(-np.inf, np.inf, ()))
    action_space = Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.charge, self.hour, self.shock = 0, 0, self.np_random.normal(0, 11)
        return self.observe(), {}

    def step(self, action):
        profit = 0.0
        if action == BUY and self.charge < 6:
            self.charge, profit = self.charge + 1, -self.price()
        elif action == SELL and self.charge > 0:
            self.charge, profit = self.charge - 1, 0.9 * self.price()
        self.hour, self.shock = (self.hour + 1) % 24, 0.9 * self.shock + self.np_random.normal(0, 5)
        return self.observe(), profit, False, False, {}

    def price(self):
        daily, twice_daily = math.cos(math.pi * (self.hour - 4) / 12), math.cos(math.pi * (self.hour - 2) / 6)
        return 45 - 14 * daily - 9 * twice_daily + self.shock

    def observe(self):
        return {"charge": self.charge, "hour": self.hour, "price": np.asarray(self.price(), np.float32)}


def problem():
    """An episode is a week."""
    return hs.load_problem(Battery(), actions=["hold", "buy", "sell"], time_limit=168)


if __name__ == "__main__":
    print(hs.evaluate(problem(), Path(__file__).with_name("battery_rules.csv"), episodes=100))
