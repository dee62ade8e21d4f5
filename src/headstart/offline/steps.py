"""A log's steps as arrays, in the order of their episodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from headstart.approximation.replay import ReplayBuffer
from headstart.arrays import Flags, Floats, Ints, Keys
from headstart.engine.contracts import Environment
from headstart.errors import InputError
from headstart.files.labelling import BLANK
from headstart.jit.compiling import kernel
from headstart.policies.state_columns import StateColumns
from headstart.problems.dynamics import Dynamics
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.problems.spaces.observations import ObservationSpace

_FEWEST_UNITS = 40
_LEAST_LINKED = 0.8  # of the steps that show a next state


@dataclass(frozen=True, eq=False, repr=False)
class LoggedSteps:
    """
    Attributes:
        states: Their labels, if they recur often enough to be taken one by one; or else None.
        x: A row for each state, as `columns` describes.
        state, next_state: Index `x`. A next state is `BLANK` where the log does not show it.
        propensity: The chance that the logged action had, if the log says; NaN where it is blank.
        starts_episode: The steps that the one before does not lead to.
        is_start: The steps whose states a value is the mean over. At a discount of 0, all are.
    """

    name: str
    discount: float
    columns: StateColumns
    states: Labels | None
    actions: Labels
    x: Floats
    state: Ints
    action: Ints
    reward: Floats
    propensity: Floats | None
    next_state: Ints
    terminated: Flags
    starts_episode: Flags
    is_start: Flags

    def __len__(self) -> int:
        return len(self.state)

    @cached_property
    def episodes(self) -> int:
        return int((self.starts_episode & self.is_start).sum())

    @cached_property
    def problem(self) -> Problem:
        """What advice is loaded for. It cannot be stepped."""
        space = ObservationSpace(self.columns.features, {})
        return Problem(self.name, space, self.actions, _NoDynamics(len(self.actions)), self.discount)

    @cached_property
    def age(self) -> Ints:
        """Each step's place in its episode."""
        places = np.arange(len(self), dtype=np.int32)
        return np.asarray(places - np.maximum.accumulate(places * self.starts_episode))

    @cached_property
    def unit(self) -> NDArray[np.int32]:
        """Numbers the parts that count as independent: episodes or, if those are few, stretches of them."""
        if self.starts_episode.sum() >= _FEWEST_UNITS:
            return np.cumsum(self.starts_episode, dtype=np.int32) - 1
        return np.cumsum(self.age % max(len(self) // _FEWEST_UNITS, 1) == 0, dtype=np.int32) - 1

    @cached_property
    def has_whole_episodes(self) -> bool:
        """Whether there are enough, and `age` means what it says. It does not among shuffled steps."""
        goes_on = ~self.terminated & (self.next_state != BLANK)
        is_linked = goes_on & ~np.append(self.starts_episode[1:], True)
        return self.episodes >= _FEWEST_UNITS and bool(is_linked.sum() > _LEAST_LINKED * goes_on.sum())

    @cached_property
    def is_complete(self) -> Flags:
        """The steps whose outcome the log shows."""
        acted_in = np.zeros(len(self.x) + 1, np.bool_)
        acted_in[self.state] = True
        acted_in[:-1] |= self.states is None  # features tell of states that nobody acted in
        return self.terminated | acted_in[self.next_state]

    @cached_property
    def returns(self) -> Floats:
        """From each step to the end of its logged episode."""
        returns = self.reward.copy()
        _accumulate(returns, self.starts_episode, self.discount)
        return returns

    def replay(self, rows: Ints, legal: Flags | None = None, next_legal: Flags | None = None) -> ReplayBuffer:
        """Some complete steps, as networks read them."""
        anything = np.ones((len(rows), len(self.actions)), np.bool_)
        return ReplayBuffer.from_arrays(
            {
                "x": self.columns.inputs(self.x[self.state[rows]]),
                "action": self.action[rows],
                "reward": self.reward[rows],
                "next_x": self.columns.inputs(self.x[self.reached(rows)]),
                "terminated": self.terminated[rows],
                "truncated": np.zeros(len(rows), np.bool_),
                "legal": anything if legal is None else legal,
                "next_legal": anything if next_legal is None else next_legal,
            }
        )

    def reached(self, rows: Ints) -> Ints:
        """The next states. A step's own stands in where there is none."""
        return np.where(
            self.is_complete[rows] & ~self.terminated[rows], self.next_state[rows], self.state[rows]
        )


@kernel
def _accumulate(returns: Floats, starts: Flags, discount: float) -> None:
    for row in range(len(returns) - 1, 0, -1):
        if not starts[row]:
            returns[row - 1] += discount * returns[row]


@dataclass(frozen=True)
class _NoDynamics(Dynamics):
    n_actions: int

    is_live = True  # so advice is asked about raw observations

    @property
    def legal(self) -> Flags:
        return np.ones((1, self.n_actions), np.bool_)

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        raise InputError("a log cannot be stepped; `evaluate`, `improve` and `refine` take it as it is")
