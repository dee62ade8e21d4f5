"""A sparse transition table.

A *pair* is a state and an action, numbered `state * actions + action`. Its *outcomes* are the rows
`offsets[pair]` up to `offsets[pair + 1]`. A pair without outcomes is not legal. Termination belongs
to the outcome: nothing is earned after one that is `done`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from headstart.arrays import Flags, Floats, Indices, Ints, Keys, read_only
from headstart.checks import MAX_REWARD, check_size
from headstart.engine.contracts import Environment
from headstart.errors import InputError
from headstart.problems.dynamics import Dynamics
from headstart.problems.tables.sampling import TableEnvironment, sampler, start_sampler

# Probabilities may miss 1 by this much, as 0.33 three times does; they are then scaled to sum to 1.
SUM_TOLERANCE = 0.0101


@dataclass(frozen=True, eq=False)
class Table(Dynamics):
    """Build one with `from_outcomes`, which checks all that compiled code relies on.

    Its arrays are read-only, as compiled code checks no bounds.
    """

    n_states: int
    n_actions: int
    offsets: Ints
    next_state: Indices
    probability: Floats
    reward: Floats
    done: Flags
    start: Floats

    def __post_init__(self) -> None:
        for name in "offsets", "next_state", "probability", "reward", "done", "start":
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # a copied or unpickled array may be writeable again

    @classmethod
    def from_outcomes(
        cls,
        shape: tuple[int, int],
        *,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        probability: ArrayLike,
        reward: ArrayLike,
        done: ArrayLike = False,
        start: ArrayLike,
        where: Callable[[int], str] | None = None,
    ) -> Self:
        """A table from one row for each outcome, in any order. `where` names a row in messages.

        A state ends the episode if it has no legal action, or if all of them stay put and pay nothing.
        """
        check_size(*shape)
        states, actions, successors = (np.asarray(each, np.int64) for each in (state, action, next_state))
        chances, rewards = np.asarray(probability, np.float64), np.asarray(reward, np.float64)
        where = where or (lambda row: f"state {states[row]}, action {actions[row]}")

        def require(holds: Flags, values: Floats | Ints, fault: str) -> None:
            if not holds.all():
                row = int(np.argmin(holds))
                raise InputError(f"{where(row)}: {fault.format(values[row])}")

        for name, indices, count in (
            ("state", states, shape[0]),
            ("action", actions, shape[1]),
            ("next state", successors, shape[0]),
        ):
            require((indices >= 0) & (indices < count), indices, f"{name} {{}} is not from 0 to {count - 1}")
        require(np.abs(rewards) <= MAX_REWARD, rewards, "the reward is {}; it must be finite, at most 1e100")
        require((chances >= 0) & (chances <= 1 + SUM_TOLERANCE), chances, "the probability is {}, not 0 to 1")
        pairs = states * shape[1] + actions
        sums = np.bincount(pairs, chances)[pairs]
        fault = "the probabilities of this state and action sum to {:.6g}, not 1"
        require(np.abs(sums - 1) <= SUM_TOLERANCE, sums, fault)

        possible = chances > 0
        has_action = np.bincount(states, minlength=shape[0]) > 0
        goes_on = np.zeros(shape[0], np.bool_)
        goes_on[states[possible & ((successors != states) | (rewards != 0))]] = True
        ends = np.asarray(done, np.bool_) | ~goes_on[successors]

        order = np.flatnonzero(possible)
        order = order[np.argsort(pairs[order], kind="stable")]
        counts = np.bincount(pairs[order], minlength=shape[0] * shape[1])
        return cls(
            *shape,
            offsets=np.concatenate([[0], np.cumsum(counts)]),
            next_state=successors[order].astype(np.uint32),
            probability=(chances / sums)[order],
            reward=rewards[order],
            done=ends[order],
            start=_checked_start(start, has_action),
        )

    @cached_property
    def legal(self) -> Flags:
        return (np.diff(self.offsets) > 0).reshape(self.n_states, self.n_actions)

    @property
    def pair(self) -> Ints:
        """The pair that each outcome belongs to."""
        return np.repeat(np.arange(self.n_states * self.n_actions), np.diff(self.offsets))

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        return self._environment, self.legal

    @cached_property
    def _environment(self) -> TableEnvironment:
        moves = sampler(self.offsets, self.probability, self.next_state, self.reward, self.done)
        return TableEnvironment(moves, start_sampler(self.start), self.n_actions)


def _checked_start(start: ArrayLike, has_action: Flags) -> Floats:
    chances = np.asarray(start, np.float64)
    if chances.shape != has_action.shape:
        raise InputError(f"the start needs a probability for each of the {len(has_action):,} states")
    if not ((chances >= 0).all() and abs(chances.sum() - 1) <= SUM_TOLERANCE):
        raise InputError(f"the start's probabilities must be 0 or more and sum to 1, not {chances.sum():.6g}")
    if chances[~has_action].any():
        raise InputError("an episode cannot start in a state that has no action")
    return chances / float(chances.sum())
