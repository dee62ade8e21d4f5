"""What the search asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headstart.arrays import Flags, Floats
from headstart.problems.spaces.features import Feature
from headstart.refining.columns import Column
from headstart.refining.lines import Lines


class Visits(NamedTuple):
    """Some states that a policy passes through.

    Attributes:
        weights: How often each stands to be met in an episode, discounted.
        regrets: States x actions: what each loses against the best, if all is done best from then on. Summed
            over a policy's own visits, its regrets are all that it loses (Kakade and Langford 2002).
        usual: The behaviour that stands in where a sheet is silent, if not chance.
    """

    x: Floats
    legal: Flags
    weights: Floats
    regrets: Floats
    usual: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence["Visits"]) -> "Visits":
        return cls._make(
            None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)
        )

    def thinned(self, every: int) -> "Visits":
        return Visits._make(None if each is None else each[::every] for each in self)

    def weighing(self, total: float) -> "Visits":
        return self._replace(weights=total * self.weights / self.weights.sum())


class Judge(ABC):
    """
    Attributes:
        typical: Some states, as rows of the `features`.
        errors_to_keep: By how many standard errors each edit but the best must gain. It is above 0 where
            the errors are the model's own, so that trying many edits finds some lucky ones.
    """

    features: Sequence[Feature]
    typical: Floats
    errors_to_keep = 0.0

    @property
    @abstractmethod
    def n_actions(self) -> int: ...

    @abstractmethod
    def visits(self, sheet: Lines | None, columns: Sequence[Column]) -> Visits:
        """Those of the best policy, if no sheet is given."""

    @abstractmethod
    def gains(
        self, sheet: Lines, rivals: Sequence[Lines], columns: Sequence[Column]
    ) -> tuple[Floats, Floats]:
        """What each rival earns over the sheet, and the standard error of that."""
