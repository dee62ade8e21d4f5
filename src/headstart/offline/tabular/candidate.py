"""Policy iteration on the whole log, and again on each fold's training rows, to be tested."""

from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import numpy as np

from headstart.offline.bases import EndlessError, Target
from headstart.offline.candidates import Candidate
from headstart.offline.doubly_robust import estimate
from headstart.offline.folds import Fold, TableFold
from headstart.offline.steps import LoggedSteps
from headstart.offline.tabular.iteration import changes_of, iterate
from headstart.offline.tabular.model import LogModel
from headstart.policies.logged_policies import LoggedTablePolicy
from headstart.progress import Advance


def tabular_candidate(log: LoggedSteps, folds: Sequence[Fold], advance: Advance) -> Candidate:
    assert log.states is not None
    model, targets, tested = LogModel(log), [], None
    choice, frequencies = iterate(model), cast("TableFold", folds[0]).frequencies
    changes, table = changes_of(model, choice, log.states, log.actions), choice.in_full(model.behaviour)
    del model, choice
    if len(changes):
        for fold in folds:
            targets.append(_target(LogModel(log, fold.training)))
            advance(1)
        with suppress(EndlessError):
            tested = estimate(log, folds, targets)
    policy, usual = (
        LoggedTablePolicy(log.columns, log.actions, log.states, log.x, each[: len(log.x)])
        for each in (table, frequencies)
    )
    # Where choices hang on noise, as they do state by state, each pair of rows counts twice.
    return Candidate(policy, changes, tested, usual, inflation=2.0)


def _target(model: LogModel) -> Target:
    choice, actions = iterate(model), np.arange(model.shape[1])
    chosen, believed = choice.action, choice.advantages.values
    return Target(
        lambda states: (chosen[states, np.newaxis] == actions).astype(np.float64),
        np.where(model.visit_share > 0, believed, believed[model.elsewhere]),
    )
