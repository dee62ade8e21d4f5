"""A run of a learner that is plain Python."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from headstart.arrays import Ints
from headstart.files.archive import Arrays, prefixed, within
from headstart.jit.batching import shared_fields
from headstart.learners.python_agents import Bridge
from headstart.policies.policy import Policy
from headstart.policies.states import State, StateReader
from headstart.problems.problem import NO_ACTION
from headstart.states.raw import RawStates
from headstart.training.batch import Batch, Policies


class PythonBatch(Batch):
    states: RawStates

    def _new_states(self) -> RawStates:
        return RawStates(self.problem, StateReader.of(self.problem, self._advice_in_use))

    @property
    def bridge(self) -> Bridge:
        return next(each for each in shared_fields(self.agents) if isinstance(each, Bridge))

    def _policy_keeper(self, marks: int) -> tuple[Callable[[int], object], Callable[[], Policies]]:
        kept: list[Policies] = []

        def all_kept() -> Policies:
            return np.stack(kept, axis=1) if kept else np.empty((1, 0))

        return lambda _: kept.append(self.policies()), all_kept

    def policies(self) -> Policies:
        """On a table, the policy's action in each state, which can be scored exactly."""
        if self.problem.table is None and not self.problem.features.needs_labels:
            return np.array([self.bridge.policy(self.agents)], object)
        policy = self.bridge.policy(self.agents, to_keep=False)
        return np.array(
            [[policy.choose(each, 0.0) if each.legal.any() else NO_ACTION for each in self._listed]], np.int16
        )

    def policy_from(self, kept: Any, *, is_latest: bool = False) -> Ints | Policy:
        return kept if isinstance(kept, Policy) else super().policy_from(kept)

    def listed_q(self) -> None:
        return None

    def to_arrays(self) -> Arrays:
        arrays = super().to_arrays() | prefixed(self.bridge.to_arrays(), "python.")
        if (latest := self.states.latest) is not None:  # an `Agent` may be saved between two calls
            arrays["latest"] = np.array(json.dumps([latest.features, latest.legal.tolist()], default=float))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.bridge.from_arrays(within(arrays, "python."))
        if "latest" in arrays:
            (values, legal), reader = json.loads(str(arrays["latest"])), self.states.reader
            mask = np.array(legal if any(legal) else [], np.bool_)
            self.states.latest = reader.state(reader.features.observation(values), values, mask)

    def duplicate(self) -> Self:
        twin = type(self)(self.problem, self.learner, self.advice, self.seeds.tolist())
        Batch.restore(twin, Batch.to_arrays(self))
        twin.bridge.take_over_from(self.bridge)
        return twin

    @cached_property
    def _listed(self) -> list[State]:
        return [self.states.listed(index) for index in range(self.problem.n_states)]
