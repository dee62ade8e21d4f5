"""Which action to try next: the one that leads to the most, if all that is unsure turns out well.

An untried action is worth the *V_max*. For a tried one, with u the mean of r + γU(s'),

    upper bound = u + 0.15 μ (V_max − u) + bonus − 0.7 (the usual bonus),   at most V_max,

where the bonus is a multiple of its error, and U(s) is the highest upper bound. Taking off the usual bonus
stops bonuses from piling up along a path until they drown V_max.

No bound on the rewards is known, so V_max has to allow for rewards in states not yet met. It
rises with the square of the tries per pair, and falls while new outcomes lead only to known states.

Advice acts in three ways. It gets a short *warm-up* at the start, in which it is simply followed. Of
untried actions, the advised one goes first, which costs nothing. And once advice has been tested,
the upper bound of an action that it disfavours is drawn back towards its Q. That *damping* wears off with
every visit and with time, so nothing is ruled out for good.
"""

import math
from typing import Self

import numpy as np

from headstart.arrays import Floats, Record
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.jit.batching import memo, per_run, rows_of
from headstart.jit.compiling import Part, index
from headstart.learners.model_based.model import Model, extended
from headstart.learners.model_based.values import Values

_BONUS, _BONUS_GROWTH = 0.75, 0.3  # errors; and the power of a state's tries by which that grows
_BASELINE, _BASELINE_RATE = 0.7, 0.02  # the share of the usual bonus taken off; how fast "usual" transitions
_OPTIMISTIC_SHARE = 0.15  # the share of unseen outcomes taken to reach V_max
_HEADROOM = 3.0  # of V_max over the highest value, in square roots of the dispersion
_UNSEEN_RETURN = 0.08
_LONGEST_HORIZON = 100.0
_GRACE = 2.0  # tries by which an action may fall short before it is forced
_FIRST_PATIENCE, _MOST_PATIENCE = 20, 50  # steps without a new state, after which the warm-up ends
_DAMPING, _LONGEST_ODDS = 2.5, 4.0
_DAMPED_REACH = 2.0  # times the way to the plain V_max; advice says nothing against rewards unseen
_TESTS_TO_DAMP = 3.0  # damping is at half strength after this much evidence about advice
_DECAY_BY_VISIT, _DECAY_BY_TIME = 0.3, 0.06  # for each try in this state; and in the mean state


class Optimism(Part):
    upper_bounds: Floats  # U, by visited state
    bonus_scales: Floats  # errors in a bonus, by visited state
    levels: Record

    def meet(self, model: Model, visited: int) -> None:
        """Take in a new visited state, or a new try in an old one."""
        self.bonus_scales[visited] = (
            _BONUS * (1 + model.visited_states[visited].visits / model.legal.shape[1]) ** _BONUS_GROWTH
        )
        if not model.visited_states[visited].visits:
            self.upper_bounds[visited] = self.levels.v_max
            self.levels.warm_up_end = model.totals.steps + min(_FIRST_PATIENCE + 2 * visited, _MOST_PATIENCE)

    def update_v_max(self, model: Model, values: Values) -> None:
        """Set V_max and the strength of damping."""
        totals, summary = model.totals, values.summary
        span = totals.most_reward - totals.least_reward
        horizon = min(1 / (1 - model.discount), _LONGEST_HORIZON)
        unseen_return = (
            (span or abs(totals.most_reward) or 1e-50) * horizon * (totals.steps / totals.tried) ** 2
        )
        self.levels.plain_v_max = summary.highest + _HEADROOM * math.sqrt(summary.dispersion)
        self.levels.v_max = self.levels.plain_v_max + _UNSEEN_RETURN * unseen_return / (
            1 + max(totals.stale, 0)
        )
        # Where one try settles an action, little is saved by not trying it.
        tested = summary.tests / (summary.tests + _TESTS_TO_DAMP)
        self.levels.damping = _DAMPING * tested * model.randomness()
        self.levels.decay = 1 + _DECAY_BY_TIME * totals.steps / totals.visited_states

    def _upper_bound(self, model: Model, values: Values, visited: int, action: int) -> float:
        pair, estimate, levels = model.pairs[visited, action], values.estimates[visited, action], self.levels
        if not pair.visits:
            return float(levels.v_max)
        bound = model.backed_up(pair, self.upper_bounds)
        bound += _OPTIMISTIC_SHARE * estimate.missing_mass * max(levels.v_max - bound, 0.0)
        bound = min(
            bound + self.bonus_scales[visited] * estimate.error - _BASELINE * levels.bonus, levels.v_max
        )
        if estimate.prior < 1 and bound > estimate.q and action != values.state_estimates[visited].greedy:
            odds = min((1 - estimate.prior) / (estimate.prior * model.legal.shape[1]), _LONGEST_ODDS)
            decay = levels.decay + _DECAY_BY_VISIT * model.visited_states[visited].visits
            excess = min(bound - estimate.q, _DAMPED_REACH * max(levels.plain_v_max - estimate.q, 0.0))
            bound -= excess * levels.damping * odds / (decay + levels.damping * odds)
        return float(bound)

    def back_up(self, model: Model, values: Values, visited: int) -> None:
        best = -math.inf
        for action in range(model.legal.shape[1]):
            if values.estimates[visited, action].prior:
                best = max(best, self._upper_bound(model, values, visited, action))
        self.upper_bounds[visited] = best if best > -math.inf else values.v[visited]

    def sweep(self, model: Model, values: Values) -> None:
        """Back up every visited state, in the opposite order to last time."""
        self.levels.forwards, visited_states = not self.levels.forwards, model.totals.visited_states
        for turn in range(1, visited_states):
            self.back_up(model, values, index(turn if self.levels.forwards else visited_states - turn))

    def choose(self, model: Model, values: Values, visited: int, key: PRNGKey) -> int:
        """The action of the highest bound. Ties go to the untried, then to the advised, then to chance."""
        estimates, totals, levels = values.estimates[visited], model.totals, self.levels
        if totals.episodes or totals.steps > levels.warm_up_end:
            levels.warming_up = False
        chosen, best, precedence, tied = 0, -math.inf, 0.0, 0
        for action in range(len(estimates)):
            if not estimates[action].prior or (levels.warming_up and estimates[action].prior < 1):
                continue
            bound = self._upper_bound(model, values, visited, action)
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
        return self._forced_exploration(model, values, visited, chosen)

    def _forced_exploration(self, model: Model, values: Values, visited: int, chosen: int) -> int:
        """Bad luck can make an action look surely bad, so each gets about the root of the mean tries."""
        pairs = model.pairs[visited]
        fewest = math.sqrt(model.randomness() * model.visited_states[visited].visits / len(pairs)) - _GRACE
        for action in range(len(pairs)):
            if pairs[action].visits < fewest and values.estimates[visited, action].prior:
                chosen, fewest = action, pairs[action].visits
        return chosen

    def grown(self, visited_states: int) -> Self:
        return self._replace(
            upper_bounds=extended(self.upper_bounds, visited_states),
            bonus_scales=extended(self.bonus_scales, visited_states),
        )


def fresh_optimism(model: Model) -> Optimism:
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
            warming_up=True,
            warm_up_end=0,
        ),
    )
