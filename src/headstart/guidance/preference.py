"""A preference for the advised actions that fades, and touches neither rewards nor values.

*Acting.* The advice is followed with a chance, its *pull*, that starts at 1 in each state and
halves with every so many visits.

*Recommending.* Young values mislead: an untried action looks best wherever steps cost. So the
advice stands until a rival leads it by more than the values can be off, through noise or through
*doubt*. Doubt d is the share of a value that is still the initial guess. It starts at 1, and is
learnt like a value without rewards (the E-values of Fox, Choshen and Loewenstein 2018). A value
that has moved by m may have m d / (1 − d) still to go.
"""

import math
from dataclasses import dataclass

import numpy as np

from headstart.advice.advice import Advice, pooled_weights
from headstart.arrays import Flags, Floats, Record, Records
from headstart.checks import check_number
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, chance, fold_in, weighted
from headstart.engine.tabular import TabularAgent, Wrapper
from headstart.guidance.guidance import Guidance
from headstart.guidance.setup import Setup
from headstart.guidance.shaping import Shaping
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import index, inline

_NOISE_MARGIN = 2.0  # standard deviations, at first
_MARGIN_LIFETIMES = 30  # the margin for noise fades this many times more slowly than the pull
_PAIR = np.dtype([("doubt", np.float64), ("variance", np.float64)])


class Preferring(Wrapper):
    weights: Floats  # the advice, scaled so that its favourite action in each state has 1
    legal: Flags
    fade: float
    discount: float
    pull: Floats
    pairs: Records
    first: Record  # the first value seen, which stands for the initial guess

    def act(self, state: int, key: PRNGKey) -> int:
        own = self.inner.act(state, key)
        if chance(fold_in(key, 5), self.pull[state] * (1 - self.weights[state, own])):
            advised = weighted(self.weights[state], self.legal[state], fold_in(key, 6))
            return advised if self.weights[state, advised] > 0 else own
        return own

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        state, action = transition.state, transition.action
        ahead = 0.0
        if not transition.terminated:
            ahead = self.pairs[transition.next_state, self.inner.policy(transition.next_state, key)].doubt
        step_size, before = self.inner.step_size_at(state, action), self.inner.q_value(state, action)
        self.inner.learn(transition, key)

        pair, change = self.pairs[state, action], self.inner.q_value(state, action) - before
        pair.doubt = _tidy(pair.doubt + step_size * (self.discount * ahead - pair.doubt))
        pair.variance = _tidy((1 - step_size) ** 2 * pair.variance + change**2)
        self.pull[state] = _tidy(self.pull[state] * self.fade)
        if np.isnan(self.first.value):
            self.first.value = before

    def policy(self, state: int, key: PRNGKey) -> int:
        own = self.inner.policy(state, key)
        advised = own
        for action in range(self.legal.shape[1]):
            if self.legal[state, action] and self._rank(state, action) > self._rank(state, advised):
                advised = index(action)
        if advised == own:
            return own
        best, best_advantage = advised, 0.0
        for action in range(self.legal.shape[1]):
            advantage = self._sure_advantage(state, action, advised)
            if self.legal[state, action] and advantage > best_advantage:
                best, best_advantage = index(action), advantage
        return best

    def _rank(self, state: int, action: int) -> tuple[float, float]:
        return self.weights[state, action], self.inner.q_value(state, action)

    def _sure_advantage(self, state: int, rival: int, advised: int) -> float:
        """How far the rival's value is ahead, less what it may be off by."""
        value, advised_value = self.inner.q_value(state, rival), self.inner.q_value(state, advised)
        doubt = self.pairs[state, rival].doubt
        if doubt >= 1:
            return 0.0
        moved, advised_moved = abs(value - self.first.value), abs(advised_value - self.first.value)
        drift = doubt * max(moved / (1 - doubt), advised_moved)
        noise = math.sqrt(self.pairs[state, rival].variance + self.pairs[state, advised].variance)
        benefit = _NOISE_MARGIN * self.pull[state] ** (1 / _MARGIN_LIFETIMES)
        return float(value - advised_value - drift - benefit * noise)


@inline
def _tidy(fading: float) -> float:
    """Arithmetic on subnormal numbers is slow, so a number that fades away stops just short of them."""
    return max(fading, 1e-300)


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

    def wrap(self, agent: TabularAgent, setup: Setup) -> TabularAgent:
        if not setup.advice:
            return agent
        if any(source.outline.potential is not None for source in setup.advice):
            agent = Shaping().wrap(agent, setup)
        return (
            self.preferring(agent, setup, setup.tabulate(_scaled_weights))
            if setup.has_advice_on_actions
            else agent
        )

    def preferring(self, agent: TabularAgent, setup: Setup, weights: Floats) -> Preferring:
        pairs = np.zeros((setup.runs, *setup.shape), _PAIR)
        pairs["doubt"] = 1
        return Preferring(
            agent,
            weights=weights,
            legal=setup.legal,
            fade=0.5 ** (1 / self.patience),
            discount=setup.problem.discount,
            pull=per_run(np.ones(pairs.shape[:2])),
            pairs=per_run(pairs),
            first=memo(setup.runs, value=np.nan),
        )


def _scaled_weights(advice: tuple[Advice, ...], legal: Flags) -> Floats:
    weights = pooled_weights(advice, legal)
    largest = weights.max(axis=1, keepdims=True)
    return weights / np.where(largest > 0, largest, 1)
