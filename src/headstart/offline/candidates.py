"""What a method of improvement hands over to be judged."""

from typing import NamedTuple

import pandas as pd

from headstart.offline.doubly_robust import EpisodeScores
from headstart.policies.logged_policies import LoggedPolicy


class Candidate(NamedTuple):
    """A policy that may be better than the logged behaviour.

    Attributes:
        tested: What the same method is worth on the rows that it was not given; None if there is no telling.
        usual: The logged behaviour.
        inflation: Of the test's variance. A row helps to choose what other rows test, and they what it does.
    """

    policy: LoggedPolicy
    changes: pd.DataFrame
    tested: EpisodeScores | None
    usual: LoggedPolicy
    inflation: float = 1.0
