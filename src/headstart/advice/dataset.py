"""Past transitions that a learner can start from."""

from dataclasses import dataclass

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.checks import MAX_REWARD
from headstart.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    """One entry for each logged step, in the problem's indices.

    Attributes:
        next_state: Always a valid index. It has no meaning where the step `terminated`.
        terminated: The episode ended here. An episode that was only cut short did not.
        starts_episode: The step was the first of its episode.
    """

    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Flags
    starts_episode: Flags

    def __len__(self) -> int:
        return len(self.state)

    def check_fits(self, name: str, shape: tuple[int, int]) -> None:
        """Refuse steps that compiled code could not follow safely."""
        if any(np.shape(column) != (len(self),) for column in vars(self).values()):
            raise InputError(f"{name}: the columns of its experience differ in length")
        for indices, count in ((self.state, shape[0]), (self.action, shape[1]), (self.next_state, shape[0])):
            if indices.dtype.kind not in "iu" or not ((indices >= 0) & (indices < count)).all():
                raise InputError(f"{name}: its experience has states or actions that the problem lacks")
        if not (np.abs(self.reward) <= MAX_REWARD).all():
            raise InputError(f"{name}: its experience holds a reward that is not finite")
