"""Times `hs.solve` against QuantEcon's best method, and the scoring of policies.

    python benchmarks/solving.py

Both solvers are asked for the same accuracy, and their values must agree. Each headstart call gets a
fresh problem, and QuantEcon's time leaves out building its model.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse
from inputs import random_table
from quantecon.markov import DiscreteDP
from timing import back_to_back, use_one_core

import headstart as hs
from headstart.dynamic_programming.policy_values import start_values

TOLERANCE = 1e-10  # the default of hs.solve, as a share of the largest value
SMALL = 5000  # states; such a table is timed more often


def maze(walls, slip, side=300):
    """Corner to corner at a cost of 1 a step. A move slips to either side."""
    cells = np.arange(side * side)
    row, column = np.divmod(cells, side)
    near_corner = (row + column < 5) | (row + column > 2 * side - 7)
    is_wall = (np.random.default_rng(0).random(len(cells)) < walls) & ~near_corner
    ways = (0, -1), (1, 0), (0, 1), (-1, 0)
    to = np.stack([(row + y).clip(0, side - 1) * side + (column + x).clip(0, side - 1) for y, x in ways], 1)
    to = np.where(is_wall[to], cells[:, None], to)
    to[-1] = cells[-1]
    go = [scipy.sparse.csr_array((np.ones(len(cells)), (cells, way)), (len(cells),) * 2) for way in to.T]
    transitions = [(1 - slip) * go[way] + slip / 2 * (go[way - 1] + go[way - 3]) for way in range(4)]
    return hs.Problem.from_arrays(transitions, np.where(cells < cells[-1], -1.0, 0.0), discount=0.99)


def peer_model(problem):
    """The same table for QuantEcon, with one more state to absorb the endings, if there are any."""
    table, (states, actions) = problem.table, problem.shape
    extra = int(table.done.any())
    pairs = np.arange(states * actions + extra)
    target = np.where(table.done, states, table.next_state)
    places = np.append(table.pair, pairs[states * actions :]), np.append(target, np.full(extra, states))
    probabilities = np.append(table.probability, np.ones(extra))
    transitions = scipy.sparse.csr_matrix((probabilities, places), (len(pairs), states + extra))
    rewards = np.bincount(table.pair, table.probability * table.reward, len(pairs))
    return DiscreteDP(rewards, transitions, problem.discount, pairs // actions, pairs % actions)


def compare(name, problem, others=("vi",)):
    """Modified policy iteration is always tried; `others` leaves out methods that would take very long."""
    model, values = peer_model(problem), hs.solve(problem).values
    epsilon = 2 * TOLERANCE * np.abs(values).max()  # QuantEcon's values are within half of its epsilon

    def peer(options):
        most = 100 if options["method"] == "pi" else 100_000  # its policy iteration can cycle among ties
        return lambda _: model.solve(epsilon=epsilon, max_iter=most, **options)

    methods = [{"method": "mpi", "k": k} for k in (5, 10, 20, 50)] + [{"method": each} for each in others]
    is_small = problem.n_states <= SMALL
    trials = back_to_back(*map(peer, methods), repeats=5 if is_small else 1)
    best = methods[np.argmin(trials)]
    np.testing.assert_allclose(peer(best)(0).v[: problem.n_states], values, rtol=0, atol=epsilon)

    def solve_afresh(_):
        hs.solve(replace(problem, dynamics=replace(problem.table)))

    ours, theirs = back_to_back(solve_afresh, peer(best), repeats=101 if is_small else 5)
    method = ", k=".join(map(str, best.values()))
    print(f"{name:<28}{ours * 1e3:>10.2f}{theirs * 1e3:>12.2f}{theirs / ours:>8.1f}x  {method}", flush=True)


def score(name):
    """Microseconds for each of a learning curve's 21 policies, which are right in 9 states of 10."""
    problem, random = hs.load_problem(name), np.random.default_rng(0)
    shape = 21, problem.n_states
    wrong = random.integers(problem.n_actions, size=(102, *shape))
    curves = np.where(random.random(wrong.shape) < 0.1, wrong, hs.solve(problem).policy)
    seconds = back_to_back(
        lambda repeat: start_values(problem.table, curves[repeat], 0.99),
        lambda repeat: start_values(problem.table, curves[repeat], 1.0, 200),
        repeats=len(curves) - 1,
    )
    print(f"{name:<28}{seconds[0] / 21 * 1e6:>14.1f}{seconds[1] / 21 * 1e6:>14.1f}")


if __name__ == "__main__":
    use_one_core()
    print(f"{'Solving, ms':<28}{'headstart':>10}{'QuantEcon':>12}{'ratio':>9}  its best method")
    compare("Taxi", hs.load_problem("Taxi-v4"), others=["vi", "pi"])
    compare("random, 100,000 x 8 x 5", random_table(100_000, 8, 5), others=[])
    compare("random, 120,000 x 6 x 5", random_table(120_000, 6, 5), others=[])
    compare("maze, 300 x 300", maze(walls=0.25, slip=0))
    compare("slippery maze, 300 x 300", maze(walls=0.25, slip=0.2))
    compare("slippery field, 300 x 300", maze(walls=0, slip=0.2))
    print(f"\n{'Scoring a policy, µs':<28}{'discount 0.99':>14}{'200 steps':>14}")
    for name in "Taxi-v4", "CliffWalking-v1", "FrozenLake8x8-v1":
        score(name)
