"""Advice from arrays: an action or a potential for each state, or a number for each state and action."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from headstart.advice.advice import Advice, are_distributions, normalised
from headstart.arrays import Flags, Floats
from headstart.errors import InputError
from headstart.problems.problem import NO_ACTION, Problem


def advice_from_array(source: Any, problem: Problem, kind: str | None) -> Advice:
    """Without a `kind`, one whole number a state is an action, and any other number a potential."""
    try:
        given = np.asarray(source)
        numbers = given.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("an array of advice must hold numbers; for labels, use a dict") from None
    if numbers.shape == problem.shape and kind != "potential":
        return advice_from_table(numbers, problem.legal, kind, partial(advice_for, problem))
    if numbers.shape != (problem.n_states,) or kind in ("probabilities", "q"):
        raise InputError(
            f"the advice has shape {numbers.shape}; {problem.name} needs ({problem.n_states},) for actions "
            f"or potentials, and {problem.shape} for probabilities or Q-values"
        )
    chosen = np.where(np.isnan(numbers), NO_ACTION, numbers)
    valid = np.isin(chosen, np.arange(NO_ACTION, problem.n_actions))
    if kind == "potential" or (kind is None and given.dtype.kind == "f" and not valid.all()):
        return Advice(potential=numbers)
    if not valid.all():
        state = int(np.argmin(valid))
        raise InputError(
            f"{advice_for(problem, state)} is {numbers[state]:g}; an action index is from 0 "
            f"to {problem.n_actions - 1}, or -1 for no advice"
        )
    return advice_from_marks(chosen[:, None] == np.arange(problem.n_actions), problem.legal, kind)


def advice_from_marks(marked: Flags, legal: Flags, kind: str | None) -> Advice:
    """Prefer, or avoid, the marked actions of each state."""
    return Advice(preference=np.where(marked & legal, -1.0 if kind == "avoid" else 1.0, 0.0))


def advice_from_table(table: Floats, legal: Flags, kind: str | None, where: Callable[[int], str]) -> Advice:
    """States x actions. Without a `kind`: marks if all 0 or 1, probabilities if rows sum to 1, else Q."""
    filled = np.where(np.isnan(table), 0.0, table)
    are_marks = np.isin(filled, (0, 1)).all(axis=1)
    with np.errstate(invalid="ignore"):
        sums = filled.sum(axis=1)
    are_chances = are_distributions(filled)

    def require(holds: Flags, fault: str) -> None:
        if not holds.all():
            state = int(np.argmin(holds))
            raise InputError(f"{where(state)}: {fault.format(sums[state])}")

    if kind in ("actions", "avoid") or (kind is None and are_marks.all()):
        require(np.asarray(are_marks), "each action must be marked 1 or 0")
        return advice_from_marks(filled == 1, legal, kind)
    # If most rows are probabilities, the others are mistakes and no sign of Q-values.
    are_mostly_chances = 2 * are_chances[sums != 0].sum() > filled.any(axis=1).sum()
    if kind == "probabilities" or (kind is None and are_mostly_chances):
        fault = "probabilities must be 0 or more and sum to 1, not {:.6g} (for values, use kind 'q')"
        require(are_chances, fault)
        return Advice(preference=normalised(np.where(legal, filled, 0.0)))
    return Advice(q=np.where(legal & ~np.isneginf(table), table, np.nan))


def advice_for(problem: Problem, state: int) -> str:
    return f"the advice for state {problem.states[state]!r}"
