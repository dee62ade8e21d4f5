"""Which action to try next: the one that leads to the most, if all that is unsure turns out well.

An untried action is worth V_max. For a tried one, with u the mean of r + γU(s'),

    upper bound = min(V_max, u + 0.15 μ (V_max − u) + bonus − 0.7 (the usual bonus)),

where the bonus is a multiple of its error, and U(s) is the highest upper bound. Taking off the usual
bonus stops bonuses from piling up along a path until they drown V_max.

No bound on the rewards is known, so V_max has to allow for rewards in states not yet met. It rises
with the square of the visits per pair, and falls while new outcomes lead only to known states.

Advice acts in two ways. Of untried actions, the advised one goes first, which costs nothing. And once
advice has been tested, the bound of an action that it disfavours is drawn back towards its Q. That
*damping* decays with every visit and with time, so nothing is ruled out for good.
"""

import math
from typing import Self

import numpy as np

from headstart.arrays import Floats, Record
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.jit.batching import memo, per_run, rows_of
from headstart.jit.compiling import Part, index
from headstart.learners.model_based.model import CountModel, extended
from headstart.learners.model_based.values import Values

_BONUS, _BONUS_GROWTH = 0.75, 0.3  # errors; and the power of a state's tries by which that grows
_BASELINE, _BASELINE_RATE = 0.7, 0.02  # the share of the usual bonus taken off; how fast "usual" moves
_OPTIMISTIC_SHARE = 0.15  # the share of unseen outcomes taken to reach V_max
_HEADROOM = 3.0  # of V_max over the highest value, in square roots of the dispersion
_UNSEEN_RETURN = 0.08
_LONGEST_HORIZON = 100.0
_DAMPING, _LONGEST_ODDS = 2.5, 4.0
_DAMPED_REACH = 2.0  # times the way to the plain V_max; advice says nothing against rewards unseen
_TESTS_TO_DAMP = 3.0  # damping is at half strength after this much evidence about advice
_DECAY_BY_VISIT, _DECAY_BY_TIME = 0.3, 0.06  # for each try in this state; and in the mean state


class Optimism(Part):
    upper_bounds: Floats  # U, by visited state
    bonus_scales: Floats  # errors in a bonus, by visited state
    levels: Record

    def meet(self, model: CountModel, visited: int) -> None:
        """Take in a new visited state, or a new try in an old one."""
        self.bonus_scales[visited] = (
            _BONUS * (1 + model.visited_states[visited].visits / model.legal.shape[1]) ** _BONUS_GROWTH
        )
        if not model.visited_states[visited].visits:
            self.upper_bounds[visited] = self.levels.v_max

    def update_v_max(self, model: CountModel, values: Values) -> None:
        """Set V_max and the strength of damping, after a round of planning."""
        totals, summary = model.totals, values.summary
        for visited in range(1, totals.visited_states):
            self.upper_bounds[visited] += summary.shift
        span = totals.most_reward - totals.least_reward
        horizon = min(1 / (1 - model.discount), _LONGEST_HORIZON)
        unseen_return = (
            (span or abs(totals.most_reward) or 1e-50) * horizon * (totals.steps / totals.tried) ** 2
        )
        self.levels.plain_v_max = summary.highest + _HEADROOM * math.sqrt(summary.dispersion)
        unseen = _UNSEEN_RETURN * unseen_return / (1 + max(totals.stale, 0))
        self.levels.v_max = self.levels.plain_v_max + unseen
        # Where one try settles an action, little is saved by not trying it.
        tested = summary.tests / (summary.tests + _TESTS_TO_DAMP)
        self.levels.damping = _DAMPING * tested * model.randomness()
        self.levels.decay = 1 + _DECAY_BY_TIME * totals.steps / totals.visited_states

    def upper_bound(self, model: CountModel, values: Values, visited: int, action: int) -> float:
        pair, estimate, levels = model.pairs[visited, action], values.estimates[visited, action], self.levels
        if not pair.visits:
            return float(levels.v_max)
        bound = model.backed_up(pair, self.upper_bounds)
        bound += _OPTIMISTIC_SHARE * estimate.missing_mass * max(levels.v_max - bound, 0.0)
        bound = min(
            bound + self.bonus_scales[visited] * estimate.error - _BASELINE * levels.bonus, levels.v_max
        )
        if estimate.prior < 1 and bound > estimate.q and action != values.states[visited].greedy:
            odds = min((1 - estimate.prior) / (estimate.prior * model.legal.shape[1]), _LONGEST_ODDS)
            decay = levels.decay + _DECAY_BY_VISIT * model.visited_states[visited].visits
            excess = min(bound - estimate.q, _DAMPED_REACH * max(levels.plain_v_max - estimate.q, 0.0))
            bound -= excess * levels.damping * odds / (decay + levels.damping * odds)
        return float(bound)

    def back_up(self, model: CountModel, values: Values, visited: int) -> None:
        best = -math.inf
        for action in range(model.legal.shape[1]):
            if values.estimates[visited, action].prior:
                best = max(best, self.upper_bound(model, values, visited, action))
        self.upper_bounds[visited] = best if best > -math.inf else values.v[visited]

    def sweep(self, model: CountModel, values: Values) -> None:
        """Back up every visited state, in the opposite order to last time."""
        self.levels.forwards, visited_states = not self.levels.forwards, model.totals.visited_states
        for turn in range(1, visited_states):
            self.back_up(model, values, index(turn if self.levels.forwards else visited_states - turn))

    def choose(self, model: CountModel, values: Values, visited: int, key: PRNGKey) -> int:
        """The action of the highest bound. Ties go to the untried, then to the advised, then to chance."""
        estimates, levels = values.estimates[visited], self.levels
        chosen, best, precedence, tied = 0, -math.inf, 0.0, 0
        for action in range(len(estimates)):
            if not estimates[action].prior:
                continue
            bound = self.upper_bound(model, values, visited, action)
            rank = estimates[action].prior + (not model.pairs[visited, action].visits)
            if bound > best or (bound == best and rank > precedence):
                chosen, best, precedence, tied = action, bound, rank, 1
            elif bound == best and rank == precedence:
                tied += 1
                chosen = chosen if below(fold_in(key, action), tied) else action
        self.upper_bounds[visited] = best
        if model.pairs[visited, chosen].visits:
            bonus = self.bonus_scales[visited] * estimates[chosen].error
            levels.bonus += _BASELINE_RATE * (bonus - levels.bonus)
        return chosen

    def grown(self, visited_states: int) -> Self:
        return self._replace(
            upper_bounds=extended(self.upper_bounds, visited_states),
            bonus_scales=extended(self.bonus_scales, visited_states),
        )


def fresh_optimism(model: CountModel) -> Optimism:
    runs, visited_states = rows_of(model.visited_states).shape
    return Optimism(
        upper_bounds=per_run(np.zeros((runs, visited_states))),
        bonus_scales=per_run(np.zeros((runs, visited_states))),
        levels=memo(
            runs,
            v_max=0.0,
            plain_v_max=0.0,
            bonus=0.0,
            damping=0.0,
            decay=1.0,
            forwards=True,
        ),
    )
