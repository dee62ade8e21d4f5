"""A policy's value from a log, by double reinforcement learning (Kallus and Uehara 2020).

Let ρ be the ratio of the policy's chance of a logged action to the behaviour's, V the policy's values, and
w(s) its discounted visits to s for each of the log's. The *score* of an episode is

    V(s₀) + Σ w(s) ρ δ,    where δ = r + γV(s') − V(s).

Its mean is the value if either V or w is right, and errs only by the product of their errors. Both come of
the one matrix Σ ρ φ (φ − γφ')ᵀ over the training rows, for a basis φ: V by least-squares temporal
differences, and w from its transpose (Uehara, Huang and Jiang 2020).

Fitted weights can be anything where the log is thin, so they stop at √n times their mean (Ionides 2008).
V alone answers for the weight that this cuts off, with an error of at most that weight times the size of δ.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.approximation.threads import one_blas_thread
from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.files.labelling import BLANK
from headstart.offline.bases import EndlessError, NetworkBasis, TableBasis, Target, parts_of
from headstart.offline.folds import Fold, NetworkFold
from headstart.offline.steps import LoggedSteps
from headstart.policies.logged_policies import supported

_MOST_STARTS = 50_000
_NETWORK_WIDTH = 100
_LONGEST = 50  # times the longest logged episode, beyond which one counts as endless


class EpisodeScores(NamedTuple):
    """
    Attributes:
        scores: One for each independent unit of the log.
        weights: wρ, for each step: the policy's discounted share of an episode that it stands for.
        unsupported: For each step, the share that stands for going where the log did not. There the
            scores take the logged behaviour for the policy.
        extremes: 2 x actions: the lowest and the highest δ that each has met, in any state.
        most_bias: That the truncation of weights can have caused.
    """

    scores: Floats
    weights: NDArray[Any]
    unsupported: NDArray[Any]
    extremes: Floats
    most_bias: float


@one_blas_thread()
def estimate(log: LoggedSteps, folds: Sequence[Fold], targets: Sequence[Target]) -> EpisodeScores:
    """Each fold's target is valued on the rows that it holds out. Other rows get no score."""
    units, is_start = int(log.unit[-1]) + 1, log.is_start
    first_values, corrections = np.zeros((2, units))
    weights, unsupported = np.zeros((2, len(log)), np.float32)
    extremes, biases = np.zeros((2, len(log.actions))), []
    is_scored = np.bincount(log.unit, np.isin(folds[0].fold_of_row, [fold.number for fold in folds])) > 0
    starts = np.flatnonzero(is_start)
    starts = starts[:: len(starts) // _MOST_STARTS + 1]
    for fold, target in zip(folds, targets, strict=True):
        training, held_out = fold.training, fold.held_out
        ratios = _ratios(fold, target, training)[0]
        basis = (
            NetworkBasis(fold, ratios, target)
            if isinstance(fold, NetworkFold)
            else TableBasis(fold, ratios, target)
        )
        start = np.ravel(basis.at(log.state[starts], log.age[starts])[0].mean(axis=0))
        to_value, weigh, total = basis.solve(start)
        truncation = _Truncation(total / max(len(training), 1), len(log))
        trained_on = np.count_nonzero(np.bincount(log.unit[training]))
        for part in parts_of(len(held_out), _NETWORK_WIDTH if log.states is None else len(log.actions)):
            here, ahead, guess, error = basis.steps(rows := held_out[part])
            (ratio, missing), visits = _ratios(fold, target, rows), weigh(here)
            error += (ahead - here) @ to_value
            weight = trained_on * truncation.applied_to(visits * ratio, error)
            np.add.at(first_values, log.unit[rows], (guess + here @ to_value) * is_start[rows])
            np.add.at(corrections, log.unit[rows], weight * error)
            weights[rows] = weight / is_scored.sum()
            unsupported[rows] = trained_on * np.clip(visits, 0, truncation.limit) * missing / is_scored.sum()
            for extreme, by_action in zip((np.minimum, np.maximum), extremes, strict=True):
                extreme.at(by_action, log.action[rows], error * log.is_complete[rows])
        biases.append(truncation.most_bias() * len(training) / len(held_out))
    if log.discount == 1 and not np.abs(weights).sum() < _LONGEST * (log.age.max() + _LONGEST):
        raise EndlessError
    counts = np.bincount(log.unit[is_start], minlength=units)[is_scored]
    first_values, corrections = first_values[is_scored], corrections[is_scored]
    if not counts.any():
        raise InputError(f"{log.name} has too few episodes to hold some out")
    mean = first_values.sum() / counts.sum()
    scores = mean + (first_values - mean * counts) / counts.mean() + corrections
    return EpisodeScores(scores, weights, unsupported, extremes, float(np.mean(biases)))


class _Truncation:
    """Cuts off the weights of one fold's held-out rows, and keeps count of what is lost."""

    def __init__(self, mean_weight: float, rows_in_log: int) -> None:
        self.limit, self._mean_weight = rows_in_log**0.5 * mean_weight, mean_weight
        self._cut = self._lacking = self._kept = self._squared_errors = 0.0

    def applied_to(self, weights: Floats, errors: Floats) -> Floats:
        kept = np.clip(weights, -self.limit, self.limit)
        self._cut += np.abs(weights - kept).sum()
        self._lacking += len(kept) * self._mean_weight - kept.sum()
        self._kept += np.abs(kept).sum()
        self._squared_errors += float(np.abs(kept) @ errors**2)
        return kept

    def most_bias(self) -> float:
        """Wild weights overstate what is cut, so no more counts than the rest lack of their known total."""
        lost = min(self._cut, max(self._lacking, 0.0))
        return float(lost and lost * (self._squared_errors / self._kept) ** 0.5)


def _ratios(fold: Fold, target: Target, given: Ints) -> tuple[Floats, Floats]:
    """ρ, and the policy's chance of leaving the log."""
    log, (ratios, missing) = fold.log, np.empty((2, len(given)))
    for part in parts_of(len(given), len(log.actions) + _NETWORK_WIDTH * (log.states is None)):
        rows = given[part]
        states, taken = log.state[rows], (np.arange(len(rows)), log.action[rows])
        wanted, usual = target.chances(states), fold.behaviour(states)
        chances, propensity = wanted * supported(usual, fold.least_chance), usual[taken]
        if log.propensity is not None:
            propensity = np.where(np.isnan(log.propensity[rows]), propensity, log.propensity[rows])
        ratio = chances[taken] / propensity + np.maximum(1 - chances.sum(axis=1), 0).round(12)
        leads_nowhere = ~log.is_complete[rows] & (log.next_state[rows] != BLANK)
        ratios[part] = ratio * log.is_complete[rows]
        missing[part] = (wanted - chances).sum(axis=1) + ratio * leads_nowhere
    return ratios, missing
