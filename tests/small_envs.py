"""Small Gymnasium environments that several test files share."""

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete


class Plain(gymnasium.Wrapper):
    """Changes nothing, but could have: so what it wraps is stepped live."""


class Scripted(gymnasium.Env):
    """Follows `move(observation, action) -> (observation, reward, terminated)`, and notes each action."""

    def __init__(self, observations, actions, move, start=0, info=lambda _: {}):
        self.observation_space, self.action_space = observations, actions
        self.move, self.start, self.info, self.received = move, start, info, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.now = self.start
        return self.now, self.info(self.now)

    def step(self, action):
        self.received.append(action)
        self.now, reward, terminated = self.move(self.now, action)
        return self.now, reward, terminated, False, self.info(self.now)


class Moody(gymnasium.Env):
    """Draws new legal actions at every step, and refuses the others. Higher actions pay more."""

    observation_space, action_space = Discrete(3), Discrete(4)

    def __init__(self, way="action_mask"):
        self.way = way
        if way == "action_masks":
            self.action_masks = self.current_mask

    def current_mask(self):
        return self.mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._draw()

    def step(self, action):
        assert self.mask[action], "an illegal action was sent"
        state, info = self._draw()
        return state, float(action), self.np_random.random() < 0.1, self.np_random.random() < 0.05, info

    def _draw(self):
        self.mask = self.np_random.integers(1, 16) >> np.arange(4) & 1
        told = {
            "action_mask": self.mask.astype(np.int8),
            "admissible_actions": np.flatnonzero(self.mask).tolist(),
        }
        return self.np_random.integers(3), {self.way: told[self.way]} if self.way in told else {}
