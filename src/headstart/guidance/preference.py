"""A preference for the advised actions that fades, and touches neither rewards nor values.

*Acting.* After n visits to a state, the advice is followed with chance p / (p + n), for patience p.

*Recommending.* Young values mislead: an untried action looks best wherever steps cost. So the
advice stands until a rival leads it by more than the values can be off. To know how much that is,
each pair tracks its *doubt* d, the share of its value that is still the initial guess. Doubt
starts at 1 and is learnt like a value without rewards (the E-values of Fox, Choshen and
Loewenstein 2018). A rival must lead by the range of all values, times d / (1 − d) plus a part
that fades with n and covers noise.
"""

from dataclasses import dataclass

import numpy as np

from headstart.arrays import Flags, Floats, Record
from headstart.checks import check_number
from headstart.engine.batching import memo, per_run
from headstart.engine.luck import Luck, chance, fork, weighted
from headstart.engine.roles import Agent, Step, Wrapper
from headstart.guidance.contracts import Guidance, Setup
from headstart.guidance.shaping import Shaping

_NOISE_SHARE = 0.1  # of the range of values, at a state's first visit


class Preferring(Wrapper):
    weights: Floats  # the advice, scaled so that its favourite action in each state has 1
    speaks: Flags
    legal: Flags
    patience: float
    discount: float
    visits: Floats
    doubt: Floats
    seen: Record  # the lowest and the highest value so far

    def act(self, state: int, luck: Luck) -> int:
        own = self.inner.act(state, luck)
        if self.speaks[state] and chance(fork(luck, 5), self._pull(state) * (1 - self.weights[state, own])):
            advised = weighted(self.weights[state], self.legal[state], fork(luck, 6))
            return advised if self.weights[state, advised] > 0 else own
        return own

    def learn(self, step: Step, luck: Luck) -> None:
        state, action = step.state, step.action
        ahead = 0.0
        if not step.terminated:
            ahead = self.doubt[step.next_state, self.inner.recommend(step.next_state, luck)]
        step_size = self.inner.step_size_at(state, action)
        self.doubt[state, action] += step_size * (self.discount * ahead - self.doubt[state, action])
        self.visits[state] += 1

        before = self.inner.estimate(state, action)
        self.inner.learn(step, luck)
        after = self.inner.estimate(state, action)
        self.seen.low, self.seen.high = min(self.seen.low, before, after), max(self.seen.high, before, after)

    def recommend(self, state: int, luck: Luck) -> int:
        best = self.inner.recommend(state, luck)
        if not self.speaks[state] or self.weights[state, best] == 1:
            return best
        best_score, actions = -np.inf, self.legal.shape[1]
        first = best
        for turn in range(actions):
            action = (first + turn) % actions
            score = self.inner.estimate(state, action) - self._handicap(state, action)
            if self.legal[state, action] and score > best_score:
                best, best_score = action, score
        return best

    def _pull(self, state: int) -> float:
        return float(self.patience / (self.patience + self.visits[state]))

    def _handicap(self, state: int, action: int) -> float:
        doubt, spread = self.doubt[state, action], self.seen.high - self.seen.low
        margin = doubt / max(1 - doubt, 1e-9) + _NOISE_SHARE * self._pull(state) ** 0.5
        return float((1 - self.weights[state, action]) * (spread if spread > 0 else 1.0) * margin)


@dataclass(frozen=True)
class FadingPreference(Guidance):
    """Follows the advice at first, and less with each visit to a state. The default guidance.

    Advice that only gives state values prefers no action, so it is used for `Shaping` instead.

    Args:
        patience: The visits to a state after which the advice is followed half of the time.
    """

    patience: float = 30.0

    def __post_init__(self) -> None:
        check_number("FadingPreference's patience", self.patience, 1e-9)

    def wrap(self, agent: Agent, setup: Setup) -> Agent:
        if not setup.advice:
            return agent
        if any(source.potential is not None for source in setup.advice):
            agent = Shaping().wrap(agent, setup)
        weights = setup.action_weights()
        if not weights.any():
            return agent
        largest = weights.max(axis=1, keepdims=True)
        return Preferring(
            agent,
            weights=weights / np.where(largest > 0, largest, 1),
            speaks=largest[:, 0] > 0,
            legal=setup.legal,
            patience=float(self.patience),
            discount=setup.problem.discount,
            visits=per_run(np.zeros((setup.runs, setup.problem.n_states))),
            doubt=per_run(np.ones((setup.runs, *setup.problem.shape))),
            seen=memo(setup.runs, low=np.inf, high=-np.inf),
        )
