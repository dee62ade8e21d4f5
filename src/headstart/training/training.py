"""A learner with its advice on a problem: all that decides a run, but for the seed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Self

from headstart.advice.advice import Advice
from headstart.errors import CannotCopyError
from headstart.learners.learner import Learner
from headstart.problems.problem import Problem
from headstart.training.batch import Batch

_MOST_LISTED_STATES = 2_000_000  # of a live environment; with more, setting their rows up takes seconds


@dataclass(frozen=True, eq=False)
class Training:
    problem: Problem
    learner: Learner
    advice: tuple[Advice, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "advice", tuple(source.without_spare_adviser() for source in self.advice))

    @property
    def runs_python(self) -> bool:
        return self.problem.dynamics.is_live or self.learner.runs_python

    def batch(self, seeds: Sequence[int]) -> Batch:
        return self._kind_of_batch()(self.problem, self.learner, self.advice, seeds)

    def users_objects(self) -> tuple[object, ...]:
        """Those that a copy of this must have just as they are."""
        return *self.problem.dynamics.users_objects(), self.learner, *self._functions()

    @contextmanager
    def isolated(self) -> Iterator[Self]:
        """With a copy of any live environment, so that no run inherits from another.

        Where no faithful copy can be had, the original serves one run at a time.
        """
        training = self
        if self.problem.dynamics.is_live:
            with suppress(CannotCopyError):
                dynamics = self.problem.dynamics.independent(self.learner, *self._functions())
                training = replace(self, problem=replace(self.problem, dynamics=dynamics))
        with training.problem.dynamics.in_use():
            yield training

    def _functions(self) -> list[object]:
        return [getattr(source.adviser, "function", None) for source in self.advice]

    def _kind_of_batch(self) -> type[Batch]:
        problem, advice = self.problem, self.advice if self.learner.uses_advice else ()
        if self.learner.runs_python:
            from headstart.training.python_batch import PythonBatch

            return PythonBatch
        is_small = problem.can_be_listed and (bool(advice) or problem.state_count <= _MOST_LISTED_STATES)
        if not problem.dynamics.is_live or (is_small and all(source.is_tabulated for source in advice)):
            return Batch
        from headstart.training.visited_batch import VisitedBatch

        return VisitedBatch
