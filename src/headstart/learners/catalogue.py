"""The learners by name, for the command line and for study files."""

from collections.abc import Callable
from typing import Any, cast

from headstart.advice.loading import names_python_object
from headstart.checks import check_name
from headstart.errors import InputError
from headstart.learners.case_based import CaseBased
from headstart.learners.default import DefaultLearner
from headstart.learners.double_q_learning import DoubleQLearning
from headstart.learners.learner import Learner
from headstart.learners.model_based.agent import ModelBased
from headstart.learners.neural.learner import NeuralModelBased
from headstart.learners.q_learning import QLearning
from headstart.learners.sarsa import ExpectedSarsa, Sarsa
from headstart.learners.traces import QLambda, SarsaLambda
from headstart.problems.problem import Problem, check_problem

LearnerSource = Learner | str | Callable[..., Any] | None
"""A learner, its name, or what makes a `PythonAgent`."""

LEARNERS: dict[str, type[Learner]] = {
    "default": DefaultLearner,
    "model-based": ModelBased,
    "neural": NeuralModelBased,
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "expected-sarsa": ExpectedSarsa,
    "double-q-learning": DoubleQLearning,
    "sarsa-lambda": SarsaLambda,
    "q-lambda": QLambda,
    "case-based": CaseBased,
}


def learner_for(problem: Problem, given: LearnerSource) -> Learner:
    """The learner itself, the one of that name with its default settings, or the default for the problem."""
    check_problem(problem)
    return as_learner(given).for_problem(problem)


def as_learner(given: LearnerSource) -> Learner:
    if isinstance(given, Learner):
        return given
    if isinstance(given, str) and names_python_object(given):
        from headstart.problems.environments.factories import member_named

        return as_learner(member_named(given))
    if isinstance(given, str | None):
        return check_name("learner", given or "default", LEARNERS)()
    if not callable(given) or (isinstance(given, type) and issubclass(given, Learner)):
        kinds = "one such as QLearning(), its name, or a subclass of PythonAgent"
        raise InputError(f"the learner must be {kinds}, not {given!r:.80}")
    from headstart.learners.python_agents import PythonLearner

    return PythonLearner(cast("Any", given))
