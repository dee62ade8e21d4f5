"""What `load_log` gives."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from headstart.evaluation.evaluating import Evaluation
from headstart.files.writing import printable
from headstart.offline.evaluating import evaluate_on_log
from headstart.offline.folds import Fold, folds_of
from headstart.offline.steps import LoggedSteps

_MOST_NAMED = 30


@dataclass(frozen=True, eq=False, repr=False)
class Log(LoggedSteps):
    """Past decisions, for `evaluate`, `improve` and `refine`.

    Attributes:
        roles: For each heading, the role that its column was given.
    """

    roles: dict[str, str]
    _folds: dict[int, list[Fold]] = field(default_factory=dict, init=False)

    def folds(self, seed: int) -> list[Fold]:
        """They do not depend on the policy, so a second one is valued sooner."""
        if seed not in self._folds:
            self._folds.clear()
            self._folds[seed] = folds_of(self, seed)
        return self._folds[seed]

    def evaluate(self, policy: Any, seed: int) -> Evaluation:
        return evaluate_on_log(self, policy, lambda: self.folds(seed))

    def __str__(self) -> str:
        headings = defaultdict(list)
        for heading, role in self.roles.items():
            headings[role].append(heading)
        listed = (
            f"{role}: {', '.join(each[:_MOST_NAMED])}{', ...' * (len(each) > _MOST_NAMED)}"
            for role, each in headings.items()
        )
        return printable(f"{self._size()}. Columns: {'; '.join(listed)}")

    def __repr__(self) -> str:
        return f"<Log {printable(self.name)}: {self._size()}, discount {self.discount:g}>"

    def _size(self) -> str:
        if self.episodes == len(self):
            return f"{len(self):,} steps, each on its own"
        return f"{len(self):,} steps in {self.episodes:,} episode{'s' * (self.episodes > 1)}"
