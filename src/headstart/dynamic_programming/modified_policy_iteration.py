"""Modified policy iteration: a few greedy sweeps, between many cheap ones that follow the policy."""

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.bellman import ROUNDING, TINY, Bellman
from headstart.dynamic_programming.chains import EPSILON, Chain, PatchedChain
from headstart.dynamic_programming.extrapolation import extrapolate
from headstart.jit.compiling import index, inline, kernel

_POLICY_SWEEPS = 32  # the most work in a round, in sweeps of the whole table
_SPENT = 0.03  # they stop sooner once one gains this share of what the greedy sweeps did
_MOST_ROUNDS = 20
_SHRINK = 0.1  # how much nearer to its values each round brings a policy that is still changing


@inline
def _improve(
    bellman: Bellman, patched: PatchedChain, state: int, values: Floats, policy: Ints, rounding: float
) -> bool:
    """Give a state its greedy action, and that action's value. Returns whether the action is new."""
    _, values[state] = bellman.greedy(state, values, policy, rounding)
    if policy[state] == patched.actions[state]:
        return False
    patched.patch(state, policy[state])
    return True


@kernel
def sweep_in_place(
    bellman: Bellman,
    patched: PatchedChain,
    values: Floats,
    policy: Ints,
    active: Indices,
    rounding: float,
    accuracy: float,
    rounds: int,
) -> bool:
    """Raise values that are too low, and improve the policy. Returns whether they converged.

    In a round, the `active` states follow the policy for a while. Then comes a greedy sweep each way, and
    the states that it moves are the next to be active.
    """
    states, tolerance = len(values), max(accuracy, rounding) / 2
    patched.load(policy)
    count, gain = states, 0.0
    for _ in range(rounds):
        for sweep in range(_POLICY_SWEEPS * states // count):
            change = _follow_policy(patched.chain, values, active[:count], sweep % 4 < 2)
            if not change > _SPENT * gain:
                break
        gain = 0.0
        for sweep in range(2):
            converged = True
            for place in range(states):
                state = index(place if sweep else states - 1 - place)
                before = values[state]
                _improve(bellman, patched, state, values, policy, rounding)
                moved = abs(values[state] - before) > tolerance * abs(values[state]) + TINY
                active[state] = moved | (sweep & active[state])
                converged &= not moved
                gain += abs(values[state] - before) if moved else 0.0
                bellman.count_work(state)
            if converged:
                return True
        count = 0  # the flags in `active` become a list of states
        for state in range(states):
            is_active, active[index(count)] = active[state], state
            count += is_active
    return False


@inline
def _follow_policy(chain: Chain, values: Floats, states: Indices, downward: bool) -> float:
    """One sweep. Returns the total change."""
    total, last = 0.0, len(states) - 1
    for step in range(last + 1):
        # The two halves take turns, so that a backup need not wait for its neighbour's.
        place = step // 2 + step % 2 * (last // 2 + 1)
        state = states[index(last - place if downward else place)]
        value = chain.backup(state, values)
        if not np.isnan(value):  # as when a spare edge meets a value of -inf
            total += value - values[state]
            values[state] = value
    chain.interrupts.count(len(states) * (1 + chain.offsets[len(values)] // len(values)))
    return total


@kernel
def solve_well_mixed(
    bellman: Bellman,
    patched: PatchedChain,
    values: Floats,
    policy: Ints,
    accuracy: float,
    before: Floats,
    upper_bound: Floats,
) -> bool:
    """Improve `policy` and `values`, by extrapolation. Returns whether they are worth checking.

    A state is looked at again only when another action could have caught up. `upper_bound` is the most
    that those are worth, and `before` holds the values at the last look.
    """
    states, actions = len(policy), bellman.transitions.actions
    patched.load(policy)
    changes = states
    for done in range(_MOST_ROUNDS):
        least, most = np.inf, 0.0
        for value in values:
            least, most = min(least, abs(value)), max(most, abs(value))
        shrink = _SHRINK if changes > states // 10_000 else 0.0
        enough = max(accuracy * least / 2, 8 * EPSILON * most)
        if np.isnan(extrapolate(patched.chain, values, shrink, enough)):
            return False
        rise, last_changes, changes = 0.0, changes, 0
        for state in range(states):
            rise, before[state] = max(rise, values[state] - before[state]), values[state]
        for state in range(states):
            upper_bound[state] += bellman.discount * rise
            bellman.count_work(state)
            if upper_bound[state] > values[state]:
                changes += _improve(bellman, patched, state, values, policy, ROUNDING)
                runner_up = -np.inf
                for action in range(actions):
                    q = bellman.q[index(state * actions + action)]
                    runner_up = max(runner_up, -np.inf if action == policy[state] else q)
                upper_bound[state] = runner_up
        if changes == 0 and shrink == 0:
            return True
        if done < 3 and 0.75 * last_changes < changes < 1.5 * last_changes < states / 10:
            return False  # a front that creeps along
    return False
