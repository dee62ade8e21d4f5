"""Small problems that many tests use."""

import numpy as np

import headstart as hs
from headstart.problems.labels import Labels
from headstart.problems.tables.table import Table


def problem_of(rows, *, discount=0.9, time_limit=None):
    """A problem that starts in state 0, from rows of (state, action, next, probability, reward, done)."""
    state, action, next_state, probability, reward, done = np.array(rows, float).T
    shape = int(max(state.max(), next_state.max())) + 1, int(action.max()) + 1
    table = Table.from_outcomes(
        shape,
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        done=done,
        start=np.arange(shape[0]) == 0,
    )
    states, actions = Labels.numbered("state", shape[0]), Labels.numbered("action", shape[1])
    return hs.Problem("test", states, actions, table, discount, time_limit)


def random_problem(seed, states=6, actions=3, successors=3, discount=0.8):
    """Random moves and rewards, with a small chance of ending and a move to the next state in each."""
    random = np.random.default_rng(seed)
    rows = []
    for state, action in np.ndindex(states, actions):
        targets = [(state + 1) % states, *random.integers(states, size=successors - 1)]
        chances = 0.9 * random.dirichlet(np.full(successors, 3.0))
        reward = random.uniform(-1, 1)
        rows += [(state, action, to, p, reward, False) for to, p in zip(targets, chances, strict=True)]
        rows.append((state, action, 0, 0.1, reward, True))
    return problem_of(rows, discount=discount, time_limit=50)
