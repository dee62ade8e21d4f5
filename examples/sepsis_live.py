"""Learn on ICU-Sepsis by stepping it live. This is a benchmark, and no medical guidance.

The learner sees only its own steps and the admissible actions. The package's tables serve only to
score the policy exactly.

pip install icu-sepsis
python examples/sepsis_live.py [--episodes 100000] [--seed 0]
"""

import argparse

import gymnasium
import icu_sepsis  # noqa: F401 (registers the environment)

import headstart as hs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--episodes", type=int, default=2000)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

live = hs.load_problem("Sepsis/ICU-Sepsis-v2", discount=1)
run = hs.learn(live, episodes=options.episodes, seed=options.seed, checkpoints=1)

env = gymnasium.make("Sepsis/ICU-Sepsis-v2").unwrapped
moves, rewards, start = (env.dynamics[name] for name in ("tx_mat", "r_mat", "d_0"))
goes_on = env.expert_policy.sum(axis=1) > 0
table = hs.Problem.from_arrays(
    (moves * goes_on[:, None, None]).swapaxes(0, 1), (moves * rewards).sum(axis=2), discount=1, start=start
)
policies = {"clinicians": env.expert_policy, f"after {run.episodes:,} episodes": run, "best": hs.solve(table)}
for name, policy in policies.items():
    print(f"Survival, {name}: {hs.evaluate(table, policy).value:.4f}")
print("ICU-Sepsis is a benchmark. Nothing here is medical guidance.")
