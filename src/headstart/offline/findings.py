"""What `improve` found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from headstart.arrays import Floats
from headstart.evaluation.gain import Gain
from headstart.offline.steps import LoggedSteps
from headstart.policies.logged_policies import LoggedPolicy, frame_of
from headstart.problems.labels import Labels

_STATES_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class ImprovementFindings:
    """
    Attributes:
        gain: Over the logged behaviour, from rows that did not choose the policy. It is 0 if that is kept.
        changes: Where the policy takes one `action` that the log did not always take, the weightiest first.
            `tries` of the `visits` there took that action, and `usual_action` was the commonest.
        weights: For each logged step, the share of the policy's episode that it stands for.
        rejected: The gain of a candidate that was tested and not taken, if there was one.
    """

    log: LoggedSteps
    _policy: LoggedPolicy
    gain: Gain
    changes: pd.DataFrame
    weights: Floats
    rejected: Gain | None

    @property
    def is_better(self) -> bool:
        """If not, the policy is the logged behaviour."""
        return self.gain.value > 0

    def to_policy(self) -> LoggedPolicy:
        """The policy as a function of a state, such as a dict by heading. It can be saved without the log."""
        return self._policy

    def to_frame(self) -> pd.DataFrame:
        """The policy in the logged states, in the log's own labels: state, action, probability."""
        return frame_of(self.states, self.actions, self.probabilities)

    def to_dict(self) -> dict[str, object]:
        return {
            "steps": self.steps,
            "changes": len(self.changes),
            "is_better": self.is_better,
            "gain": self.gain.to_dict(),
        }

    @property
    def steps(self) -> int:
        return len(self.log)

    @property
    def actions(self) -> Labels:
        return self.log.actions

    @cached_property
    def states(self) -> Labels:
        return self.log.states or Labels(
            "state", pd.MultiIndex.from_frame(self.log.columns.frame(self._rows))
        )

    @cached_property
    def probabilities(self) -> Floats:
        """`states` x `actions`."""
        if (table := getattr(self._policy, "table", None)) is not None:
            return np.asarray(table)
        parts = np.array_split(self._rows, len(self._rows) // _STATES_AT_ONCE + 1)
        return np.concatenate([self._policy.chances(rows) for rows in parts])

    @cached_property
    def _rows(self) -> Floats:
        return np.asarray(pd.DataFrame(self.log.x[self.log.state]).drop_duplicates())
