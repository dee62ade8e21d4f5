"""A small live environment. Scripts under test paste this source, so that the class is in `__main__`."""

import os
import time
from pathlib import Path

import gymnasium


class Corridor(gymnasium.Env):
    def __init__(self, prize=1.0):
        self.observation_space, self.action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.place, {}

    def step(self, action):
        if folder := os.environ.get("CORRIDOR_PIDS"):  # a test is watching who steps it
            Path(folder, str(os.getpid())).touch()
            if len(list(Path(folder).iterdir())) < int(os.environ.get("CORRIDOR_CROWD", "0")):
                time.sleep(0.002)  # leaves work for the others, however slowly they start
        forward = (action == 1) != (self.np_random.random() < 0.2)
        self.place = max(self.place + (1 if forward else -1), 0)
        return self.place, self.prize * (self.place == 4), self.place == 4, False, {}
