"""Q-learning against the tools that users come from, on one core.

    pip install --no-deps bettermdptools tqdm    # its pins clash with ours; Python 3.12 or later
    python benchmarks/familiar.py

Both peers step Gymnasium's environment. headstart is timed on its table, and stepping it as they do.
"""

import time
from collections import defaultdict

import gymnasium
import numpy as np
from bettermdptools.algorithms.rl import RL
from timing import use_one_core

import headstart as hs

EPISODES = 1000


def tutorial_loop(env):
    """Q-learning in the manner of Gymnasium's "Training an Agent" tutorial."""
    random = np.random.default_rng(0)
    q = defaultdict(lambda: np.zeros(env.action_space.n))
    for _ in range(EPISODES):
        state, _ = env.reset()
        over = False
        while not over:
            action = env.action_space.sample() if random.random() < 0.1 else int(np.argmax(q[state]))
            next_state, reward, terminated, truncated, _ = env.step(action)
            target = reward + 0.99 * (not terminated) * np.max(q[next_state])
            q[state][action] += 0.1 * (target - q[state][action])
            state, over = next_state, terminated or truncated


def bettermdptools(env):
    RL(env).q_learning(init_alpha=0.1, min_alpha=0.1, init_epsilon=0.1, min_epsilon=0.1, n_episodes=EPISODES)


def peer_rate(learn, name):
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(name), EPISODES)
    began = time.perf_counter()
    learn(env)
    return sum(env.length_queue) / (time.perf_counter() - began)


def our_rate(name, steps, **options):
    problem = hs.load_problem(name, **options)
    hs.learn(problem, hs.QLearning(), steps=1)
    began = time.perf_counter()
    hs.learn(problem, hs.QLearning(), steps=steps)
    return steps / (time.perf_counter() - began)


def main():
    use_one_core()
    print("| Steps a second | Tutorial loop | bettermdptools | headstart, live | headstart, table |")
    print("|---|---|---|---|---|")
    for name in ("FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4"):
        peers = peer_rate(tutorial_loop, name), peer_rate(bettermdptools, name)
        rates = *peers, our_rate(name, 100_000, table=False), our_rate(name, 10_000_000)
        print(f"| {name} | {' | '.join(f'{rate:,.0f}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
