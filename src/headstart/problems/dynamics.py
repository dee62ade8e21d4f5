"""What every kind of problem offers to the training loop."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Self

from headstart.arrays import Flags, Keys
from headstart.engine.contracts import Environment


class Dynamics(ABC):
    """How a problem moves from state to state: by a table, a live environment or a simulator."""

    is_live = False
    """Whether it steps a Python object, which serves one run at a time."""

    uses_masks = False

    @property
    @abstractmethod
    def legal(self) -> Flags:
        """States x actions: what is known to be legal before any step. One row may stand for all."""

    @abstractmethod
    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        """An environment of listed states for each run's key, and legal actions that it keeps up to date."""

    def users_objects(self) -> tuple[object, ...]:
        """Those that the user wrote, and may have changed since."""
        return ()

    def independent(self, *onlookers: object) -> Self:
        """Dynamics that can be stepped without disturbing these. `onlookers` must not tell the difference."""
        return self

    def in_use(self) -> AbstractContextManager[object]:
        """All stepping happens within this block."""
        return nullcontext()
