"""The bases in which a fold's values and weights are linear, and how the equations of each are solved."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import lgmres

from headstart.approximation.action_values import ActionValues
from headstart.arrays import Flags, Floats, Ints
from headstart.errors import InputError
from headstart.offline.folds import Fold, NetworkFold, updates_for

if TYPE_CHECKING:
    from headstart.approximation.state_values import StateValues

_CELLS_AT_ONCE = 2_000_000
_RIDGES = 0.1 * 4.0 ** np.arange(12)  # in effective rows for each column
_LEAST_VARIANCE = 0.02  # of a column, as one that the policy's steps hardly vary is not known to be harmless
_MOST_ROUNDS = 5
_LEAST_FACTOR = 0.2  # of the mean, by which a round may cut a weight
_MOST_TRAPPED = 0.05  # of the episodes
_MOST_NEGATIVE = 0.1  # of the total weight


class EndlessError(InputError):
    def __init__(self) -> None:
        super().__init__("by the log, this policy's episodes may never end; use a discount below 1")


class Target(NamedTuple):
    """A policy to value.

    Attributes:
        chances: For some states, x actions. What a row lacks of 1 goes to the logged behaviour.
        values: Those that were fitted as it was chosen, if it was: a network's, or one for each state.
    """

    chances: Callable[[Ints], Floats]
    values: ActionValues | Floats | None = None


class Coefficients(NamedTuple):
    to_value: Floats  # the coefficients of φ
    weigh: Callable[[Any], Floats]  # from φ to w
    total_weight: float = np.inf  # of wρ over the training rows, if it may be truncated


class Basis(ABC):
    """Time counts as well as the state: episodes start in states of their own, and may end on a count.

    Attributes:
        rows, ratios: The training rows that the policy might have taken, and their importance ratios.
    """

    def __init__(self, fold: Fold, ratios: Floats) -> None:
        self.log = log = fold.log
        self.rows, self.ratios = fold.training[ratios > 0], ratios[ratios > 0]
        self.is_episodic = log.has_whole_episodes and 2 * log.terminated.sum() > log.episodes

    @abstractmethod
    def at(self, states: Ints, age: Ints) -> tuple[Any, Floats]:
        """φ, dense or sparse, and a first guess at the values, to which theirs are added."""

    @abstractmethod
    def solve(self, start: Floats) -> Coefficients:
        """Given the mean φ of the first states."""

    def steps(self, rows: Ints) -> tuple[Any, Any, Floats, Floats]:
        """φ and γφ', the first guess at V, and the TD error that it leaves."""
        log, going = self.log, self.log.discount * ~self.log.terminated[rows]
        here, value = self.at(log.state[rows], log.age[rows])
        ahead, next_value = self.at(log.reached(rows), log.age[rows] + 1)
        return here, sparse.diags_array(going) @ ahead, value, log.reward[rows] + going * next_value - value

    def _discounts(self, age: Ints) -> list[Any]:
        return [self.log.discount**age] if self.is_episodic and self.log.discount < 1 else []


class TableBasis(Basis):
    """A column for each state. Those that training saw at most once share the first.

    Given values stand as they are. Refitted to the rows that chose the policy, they would take in its luck.
    """

    def __init__(self, fold: Fold, ratios: Floats, target: Target) -> None:
        log, rows, self.given = fold.log, fold.training, cast("Floats | None", target.values)
        states, is_complete = log.state[rows], log.is_complete[rows]
        recurs = np.bincount(states, is_complete, len(log.x)) > 1
        self.column = np.cumsum(recurs, dtype=np.int32) * recurs
        # Ratios are scaled to a mean of 1 in each state. Where all are 0, the behaviour stands in.
        column = self.column[states]
        ratios = np.where(np.bincount(column, ratios)[column] > 0, ratios, is_complete)
        ratios *= (np.bincount(column, is_complete) / np.maximum(np.bincount(column, ratios), 1e-300))[column]
        super().__init__(fold, ratios)

    def at(self, states: Ints, age: Ints) -> tuple[Any, Floats]:
        entries = np.ones(len(states)), self.column[states], np.arange(len(states) + 1)
        marks = sparse.csr_array(entries, (len(states), self.column.max() + 1))
        if discounts := self._discounts(age):
            marks = sparse.hstack([marks, np.column_stack(discounts)], "csr")
        return marks, np.zeros(len(states)) if self.given is None else self.given[states]

    def solve(self, start: Floats) -> Coefficients:
        system = sparse.csr_array((len(start),) * 2)
        rewards = np.zeros(len(start))
        counts = np.zeros(len(start))
        for part in parts_of(len(self.rows), 1):
            here, ahead, _, reward = self.steps(self.rows[part])
            weighed = (sparse.diags_array(self.ratios[part]) @ here).T
            system, rewards = system + weighed @ (here - ahead), rewards + weighed @ reward
            counts += weighed.sum(axis=1)
        scale = 1 / np.maximum(counts, 1)
        system = sparse.diags_array(scale) @ system
        is_trapped = (counts == 0) | (_never_ending(system) if self.log.discount == 1 else False)
        system = sparse.diags_array(1.0 * ~is_trapped) @ system + sparse.diags_array(is_trapped + 1e-12)
        values, visits = (
            lgmres(*each, rtol=1e-10, maxiter=300)[0]
            for each in ((system, scale * rewards), (system.T, start))
        )
        if visits[is_trapped & (counts > 0)].sum() > _MOST_TRAPPED:
            raise EndlessError
        return Coefficients(values * (self.given is None), lambda basis: basis @ (scale * visits))


class NetworkBasis(Basis):
    """The last layer of a network that is fitted to the policy's values, and what that network reads."""

    def __init__(self, fold: NetworkFold, ratios: Floats, target: Target) -> None:
        super().__init__(fold, np.where(ratios.any(), ratios, fold.log.is_complete[fold.training]))
        self.fold, self.target, self._longest = fold, target, fold.log.age.max() + 1

    @cached_property
    def _fitted(self) -> "StateValues":
        from headstart.approximation.state_values import TDExamples, fit_state_values

        fold, log, rows = self.fold, self.log, self.rows
        inputs = (
            self._inputs(log.state[rows], log.age[rows]),
            self._inputs(log.reached(rows), log.age[rows] + 1),
        )
        steps = TDExamples(*inputs, log.reward[rows], log.discount * ~log.terminated[rows])
        # Bootstrapping takes longer than regression does.
        updates = round(updates_for(len(fold.training)) * (1 + steps.going.mean()))
        return fit_state_values(steps, self.ratios, fold.random(1), updates)

    def _inputs(self, states: Ints, age: Ints) -> Floats:
        """The policy's action is among them, as values jump where that changes."""
        z = self.fold.network.encoding.encode(self.fold.inputs(states))
        time = [4 * age / self._longest - 2] if self.is_episodic else []
        return np.column_stack([z, self.target.chances(states), *time])

    def at(self, states: Ints, age: Ints) -> tuple[Any, Floats]:
        inputs = self._inputs(states, age)
        if not isinstance(self.target.values, ActionValues):
            values, activations = self._fitted.with_activations(inputs)
        else:
            values, activations = self.target.values.with_activations(self.fold.inputs(states))
        first = [age == 0] if self.log.has_whole_episodes else []
        return np.column_stack(
            [np.ones(len(age)), activations, inputs, *first, *self._discounts(age)]
        ), values

    def solve(self, start: Floats) -> Coefficients:
        """Least-squares TD is stable only under the policy's own visits. So those are approached in rounds.

        Each weighs the rows by the last, and takes the least ridge that leaves its factor all but positive.
        """
        here, ahead, _, errors = self.steps(self.rows)
        weights, factors = self.ratios, []
        for _ in range(_MOST_ROUNDS):
            weighed, total = here.T * weights, weights.sum()
            system, means = weighed @ (here - ahead), weighed.sum(axis=1) / total
            variances = np.maximum(weights @ here**2 / total - means**2, _LEAST_VARIANCE)
            variances[0] = 0
            unit = np.diag(len(start) * (weights @ weights) / total * system[0, 0] / total * variances)
            for ridge in _RIDGES:
                inverse = np.linalg.pinv(system + ridge * unit)
                shares = start @ inverse @ weighed
                if np.maximum(-shares, 0).sum() <= _MOST_NEGATIVE * shares.sum():
                    break
            factors.append((start @ inverse, _LEAST_FACTOR * shares.sum() / total))
            weights = weights * np.maximum(here @ factors[-1][0], factors[-1][1])
            if ridge == _RIDGES[0] and len(factors) > 1:
                break

        def weigh(basis: Floats) -> Floats:
            earlier = np.prod([np.maximum(basis @ each, least) for each, least in factors[:-1]], axis=0)
            return np.asarray(earlier * (basis @ factors[-1][0]))

        return Coefficients(inverse @ (weighed @ errors), weigh, abs(shares.sum()))


def _never_ending(system: sparse.csr_array) -> Flags:
    """The states from which no training step leads to an ending. A few are, by chance."""
    ends = np.flatnonzero(system.sum(axis=1) > 1e-9)
    if not len(ends):
        return np.ones(system.shape[0], np.bool_)
    return np.asarray(np.isinf(dijkstra(abs(system).T, indices=ends, unweighted=True, min_only=True)))


def parts_of(count: int, width: int) -> list[slice]:
    """Of so many rows, each part small enough to hold this many numbers for a row."""
    size = max(_CELLS_AT_ONCE // width, 1)
    return [slice(first, first + size) for first in range(0, count, size)]
