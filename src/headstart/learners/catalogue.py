"""The learners by name, for the command line and for study files."""

from headstart.checks import check_name
from headstart.errors import InputError
from headstart.learners.case_based import CaseBased
from headstart.learners.double_q_learning import DoubleQLearning
from headstart.learners.learner import Learner
from headstart.learners.model_based.agent import ModelBased
from headstart.learners.q_learning import QLearning
from headstart.learners.sarsa import ExpectedSarsa, Sarsa
from headstart.learners.traces import QLambda, SarsaLambda

LEARNERS: dict[str, type[Learner]] = {
    "default": ModelBased,
    "model-based": ModelBased,
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "expected-sarsa": ExpectedSarsa,
    "double-q-learning": DoubleQLearning,
    "sarsa-lambda": SarsaLambda,
    "q-lambda": QLambda,
    "case-based": CaseBased,
}


def as_learner(given: Learner | str | None) -> Learner:
    """The learner itself, the one of that name with its default settings, or the default learner."""
    if isinstance(given, Learner):
        return given
    if not isinstance(given, str | None):
        raise InputError(f"the learner must be one such as QLearning(), or its name, not {given!r}")
    return check_name("learner", given or "default", LEARNERS)()
