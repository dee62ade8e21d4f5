"""One run of one learner."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from headstart.advice.loading import sources_of
from headstart.errors import InputError
from headstart.files.archive import read_archive, write_archive
from headstart.learners.catalogue import LearnerSource, learner_for
from headstart.policies.policy import Policy
from headstart.problems.problem import Problem
from headstart.progress import Progress
from headstart.training.batch import Batch, History
from headstart.training.budget import DEFAULT_CHECKPOINTS, Budget
from headstart.training.curves import score
from headstart.training.training import Training

if TYPE_CHECKING:  # a plain run does without it, so it is imported on first use
    from headstart.auditing.audit import Audit


class Run:
    """What a learner learnt.

    Attributes:
        policy: The recommended action index for each state, and −1 where no action is legal. Where no
            array has an entry for each state, it is a `Policy`.
        q: States x actions of estimated values, and −∞ where an action is not legal; or else None.
        steps: The environment steps taken.
        episodes: The episodes finished.
    """

    def __init__(self, batch: Batch, history: History) -> None:
        self.batch, self.history = batch, history
        self.problem, self.learner, self.seed = batch.problem, batch.learner, int(batch.seeds[0])
        self.policy: Any = batch.policy_from(history.policies[0, -1], is_latest=True)
        self.q: Any = batch.listed_q()
        self.steps, self.episodes = int(history.steps[0, -1]), int(history.episodes[0, -1])

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The policy's `value` at each checkpoint, by `step`. It is worked out when first asked for."""
        with self.problem.dynamics.in_use():
            values = score(self.batch, self.history).values
        return pd.DataFrame({"step": self.history.steps[0], "value": values[0]})

    def to_frame(self) -> pd.DataFrame:
        """The policy in the user's labels."""
        policy = self.policy
        return policy.to_frame() if isinstance(policy, Policy) else self.problem.policy_frame(policy)

    def audit(self) -> "Audit":
        """Where the advice was wrong.

        Only the default learners keep the evidence for that. After any other, one of those takes as
        many steps again with the same advice.
        """
        from headstart.auditing.audit import audit_batch
        from headstart.auditing.over_features import audit_over_features

        if not self.batch.advice:
            raise InputError("this run had no advice to audit; give learn some with advice=")
        if self.learner.is_default:
            return audit_over_features(self.batch) if self.learner.runs_python else audit_batch(self.batch)
        auditor = learner_for(self.problem, None)
        steps = min(self.steps, auditor.usual_steps(self.problem)) if auditor.runs_python else self.steps
        logging.getLogger("headstart").warning(
            "To audit the advice, %s now takes %s steps of its own.", auditor.name, f"{steps:,}"
        )
        advice = list(self.batch.advice)
        return learn(self.problem, auditor, advice=advice, steps=steps, seed=self.seed, checkpoints=1).audit()

    def to_policy(self) -> Policy:
        """The policy as a function of raw observations, which can be saved without the problem."""
        return Policy.of(self.problem, self)

    def resume(
        self,
        *,
        steps: int | None = None,
        episodes: int | None = None,
        checkpoints: int | Sequence[int] = DEFAULT_CHECKPOINTS,
    ) -> "Run":
        """A new run that goes on for so many more steps or episodes, as if this one had not stopped."""
        more = Budget.of(self.learner.usual_steps(self.problem), steps, episodes, checkpoints)
        done = self.steps if more.unit == "steps" else self.episodes
        budget = replace(more, checkpoints=tuple(done + mark for mark in more.checkpoints))
        with self.problem.dynamics.in_use(), Progress("Learning", more.total) as progress:
            batch = self.batch.duplicate()
            batch.rewind_environments()
            return Run(batch, self.history.then(batch.record(budget, progress.advance)))

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a file for `load_run`. It holds the learner and the advice, but no problem and no code."""
        from headstart.storage.batches import pack
        from headstart.storage.histories import packed_history

        header, arrays = pack(self.batch)
        history = packed_history(self.batch, self.history, lambda: self.curve["value"].to_numpy()[np.newaxis])
        write_archive(path, "run", header, arrays | history, overwrite)

    def __repr__(self) -> str:
        return f"<Run of {self.learner.name} on {self.problem.name}: {self.steps:,} steps>"


def learn(
    problem: Problem,
    learner: LearnerSource = None,
    *,
    advice: Any = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    checkpoints: int | Sequence[int] = DEFAULT_CHECKPOINTS,
) -> Run:
    """Learn a policy by trial and error, helped by advice if there is any.

    Args:
        learner: A learner, its name, or a subclass of `PythonAgent`. The default needs no tuning.
        advice: Anything that `load_advice` takes, or a list of such sources.
        steps: How many environment steps to take. The default grows with the problem.
        episodes: How many episodes to play, in place of `steps`.
        checkpoints: How many points the learning curve has after the start, or where they are.
    """
    chosen = learner_for(problem, learner)
    budget = Budget.of(chosen.usual_steps(problem), steps, episodes, checkpoints)
    training = Training(problem, chosen, sources_of(advice, problem))
    with problem.dynamics.in_use(), Progress("Learning", budget.total) as progress:
        batch = training.batch([seed])
        return Run(batch, batch.record(budget, progress.advance))


def audit(run: Run) -> "Audit":
    """Check a run's advice against what the run saw. After a default learner, it takes no more steps.

    A state is reported only on strong evidence, so a longer run finds more of the mistakes.
    """
    if not isinstance(run, Run):
        raise InputError(f"audit takes the result of learn, not {run!r:.80}")
    return run.audit()


def load_run(path: Path | str, problem: Problem, *, advice: Any = None, learner: LearnerSource = None) -> Run:
    """Load what `Run.save` wrote, for the same problem.

    Give the `advice` again if any of it was a function or `Cases`, and the `learner` if it was your own.
    """
    from headstart.storage.batches import unpack
    from headstart.storage.histories import unpacked_history

    with read_archive(path, "run") as (header, arrays):
        batch = unpack(header, arrays, problem, advice, learner)
        return Run(batch, unpacked_history(batch, arrays))
