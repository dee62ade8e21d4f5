"""States for plain Python, which reads each observation as it comes and keeps no row for it."""

import copy
import zlib
from functools import cached_property
from typing import Any, cast

from headstart.arrays import Flags, Keys
from headstart.engine.contracts import Environment
from headstart.policies.states import State, StateReader
from headstart.problems.environments.interpreting import Numbering
from headstart.problems.environments.live import Driver, LiveDynamics
from headstart.problems.problem import Problem
from headstart.problems.spaces.coding import decoder_for
from headstart.states.listed import States


class RawStates(States):
    """Where the environment is live, a state's number is a checksum, and `latest` is the state itself."""

    are_listed = False
    latest: State
    previous: State

    def __init__(self, problem: Problem, reader: StateReader, *, keeps_observations: bool = True) -> None:
        super().__init__(problem)
        self.reader, self._keeps_observations = reader, keeps_observations
        self._is_live = problem.dynamics.is_live
        self.latest = cast("State", None)

    def environment(
        self, keys: Keys, *, independent: bool = False, steps: int = 1
    ) -> tuple[Environment, Flags]:
        if not self._is_live:
            return super().environment(keys, independent=independent)
        return self.driver.environment(), self.driver.interpreter.legal

    @cached_property
    def driver(self) -> Driver:
        return cast("LiveDynamics", self.problem.dynamics).driver(self, 0)

    def numbering(self) -> Numbering:
        return self if self._is_live else super().numbering()

    def state_of(self, observation: Any, legal: Flags | None) -> int:
        state = self.reader.read(observation, legal)
        if not self._keeps_observations:
            self.latest = state
            return 0
        # The environment may write its next observation into the same array.
        self.previous, self.latest = self.latest, state._replace(observation=copy.deepcopy(observation))
        return zlib.crc32(repr(state.features).encode())

    def raw_action(self, action: int) -> Any:
        return self.reader.raw_action(self.latest, action)

    def keep_to_grid(self) -> None:
        """Take the next action as it is, and not as the advice's own continuous one that is nearest to it."""
        if self._is_live and self.latest.raw_action is not None:
            self.latest = self.latest._replace(raw_action=None)

    def current(self, number: int) -> State:
        """The state that the latest reset or step led to."""
        return self.latest if self._is_live else self.listed(number)

    def left(self, number: int) -> State:
        """The state that the latest step started from."""
        return self.previous if self._is_live else self.listed(number)

    def listed(self, index: int) -> State:
        legal = self._legal[index]
        return self.reader.read(self._observation(index), legal if legal.any() else legal[:0])

    @cached_property
    def _legal(self) -> Flags:
        return self.problem.legal

    @cached_property
    def _observation(self) -> Any:
        states = self.problem.states
        return getattr(states, "coding").decode if hasattr(states, "coding") else decoder_for(states)  # noqa: B009
