"""The exact value of a policy on a table."""

from typing import Any

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.problems.table import Table


def policy_values(table: Table, policy: Ints | Floats, discount: float, horizon: int | None = None) -> Floats:
    """The value of each state, for an action in each state or states x actions probabilities."""
    return _values(table, policy, table.reward, discount, horizon)


def start_values(table: Table, policies: Ints, discount: float, horizon: int | None = None) -> Floats:
    """The value from the start of each row of `policies`."""
    return np.array([from_start(table, policy_values(table, each, discount, horizon)) for each in policies])


def ending_chance(table: Table, policy: Ints | Floats) -> float:
    """The probability that an episode ever ends."""
    return from_start(table, _values(table, policy, table.done.astype(np.float64), 1.0, None))


def from_start(table: Table, values: Floats) -> float:
    starts = np.flatnonzero(table.start)
    return float(table.start[starts] @ values[starts])


def _values(table: Table, policy: Any, reward: Floats, discount: float, horizon: int | None) -> Floats:
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import spsolve

    n = table.n_states
    state, action = np.divmod(table.pair, table.n_actions)
    chance = table.probability * (policy[state] == action if policy.ndim == 1 else policy[state, action])
    pay = np.bincount(state, chance * reward, n)
    on = (chance > 0) & ~table.done
    moves = sparse.csr_array((discount * chance[on], (state[on], table.next_state[on])), (n, n))
    values = np.zeros(n)
    if horizon is not None:
        for _ in range(horizon):
            values = pay + moves @ values
        return values
    inner = np.arange(n)
    if discount == 1:
        count, part = connected_components(moves, connection="strong")
        leaves = (chance > 0) & (table.done | (part[state] != part[table.next_state]))
        closed = np.bincount(part[state[leaves]], minlength=count) == 0
        paid = np.bincount(part, pay, count)
        values = np.where(closed & (paid != 0), np.copysign(np.inf, paid), 0)[part]
        while (spread := np.where(np.isfinite(values), moves @ values, values)).any():
            if np.array_equal(spread, values, equal_nan=True):
                break
            values = spread
        inner = np.flatnonzero(~closed[part] & np.isfinite(values))
    if len(inner):
        values[inner] = spsolve((sparse.eye_array(len(inner)) - moves[inner][:, inner]).tocsc(), pay[inner])
    return values
