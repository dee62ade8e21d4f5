"""Policies that need no list of states."""

import random
import zlib
from abc import abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headstart.arrays import Floats
from headstart.errors import InputError
from headstart.policies.policy import Policy, best_legal
from headstart.policies.states import State, StateReader
from headstart.problems.labels import Labels
from headstart.problems.problem import NO_ACTION
from headstart.problems.spaces.aggregation import Aggregation

StateKey = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False, repr=False)
class FeaturePolicy(Policy):
    reader: StateReader
    uses_masks: bool

    @abstractmethod
    def choose(self, state: State, uniform: float) -> int:
        """A legal action, or `NO_ACTION` where it is silent. `uniform`, from 0 to 1, settles any chance."""

    @property
    def actions(self) -> Labels:  # type: ignore[override]
        return self.reader.actions

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        mask = self._mask_in(info)
        if mask is not None and not mask.any():
            return None
        state = self.reader.read(observation, mask)
        action = self.choose(state, self._random.random())
        return None if action == NO_ACTION else self.reader.raw_action(state, action)

    def __repr__(self) -> str:
        return f"<Policy: {len(self.reader.features.each):,} features, {len(self.actions):,} actions>"

    @cached_property
    def _random(self) -> random.Random:
        return random.Random(0)


@dataclass(frozen=True, eq=False, repr=False)
class AdvicePolicy(FeaturePolicy):
    """Follows the advice. Where that is silent, `fallback` fills in, if there is one."""

    fallback: FeaturePolicy | None = None

    def choose(self, state: State, uniform: float) -> int:
        action = state.advised.draw(uniform)
        return self.fallback.choose(state, uniform) if action == NO_ACTION and self.fallback else action


@dataclass(frozen=True, eq=False, repr=False)
class FunctionPolicy(FeaturePolicy):
    """That of a user's own agent."""

    function: Callable[[State], int]

    def choose(self, state: State, uniform: float) -> int:
        return checked_action(self.function(state), state)

    def save(self, *_: Any, **__: Any) -> None:
        raise InputError("this policy is your own agent's code, which no file holds; save the run")


@dataclass(frozen=True, eq=False, repr=False)
class VisitedPolicy(FeaturePolicy):
    """A tabular learner's action in each state that it met. Elsewhere it follows the advice.

    Attributes:
        rows: By `state_key`. It may have more than `policy`, as a run goes on adding to it.
    """

    aggregation: Aggregation
    rows: dict[StateKey, int]
    policy_by_row: NDArray[np.int16]
    q: Floats | None = None

    def choose(self, state: State, uniform: float) -> int:
        key = state_key(self.aggregation, state)
        row = self.rows.get(key, len(self.policy_by_row))
        action = self.policy_by_row.item(row) if row < len(self.policy_by_row) else NO_ACTION
        if action != NO_ACTION:
            return int(
                action
                if state.legal[action]
                else best_legal(state.legal, None if self.q is None else self.q[row])
            )
        if state.advised.favourite != NO_ACTION:
            return state.advised.favourite
        legal = np.flatnonzero(state.legal)  # any of them, but always the same
        return int(legal[zlib.crc32(repr(key).encode()) % len(legal)])

    def to_frame(self) -> pd.DataFrame:
        """A row for each state that was met. With advice, it holds only for what was `advised`."""
        met = [key for key, row in self.rows.items() if row < len(self.policy_by_row)]
        met.sort(reverse=True)  # the first match wins, and an edge is the upper bin's
        frame = self.aggregation.frame(met)
        for number in range(len(self.reader.advisers)):
            likeliest = [key[len(self.aggregation.features) + 2 * number] for key in met]
            heading = f"advised by source {number + 1}" if len(self.reader.advisers) > 1 else "advised"
            frame[heading] = pd.Series(likeliest, dtype=object).map(
                {bits: self._names(bits) for bits in set(likeliest)}
            )
        actions = self.policy_by_row[[self.rows[key] for key in met]].astype(np.int64)
        return pd.concat([frame, self._action_frame(actions)], axis="columns")

    def _names(self, bits: Any) -> str:
        return "|".join(
            self.actions.text(action) for action in range(len(self.actions)) if bits >> action & 1
        )


def state_key(aggregation: Aggregation, state: State) -> StateKey:
    """What a tabular learner tells apart: a bin is split wherever the advice changes within it."""
    return *aggregation.group(state.features), *state.advised.gist


def checked_action(action: Any, state: State) -> int:
    """What a user's own agent chose, if that is a legal action's index."""
    if not (isinstance(action, int | np.integer) and 0 <= action < len(state.legal) and state.legal[action]):
        legal = np.flatnonzero(state.legal).tolist()
        raise InputError(
            f"the agent chose {action!r:.80}; it must be the index of a legal action: {legal!s:.200}"
        )
    return int(action)
