"""What learning on a live environment costs, as a multiple of the environment's own stepping time.

The yardstick sends the same calls to the same environment from a bare loop. The target is 1.3.

    python benchmarks/live.py [STEPS]
"""

import sys
from itertools import pairwise

import gymnasium
from timing import back_to_back, use_one_core

import headstart as hs

ENVIRONMENTS = [
    ("FrozenLake-v1", {}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"masks": True}),
    ("Blackjack-v1", {}),
    ("CartPole-v1", {}),
]


class Recorder(gymnasium.Wrapper):
    """Notes each call: whether it is a reset, its seed or action, and what it returned."""

    def __init__(self, env):
        super().__init__(env)
        self.calls = []

    def reset(self, *, seed=None, options=None):
        self.calls.append((True, seed, super().reset(seed=seed)))
        return self.calls[-1][-1]

    def step(self, action):
        self.calls.append((False, action, super().step(action)))
        return self.calls[-1][-1]


def measure(name, options, steps):
    """Seconds for the bare loop, for `learn`, and for an `Agent`'s own calls on the same steps."""
    env = gymnasium.Wrapper(gymnasium.make(name))  # under an unknown wrapper, no table is used
    problem, recorder = hs.load_problem(env, **options), Recorder(env)
    hs.learn(hs.load_problem(recorder, **options), hs.QLearning(), steps=steps)

    def bare(_):
        for is_reset, argument, _ in recorder.calls:
            env.reset(seed=argument) if is_reset else env.step(argument)

    def step_by_step(_):
        agent = hs.Agent(problem, hs.QLearning())
        for (*_, before), (is_reset, _, after) in pairwise(recorder.calls):
            if not is_reset:
                agent.act(before[0], before[-1])
                agent.observe(*after)

    return back_to_back(bare, lambda _: hs.learn(problem, hs.QLearning(), steps=steps), step_by_step)


def main(steps=100_000):
    use_one_core()
    print(f"{'':18}{'own µs a step':>15}{'with learn':>12}{'µs to act and observe':>23}")
    for name, options in ENVIRONMENTS:
        bare, learning, stepwise = (seconds / steps * 1e6 for seconds in measure(name, options, steps))
        print(f"{' '.join([name, *options]):18}{bare:15.1f}{learning / bare:11.2f}x{stepwise:23.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
