"""The exact value of a policy on a table.

A policy is an action for each state, or states x actions probabilities. At discount 1 and without a
horizon, one that may never end is worth -inf or +inf if it goes on losing or gaining, the finite sum
if its cycles earn nothing, and NaN if the sum is undefined.
"""

from dataclasses import replace

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.chains import InducedChain, PatchedChain
from headstart.dynamic_programming.extrapolation import (
    CURVE_ACCURACY,
    evaluate_from_start,
    suits_extrapolation,
)
from headstart.dynamic_programming.finite_horizon import FiniteHorizon, evaluate_over_horizon
from headstart.dynamic_programming.gauss_seidel import FULL_ACCURACY, StoppingRule
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.dynamic_programming.policy_evaluation import PolicyEvaluation
from headstart.errors import InputError
from headstart.problems.tables.table import Table
from headstart.progress import Advance


def policy_values(table: Table, policy: Ints | Floats, discount: float, horizon: int | None = None) -> Floats:
    """The value of each state."""
    if policy.ndim == 2:
        table, policy = _averaged(table, policy), np.zeros(table.n_states, np.int64)
    policies, states = _checked(table, policy[np.newaxis]), np.arange(table.n_states, dtype=np.uint32)
    found = _values(table, policies, states, discount, horizon, FULL_ACCURACY, InterruptCheck.of())
    return found.ravel()


def start_values(
    table: Table, policies: Ints, discount: float, horizon: int | None = None, advance: Advance | None = None
) -> Floats:
    """The value from the start of each row of `policies`, to the eight digits that a curve can use.

    Only the states that a policy reaches cost time. No value depends on the other rows.
    """
    policies, starts = _checked(table, policies), np.flatnonzero(table.start > 0).astype(np.uint32)
    values, interrupts = np.full(len(policies), np.nan), InterruptCheck.of(advance)
    if horizon is None and suits_extrapolation(table, discount):
        induced = InducedChain.empty(table, interrupts)
        patched = PatchedChain.empty(table, discount, interrupts)
        evaluate_from_start(induced, patched, policies, starts, table.start, values)
    if (rest := np.isnan(values)).any():
        found = _values(table, policies[rest], starts, discount, horizon, CURVE_ACCURACY, interrupts)
        values[rest] = _mean(found, table.start[starts])
    return values


def ending_chance(table: Table, policy: Ints | Floats) -> float:
    """The probability that an episode ever ends."""
    rewarded_for_ending = replace(table, reward=table.done.astype(np.float64))
    return min(from_start(table, policy_values(rewarded_for_ending, policy, 1.0)), 1.0)


def from_start(table: Table, values: Floats) -> float:
    """The mean of `values` over the start."""
    starts = np.flatnonzero(table.start)
    return float(_mean(values[starts], table.start[starts]))


def _mean(values: Floats, weights: Floats) -> Floats:
    # Not a matrix product, whose rounding depends on the number of rows.
    with np.errstate(invalid="ignore"):
        means: Floats = (values * weights).sum(axis=-1)
    return means


def _checked(table: Table, policies: Ints | Floats) -> Ints:
    if policies.shape[1:] != (table.n_states,):
        raise InputError(f"a policy needs an action for each of the {table.n_states:,} states")
    return np.require(policies, np.int64, ["C", "W"])


def _values(
    table: Table,
    policies: Ints,
    roots: Indices,
    discount: float,
    horizon: int | None,
    accuracy: float,
    interrupts: InterruptCheck,
) -> Floats:
    """Policies x roots."""
    values = np.zeros((len(policies), len(roots)))
    batch = policies, roots, values
    if horizon is None:
        PolicyEvaluation(table, discount, interrupts).run(*batch, StoppingRule(accuracy))
    else:
        induced, method = InducedChain.empty(table, interrupts), FiniteHorizon.empty(table.n_states)
        evaluate_over_horizon(induced, method, *batch, float(discount), max(int(horizon), 0))
    return values


def _averaged(table: Table, policy: Ints | Floats) -> Table:
    """A table whose one action is to draw an action with the policy's probabilities."""
    probability = table.probability * np.repeat(policy.ravel(), np.diff(table.offsets))
    kept = np.flatnonzero(probability > 0)
    offsets = np.searchsorted(kept, table.offsets[:: table.n_actions])
    outcomes = table.next_state[kept], probability[kept], table.reward[kept], table.done[kept]
    return Table(table.n_states, 1, offsets, *outcomes, table.start)
