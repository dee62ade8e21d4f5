"""Cross-fitting: what an estimate needs on some episodes is fitted to the others, the behaviour first."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from headstart.advice.advice import normalised
from headstart.approximation.behaviour import Behaviour, calibration_of
from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.offline.steps import LoggedSteps
from headstart.progress import Progress

_NETWORK_FOLDS, _MOST_TABLE_FOLDS = 3, 10
_TABLE_ROWS_IN_ALL_FOLDS = 4_000_000  # more folds leave more rows to each fit, which a long log does not need
_MOST_FITTED_ROWS = 200_000  # for a network; the estimate still uses every row
_MOST_CALIBRATED = 1_000_000  # pairs of a state and an action
_FEWEST_TRIES = 5
_RAREST = 0.01  # of an even chance: an action that is rarer than this counts as never taken


@dataclass(frozen=True, eq=False)
class Fold(ABC):
    """
    Attributes:
        number: The rows with this in `fold_of_row` are held out.
        least_chance: That an action must have under the behaviour for the log to tell of it.
    """

    log: LoggedSteps
    fold_of_row: NDArray[np.int8]
    number: int
    least_chance: float

    @property
    def held_out(self) -> Ints:
        return np.flatnonzero(self.fold_of_row == self.number)

    @property
    def training(self) -> Ints:
        return np.flatnonzero(self.fold_of_row != self.number)

    @abstractmethod
    def behaviour(self, states: Ints) -> Floats:
        """States x actions."""


@dataclass(frozen=True, eq=False)
class TableFold(Fold):
    frequencies: Floats

    def behaviour(self, states: Ints) -> Floats:
        return self.frequencies[states]


@dataclass(frozen=True, eq=False)
class NetworkFold(Fold):
    fitted: Ints
    network: Behaviour
    seed: int

    @property
    def training(self) -> Ints:
        return self.fitted

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number, purpose])

    def inputs(self, states: Ints) -> Floats:
        return self.log.columns.inputs(self.log.x[states])

    def behaviour(self, states: Ints) -> Floats:
        return self.network.probabilities(self.inputs(states))


def folds_of(log: LoggedSteps, seed: int, count: int | None = None) -> list[Fold]:
    random, units = np.random.default_rng(seed), int(log.unit[-1]) + 1
    most = (
        _NETWORK_FOLDS
        if log.states is None
        else np.clip(_TABLE_ROWS_IN_ALL_FOLDS // len(log), 2, _MOST_TABLE_FOLDS)
    )
    count, rank = min(count or most, units), random.permutation(units).astype(np.int32)[log.unit]
    fold_of_row = (rank % count).astype(np.int8)
    if log.states is not None:
        pairs = np.multiply(log.state, len(log.actions), dtype=np.int64) + log.action
        tries = np.bincount(pairs, minlength=len(log.x) * len(log.actions)).reshape(len(log.x), -1)
        frequencies = normalised(tries.astype(np.float64))
        return [TableFold(log, fold_of_row, number, 0.0, frequencies) for number in range(count)]

    is_sampled, folds = rank < units * _MOST_FITTED_ROWS * count / (count - 1) / len(log), []
    least_chance = max(_RAREST, _FEWEST_TRIES / len(log)) / len(log.actions)
    with Progress("Fitting the logged behaviour", count) as progress:
        for number in range(count):
            rows = np.flatnonzero(is_sampled & (fold_of_row != number))
            folds.append(
                NetworkFold(log, fold_of_row, number, least_chance, rows, _cloned(log, rows, random), seed)
            )
            progress.advance(1)
    return _calibrated(log, folds)


def updates_for(rows: int) -> int:
    """The gradient steps of a network's fit."""
    return round(15 * math.sqrt(rows))


def _cloned(log: LoggedSteps, rows: Ints, random: np.random.Generator) -> Behaviour:
    from headstart.approximation.behaviour_fitting import fit_behaviour

    if not log.is_complete[rows].any():
        raise InputError(f"{log.name} has too few steps whose outcome it shows")
    return fit_behaviour(log.replay(rows), log.columns.input_kinds, random, updates_for(len(rows)))


def _calibrated(log: LoggedSteps, folds: list[NetworkFold]) -> list[Fold]:
    """A network is too sure where it extrapolates, and not sure enough where an action is never taken."""
    actions, fitted, taken = len(log.actions), [], []
    for fold in folds:
        rows = fold.held_out[:: len(log) * actions // _MOST_CALIBRATED + 1]
        fitted.append(fold.behaviour(log.state[rows]).ravel())
        taken.append((log.action[rows, np.newaxis] == np.arange(actions)).ravel())
    calibration = calibration_of(np.concatenate(fitted), np.concatenate(taken))
    return [replace(fold, network=fold.network._replace(calibration=calibration)) for fold in folds]
