"""Advice written into the Q-table before learning starts."""

from dataclasses import dataclass

import numpy as np

from headstart.advice.advice import Advice
from headstart.arrays import Flags, Floats
from headstart.checks import check_number
from headstart.guidance.guidance import Guidance
from headstart.guidance.setup import Setup


@dataclass(frozen=True)
class QPrior(Guidance):
    """Adds `strength` to the initial Q of each advised action, and takes it from each avoided one.

    Probabilities, Q-values and potentials are multiplied by `strength` and added, so `QPrior(1)`
    starts from advised values as they stand. Several sources add up.
    """

    strength: float = 1.0

    def __post_init__(self) -> None:
        check_number("QPrior's strength", self.strength)

    def prior(self, setup: Setup) -> Floats:
        return setup.tabulate(self._rows)

    def _rows(self, advice: tuple[Advice, ...], legal: Flags) -> Floats:
        total = np.zeros(legal.shape)
        for source in advice:
            for stated in (source.preference, source.q, source.potential):
                if stated is not None:
                    total += np.nan_to_num(stated).reshape(len(total), -1)
        return self.strength * total
