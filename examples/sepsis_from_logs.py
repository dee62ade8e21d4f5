"""A better policy from logs alone, on ICU-Sepsis. This is a benchmark, and no medical guidance.

ICU-Sepsis is a table estimated from patient records. This script simulates logs of its clinicians'
policy, gives `improve` nothing but a log, and works out the exact survival of the result.

pip install icu-sepsis
python examples/sepsis_from_logs.py [--episodes 1000 10000 100000] [--draws 5]
"""

import argparse

import gymnasium
import icu_sepsis  # noqa: F401 (registers the environment)
import numpy as np
import pandas as pd

import headstart as hs

env = gymnasium.make("Sepsis/ICU-Sepsis-v2").unwrapped
moves, rewards, start = (env.dynamics[name] for name in ("tx_mat", "r_mat", "d_0"))
clinicians = env.expert_policy
is_over = clinicians.sum(axis=1) == 0  # death, survival, and the state after both
sepsis = hs.Problem.from_arrays(
    (moves * ~is_over[:, None, None]).swapaxes(0, 1), (moves * rewards).sum(axis=2), discount=1, start=start
)


def simulate(episodes, rng):
    """A log of the clinicians' policy. All episodes take each step together."""

    def draw(chances):
        sums = chances.cumsum(axis=1)
        return (sums < rng.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1)

    steps = []
    for state in np.array_split(rng.choice(len(start), episodes, p=start), 1 + episodes // 5000):
        while len(state):
            action = draw(clinicians[state])
            after = draw(moves[state, action])
            step = {"state": state, "action": action, "reward": rewards[state, action, after]}
            steps.append(pd.DataFrame({**step, "next_state": after, "done": is_over[after]}))
            state = after[~is_over[after]]
    return pd.concat(steps, ignore_index=True)


def survival(better):
    """In a state that the log never visited, the clinicians go on as before."""
    rows, policy = better.to_frame(), clinicians.copy()
    policy[rows["state"]] = 0
    policy[rows["state"], rows["action"]] = rows["probability"]
    return hs.evaluate(sepsis, policy).value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--draws", type=int, default=1, help="how many logs of each size")
    options = parser.parse_args()
    print("ICU-Sepsis is a benchmark. Nothing here is medical guidance.")
    usual, best = hs.evaluate(sepsis, clinicians).value, hs.solve(sepsis).value
    print(f"Survival: clinicians {usual:.4f}, optimal {best:.4f}")
    for episodes in options.episodes:
        logs = (simulate(episodes, np.random.default_rng(seed)) for seed in range(options.draws))
        results = [hs.improve(log, discount=1) for log in logs]
        values, changes = list(map(survival, results)), np.mean([len(each.changes) for each in results])
        spread = f" ({min(values):.4f} to {max(values):.4f})" if len(values) > 1 else ""
        print(
            f"From {episodes:7,} episodes: {np.mean(values):.4f}{spread}, with {changes:.0f} states changed"
        )
    print(f"\nThe changes that matter most:\n{results[0].changes.head().round(3).to_string(index=False)}")


if __name__ == "__main__":
    main()
