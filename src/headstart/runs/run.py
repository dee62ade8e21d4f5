"""One run of one learner."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from headstart.advice.loading import sources_of
from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.files.archive import read_archive, write_archive
from headstart.learners.catalogue import as_learner
from headstart.learners.learner import Learner
from headstart.problems.problem import Problem
from headstart.progress import Progress
from headstart.training.batch import Batch, History
from headstart.training.budget import DEFAULT_CHECKPOINTS, Budget
from headstart.training.curves import score

if TYPE_CHECKING:  # a plain run needs neither, so they are imported on first use
    from headstart.auditing.audit import Audit
    from headstart.policies.policy import Policy


class Run:
    """What a learner learnt.

    Attributes:
        policy: The recommended action index for each state; −1 where no action is legal.
        q: States x actions of estimated values; −∞ where an action is not legal.
        steps: The environment steps taken.
        episodes: The episodes finished.
    """

    def __init__(self, batch: Batch, history: History) -> None:
        self.batch, self.history = batch, history
        self.problem, self.learner, self.seed = batch.setup.problem, batch.learner, int(batch.setup.seeds[0])
        self.policy: Ints = history.policies[0, -1].astype(np.int64)
        self.q: Floats = batch.q()[0]
        self.steps, self.episodes = int(history.steps[0, -1]), int(history.episodes[0, -1])

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The policy's `value` at each checkpoint, by `step`. It is worked out when first asked for."""
        values = score(self.problem, self.history, [self.seed])
        return pd.DataFrame({"step": self.history.steps[0], "value": values[0]})

    def to_frame(self) -> pd.DataFrame:
        """The policy in the user's labels."""
        return self.problem.policy_frame(self.policy)

    def audit(self) -> "Audit":
        """Where the advice was wrong, by the default learner's evidence."""
        from headstart.auditing.audit import audit_batch

        return audit_batch(self.batch)

    def to_policy(self) -> "Policy":
        """The policy as a function of raw observations, which can be saved without the problem."""
        from headstart.policies.policy import Policy

        return Policy.of(self.problem, self)

    def resume(
        self,
        *,
        steps: int | None = None,
        episodes: int | None = None,
        checkpoints: int | Sequence[int] = DEFAULT_CHECKPOINTS,
    ) -> "Run":
        """A new run that goes on for so many more steps or episodes, as if this one had not stopped."""
        from headstart.storage.batches import duplicate, rewind_environments

        more = Budget.of(self.problem, steps, episodes, checkpoints)
        done = self.steps if more.unit == "steps" else self.episodes
        batch = duplicate(self.batch)
        rewind_environments(batch)
        with Progress("Learning", more.total) as progress:
            later = batch.record(
                replace(more, checkpoints=tuple(done + mark for mark in more.checkpoints)), progress.advance
            )
        joined = {
            name: np.hstack([each, getattr(later, name)[:, 1:]]) for name, each in vars(self.history).items()
        }
        return Run(batch, History(**joined))

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a file for `load_run`. It holds the learner and the advice, but not the problem."""
        from headstart.storage.batches import pack

        header, arrays = pack(self.batch)
        history = {f"history.{name}": each for name, each in vars(self.history).items()}
        write_archive(path, "run", header, arrays | history, overwrite)

    def __repr__(self) -> str:
        return f"<Run of {type(self.learner).__name__} on {self.problem.name}: {self.steps:,} steps>"


def learn(
    problem: Problem,
    learner: Learner | str | None = None,
    *,
    advice: Any = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    checkpoints: int | Sequence[int] = DEFAULT_CHECKPOINTS,
) -> Run:
    """Learn a policy by trial and error, helped by advice if there is any.

    Args:
        learner: A learner or its name. The default needs no tuning.
        advice: Anything that `load_advice` takes, or a list of such sources.
        steps: How many environment steps to take. The default grows with the problem.
        episodes: How many episodes to play, in place of `steps`.
        checkpoints: How many points the learning curve has after the start, or where they are.
    """
    budget = Budget.of(problem, steps, episodes, checkpoints)
    batch = Batch(problem, as_learner(learner), sources_of(advice, problem), [seed])
    with Progress("Learning", budget.total) as progress:
        return Run(batch, batch.record(budget, progress.advance))


def audit(run: Run) -> "Audit":
    """Check a run's advice against what the run saw. It needs the default learner, and no more steps.

    A state is reported only on strong evidence, so a longer run finds more of the mistakes.
    """
    if not isinstance(run, Run):
        raise InputError(f"audit takes the result of learn, not {run!r:.80}")
    return run.audit()


def load_run(path: Path | str, problem: Problem, *, advice: Any = None) -> Run:
    """Load what `Run.save` wrote, for the same problem. Only `Cases` need giving as `advice` again."""
    from headstart.storage.batches import unpack

    with read_archive(path, "run") as (header, arrays):
        history = History(*(arrays[f"history.{field.name}"] for field in fields(History)))
        return Run(unpack(header, arrays, problem, advice), history)
