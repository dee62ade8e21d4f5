"""Which learner is used when none is named."""

import functools
import logging
from dataclasses import dataclass

from headstart.files.writing import printable
from headstart.learners.learner import Learner
from headstart.learners.model_based.agent import ModelBased
from headstart.learners.neural.learner import NeuralModelBased
from headstart.problems.problem import Problem
from headstart.problems.spaces.observations import ObservationSpace

_MOST_LIVE_STATES, _MOST_COMPILED_STATES = 10_000, 100_000  # compiled steps are all but free


@dataclass(frozen=True)
class DefaultLearner(ModelBased):
    """Stands for one of the two default learners until the problem is known. A sub-agent is tabular."""

    def for_problem(self, problem: Problem) -> Learner:
        if not _needs_generalising(problem):
            return ModelBased(self.max_loss)
        _announce_neural(problem.name)
        return NeuralModelBased(self.max_loss)


def _needs_generalising(problem: Problem) -> bool:
    """Whether there are too many states to visit, and features that say which are alike."""
    space = problem.observations
    if problem.table is not None or (isinstance(space, ObservationSpace) and space.has_users_bins):
        return False
    kinds = [feature.kind for feature in problem.features.each]
    if "text" in kinds or kinds == ["whole"]:  # one whole number alone is usually a code
        return False
    most = _MOST_LIVE_STATES if problem.dynamics.is_live else _MOST_COMPILED_STATES
    return "continuous" in kinds or problem.state_count > most


@functools.cache
def _announce_neural(name: str) -> None:
    logging.getLogger("headstart").warning(
        "%s has too many states to visit, so the default learner is NeuralModelBased.", printable(name)
    )
