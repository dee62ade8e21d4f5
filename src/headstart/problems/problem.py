"""A discrete decision problem, whatever it came from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from headstart.arrays import Flags, Ints
from headstart.checks import check_count, check_number
from headstart.errors import InputError
from headstart.problems.dynamics import Dynamics
from headstart.problems.labels import Labels
from headstart.problems.tables.labelled import aligned
from headstart.problems.tables.matrices import table_from_matrices
from headstart.problems.tables.table import Table

DEFAULT_DISCOUNT = 0.99
NO_ACTION = -1
"""What a policy holds for a state that has no legal action, and advice where it is silent."""


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """States, actions, dynamics and a discount. Get one from `load_problem` or `from_arrays`.

    The time limit cuts episodes short while learning. It is not an ending, so it changes no value.
    """

    name: str
    states: Labels
    actions: Labels
    dynamics: Dynamics
    discount: float = DEFAULT_DISCOUNT
    time_limit: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "discount", check_number("discount", self.discount, 0, 1))
        if self.time_limit is not None:
            object.__setattr__(self, "time_limit", check_count("time_limit", self.time_limit))
        if self.legal.shape != self.shape:
            raise InputError(f"the labels are for {self.shape}, but the dynamics for {self.legal.shape}")

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any,
        discount: float = DEFAULT_DISCOUNT,
        *,
        start: int | ArrayLike = 0,
        time_limit: int | None = None,
    ) -> Self:
        """A problem in pymdptoolbox's layout. DataFrames, Series and dicts are matched by their labels.

        Args:
            transitions: One dense or sparse states x states matrix for each action. A row of
                zeros, or a reward of -inf, makes the action illegal in that state.
            rewards: States x actions; or one for each state; or laid out like `transitions`.
            start: The first state, or a probability for each state.
        """
        given = aligned(transitions, rewards, start)
        table = table_from_matrices(given.transitions, given.rewards, given.start)
        states = given.states or Labels.numbered("state", table.n_states)
        actions = given.actions or Labels.numbered("action", table.n_actions)
        return cls("table", states, actions, table, discount, time_limit)

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_actions(self) -> int:
        return len(self.actions)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_states, self.n_actions

    @property
    def legal(self) -> Flags:
        """States x actions. A live environment may rule out more actions as it is stepped."""
        return self.dynamics.legal

    @property
    def table(self) -> Table | None:
        """The transition table, if the problem has one."""
        return self.dynamics if isinstance(self.dynamics, Table) else None

    @property
    def episode_limit(self) -> int:
        """The time limit or, without one, a generous limit that frees a learner from any trap."""
        if self.time_limit is not None:
            return self.time_limit
        foresight = round(20 / (1 - self.discount)) if self.discount < 1 else 0
        return max(1000 if self.table else 10_000, 10 * self.n_states, min(foresight, 1_000_000))

    def policy_frame(self, policy: Ints) -> pd.DataFrame:
        """A policy in the user's labels: a row for each state that has an action."""
        acting = np.flatnonzero(policy != NO_ACTION)
        return pd.concat([self.states.frame(acting), self.actions.frame(policy[acting])], axis="columns")

    def __repr__(self) -> str:
        size = f"{self.n_states:,} states, {self.n_actions:,} actions"
        return f"<Problem {self.name}: {size}, discount {self.discount:g}>"


def check_problem(given: object) -> None:
    if not isinstance(given, Problem):
        raise InputError(f"the problem must be one that load_problem gave, not {given!r:.80}")
