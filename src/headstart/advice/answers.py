"""Reads what a dict or a function answers for a state."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from headstart.advice.advice import Advice
from headstart.advice.numbers import advice_for, advice_from_marks, advice_from_table
from headstart.arrays import Flags
from headstart.checks import check_number
from headstart.errors import InputError
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import NO_ACTION, Problem


def advice_from_dict(source: Mapping[Any, Any], problem: Problem, kind: str | None) -> Advice:
    states = problem.states.find(source)
    for label, state in zip(source, states, strict=True):
        if state == UNKNOWN:
            raise InputError(f"the advice names an {problem.states.unknown(label)}")
    answers = dict(zip(states.tolist(), source.values(), strict=True))
    return advice_from_answers(answers, problem.actions, problem.legal, kind, partial(advice_for, problem))


def advice_from_answers(
    answers: dict[int, Any], actions: Labels, legal: Flags, kind: str | None, where: Callable[[int], str]
) -> Advice:
    """An answer is None, an action, several actions, a number for each action, or a potential."""
    answers = {state: answer for state, answer in answers.items() if answer is not None}
    if kind is None and are_potentials(list(answers.values()), actions):
        kind = "potential"
    potential, table = np.full(len(legal), np.nan), np.full(legal.shape, np.nan)
    has_numbers = False
    for state, answer in answers.items():
        try:
            if kind == "potential":
                potential[state] = check_number("the potential", answer)
            elif (numbers := _by_action(answer, actions, kind)) is not None:
                table[state, list(numbers)], has_numbers = list(numbers.values()), True
            elif kind == "q":
                raise InputError(f"expected a value for each action, not {answer!r}")
            else:
                table[state, _actions(answer, actions)] = 1
        except InputError as error:
            hint = " (for potentials, use kind 'potential')" * (
                kind != "potential" and isinstance(answer, Real)
            )
            raise InputError(f"{where(state)}: {error}{hint}") from None
    if kind == "potential":
        return Advice(potential=potential)
    if has_numbers or kind == "q":
        return advice_from_table(table, legal, kind, where)
    return advice_from_marks(table == 1, legal, kind)


def are_potentials(answers: list[Any], actions: Labels) -> bool:
    numbers = all(isinstance(answer, Real) for answer in answers)
    floats = {answer for answer in answers if isinstance(answer, float | np.floating)}
    return numbers and UNKNOWN in actions.find(floats)


def _by_action(answer: Any, actions: Labels, kind: str | None) -> dict[int, float] | None:
    """The number for each action, if the answer is a dict of them or a whole row."""
    if isinstance(answer, Mapping):
        return {actions.index(label): check_number(f"{label!r}", each) for label, each in answer.items()}
    if not isinstance(answer, list | np.ndarray):
        return None
    row = np.asarray(answer, object)
    is_row = kind in ("q", "probabilities") or any(isinstance(each, float | bool) for each in row.flat)
    if not is_row or row.shape != (len(actions),):
        return None
    if not all(isinstance(each, Real) for each in row):
        raise InputError(f"expected a number for each action, not {answer!r}")
    return dict(enumerate(map(float, row)))


def _actions(answer: Any, actions: Labels) -> list[int]:
    answer = answer.tolist() if isinstance(answer, np.ndarray) else answer
    action = actions.find([tuple(answer) if isinstance(answer, list) else answer])[0]
    if action != UNKNOWN:
        return [action]
    if isinstance(answer, list | tuple | set | frozenset):
        return [actions.index(each) for each in answer]
    return [] if isinstance(answer, Real) and answer == NO_ACTION else [actions.index(answer)]
