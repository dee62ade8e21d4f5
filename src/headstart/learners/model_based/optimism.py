"""Which action to try next: the one that leads to the most, if all that is unsure turns out well.

An untried action is worth the *ceiling*. For a tried one, with u the mean of r + γU(s'),

    hope = u + 0.15 μ (ceiling − u) + bonus − 0.7 (the usual bonus),   at most the ceiling,

where the bonus is a multiple of its error, and U(s) is the highest hope. Taking off the usual bonus
stops bonuses from piling up along a path until they drown the ceiling.

No bound on the rewards is known, so the ceiling has to allow for riches in states not yet met. It
rises with the square of the tries per pair, and falls while new outcomes lead only to known states.

Advice acts in three ways. It gets a short *trial* at the start, in which it is simply followed. Of
untried actions, the advised one goes first, which costs nothing. And once advice has been tested,
the hope of an action that it disfavours is drawn back towards its Q. That *damping* wears off with
every visit and with time, so nothing is ruled out for good.
"""

import math
from typing import Self

import numpy as np

from headstart.arrays import Floats, Record
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.jit.batching import memo, per_run, rows_of
from headstart.jit.compiling import Part, index
from headstart.learners.model_based.beliefs import Beliefs
from headstart.learners.model_based.model import Model, extended

_BONUS, _BONUS_GROWTH = 0.75, 0.3  # errors; and the power of a state's tries by which that grows
_REBATE, _REBATE_RATE = 0.7, 0.02  # the share of the usual bonus taken off; how fast "usual" moves
_WISHFULNESS = 0.15  # the share of unseen outcomes taken to reach the ceiling
_HEADROOM = 3.0  # of the ceiling over the highest value, in square roots of the spread
_RICHES = 0.08
_LONGEST_HORIZON = 100.0
_GRACE = 2.0  # tries by which an action may fall short before it is forced
_FIRST_PATIENCE, _MOST_PATIENCE = 20, 50  # steps without a new state, after which the trial ends
_DAMPING, _LONGEST_ODDS = 2.5, 4.0
_DAMPED_REACH = 2.0  # times the way to the plain ceiling; advice says nothing against riches unseen
_TESTS_TO_DAMP = 3.0  # damping is at half strength after this much evidence about advice
_WEAR_BY_VISIT, _WEAR_BY_TIME = 0.3, 0.06  # for each try in this state; and in the mean state


class Optimism(Part):
    hopes: Floats  # U, by place
    boldness: Floats  # errors in a bonus, by place
    outlook: Record

    def meet(self, model: Model, place: int) -> None:
        """Take in a new place, or a new try in an old one."""
        self.boldness[place] = (
            _BONUS * (1 + model.places[place].tries / model.legal.shape[1]) ** _BONUS_GROWTH
        )
        if not model.places[place].tries:
            self.hopes[place] = self.outlook.ceiling
            self.outlook.trial_end = model.totals.steps + min(_FIRST_PATIENCE + 2 * place, _MOST_PATIENCE)

    def look_around(self, model: Model, beliefs: Beliefs) -> None:
        """Set the ceiling and the strength of damping."""
        totals, summary = model.totals, beliefs.summary
        span = totals.most_reward - totals.least_reward
        horizon = min(1 / (1 - model.discount), _LONGEST_HORIZON)
        riches = (span or abs(totals.most_reward) or 1e-50) * horizon * (totals.steps / totals.tried) ** 2
        self.outlook.plain_ceiling = summary.highest + _HEADROOM * math.sqrt(summary.spread)
        self.outlook.ceiling = self.outlook.plain_ceiling + _RICHES * riches / (1 + max(totals.stale, 0))
        # Where one try settles an action, little is saved by not trying it.
        tested = summary.tests / (summary.tests + _TESTS_TO_DAMP)
        self.outlook.damping = _DAMPING * tested * model.randomness()
        self.outlook.wear = 1 + _WEAR_BY_TIME * totals.steps / totals.places

    def _hope(self, model: Model, beliefs: Beliefs, place: int, action: int) -> float:
        pair, rating, outlook = model.pairs[place, action], beliefs.ratings[place, action], self.outlook
        if not pair.tries:
            return float(outlook.ceiling)
        hope = model.backed_up(pair, self.hopes)
        hope += _WISHFULNESS * rating.unseen * max(outlook.ceiling - hope, 0.0)
        hope = min(hope + self.boldness[place] * rating.error - _REBATE * outlook.bonus, outlook.ceiling)
        if rating.prior < 1 and hope > rating.q and action != beliefs.verdicts[place].leader:
            odds = min((1 - rating.prior) / (rating.prior * model.legal.shape[1]), _LONGEST_ODDS)
            wear = outlook.wear + _WEAR_BY_VISIT * model.places[place].tries
            excess = min(hope - rating.q, _DAMPED_REACH * max(outlook.plain_ceiling - rating.q, 0.0))
            hope -= excess * outlook.damping * odds / (wear + outlook.damping * odds)
        return float(hope)

    def back_up(self, model: Model, beliefs: Beliefs, place: int) -> None:
        best = -math.inf
        for action in range(model.legal.shape[1]):
            if beliefs.ratings[place, action].prior:
                best = max(best, self._hope(model, beliefs, place, action))
        self.hopes[place] = best if best > -math.inf else beliefs.values[place]

    def sweep(self, model: Model, beliefs: Beliefs) -> None:
        """Back up every place, in the opposite order to last time."""
        self.outlook.forwards, places = not self.outlook.forwards, model.totals.places
        for turn in range(1, places):
            self.back_up(model, beliefs, index(turn if self.outlook.forwards else places - turn))

    def choose(self, model: Model, beliefs: Beliefs, place: int, key: PRNGKey) -> int:
        """The action of the highest hope. Ties go to the untried, then to the advised, then to chance."""
        ratings, totals, outlook = beliefs.ratings[place], model.totals, self.outlook
        if totals.episodes or totals.steps > outlook.trial_end:
            outlook.on_trial = False
        chosen, best, precedence, tied = 0, -math.inf, 0.0, 0
        for action in range(len(ratings)):
            if not ratings[action].prior or (outlook.on_trial and ratings[action].prior < 1):
                continue
            hope = self._hope(model, beliefs, place, action)
            rank = ratings[action].prior + (not model.pairs[place, action].tries)
            if hope > best or (hope == best and rank > precedence):
                chosen, best, precedence, tied = action, hope, rank, 1
            elif hope == best and rank == precedence:
                tied += 1
                chosen = chosen if below(fold_in(key, action), tied) else action
        self.hopes[place] = best
        if model.pairs[place, chosen].tries:
            bonus = self.boldness[place] * ratings[chosen].error
            outlook.bonus += _REBATE_RATE * (bonus - outlook.bonus)
        return self._unless_starved(model, beliefs, place, chosen)

    def _unless_starved(self, model: Model, beliefs: Beliefs, place: int, chosen: int) -> int:
        """Bad luck can make an action look surely bad, so each gets about the root of the mean tries."""
        pairs = model.pairs[place]
        fewest = math.sqrt(model.randomness() * model.places[place].tries / len(pairs)) - _GRACE
        for action in range(len(pairs)):
            if pairs[action].tries < fewest and beliefs.ratings[place, action].prior:
                chosen, fewest = action, pairs[action].tries
        return chosen

    def grown(self, places: int) -> Self:
        return self._replace(hopes=extended(self.hopes, places), boldness=extended(self.boldness, places))


def fresh_optimism(model: Model) -> Optimism:
    runs, places = rows_of(model.places).shape
    return Optimism(
        hopes=per_run(np.zeros((runs, places))),
        boldness=per_run(np.zeros((runs, places))),
        outlook=memo(
            runs,
            ceiling=0.0,
            plain_ceiling=0.0,
            bonus=0.0,
            damping=0.0,
            wear=1.0,
            forwards=True,
            on_trial=True,
            trial_end=0,
        ),
    )
