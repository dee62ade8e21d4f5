"""How long a run lasts, and when its policy is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from headstart.checks import check_count
from headstart.errors import InputError

DEFAULT_CHECKPOINTS = 20
MAX_CHECKPOINTS = 100_000


@dataclass(frozen=True)
class Budget:
    """Checkpoints in steps or episodes, rising from 0. The last is the end of the run."""

    unit: Literal["steps", "episodes"]
    checkpoints: tuple[int, ...]

    @classmethod
    def of(
        cls,
        usual_steps: int,
        steps: int | None = None,
        episodes: int | None = None,
        checkpoints: int | Sequence[int] = DEFAULT_CHECKPOINTS,
    ) -> Self:
        """Check the user's arguments. `checkpoints` is how many, evenly spaced, or where they are."""
        if steps is not None and episodes is not None:
            raise InputError("give steps or episodes, not both")
        unit: Literal["steps", "episodes"] = "steps" if episodes is None else "episodes"
        given = steps if episodes is None else episodes
        total = usual_steps if given is None else check_count(unit, given, 0)
        if isinstance(checkpoints, Sequence | np.ndarray):
            check_count("the number of checkpoints", len(checkpoints), 0, MAX_CHECKPOINTS)
            marks = [check_count("a checkpoint", mark, 0, total) for mark in checkpoints]
        else:
            count = check_count("checkpoints", checkpoints, 1, MAX_CHECKPOINTS)
            marks = [total * mark // count for mark in range(count)]
        return cls(unit, tuple(sorted({0, *marks, total})))

    @property
    def total(self) -> int:
        return self.checkpoints[-1]
