"""What every kind of problem offers to the training loop."""

from abc import ABC, abstractmethod
from typing import Self

from headstart.arrays import Flags, Keys
from headstart.engine.contracts import Environment


class Dynamics(ABC):
    """How a problem moves from state to state: by a table, a live environment or a simulator."""

    is_live = False
    """Whether it steps a Python object, which serves one run at a time."""

    @property
    @abstractmethod
    def legal(self) -> Flags:
        """States x actions: which actions are legal, as far as is known before any step."""

    @abstractmethod
    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        """An environment for each run's key, and the legal actions, which a live one keeps up to date."""

    def independent(self) -> Self:
        """Dynamics that can be stepped without disturbing an environment that is in use."""
        return self
