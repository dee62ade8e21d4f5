"""What each action is believed to be worth, how surely, and which one to recommend.

Let y = r + γV(s') over a pair's outcomes, and m its mean. For the share μ of outcomes not yet seen
there are two guesses. One is the state's *centre*, the mean of m over its tried actions. The other
is m with each V(s') replaced by the *company* of s': the mean value of the states that come out of
the same pairs as s' does. Their blend g is fitted by least squares, as new outcomes turn up.

    Q = (1 − μ) m + μ g
    error² = variance(y) / (n + kα) + μ spread / 2(n + 1) + noise / n

The *spread* is the variance of y over the whole state. An untried action has Q = centre and error² =
spread. The *leader* of a state is its best action, where advice settles the calls that are within
the errors, and V is the leader's Q.
"""

import math
from typing import Self

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.engine.batching import memo, per_run, rows_of
from headstart.engine.compiling import Part, index, inline
from headstart.engine.luck import Luck, below, fork
from headstart.engine.roles import Step
from headstart.learners.model_based.model import END, Model, extended
from headstart.learners.model_based.trust import Counsel

_DEFERENCE = 0.35  # errors that make up for each factor of e in the prior odds
_SPREAD_PRIOR, _NOISE_PRIOR = 0.25, 4.0  # what the problem's mean counts for, in actions and in tries
_EVALUATIONS = 4  # sweeps over the leaders alone, after each over all pairs
_BLEND_MEMORY = 0.998  # for each new outcome; the values that it was fitted on go out of date
_ROUNDING = 1e-9  # values this close, relative to the largest, are tied

_VERDICT = np.dtype(
    [
        ("centre", np.float64),
        ("company", np.float64),
        ("company_sum", np.float64),  # towards the next survey's
        ("company_count", np.uint32),
        ("leader", np.uint32),
    ]
)
_RATING = np.dtype([(name, np.float64) for name in ("q", "error", "unseen", "by_company", "prior")])


class Beliefs(Part):
    counsel: Counsel
    values: Floats  # V, by place
    verdicts: Records  # by place
    ratings: Records  # by pair
    support: Floats  # by action; for `_test_advice`
    summary: Record

    def meet(self, model: Model, place: int, value: float) -> None:
        """Take in a new place, at a first guess of its value."""
        self.values[place] = self.verdicts[place].company = value
        self.counsel.set_priors(model, model.places[place].state, self.ratings[place])

    def weigh(self, model: Model, place: int) -> tuple[float, float]:
        """Rate the actions of one place afresh. Returns its spread, as a sum and a count."""
        pairs, ratings, summary = model.pairs[place], self.ratings[place], self.summary
        tried, total, scatter = 0, 0.0, 0.0
        for action in range(len(pairs)):
            if pairs[action].tries and ratings[action].prior:
                mean, variance, shift = self._moments(model, pairs[action])
                ratings[action].q, ratings[action].error = mean, variance  # until the loop below
                ratings[action].by_company = mean + shift
                tried, total, scatter = tried + 1, total + mean, scatter + variance
        centre = total / tried if tried else self.values[place]
        for action in range(len(pairs)):
            if pairs[action].tries and ratings[action].prior:
                scatter += (ratings[action].q - centre) ** 2
        count = max(tried - 0.5, 0.0)
        spread = (scatter + _SPREAD_PRIOR * summary.spread) / (count + _SPREAD_PRIOR)

        for action in range(len(pairs)):
            pair, rating = pairs[action], ratings[action]
            if pair.tries and rating.prior:
                rating.unseen = model.unseen(pair)
                rating.q += rating.unseen * (self._guess(rating, centre) - rating.q)
                variance = rating.error / model.weight(pair) + rating.unseen * spread / (2 * pair.tries + 2)
                noise = pair.scatter + _NOISE_PRIOR * model.noise(pair)
                variance += noise / ((pair.tries - pair.branches + _NOISE_PRIOR) * pair.tries)
            else:
                rating.q, variance = centre, spread
            rating.error = math.sqrt(variance) + summary.tie

        leader = _leader(ratings)
        self.verdicts[place].centre, self.verdicts[place].leader = centre, leader
        self.values[place] = ratings[leader].q
        return scatter, count

    def _moments(self, model: Model, pair: Record) -> tuple[float, float, float]:
        """The mean and variance of y, and how far company would shift the mean."""
        outcome, at = model.outcomes[pair.first], pair.first
        first = outcome.reward + model.discount * self.values[outcome.place]  # sums from it keep precision
        total = squares = shift = 0.0
        while at:
            outcome = model.outcomes[at]
            weight, value = outcome.count + model.totals.evenness, self.values[outcome.place]
            gap = outcome.reward + model.discount * value - first
            total, squares = total + weight * gap, squares + weight * gap * gap
            shift += weight * (self.verdicts[outcome.place].company - value)
            at = outcome.next
        share = 1 / model.weight(pair)
        variance = max(squares * share - (total * share) ** 2, 0.0)
        return first + total * share, variance, model.discount * shift * share

    def _guess(self, rating: Record, centre: float) -> float:
        return float(rating.by_company + self.summary.blend * (centre - rating.by_company))

    def fit_blend(self, model: Model, step: Step) -> None:
        """See which guess came closer to an outcome that is new to its pair."""
        place, reached = model.place_of[step.state], model.place_of[step.next_state]
        if step.terminated or model.places[reached].tries:
            summary, by_company = self.summary, self.ratings[place, step.action].by_company
            found = step.reward + (0.0 if step.terminated else model.discount * self.values[reached])
            apart = self.verdicts[place].centre - by_company
            summary.blend_products = _BLEND_MEMORY * summary.blend_products + apart * (found - by_company)
            summary.blend_squares = _BLEND_MEMORY * summary.blend_squares + apart * apart
            if summary.blend_squares > summary.tie**2:
                summary.blend = min(max(summary.blend_products / summary.blend_squares, 0.0), 1.0)

    def survey(self, model: Model) -> float:
        """One round of modified policy iteration over the whole model. Returns the largest change."""
        summary, places = self.summary, model.totals.places
        scatter = count = change = 0.0
        for turn in range(1, places):
            place = index(places - turn)  # rewards tend to lie beyond the places met first
            if not model.places[place].tries:
                self.values[place] = summary.typical
            before = self.values[place]
            if len(self.counsel.sources):
                self.counsel.set_priors(model, model.places[place].state, self.ratings[place])
            own_scatter, own_count = self.weigh(model, place)
            scatter, count = scatter + own_scatter, count + own_count
            change = max(change, abs(self.values[place] - before))
            self._count_company(model, place)
            if own_count > 1 and len(self.counsel.sources):
                self._test_advice(model, place)
        summary.spread, summary.tests = scatter / max(count, 1.0), self.counsel.reconsider()

        for sweep in range(_EVALUATIONS):
            for turn in range(1, places):
                self._follow_leader(model, turn if sweep % 2 else places - turn)
        self._summarise(model)
        return change

    def _follow_leader(self, model: Model, place: int) -> None:
        """Back up the leader alone, solving at once for any chance that it stays in place."""
        verdict = self.verdicts[place]
        pair = model.pairs[place, verdict.leader]
        total, staying, at = 0.0, 0.0, pair.first
        if not at:
            return
        while at:
            outcome = model.outcomes[at]
            weight = outcome.count + model.totals.evenness
            total += weight * outcome.reward
            if outcome.place == place:
                staying = weight * model.discount
            else:
                total += weight * model.discount * self.values[outcome.place]
            at = outcome.next
        rating = self.ratings[place, verdict.leader]
        share = (1 - rating.unseen) / model.weight(pair)
        guessed = rating.unseen * self._guess(rating, verdict.centre)
        self.values[place] = (share * total + guessed) / (1 - share * staying)

    def _count_company(self, model: Model, place: int) -> None:
        """Tell each state that a pair has led to what the pair's other states are worth."""
        for pair in model.pairs[place]:
            total, others, at = 0.0, -1, pair.first if pair.branches > 1 else index(0)
            while at:
                outcome = model.outcomes[at]
                total, others = total + self.values[outcome.place], others + (outcome.place != END)
                at = outcome.next
            at = pair.first if others > 0 else index(0)
            while at:
                outcome = model.outcomes[at]
                if outcome.place != END:
                    self.verdicts[outcome.place].company_sum += (total - self.values[outcome.place]) / others
                    self.verdicts[outcome.place].company_count += 1
                at = outcome.next

    def _test_advice(self, model: Model, place: int) -> None:
        """Tell the counsel how likely each action is to be best. An untried one keeps its 1 / L."""
        pairs, ratings = model.pairs[place], self.ratings[place]
        best = ratings[self.verdicts[place].leader]
        for action in range(len(pairs)):
            if pairs[action].tries and ratings[action].prior and ratings[action].q > best.q:
                best = ratings[action]
        tried, total = 0, 0.0
        for action in range(len(pairs)):
            self.support[action] = 0.0
            if pairs[action].tries and ratings[action].prior:
                self.support[action] = _odds_of_beating(ratings[action], best)
                tried, total = tried + 1, total + self.support[action]
        for action in range(len(pairs)):
            self.support[action] = self.support[action] * tried / total if pairs[action].tries else 1.0
        self.counsel.hear(model, model.places[place].state, self.support)

    def _summarise(self, model: Model) -> None:
        summary, highest, lowest, total = self.summary, -math.inf, math.inf, 0.0
        for place in range(1, model.totals.places):
            value, verdict = self.values[place], self.verdicts[place]
            verdict.company = (verdict.company_sum + value) / (verdict.company_count + 1)
            verdict.company_sum, verdict.company_count = 0.0, 0
            highest, lowest, total = max(highest, value), min(lowest, value), total + value
        summary.highest, summary.typical = highest, total / (model.totals.places - 1)
        summary.tie = _ROUNDING * max(abs(highest), abs(lowest)) + 1e-100

    def recommend(self, model: Model, state: int, luck: Luck) -> int:
        """The leader or, in a state where nothing has been tried, an action that advice favours."""
        place = model.place_of[state]
        if model.places[place].tries:
            return index(self.verdicts[place].leader)
        ratings = self.ratings[END]  # no other use is made of this row
        self.counsel.set_priors(model, state, ratings)
        while ratings[below(luck, len(ratings))].prior < 1:
            luck = fork(luck, 1)
        return below(luck, len(ratings))

    def estimate(self, model: Model, state: int, action: int) -> float:
        place = model.place_of[state]
        return float(self.ratings[place, action].q if model.places[place].tries else self.summary.typical)

    def copy_from(self, other: Self, places: int) -> None:
        for place in range(places):
            self.values[place], self.verdicts[place] = other.values[place], other.verdicts[place]
            for action in range(len(self.support)):
                self.ratings[place, action] = other.ratings[place, action]
        for source in range(len(self.counsel.sources)):
            self.counsel.sources[source] = other.counsel.sources[source]
        mine, theirs = self.summary, other.summary
        mine.spread, mine.typical, mine.tie = theirs.spread, theirs.typical, theirs.tie
        mine.blend = theirs.blend

    def grown(self, places: int) -> Self:
        return self._replace(
            values=extended(self.values, places),
            verdicts=extended(self.verdicts, places),
            ratings=extended(self.ratings, places),
        )


@inline
def _leader(ratings: Records) -> int:
    """The best action by the evidence, unless one with better prior odds comes close enough."""
    leader, highest = 0, -math.inf
    for action in range(len(ratings)):
        if ratings[action].prior and ratings[action].q > highest:
            leader, highest = action, ratings[action].q
    best, lead = ratings[leader], 0.0
    for action in range(len(ratings)):
        rating = ratings[action]
        if rating.prior > best.prior:
            allowance = _DEFERENCE * _error_of_gap(rating, best) * math.log(rating.prior / best.prior)
            if rating.q + allowance - highest > lead:
                leader, lead = action, rating.q + allowance - highest
    return leader


@inline
def _error_of_gap(one: Record, other: Record) -> float:
    return math.sqrt(one.error**2 + other.error**2)


@inline
def _odds_of_beating(rating: Record, best: Record) -> float:
    """By Student's t with 2 degrees of freedom, whose heavy tails allow for errors that are too small."""
    gap = (best.q - rating.q) / _error_of_gap(rating, best)
    return float(2 / (math.sqrt(2 + gap * gap) + gap) ** 2)


def blank_beliefs(model: Model, counsel: Counsel) -> Beliefs:
    runs, places, actions = rows_of(model.pairs).shape
    return Beliefs(
        counsel=counsel,
        values=per_run(np.zeros((runs, places))),
        verdicts=per_run(np.zeros((runs, places), _VERDICT)),
        ratings=per_run(np.zeros((runs, places, actions), _RATING)),
        support=per_run(np.zeros((runs, actions))),
        summary=memo(
            runs,
            spread=0.0,
            highest=0.0,  # of the values
            typical=0.0,
            tie=1e-100,
            tests=0.0,  # of advice, in states
            blend=0.5,  # the centre's share in the guess, and the two sums that it is fitted from
            blend_products=0.0,
            blend_squares=0.0,
        ),
    )
