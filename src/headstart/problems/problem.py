"""A decision problem, whatever it came from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from headstart.arrays import Flags, Ints
from headstart.checks import MAX_PAIRS, check_count, check_number
from headstart.errors import InputError
from headstart.problems.dynamics import Dynamics
from headstart.problems.labels import Labels
from headstart.problems.spaces.coding import CodedLabels
from headstart.problems.spaces.features import Features
from headstart.problems.spaces.observations import ObservationSpace
from headstart.problems.tables.labelled import aligned
from headstart.problems.tables.matrices import table_from_matrices
from headstart.problems.tables.table import Table

_MOST_TABULATED_STATES = 100_000  # of a live environment, where most of them may never be met

DEFAULT_DISCOUNT = 0.99
NO_ACTION = -1
"""What a policy holds for a state that has no legal action, and advice where it is silent."""


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Observations, actions, dynamics and a discount. Get one from `load_problem` or `from_arrays`.

    The time limit cuts episodes short while learning. It is not an ending, so it changes no value.
    `states`, `n_states`, `shape` and `legal` are for a problem that `can_be_listed`.
    """

    name: str
    observations: Labels | ObservationSpace
    actions: Labels
    dynamics: Dynamics
    discount: float = DEFAULT_DISCOUNT
    time_limit: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "discount", check_number("discount", self.discount, 0, 1))
        if self.time_limit is not None:
            object.__setattr__(self, "time_limit", check_count("time_limit", self.time_limit))
        if not self.dynamics.is_live and self.legal.shape != self.shape:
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

    @cached_property
    def features(self) -> Features:
        """Reads the features of a raw observation."""
        space = self.observations
        if isinstance(space, ObservationSpace) and space.details is None:
            return space.features
        return Features.of_labels(self.states)

    @property
    def described(self) -> Labels | Features:
        """What a sheet's columns speak of."""
        return self.states if self.is_tabular else self.features

    @property
    def state_count(self) -> float:
        """How many states a tabular learner could tell apart, without listing them. It may be infinite."""
        space = self.observations
        return len(space) if isinstance(space, Labels) else space.unsampled.count

    @property
    def can_be_listed(self) -> bool:
        space = self.observations
        return isinstance(space, Labels) or (
            space.can_be_listed and self.state_count * self.n_actions <= MAX_PAIRS
        )

    @property
    def is_tabular(self) -> bool:
        """Whether an array with an entry for each state can say all that a function of observations can."""
        space = self.observations
        if isinstance(space, Labels):
            return True
        is_exact = not space.bins and not self.has_continuous_actions
        return is_exact and self.can_be_listed and self.state_count <= _MOST_TABULATED_STATES

    @property
    def uses_masks(self) -> bool:
        """Whether its environment may say, as it is stepped, that some actions are not legal."""
        return self.dynamics.uses_masks

    @property
    def has_continuous_actions(self) -> bool:
        return isinstance(self.actions, CodedLabels) and not self.actions.coding.is_exact

    @property
    def states(self) -> Labels:
        """The label of each state. A continuous feature is cut into bins, each named by its middle."""
        return self.observations if isinstance(self.observations, Labels) else self.observations.states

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
        return np.broadcast_to(
            self.dynamics.legal, self.shape if self.dynamics.is_live else self.dynamics.legal.shape
        )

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
        return max(
            1000 if self.table else 10_000,
            10 * int(self.state_count if self.can_be_listed else 0),
            min(foresight, 1_000_000),
        )

    def choose_bins(self) -> int:
        """Settle the bins of continuous features now. Returns the steps of a copy that this took."""
        space = self.observations
        return 0 if isinstance(space, Labels) else space.settle()

    def policy_frame(self, policy: Ints) -> pd.DataFrame:
        """A policy in the user's labels: a row for each state that has an action."""
        acting = np.flatnonzero(policy != NO_ACTION)
        return pd.concat([self.states.frame(acting), self.actions.frame(policy[acting])], axis="columns")

    def __repr__(self) -> str:
        states = f"{self.n_states:,} states" if self.is_tabular else f"{len(self.features.each):,} features"
        size = f"{states}, {self.n_actions:,} actions"
        return f"<Problem {self.name}: {size}, discount {self.discount:g}>"


def check_problem(given: object) -> None:
    if not isinstance(given, Problem):
        raise InputError(f"the problem must be one that load_problem gave, not {given!r:.80}")
