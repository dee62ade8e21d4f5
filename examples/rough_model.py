"""A rough model as prior knowledge.

`tetris` cannot be solved exactly, because its field has no top. `tetris-window` keeps only the top two
rows. That is wrong whenever a cleared line uncovers older rows, but it is a table.
Its values then give a learner on the real game a head start.

python examples/rough_model.py
"""

import numpy as np

import headstart as hs

GAMES, ROUNDS, SEEDS = 100, 20, 3

tetris = hs.load_problem("tetris")
solution = hs.solve(hs.load_problem("tetris-window"))
values = hs.load_advice(solution, tetris, kind="q", name="rough model")

prior = hs.QPrior(1)  # start from the model's values as they stand
arms = {
    "the paper's Sarsa(0), no advice": hs.Arm(
        hs.Sarsa(hs.VisitCount(1), hs.VisitCount(0.9), initial_q=(0, 1))
    ),
    "optimistic Q-learning, no advice": hs.Arm(hs.QLearning(hs.VisitCount(1, 0.6), 0, initial_q=4)),
    "Q-learning from the model's values": hs.Arm(hs.QLearning(0.01, 0, guidance=prior), values),
    "the model's policy, unchanged": hs.Arm(hs.QLearning(0, 0, guidance=prior), values),
}
results = hs.study(tetris, arms, episodes=ROUNDS * GAMES, checkpoints=ROUNDS, seeds=SEEDS, evaluate=False)

print(f"{'Lines per game (about 200 at most)':36} round 1  round {ROUNDS}")
for arm in arms:
    lines = np.diff(results.runs(arm).score).mean(axis=0) / GAMES
    print(f"{arm:36} {lines[0]:7.1f} {lines[-1]:9.1f}")
