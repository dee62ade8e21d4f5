"""States that are all known beforehand, and numbered as the problem lists them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headstart.advice.advice import Advice
from headstart.advice.dataset import Dataset
from headstart.arrays import Flags, Indices, Keys
from headstart.engine.contracts import Environment
from headstart.problems.environments.interpreting import ListedNumbering, Numbering
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem

ByState = Callable[[tuple[Advice, ...], Flags], NDArray[Any]]
"""Takes the sources' arrays and the legal actions of some states, and gives a row for each state."""


class States:
    """The listed states of a problem. Subclasses number states in other ways."""

    are_listed = True

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def environment(
        self, keys: Keys, *, independent: bool = False, steps: int = 1
    ) -> tuple[Environment, Flags]:
        """An environment for each key, and its legal actions.

        An `independent` one leaves the run's own undisturbed, and takes up to so many `steps` to its one.
        """
        dynamics = self.problem.dynamics
        return (dynamics.independent() if independent else dynamics).environment(keys)

    def numbering(self) -> Numbering:
        return ListedNumbering(self.problem.states, self.problem.actions)

    def tabulate(self, function: ByState, advice: tuple[Advice, ...], legal: Flags) -> NDArray[Any]:
        return function(advice, legal)

    def experience(self, source: Advice) -> Dataset | None:
        """A source's logged transitions, between these states."""
        return source.experience

    def as_table(self, advice: tuple[Advice, ...], legal: Flags) -> tuple[tuple[Advice, ...], Labels, Flags]:
        """The advice's arrays, the labels and the legal actions of the states so far."""
        return advice, self.problem.states, legal

    def listed_indices(self) -> Indices:
        """For each state, its index in the problem's list, or its own number if there is no list."""
        return np.arange(self.problem.n_states, dtype=np.uint32)
