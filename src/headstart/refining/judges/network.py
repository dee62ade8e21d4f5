"""Judges sheets by rollouts in a learnt model, on common random numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from headstart.approximation.simulation import simulate_step
from headstart.arrays import Flags, Floats, Ints
from headstart.offline.planning import Plan
from headstart.problems.spaces.features import Feature
from headstart.refining.columns import Column
from headstart.refining.judges.judge import Judge, Visits
from headstart.refining.lines import Decider, Lines

SHEETS_AT_ONCE = 12
_STEPS_FOR_A_SHEET = 24_000
_FEWEST_EPISODES, _MOST_EPISODES = 64, 4096
_MOST_VISITS = 6000
_LONGEST, _LONGEST_WITHOUT_END = 500, 240  # steps
_NEGLIGIBLE = 0.01


@dataclass(frozen=True, eq=False)
class NetworkJudge(Judge):
    """
    Attributes:
        starts: The rows of the plan's data at which episodes start.
        rows_of: From the model's inputs to rows of the `features`.
        usual: On a log, its behaviour at the model's inputs. Any action may then be named, but one
            that the log does not support is penalised.
    """

    plan: Plan
    features: Sequence[Feature]
    starts: Ints
    discount: float
    time_limit: int | None
    random: np.random.Generator
    rows_of: Callable[[Floats], Floats] = lambda inputs: inputs
    usual: Callable[[Floats], Floats] | None = None

    @property
    def n_actions(self) -> int:
        return self.plan.data.n_actions

    @property
    def typical(self) -> Floats:  # type: ignore[override]
        return self.rows_of(self.plan.data.x[:: len(self.plan.data) // (10 * _MOST_VISITS) + 1])

    def visits(self, sheet: Lines | None, columns: Sequence[Column]) -> Visits:
        decider = None if sheet is None else Decider([sheet], columns, self.n_actions)
        inputs, supported, weights, _ = map(np.concatenate, zip(*self._roll_out(decider, 1), strict=True))
        total = weights.sum()
        rows, counts = np.unique(
            self.random.choice(len(weights), _MOST_VISITS, p=weights / total), return_counts=True
        )
        inputs, supported = inputs[rows], supported[rows]
        q = self.plan.values.q(inputs, supported)
        regrets = q.max(axis=1, keepdims=True) - q
        unsupported = np.nan_to_num(regrets, posinf=0).max(axis=1, keepdims=True) + self.plan.penalty
        regrets = np.where(supported, regrets, unsupported)
        weights = counts * total / _MOST_VISITS / self._episodes
        usual = self.usual(inputs) if self.usual else None
        return Visits(self.rows_of(inputs), self._legal(supported), weights, regrets, usual)

    def gains(
        self, sheet: Lines, rivals: Sequence[Lines], columns: Sequence[Column]
    ) -> tuple[Floats, Floats]:
        found = []
        for first in range(0, len(rivals), SHEETS_AT_ONCE - 1):
            some = rivals[first : first + SHEETS_AT_ONCE - 1]
            count = 4 * -(-(1 + len(some)) // 4)  # each number of rows compiles anew
            decider = Decider([*some, *[sheet] * (count - len(some))], columns, self.n_actions)
            earned = [weights * reward for _, _, weights, reward in self._roll_out(decider, count)]
            returns = np.sum(earned, axis=0).reshape(count, -1)
            found.append(returns[: len(some)] - returns[-1])
        gains = np.concatenate(found)
        return gains.mean(axis=1), gains.std(axis=1) / self._episodes**0.5

    def _roll_out(
        self, decider: Decider | None, count: int
    ) -> Iterator[tuple[Floats, Flags, Floats, Floats]]:
        """For each step, the states, their supported actions, their weights and the rewards."""
        plan, random, encoding = self.plan, self.random, self.plan.model.encoding
        rows = np.tile(random.choice(self.starts, self._episodes), count)
        inputs, supported, weights = plan.data.x[rows], plan.data.legal[rows], np.ones(len(rows))
        z = encoding.encode(inputs)
        for _ in range(self._length):
            actions = self._actions(decider, inputs, supported, np.tile(random.random(self._episodes), count))
            noise = np.tile(random.standard_normal((self._episodes, z.shape[1]), np.float32), (count, 1))
            z, reward, termination, next_supported = simulate_step(self._model, z, actions, noise)
            if self.usual is not None:
                is_astray = ((z < plan.familiar[0]) | (z > plan.familiar[1])).any(axis=1)
                is_unsupported = ~supported[np.arange(len(rows)), actions]
                reward = reward - plan.penalty * (is_astray * (1 - termination) + is_unsupported)
            yield inputs, supported, weights, reward
            inputs, supported = encoding.decode(z), next_supported
            inputs[:, self._are_whole] = inputs[:, self._are_whole].round()
            weights = weights * self.discount * (1 - termination)
            if weights.reshape(count, -1).mean(axis=1).max() < _NEGLIGIBLE:
                return

    def _actions(self, decider: Decider | None, inputs: Floats, supported: Flags, uniform: Floats) -> Ints:
        if decider is None:
            return np.asarray(self.plan.values.q(inputs, supported).argmax(axis=1))
        decided = decider.in_states(self.rows_of(inputs), self._legal(supported))
        if np.count_nonzero(decided.options) == len(inputs):
            return np.asarray(decided.options.argmax(axis=1))
        chances = decided.chances(self.usual(inputs) if self.usual else None)
        return np.asarray((chances.cumsum(axis=1) > uniform[:, np.newaxis]).argmax(axis=1))

    def _legal(self, supported: Flags) -> Flags:
        return supported | (self.usual is not None)

    @cached_property
    def _model(self) -> Any:
        return jax.device_put(self.plan.model)

    @cached_property
    def _are_whole(self) -> Flags:
        return np.asarray((self.plan.data.x % 1 == 0).all(axis=0))

    @cached_property
    def _length(self) -> int:
        longest = _LONGEST if self.plan.data.terminated.any() else _LONGEST_WITHOUT_END
        return min(self.time_limit or longest, longest)

    @cached_property
    def _episodes(self) -> int:
        ending = 1 - self.discount * (1 - self.plan.data.terminated.mean())
        length = min(2 / max(ending, 1e-9), self._length)
        return int(np.clip(_STEPS_FOR_A_SHEET / length, _FEWEST_EPISODES, _MOST_EPISODES))
