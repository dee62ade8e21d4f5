"""Slow and plain answers, by dense linear algebra, and tables to ask them about."""

import itertools

import numpy as np
from hypothesis import strategies as st
from tables import problem_of

import headstart as hs
from headstart.problems.labels import Labels
from headstart.problems.tables.table import Table


@st.composite
def small_problems(draw, discounts, rewards=(-2, -1, 0, 0, 0, 0.5, 3), most_states=5):
    """Tables full of ties, loops, missing pairs, repeated outcomes and states that never end."""
    states, actions = draw(st.integers(1, most_states)), draw(st.integers(1, 3))
    outcome = st.tuples(
        st.integers(0, states - 1),
        st.integers(1, 3),
        st.sampled_from(rewards),
        st.sampled_from([False] * 5 + [True]),
    )
    rows = []
    for state, action in np.ndindex(states, actions):
        outcomes = draw(st.lists(outcome, min_size=action == 0, max_size=3))
        total = sum(weight for _, weight, _, _ in outcomes)
        rows += [(state, action, to, weight / total, reward, done) for to, weight, reward, done in outcomes]
    return problem_of(rows, discount=draw(st.sampled_from(discounts)))


def every_policy(problem):
    return np.array(list(itertools.product(*map(np.flatnonzero, problem.legal))))


def dense(table):
    """States x actions x states chances of going on, and states x actions expected rewards."""
    transitions = np.zeros((table.legal.size, table.n_states))
    np.add.at(transitions, (table.pair, table.next_state), table.probability * ~table.done)
    reward = np.bincount(table.pair, table.probability * table.reward, table.legal.size)
    return transitions.reshape(*table.legal.shape, -1), reward.round(14).reshape(table.legal.shape)


def dense_chain(table, policy):
    transitions, reward = dense(table)
    weights = np.eye(table.n_actions)[policy] if policy.ndim == 1 else policy
    return np.einsum("sa,sat->st", weights, transitions), (weights * reward).sum(axis=1).round(14)


def dense_values(table, policy, discount, horizon=None):
    transitions, reward = dense_chain(table, policy)
    values = np.zeros(len(reward))
    if horizon is not None:
        for _ in range(horizon):
            values = reward + discount * transitions @ values
        return values
    if discount < 1:
        return np.linalg.solve(np.eye(len(reward)) - discount * transitions, reward)
    reach = np.linalg.matrix_power(np.eye(len(reward)) + transitions, len(reward)) > 0
    ends = transitions.sum(axis=1) < 1 - 1e-9
    closed = (reach <= reach.T).all(axis=1) & ~(reach & ends).any(axis=1)
    for state in np.flatnonzero(closed):
        loop = reach[state]
        balance = np.vstack([(transitions[loop][:, loop] - np.eye(loop.sum())).T, np.ones(loop.sum())])
        gain = np.linalg.lstsq(balance, np.eye(loop.sum() + 1)[-1])[0] @ reward[loop]
        if reward[loop].any():
            values[state] = np.copysign(np.inf, gain) if abs(gain) > 1e-10 else np.nan
    values = np.array([sum(values[reached].tolist()) for reached in reach])
    rest = ~closed & np.isfinite(values)
    values[rest] = np.linalg.solve(np.eye(rest.sum()) - transitions[rest][:, rest], reward[rest])
    return values


def problem_from(next_state, probability, reward, done, discount, start=0):
    """A problem from arrays that broadcast to states x actions x outcomes."""
    states, actions, _ = next_state.shape
    state, action, _ = np.indices(next_state.shape)
    given = {"probability": probability, "reward": reward, "done": done}
    columns = {"state": state, "action": action, "next_state": next_state, **given}
    flat = {name: np.broadcast_to(column, next_state.shape).ravel() for name, column in columns.items()}
    table = Table.from_outcomes((states, actions), start=np.arange(states) == start, **flat)
    labels = Labels.numbered("state", states), Labels.numbered("action", actions)
    return hs.Problem("test", *labels, table, discount)


def well_mixed(states, discount, actions=4, successors=5, ending=0.0, scale=1.0):
    random, shape = np.random.default_rng(states), (states, actions, successors)
    reward = scale * (random.random((states, actions, 1)) - (1 if discount == 1 else 0.5))
    chances = random.dirichlet(np.ones(successors), shape[:2])
    return problem_from(
        random.integers(states, size=shape), chances, reward, random.random(shape) < ending, discount
    )


def corridor(states, slip, discount, step=-1.0, prize=0.0, back_door=False):
    """Action 0 goes left and 1 right, to the exit. States are numbered at random."""
    place = np.arange(states)
    left, right = np.maximum(place - 1, 0), np.minimum(place + 1, states - 1)
    to = np.stack([np.stack([left, right], 1), np.stack([right, left], 1)], 1)
    done = (to == states - 1) | (back_door & (to == 0))
    name = np.random.default_rng(0).permutation(states)
    order, reward = np.argsort(name), step + prize * (to == states - 1)
    start = name[states // 2 if back_door else 0]
    return problem_from(name[to][order], [1 - slip, slip], reward[order], done[order], discount, start)


def grid(side, slip, discount, step=-1.0, prize=0.0, holes=0.0):
    """From one corner to the other. A move slips to either side, and a hole ends the episode."""
    row, column = np.divmod(np.arange(side * side), side)
    ways = (0, -1), (1, 0), (0, 1), (-1, 0)
    to = np.stack([(row + y).clip(0, side - 1) * side + (column + x).clip(0, side - 1) for y, x in ways], 1)
    to = np.stack([to, np.roll(to, 1, 1), np.roll(to, -1, 1)], 2)
    goal, hole = to == side * side - 1, np.random.default_rng(side).random(side * side) < holes
    return problem_from(to, [1 - slip, slip / 2, slip / 2], step + prize * goal, goal | hole[to], discount)
