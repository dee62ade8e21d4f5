"""A run of a tabular learner whose states are numbered as they are met."""

from collections.abc import Callable
from typing import Any

import numpy as np

from headstart.arrays import Flags
from headstart.files.archive import Arrays, prefixed, within
from headstart.jit.batching import overlaid, per_run_arrays
from headstart.policies.feature_policies import VisitedPolicy
from headstart.progress import Advance
from headstart.states.visited import END, VisitedStates
from headstart.training.batch import Batch, Policies, widened


class VisitedBatch(Batch):
    states: VisitedStates

    def _new_states(self) -> VisitedStates:
        return VisitedStates(self.problem, self._advice_in_use)

    def _play(self, steps: int, episodes: int, advance: Advance) -> None:
        cursor = self.cursors[0]
        while cursor["steps"] < steps and cursor["episodes"] < episodes:
            self.make_room()
            super()._play(min(steps, int(cursor["steps"]) + self.states.steps_of_room), episodes, advance)

    def make_room(self, steps: int = 1) -> None:
        if self.states.grow(steps):
            earlier = dict(per_run_arrays(self.agents))
            self._build()
            self.agents = overlaid(self.agents, earlier)

    def _policy_keeper(self, marks: int) -> tuple[Callable[[int], object], Callable[[], Policies]]:
        kept: list[Policies] = []

        def stacked() -> Policies:
            rows = [widened(each, (self.states.count,)) for each in kept]
            return np.array(rows, np.int16).reshape(1, marks, self.states.count)

        return lambda _: kept.append(self.policies()), stacked

    def policy_from(self, kept: Any, *, is_latest: bool = False) -> VisitedPolicy:
        states, masks = self.states, self.problem.uses_masks
        q = self.q()[0] if is_latest and masks else None
        return VisitedPolicy(states.reader, masks, states.aggregation, states.rows, np.array(kept), q)

    def listed_q(self) -> None:
        return None

    def _states_with_actions(self) -> Flags:
        return np.asarray(np.arange(self.states.count) != END)

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | prefixed(self.states.to_arrays(), "visited.")

    def restore(self, arrays: Arrays) -> None:
        self.states.restore(within(arrays, "visited."))
        self._build()
        super().restore(arrays)
