"""The exact value of a policy on a table.

A policy is an action for each state, or states x actions probabilities. At discount 1 and without a
horizon, one that may never end is worth -inf or +inf if it goes on losing or gaining, the finite sum
if its cycles pay nothing, and NaN if the sum is undefined.
"""

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.chains import Moves
from headstart.dynamic_programming.evaluator import Evaluator, PolicyBatch
from headstart.dynamic_programming.gauss_seidel import Aim
from headstart.errors import InputError
from headstart.problems.tables.table import Table

_CURVE_ACCURACY = 1e-8


def policy_values(table: Table, policy: Ints | Floats, discount: float, horizon: int | None = None) -> Floats:
    """The value of each state."""
    moves, policies = _as_actions(table, policy)
    values: Floats = _values(table, moves, policies, np.arange(table.n_states), discount, horizon, Aim())[0]
    return values


def start_values(table: Table, policies: Ints, discount: float, horizon: int | None = None) -> Floats:
    """The value from the start of each row of `policies`, to the eight digits that a curve can use.

    Only the states that a policy reaches cost time.
    """
    starts = np.flatnonzero(table.start > 0)
    values = _values(table, Moves.of(table), policies, starts, discount, horizon, Aim(_CURVE_ACCURACY))
    return _mean(values, table.start[starts])


def ending_chance(table: Table, policy: Ints | Floats) -> float:
    """The probability that an episode ever ends."""
    moves, policies = _as_actions(table, policy)
    paid_to_end = moves._replace(reward=moves.done.astype(np.float64))
    chances = _values(table, paid_to_end, policies, np.arange(table.n_states), 1.0, None, Aim())
    return min(from_start(table, chances[0]), 1.0)


def from_start(table: Table, values: Floats) -> float:
    """The mean of `values` over the start."""
    starts = np.flatnonzero(table.start)
    return float(_mean(values[starts], table.start[starts]))


def _mean(values: Floats, weights: Floats) -> Floats:
    # Not a matrix product, whose rounding depends on the number of rows.
    with np.errstate(invalid="ignore"):
        means: Floats = (values * weights).sum(axis=-1)
    return means


def _values(
    table: Table, moves: Moves, policies: Ints, roots: Ints, discount: float, horizon: int | None, aim: Aim
) -> Floats:
    """Policies x roots."""
    if policies.shape[1:] != (table.n_states,):
        raise InputError(f"a policy needs an action for each of the {table.n_states:,} states")
    values = np.zeros((len(policies), len(roots)))
    batch = PolicyBatch(np.require(policies, np.int64, ["C", "W"]), roots.astype(np.uint32), values)
    if horizon is None:
        Evaluator(moves, discount).settle(batch, aim)
    else:
        Evaluator(moves, discount).step(batch, max(horizon, 0))
    return values


def _as_actions(table: Table, policy: Ints | Floats) -> tuple[Moves, Ints]:
    """Moves, and a batch of one policy. Probabilities are blended into moves that have a single action."""
    if policy.ndim == 1:
        return Moves.of(table), np.asarray(policy, np.int64)[np.newaxis]
    chance = table.probability * np.repeat(policy.ravel(), np.diff(table.offsets))
    kept = np.flatnonzero(chance > 0)
    offsets = np.searchsorted(kept, table.offsets[:: table.n_actions])
    blend = Moves(1, offsets, table.next_state[kept], chance[kept], table.reward[kept], table.done[kept])
    return blend, np.zeros((1, table.n_states), np.int64)
