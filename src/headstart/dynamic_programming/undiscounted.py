"""Solving at discount 1, where a policy may never end.

An episode is *safe* once it ends, or can go on for ever without any reward. A state is *doomed* if no
policy is sure to become safe from it. Policy iteration is right if it starts from a policy that becomes
safe wherever one can.
"""

from collections.abc import Callable

import numpy as np

from headstart.arrays import Flags
from headstart.dynamic_programming.evaluator import Evaluator, PolicyBatch
from headstart.dynamic_programming.gauss_seidel import Aim
from headstart.dynamic_programming.policy_iteration import Search
from headstart.errors import InputError
from headstart.problems.problem import NO_ACTION
from headstart.problems.tables.table import Table

_REMEDY = "give a discount below 1, or a horizon"


def solve_undiscounted(search: Search, table: Table, name: Callable[[int], str]) -> tuple[float, float]:
    """Run the search, leaving -inf in the doomed states. `name` gives a state's label, for messages.

    Returns the error in one step, and the most steps that the policy can expect to take to safety.
    """
    backward, pay = search.backward, search.pay.copy()
    doomed = _head_for_safety(search, table)
    trapped = np.zeros_like(table.legal)
    if doomed.any():
        risky = _pairs_with(table, doomed[table.next_state] & ~table.done) | doomed[:, np.newaxis]
        # A loop among the doomed may gain. As they can stop for nothing, the search will find it.
        trapped = backward.lasting(table.legal & doomed[:, np.newaxis] & (backward.ending == 0))
        trapped &= (pay[trapped] > 0).any()
        search.pay[risky & ~trapped] = -np.inf
    report = search.run()

    if (search.values == np.inf).any():
        state = name(int(search.values.argmax()))
        raise InputError(f"at discount 1, a policy can gain without limit from state {state}; {_REMEDY}")
    if trapped.any():
        even = backward.lasting(trapped & (search.q >= search.values[:, np.newaxis] - 4 * report.error))
        if even.any():
            fault = f"state {name(int(even.any(axis=1).argmax()))} has no value"
            raise InputError(f"at discount 1, {fault}: its gains and losses cancel for ever; {_REMEDY}")
    if doomed.any():
        search.pay[:] = pay
        search.values[doomed], search.policy[doomed] = -np.inf, pay[doomed].argmax(axis=1)
        report = search.look_ahead(search.policy.copy())
    return report.error, _most_steps(search, doomed)


def _most_steps(search: Search, doomed: Flags) -> float:
    chosen = np.arange(search.pay.shape[1]) == search.policy[:, np.newaxis]
    rests = search.backward.lasting(chosen & (search.pay == 0)).any(axis=1)
    policy, steps = np.where(rests | doomed, NO_ACTION, search.policy), np.zeros((1, len(doomed)))
    moves = search.ahead.moves
    counter = Evaluator(moves._replace(reward=np.ones(len(moves.reward))), 1.0)
    counter.settle(PolicyBatch(policy[np.newaxis], search.states, steps), Aim(relative=0.1))
    return 1.1 * float(steps.max()) + 1


def _head_for_safety(search: Search, table: Table) -> Flags:
    """Give the search its first policy. Returns which states are doomed; they get no action."""
    backward, acts = search.backward, table.legal.any(axis=1)
    resting = backward.lasting(search.pay == 0)
    rests = resting.any(axis=1)
    allowed = table.legal
    while True:
        with np.errstate(divide="ignore", over="ignore"):
            steps = np.where(allowed & (backward.ending > 0), np.minimum(1 / backward.ending, 1e300), np.inf)
        gain = np.where(rests, 0.0, -steps.min(axis=1))
        search.policy = np.where(rests, resting.argmax(axis=1), steps.argmin(axis=1))
        backward.spread(np.where(allowed, -1.0, -np.inf), 1.0, gain, -np.inf, search.policy)
        lost = gain == -np.inf
        if not allowed[lost].any():
            search.policy[lost] = NO_ACTION
            doomed: Flags = lost & acts
            return doomed
        # Staying put is no way out. Dropping it here dooms a whole corridor in one round.
        leaves = table.done | (table.next_state != table.pair // table.n_actions)
        allowed = backward.lasting(allowed & ~lost[:, np.newaxis] & (resting | _pairs_with(table, leaves)))


def _pairs_with(table: Table, outcomes: Flags) -> Flags:
    found = np.zeros(table.legal.size, np.bool_)
    found[table.pair[outcomes]] = True
    return found.reshape(table.legal.shape)
