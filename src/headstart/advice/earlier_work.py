"""Advice from earlier work: a solution, a run, or a rough model of the problem."""

from dataclasses import replace
from typing import Any

import numpy as np

from headstart.advice.advice import Advice
from headstart.advice.numbers import advice_from_array
from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.solving import solve
from headstart.problems.labels import UNKNOWN
from headstart.problems.problem import Problem
from headstart.problems.spaces.coding import CodedLabels


def advice_from_model(model: Problem, problem: Problem, kind: str | None) -> Advice:
    """The solution of another problem's table, at this problem's discount."""
    return advice_from_result(solve(replace(model, discount=problem.discount)), problem, kind)


def has_arrays_for(result: Any, problem: Problem) -> bool:
    """Whether its `policy` or `q` are arrays that can be matched to the problem's states without loss."""
    policy = getattr(result, "policy", None)
    if callable(policy) or (policy is None and getattr(result, "q", None) is None):
        return False
    origin = getattr(result, "problem", result)
    if not (hasattr(origin, "states") and (callable(result) or hasattr(result, "to_policy"))):
        return True  # it has nothing but its arrays
    is_coded = isinstance(origin.states, CodedLabels)
    if problem.is_tabular and not (is_coded and not origin.states.coding.is_exact):
        return True
    own, theirs = getattr(problem.states, "coding", None), getattr(origin.states, "coding", None)
    return problem.can_be_listed and own is not None and own == theirs


def advice_from_result(result: Any, problem: Problem, kind: str | None) -> Advice:
    """A result's `policy` and `q`, or the one that `kind` asks for. Labels match where both have them."""
    places = _places(getattr(result, "problem", None), problem)
    origin = problem if places is None else result.problem
    policy, q = getattr(result, "policy", None), getattr(result, "q", None)
    advice = Advice() if q is None else advice_from_array(q, origin, "q")
    if policy is not None and kind not in ("q", "potential"):
        advice = replace(advice_from_array(policy, origin, kind), q=None if kind else advice.q)
    if places is not None:
        preference = _moved(advice.preference, places, problem, 0)
        advice = Advice(preference=preference, q=_moved(advice.q, places, problem, np.nan))
    return Advice(potential=advice.state_values(problem.legal)) if kind == "potential" else advice


def _places(origin: object, problem: Problem) -> tuple[Ints, Ints] | None:
    """The origin's index for each state and action of the problem; None if only indices can match."""
    if not isinstance(origin, Problem):
        return None
    if origin.states.keys.equals(problem.states.keys) and origin.actions.keys.equals(problem.actions.keys):
        return None
    states, actions = origin.states.find(problem.states), origin.actions.find(problem.actions)
    return None if (states == UNKNOWN).all() or (actions == UNKNOWN).all() else (states, actions)


def _moved(table: Floats | None, places: tuple[Ints, Ints], problem: Problem, silent: float) -> Floats | None:
    if table is None:
        return None
    shared = np.outer(places[0] != UNKNOWN, places[1] != UNKNOWN)
    return np.where(shared & problem.legal, table[np.ix_(*places)], silent)
