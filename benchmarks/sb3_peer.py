"""Stable-Baselines3's DQN with the RL Zoo's settings for each problem, measured as headstart is."""

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback

NAMES = (
    *("learning_rate", "batch_size", "buffer_size", "learning_starts", "gamma", "target_update_interval"),
    *("train_freq", "gradient_steps", "exploration_fraction", "exploration_final_eps"),
)
ZOO = {  # from DLR-RM/rl-baselines3-zoo: the budget, then NAMES
    "CartPole-v1": (50_000, 2.3e-3, 64, 100_000, 1000, 0.99, 10, 256, 128, 0.16, 0.04),
    "MountainCar-v0": (120_000, 4e-3, 128, 10_000, 1000, 0.98, 600, 16, 8, 0.2, 0.07),
    "Acrobot-v1": (100_000, 6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1),
    "LunarLander-v3": (100_000, 6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1),
}


def budget(name):
    """Twice the Zoo's."""
    return 2 * ZOO[name][0]


def train_dqn(name, seed, watch):
    class Watching(BaseCallback):
        def _on_step(self):
            return watch.goes_on(self.num_timesteps, lambda: act)

    def act(seen, _info):
        return int(model.predict(seen, deterministic=True)[0])

    torch.set_num_threads(1)
    settings = dict(zip(NAMES, ZOO[name][1:], strict=True))
    settings["exploration_fraction"] /= 2  # the same schedule, in a run of twice the length
    model = DQN("MlpPolicy", name, policy_kwargs={"net_arch": [256, 256]}, seed=seed, **settings)
    model.learn(budget(name), Watching())
