"""Past transitions that a learner can start from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.checks import MAX_REWARD
from headstart.errors import InputError
from headstart.problems.problem import Problem


@dataclass(frozen=True, eq=False)
class Dataset:
    """One entry for each logged step. A state is the problem's index, or else a row of `features`.

    Attributes:
        next_state: Always a valid index. It has no meaning where the step `terminated`.
        terminated: The episode ended here. An episode that was only cut short did not.
        starts_episode: The step was the first of its episode.
        features: The raw features of each state, where a problem's list of states would lose something.
    """

    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Flags
    starts_episode: Flags
    features: pd.DataFrame | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.state)

    def check_fits(self, name: str, problem: Problem) -> None:
        """Refuse steps that compiled code could not follow safely."""
        if self.features is not None and list(self.features) != problem.features.columns:
            raise InputError(f"{name}: its experience has other features than the problem")
        shape = problem.n_states if self.features is None else len(self.features), problem.n_actions
        if any(
            np.shape(column) != (len(self),) for column in vars(self).values() if column is not self.features
        ):
            raise InputError(f"{name}: the columns of its experience differ in length")
        for indices, count in ((self.state, shape[0]), (self.action, shape[1]), (self.next_state, shape[0])):
            if indices.dtype.kind not in "iu" or not ((indices >= 0) & (indices < count)).all():
                raise InputError(f"{name}: its experience has states or actions that the problem lacks")
        if not (np.abs(self.reward) <= MAX_REWARD).all():
            raise InputError(f"{name}: its experience holds a reward that is not finite")
