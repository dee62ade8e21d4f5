"""Values of a large chain that mixes well, by Gauss-Seidel sweeps with extrapolation.

In such a chain, the one error that sweeps are slow to remove is a level that all values share. Each sweep
estimates it from the mean change and takes it out, so they converge as fast as the chain mixes.
"""

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.chains import EPSILON, Chain, InducedChain, PatchedChain
from headstart.jit.compiling import inline, kernel
from headstart.problems.tables.table import Table

CURVE_ACCURACY = 1e-8  # as a share of the value
_LARGE = 2000  # states; with fewer, extrapolation saves little time
_SWEEPS_TO_HALVE = 6  # a chain that takes more sweeps than this to halve an error does not mix well


@inline
def extrapolate(chain: Chain, values: Floats, shrink: float, enough: float) -> float:
    """Sweep until the largest change has shrunk by `shrink`, or is below `enough`.

    Returns that change, which no Bellman residual exceeds, or NaN if it falls too slowly.
    """
    size, termination = len(values), 0.0
    for state in range(size):
        termination += chain.termination[state]
    level, sweeps, due = 0.0, 0, np.inf
    while True:
        total = largest = 0.0
        for state in range(size):
            value = chain.backup(state, values) - level * chain.termination[state]
            total += value - values[state]
            largest = max(largest, abs(value - values[state]))
            values[state] = value
        chain.interrupts.count(size + chain.offsets[size])
        enough = enough if sweeps else max(enough, shrink * largest)
        if largest <= enough:
            break
        if sweeps % _SWEEPS_TO_HALVE == 0:
            if not largest < due:
                return np.nan
            due = largest / 2
        # Half of the edges lead to values that this sweep has renewed, which doubles its drift.
        level += total / termination / 2
        sweeps += 1
    for state in range(size):
        values[state] += level
    return largest


def suits_extrapolation(table: Table, discount: float) -> bool:
    return discount < 1 and table.n_states > _LARGE


@kernel
def evaluate_from_start(
    induced: InducedChain,
    patched: PatchedChain,
    policies: Ints,
    starts: Indices,
    weights: Floats,
    found: Floats,
) -> None:
    """Put each policy's value in `found`, to `CURVE_ACCURACY`. Rows for which this is slow are left NaN."""
    values, states = induced.values, len(weights)
    for row in range(len(policies)):
        if induced.load(policies[row], 1.0, starts, found[:0], states // 16) <= states // 16:
            continue  # it reaches few states
        patched.load(policies[row])
        for state in range(states):
            values[state] = 0.0
        shrink, allowed = 1e-3, 0.0  # a first look shows how large the value is
        while allowed >= 0:
            residual = extrapolate(patched.chain, values, shrink, 0.9 * allowed)
            mean = largest = 0.0
            for state in range(states):
                mean, largest = mean + weights[state] * values[state], max(largest, abs(values[state]))
            shrink, allowed = 0.0, CURVE_ACCURACY * (1 - patched.discount) * abs(mean) - 8 * EPSILON * largest
            if not residual > allowed:
                found[row] = np.nan if np.isnan(residual) else mean
                break
