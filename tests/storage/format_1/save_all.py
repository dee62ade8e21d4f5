"""Wrote the files in this folder, and what they should give. It is for commit 646181e, and no later one."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd

import headstart as hs

HERE = Path(__file__).parent
lake, pole, blackjack = map(hs.load_problem, ("FrozenLake-v1", "CartPole-v1", "Blackjack-v1"))
rules = pd.DataFrame({"row": ["<2", "*"], "action": ["down", "right"]})
log = pd.DataFrame(
    {"state": [0, 14], "action": [1, 2], "reward": [0, 1], "next_state": [4, 15], "done": [0, 1]}
)
expected = {}

ensemble = hs.QLearning(guidance=hs.Ensemble([hs.Sarsa()] * 2))
runs = {
    "sarsa": hs.learn(lake, hs.SarsaLambda(epsilon=hs.Decay(1, 0.99)), advice=rules, steps=3000, seed=1),
    "ensemble": hs.learn(lake, ensemble, advice=rules, steps=3000, seed=2),
    "default": hs.learn(lake, advice=[rules, log], steps=3000, seed=3),
    "binned": hs.learn(pole, hs.QLearning(), advice=lambda seen: int(seen[2] > 0), steps=1000, seed=4),
    "binned_default": hs.learn(pole, advice=lambda seen: int(seen[2] > 0), steps=500, seed=4),
}
for name, run in runs.items():
    run.save(HERE / f"run_{name}.npz")
    later = run.resume(steps=500)
    expected[name] = {
        "policy": run.policy.tolist(),
        "q": run.q.sum(),
        "curve": run.curve["value"].tolist(),
        "later_q": later.q.sum(),
    }

for name, learner in {"q_learning": hs.QLearning(), "default": None}.items():
    env = gymnasium.make("Blackjack-v1")
    agent = hs.Agent(blackjack, learner, advice=lambda hand: "stick" if hand[0] >= 17 else "hit")
    observation, _ = env.reset(seed=0)
    for _ in range(300):
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        agent.observe(observation, reward, terminated, truncated)
        observation = env.reset()[0] if terminated else observation
    action = agent.act(observation)
    agent.save(HERE / f"agent_{name}.npz")
    expected[f"agent_{name}"] = {
        "policy": agent.policy.tolist(),
        "q": agent.q.sum(),
        "observation": observation,
        "action": action,
    }

runs["default"].to_policy().save(HERE / "policy.npz")
runs["binned"].to_policy().save(HERE / "policy_binned.npz")
observations = np.random.default_rng(0).normal(size=(100, 4)) * [1, 1, 0.1, 1]
expected["binned"]["actions"] = [runs["binned"].to_policy()(each) for each in observations]

hs.compare(lake, rules, steps=1000, seeds=3, out=HERE / "comparison")
for bulky in (HERE / "comparison").glob("*"):
    if bulky.suffix in (".png", ".html"):
        bulky.unlink()
arms = {
    "plain": hs.Arm(hs.QLearning()),
    "advised": hs.Arm(hs.QLearning(guidance=hs.QPrior(0.5)), rules),
    "default": hs.Arm(advice=rules),
}
hs.study(lake, arms, steps=1000, seeds=3, checkpoints=4, out=HERE / "study")
built_in = {name: hs.load_problem(name) for name in ("tetris", "tetris-window", "gamble", "cliff")}
hs.study(built_in, {"plain": arms["plain"]}, steps=200, seeds=2, checkpoints=1, out=HERE / "study_built_in")
live = {"plain": arms["plain"], "advised": hs.Arm(hs.QLearning(), lambda seen: int(seen[2] > 0))}
hs.study(pole, live, steps=200, seeds=2, checkpoints=1, out=HERE / "study_live")
for lock in HERE.glob("*/.lock"):
    lock.unlink()
(HERE / "expected.json").write_text(json.dumps(expected) + "\n")
