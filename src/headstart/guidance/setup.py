"""What learners and guidance build their agents from."""

from dataclasses import dataclass

import numpy as np

from headstart.advice.advice import Advice, normalised
from headstart.arrays import Flags, Floats, Keys
from headstart.engine.prng import run_keys
from headstart.problems.problem import Problem


@dataclass(frozen=True)
class Setup:
    """All that is known when a batch of runs starts. `legal` is shared with the environment."""

    problem: Problem
    advice: tuple[Advice, ...]
    seeds: Keys
    legal: Flags

    @property
    def runs(self) -> int:
        return len(self.seeds)

    def keys(self, purpose: str) -> Keys:
        """A random key for each run, independent of those for any other purpose."""
        return run_keys(self.seeds, purpose)

    def action_weights(self) -> Floats:
        """States x actions: the sources' pooled preference. See `Advice.action_weights`."""
        weights = (source.action_weights(self.legal) for source in self.advice)
        return normalised(sum(weights, np.zeros(self.problem.shape)))

    def state_values(self) -> Floats | None:
        """The mean of the values that the sources give each state (0 if silent), if any give values."""
        stated = [values for source in self.advice if (values := source.state_values(self.legal)) is not None]
        if not stated:
            return None
        mean: Floats = np.nansum(stated, axis=0) / np.maximum((~np.isnan(stated)).sum(axis=0), 1)
        return mean
