"""Pairs each advised arm with the arm that is the same learner without advice."""

from collections.abc import Collection, Hashable
from dataclasses import replace

from headstart.guidance.guidance import Guidance
from headstart.guidance.preference import FadingPreference
from headstart.guidance.prior import QPrior
from headstart.guidance.shaping import Shaping
from headstart.introspection.digests import digest
from headstart.learners.learner import Learner
from headstart.learners.temporal_difference import TDLearner
from headstart.studies.cells import Cell
from headstart.studies.runs import CellName

# Not their subclasses, nor an ensemble: those may change a run that has no advice.
_IDLE_WITHOUT_ADVICE = Guidance, FadingPreference, QPrior, Shaping


def unadvised_arms(cells: Collection[Cell]) -> dict[CellName, str]:
    """For each advised cell, the first arm whose runs are what its own would be without advice, if any is."""
    plain: dict[tuple[str, Hashable], str] = {}
    for cell in cells:
        if not cell.advice:
            plain.setdefault((cell.key.problem, _identity(cell.learner)), cell.key.arm)
    found = {
        cell.key: plain.get((cell.key.problem, _identity(cell.learner))) for cell in cells if cell.advice
    }
    return {key: arm for key, arm in found.items() if arm is not None}


def _identity(learner: Learner) -> Hashable:
    """The same for learners that act alike without advice."""
    if isinstance(learner, TDLearner) and type(learner.guidance) in _IDLE_WITHOUT_ADVICE:
        learner = replace(learner, guidance=FadingPreference())
    try:
        hash(learner)
    except TypeError:  # a user's learner, which holds a list or an array
        return digest(learner)
    return learner
