"""Solving at discount 1, where a policy may never end.

A policy is *proper* from a state if it is sure to end, or to go on for ever without any reward. A state
from which none is proper is a *dead end*. Policy iteration is right if it starts from a policy that is
proper everywhere else.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from headstart.arrays import Flags
from headstart.dynamic_programming.gauss_seidel import StoppingRule
from headstart.dynamic_programming.policy_evaluation import PolicyEvaluation
from headstart.dynamic_programming.policy_iteration import PolicyIteration
from headstart.errors import InputError
from headstart.problems.problem import NO_ACTION

_REMEDY = "give a discount below 1, or a horizon"


def solve_undiscounted(solver: PolicyIteration, name: Callable[[int], str]) -> tuple[float, float]:
    """Run the solver, leaving -inf in the dead ends. `name` gives a state's label, for messages.

    Returns the error in one step, and the most steps for which the policy can expect rewards to go on.
    """
    graph, legal, reward = solver.graph, solver.table.legal, solver.reward.copy()
    dead = _start_proper(solver)
    trapped = np.zeros_like(legal)
    if dead.any():
        risky = graph.leads_to(dead) | dead[:, np.newaxis]
        # A loop among dead ends may gain. As they can stop for nothing, the solver will find it.
        trapped = graph.closed_subset(legal & dead[:, np.newaxis] & ~graph.leads_to(~dead, or_ends=True))
        trapped &= (reward[trapped] > 0).any()
        solver.reward[risky & ~trapped] = -np.inf
    last = solver.run()

    if (solver.values == np.inf).any():
        state = name(int(solver.values.argmax()))
        raise InputError(f"at discount 1, a policy can gain without limit from state {state}; {_REMEDY}")
    if trapped.any():
        even = graph.closed_subset(trapped & (solver.q >= solver.values[:, np.newaxis] - 4 * last.error))
        if even.any():
            fault = f"state {name(int(even.any(axis=1).argmax()))} has no value"
            raise InputError(f"at discount 1, {fault}: its gains and losses cancel for ever; {_REMEDY}")
    if dead.any():
        solver.reward[:] = reward
        solver.values[dead], solver.policy[dead] = -np.inf, reward[dead].argmax(axis=1)
        last = solver.improve(solver.policy.copy())
    return last.error, _most_steps(solver, dead)


def _start_proper(solver: PolicyIteration) -> Flags:
    """Give the solver its first policy. Returns which states are dead ends; they get no action."""
    graph, table = solver.graph, solver.table
    resting = graph.closed_subset(solver.reward == 0)
    rests, allowed = resting.sum(axis=1) > 0, table.legal
    while True:
        solver.policy = np.where(rests, resting.argmax(axis=1), graph.route_to(rests, allowed, or_end=True))
        lost: Flags = solver.policy == NO_ACTION
        if not allowed[lost].any():
            return lost & table.legal.any(axis=1)
        # Staying put is no way out. Dropping it here rules out a whole corridor in one round.
        useful, pair = resting.copy(), table.pair
        useful.flat[pair[table.done | (table.next_state != pair // table.n_actions)]] = True
        allowed = graph.closed_subset(allowed & ~lost[:, np.newaxis] & useful)


def _most_steps(solver: PolicyIteration, dead: Flags) -> float:
    chosen = np.arange(solver.table.n_actions) == solver.policy[:, np.newaxis]
    rests = solver.graph.closed_subset(chosen & (solver.reward == 0)).any(axis=1)
    policy, steps = np.where(rests | dead, NO_ACTION, solver.policy), np.zeros((1, len(dead)))
    counting = replace(solver.table, reward=np.ones(len(solver.table.reward)))
    evaluation = PolicyEvaluation(counting, 1.0, solver.interrupts)
    evaluation.run(policy[np.newaxis], solver.states, steps, StoppingRule(relative=0.1))
    return 1.1 * float(steps.max()) + 1
