"""Checks a policy that is given as an array, since compiled code checks nothing."""

from typing import Any

import numpy as np

from headstart.advice.advice import are_distributions, normalised
from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.problems.problem import NO_ACTION, Problem


def checked_array(problem: Problem, policy: Any) -> Ints | Floats:
    """The policy as compiled code may read it: of the right shape, legal, and nowhere silent."""
    try:
        array = np.array(policy, np.float64)
    except (TypeError, ValueError):
        raise InputError("a policy must be an array of numbers; give labels as a dict from states") from None
    if array.shape == problem.shape[:1]:
        return _checked_actions(problem, array)
    if array.shape == problem.shape:
        return _checked_chances(problem, array)
    shapes = f"{problem.shape[:1]} or {problem.shape}"
    raise InputError(f"the policy has shape {array.shape}; this problem needs {shapes}")


def _checked_actions(problem: Problem, array: Floats) -> Ints | Floats:
    valid = (array >= NO_ACTION) & (array < problem.n_actions) & (array == np.floor(array))
    _require(problem, valid, f"is not an action index from 0 to {problem.n_actions - 1}")
    has_action = problem.legal.any(axis=1)
    actions = np.where(has_action, array, NO_ACTION).astype(np.int64)
    silent = actions == NO_ACTION
    if (silent & has_action).any():
        chosen = actions[:, None] == np.arange(problem.n_actions)
        return _checked_chances(problem, chosen.astype(np.float64))
    _require(problem, silent | problem.legal[np.arange(len(actions)), actions], "is not a legal action")
    return actions


def _checked_chances(problem: Problem, chances: Floats) -> Floats:
    chances = np.where(problem.legal.any(axis=1, keepdims=True), chances, 0.0)
    _require(problem, are_distributions(chances), "is not a set of probabilities that sum to 1")
    _require(problem, ~((chances > 0) & ~problem.legal).any(axis=1), "is not a legal action")
    return normalised(np.where(chances.any(axis=1, keepdims=True), chances, problem.legal))


def _require(problem: Problem, holds: Any, fault: str) -> None:
    if not holds.all():
        raise InputError(f"the policy's choice in state {problem.states.text(int(np.argmin(holds)))} {fault}")
