"""Advice from a function of the raw observation, or from a model that can `predict`."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice, Adviser, Answer
from headstart.advice.answers import advice_from_answers, are_potentials
from headstart.advice.numbers import advice_for
from headstart.arrays import Flags
from headstart.checks import MAX_REWARD
from headstart.errors import InputError
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.problems.spaces.coding import CodedLabels
from headstart.problems.spaces.features import Values
from headstart.progress import Progress

_DRAWS_TO_TELL_A_KIND = 8


@dataclass(frozen=True, eq=False)
class UsersFunction:
    """Calls a function or a model in its own way, and lets its exceptions keep their traceback."""

    function: Any
    form: Literal["function", "policy", "baselines", "scikit-learn"]
    options: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Any, problem: Problem | None) -> "UsersFunction":
        if getattr(source, "__name__", None) == "predict":
            source = getattr(source, "__self__", source)
        if hasattr(source, "predict"):
            if hasattr(source, "n_features_in_"):
                return cls(source, "scikit-learn")
            return cls(source, "baselines", tuple(_parameters(source.predict)))
        if hasattr(source, "to_csv"):
            return cls(source, "policy")
        required = [name for name, each in _parameters(source).items() if _is_required(each)]
        if len(required) == 2:  # as Gymnasium's own heuristics are
            if (env := getattr(problem and problem.dynamics, "env", None)) is None:
                raise InputError(
                    f"an advice function takes the observation, not {' and '.join(required)}; "
                    "only a live environment can come before it, as in functools.partial(function, env)"
                )
            source = partial(source, env)
        return cls(source, "function")

    def __call__(self, observation: Any, legal: Flags) -> Any:
        try:
            return (
                self.function(observation) if self.form == "function" else self._predict(observation, legal)
            )
        except Exception as error:
            error.add_note(f"The advice function was given {observation!r:.500}.")
            raise

    def _predict(self, observation: Any, legal: Flags) -> Any:
        if self.form == "policy" and hasattr(self.function, "probabilities"):
            return self.function.probabilities(observation)
        if self.form == "policy":
            return self.function(observation, {"action_mask": legal})
        if self.form == "scikit-learn":
            names = getattr(self.function, "feature_names_in_", None)
            row = observation if isinstance(observation, dict) else np.ravel(observation)
            rows = pd.DataFrame([row], columns=names)
            return self.function.predict(rows.to_numpy() if names is None else rows)[0]
        options = {"deterministic": True, "action_masks": legal}
        answer = self.function.predict(
            observation, **{key: options[key] for key in options if key in self.options}
        )
        has_memory = isinstance(answer, tuple) and len(answer) == 2 and not np.isscalar(answer[1])
        return answer[0] if has_memory else answer


@dataclass(frozen=True, eq=False)
class FunctionAdviser(Adviser):
    function: UsersFunction
    actions: Labels
    kind: str | None
    outline: Advice

    def ask(self, observation: Any, values: Values, legal: Flags) -> Answer:
        answer = None if observation is None else self.function(observation, legal)
        if self.kind == "potential" and isinstance(answer, float) and abs(answer) <= MAX_REWARD:
            return Answer(Advice(potential=np.array([answer])))
        if answer is not None and self.kind in (None, "actions") and self._coding is not None:
            raw_action = self._coding.layout.put_together(iter(self._coding.layout.take_apart(answer)))
            return Answer(self._nearest[self._coding.encode(answer)], raw_action)
        if isinstance(answer, np.generic | np.ndarray) and not answer.ndim:
            answer = answer.item()
        if not isinstance(answer, int | str | None):
            return self._read(answer, observation)
        if answer not in self._known:
            self._known[answer] = self._read(answer, observation)
        return self._known[answer]

    def _read(self, answer: Any, observation: Any) -> Answer:
        legal = np.ones((1, len(self.actions)), np.bool_)
        # A number that is no action cannot turn out to be a potential after all.
        kind = "actions" if self.kind is None and isinstance(answer, float) else self.kind
        advice = advice_from_answers(
            {0: answer}, self.actions, legal, kind, lambda _: f"the advice for {observation!r:.200}"
        )
        if advice.q is not None and self.outline.q is None:
            advice = Advice(preference=advice.action_weights(legal))
        return Answer(advice)

    @cached_property
    def _known(self) -> dict[Any, Answer]:
        return {}

    @cached_property
    def _coding(self) -> Any:
        """That of continuous actions; None for others."""
        is_continuous = isinstance(self.actions, CodedLabels) and not self.actions.coding.is_exact
        return getattr(self.actions, "coding", None) if is_continuous else None

    @cached_property
    def _nearest(self) -> list[Advice]:
        return [
            Advice(preference=np.eye(1, len(self.actions), action)) for action in range(len(self.actions))
        ]


def advice_from_function(source: Any, problem: Problem, kind: str | None) -> Advice:
    function = UsersFunction.of(source, problem)
    if not problem.is_tabular:
        return Advice(adviser=_adviser(function, problem, kind or _kind_of(function, problem)))
    answers, legal = {}, problem.legal
    with Progress("Asking the advice function", problem.n_states) as progress:
        for state, observation in enumerate(problem.states.observations()):
            answers[state] = function(observation, legal[state]) if legal[state].any() else None
            progress.advance(1)
    advice = advice_from_answers(answers, problem.actions, legal, kind, partial(advice_for, problem))
    if not problem.dynamics.is_live:
        return advice
    return replace(advice, adviser=_adviser(function, problem, kind or _kind_of_values(advice)))


def _adviser(function: UsersFunction, problem: Problem, kind: str | None) -> FunctionAdviser:
    legal = np.ones((1, problem.n_actions), np.bool_)
    outline = advice_from_answers({0: None}, problem.actions, legal, kind, str)
    return FunctionAdviser(function, problem.actions, kind, outline)


def _kind_of(function: UsersFunction, problem: Problem) -> str | None:
    """Whether it gives potentials or Q-values, going by its answer at the start of an episode."""
    from headstart.problems.environments.sampling import drawn_observations, first_observation

    env, legal = getattr(problem.dynamics, "env", None), np.ones(problem.n_actions, np.bool_)
    if function.form != "function" or problem.has_continuous_actions or env is None:
        return None
    try:
        answers = [function(first_observation(env, function, may_reset=False), legal)]
    except InputError:
        raise
    except Exception:  # it is asked for nothing yet; if it fails in earnest, the user sees that then
        return None
    if isinstance(answers[0], float | np.floating):  # 0.0 may be either
        with suppress(Exception):
            drawn = (
                []
                if are_potentials(answers, problem.actions)
                else drawn_observations(env, _DRAWS_TO_TELL_A_KIND)
            )
            answers += [function(observation, legal) for observation in drawn]
    read = advice_from_answers(
        dict(enumerate(answers)),
        problem.actions,
        np.tile(legal, (len(answers), 1)),
        None,
        lambda _: "the advice",
    )
    return _kind_of_values(read)


def _kind_of_values(advice: Advice) -> str | None:
    return "potential" if advice.potential is not None else "q" if advice.q is not None else None


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # it is built in
        return {}


def _is_required(parameter: inspect.Parameter) -> bool:
    is_positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    return is_positional and parameter.default is parameter.empty
