"""A candidate over features: it acts on the mean of the values that the folds find in their models.

Each departure from the usual action leaves less of the log to judge the policy by. So departures are
penalised, by as little as still lets the gain that the models predict be told from noise.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from headstart.approximation.action_values import ActionValues
from headstart.approximation.flattening import flatten
from headstart.arrays import Floats, Ints
from headstart.auditing.regions import best_regions
from headstart.offline.bases import EndlessError, Target
from headstart.offline.candidates import Candidate
from headstart.offline.doubly_robust import EpisodeScores, estimate
from headstart.offline.evaluating import gain_between
from headstart.offline.folds import Fold, NetworkFold
from headstart.offline.planning import plan_on
from headstart.offline.steps import LoggedSteps
from headstart.policies.logged_policies import LoggedNetworkPolicy, penalised_greedy, supported
from headstart.progress import Advance

_SHARES_KEPT = 0.99, 0.95, 0.9, 0.8, 0.6, 0.4, 0.2  # of the predicted gain, by ever larger penalties
_ERRORS_TO_TELL = 2.8  # so that a gain as large as predicted is shown in 80% of logs
_MOST_ROWS = 20_000
_CHANGE_COLUMNS = "where", "action", "usual_action", "tries", "visits", "expected_gain"


def neural_candidate(
    log: LoggedSteps, folds: Sequence[Fold], usual: EpisodeScores, advance: Advance
) -> Candidate:
    networks, values = cast("Sequence[NetworkFold]", folds), []
    for fold in networks:
        values.append(plan_on(fold).values)
        advance(1)
    cloned = flatten([fold.network for fold in networks], "behaviours")
    behaviour = LoggedNetworkPolicy(log.columns, log.actions, cloned, len(folds), folds[0].least_chance)
    sample = _Sample(log, replace(behaviour, weights=cloned | flatten(values, "values")))

    tried: list[tuple[float, float, EpisodeScores | None]] = [(-math.inf, 0.0, None)]
    for penalty in dict.fromkeys(map(sample.penalty_that_keeps, _SHARES_KEPT)):
        try:
            tested = estimate(
                log, folds, [_target(*each, penalty) for each in zip(networks, values, strict=True)]
            )
        except EndlessError:
            continue
        error = float((tested.scores - usual.scores).std()) / len(usual.scores) ** 0.5
        errors = sample.gain(penalty) * float(usual.weights.sum()) / max(error, 1e-300)
        if errors >= _ERRORS_TO_TELL and gain_between(log, usual, tested).interval[0] > 0:
            tried = [(errors, penalty, tested)]
            break
        tried.append((errors, penalty, tested))
    # If none could be told from noise, only the likeliest gets a chance, so that luck gets no more.
    _, penalty, best = max(tried, key=lambda each: each[0])
    return Candidate(replace(sample.policy, penalty=penalty), sample.changes(penalty), best, behaviour)


def _target(fold: NetworkFold, values: ActionValues, penalty: float) -> Target:
    def chances(states: Ints) -> Floats:
        usual = fold.behaviour(states)
        q = values.q(fold.inputs(states), supported(usual, fold.least_chance))
        return np.asarray(np.eye(q.shape[1])[penalised_greedy(q, usual, penalty)])

    return Target(chances, values)


class _Sample:
    """Some logged steps, with each action's advantage over the behaviour by the fitted values."""

    def __init__(self, log: LoggedSteps, policy: LoggedNetworkPolicy) -> None:
        self.log, self.policy, self.every = log, policy, len(log) // _MOST_ROWS + 1
        self.x, self.taken = log.x[log.state[:: self.every]], log.action[:: self.every]
        self.usual = policy.usual_chances(self.x)
        q = policy.q(self.x, self.usual)
        self.advantages = q - np.average(
            np.nan_to_num(q, neginf=0), 1, self.usual * np.isfinite(q), keepdims=True
        )

    def chosen(self, penalty: float) -> Floats:
        """The advantage of the action taken at each step, as a column."""
        actions = penalised_greedy(self.advantages, self.usual, penalty)
        return np.take_along_axis(self.advantages, actions[:, np.newaxis], axis=1)

    def gain(self, penalty: float) -> float:
        return float(self.chosen(penalty).mean())

    def penalty_that_keeps(self, share: float) -> float:
        most = self.gain(0)
        return float(
            max(
                (each for each in most * 1.25 ** np.arange(-30, 8) if self.gain(each) >= share * most),
                default=0,
            )
        )

    def changes(self, penalty: float) -> pd.DataFrame:
        """Ranges of features in which one action gains most. Falling short of the policy counts double."""
        chosen, log = self.chosen(penalty), self.log
        least = self.advantages[np.isfinite(self.advantages)].min()
        advantages = np.maximum(self.advantages, least)
        gains = advantages - np.abs(chosen - advantages)
        changes = [
            (
                " and ".join(region.conditions) or "anywhere",
                log.actions[action],
                log.actions[int(self.usual[region.rows].sum(axis=0).argmax())],
                self.every * int((self.taken[region.rows] == action).sum()),
                self.every * int(region.rows.sum()),
                float(advantages[region.rows, action].mean()),
            )
            for action, region in best_regions(
                log.columns.each, self.x, gains, np.zeros(len(gains), np.int64)
            )
        ]
        return pd.DataFrame(changes, columns=_CHANGE_COLUMNS)
