"""What each action is believed to be worth, how surely, and which one to recommend.

Let y = r + γV(s') over a pair's outcomes, m its mean, and g the guess at those not yet seen.

    Q = (1 − μ) m + μ g
    error² = variance(y) / (n + kα) + κ μ spread / n² + noise / n

A state's *centre* is the mean of m over its tried actions, and its *spread* the variance of y over
them all. An untried action has Q = centre and error² = spread. The *leader* is the state's best
action, where advice settles the calls that are within the errors, and V is about the leader's Q.
"""

import math
from typing import Self

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.jit.batching import memo, per_run, rows_of
from headstart.jit.compiling import Part, index
from headstart.learners.model_based.guessing import COMPANY, Guesser, close_count, count_company, guesser
from headstart.learners.model_based.model import END, Model, extended
from headstart.learners.model_based.ratings import RATING, leader_of, write_support
from headstart.learners.model_based.trust import Counsel

_SPREAD_PRIOR = 0.25  # what the whole problem's spread counts for, in actions
_WARINESS, _WARY_BELOW = 2.5, 1 / 3  # errors of the mean reward; and the prior odds at which it sets in
_DOUBT_DECAY = 0.9  # for each step back, at most; or a loop would keep its doubt, and its advice, for good
_ESCAPE = 0.2  # the best action's share in V where advice leads, or a loop would drag all values down
_EVALUATIONS = 4  # sweeps over the leaders alone, after each over all pairs
_ROUNDING = 1e-9  # values this close, relative to the largest, are tied

_VERDICT = np.dtype(
    [
        ("centre", np.float64),
        ("spread", np.float64),
        ("variance", np.float64),  # of V
        ("markdown", np.float64),  # of V below the leader's Q
        ("highest", np.float64),  # Q
        ("escape", np.float64),  # its share in V
        ("leader", np.uint32),
    ],
    align=True,
)


class Beliefs(Part):
    counsel: Counsel
    guesser: Guesser
    values: Floats  # V, by place
    company: Records  # by place
    verdicts: Records  # by place
    ratings: Records  # by pair
    support: Floats  # by action, for the counsel to hear
    summary: Record

    def meet(self, model: Model, place: int, value: float) -> None:
        """Take in a new place, at a first guess of its value."""
        self.values[place] = self.company[place].value = value
        self.verdicts[place].variance = self.summary.ignorance
        self.counsel.set_priors(model, model.places[place].state, self.ratings[place])

    def weigh(self, model: Model, place: int) -> tuple[float, float]:
        """Rate the actions of one place afresh. Returns its own spread, as a sum and a count."""
        pairs, ratings, verdict = model.pairs[place], self.ratings[place], self.verdicts[place]
        tried, total, scatter = 0, 0.0, 0.0
        for action in range(len(pairs)):
            if pairs[action].tries and ratings[action].prior:
                self._sum_up(model, pairs[action], ratings[action])
                tried, total, scatter = tried + 1, total + ratings[action].q, scatter + ratings[action].error
        verdict.centre = total / tried if tried else self.values[place]
        for action in range(len(pairs)):
            if pairs[action].tries and ratings[action].prior:
                scatter += (ratings[action].q - verdict.centre) ** 2
        count = max(tried - 0.5, 0.0)
        verdict.spread = (scatter + _SPREAD_PRIOR * self.summary.spread) / (count + _SPREAD_PRIOR)
        for action in range(len(pairs)):
            self._rate(model, pairs[action], ratings[action], verdict)

        verdict.leader = leader_of(ratings)
        leading = ratings[verdict.leader]
        verdict.variance = leading.error**2 + leading.onward if tried else self.summary.ignorance
        verdict.markdown = self._markdown(model, place)
        verdict.highest = leading.q
        for rating in ratings:
            verdict.highest = max(verdict.highest, rating.q) if rating.prior else verdict.highest
        verdict.escape = _ESCAPE if verdict.highest > leading.q else 0.0
        self.values[place] = leading.q + verdict.escape * (verdict.highest - leading.q) - verdict.markdown
        return scatter, count

    def _sum_up(self, model: Model, pair: Record, rating: Record) -> None:
        """Leave the mean of y in `q`, and its variance in `error`, for `_rate` to finish."""
        outcome, at = model.outcomes[pair.first], pair.first
        first = outcome.reward + model.discount * self.values[outcome.place]  # sums from it keep precision
        total = squares = shift = onward = 0.0
        while at:
            outcome = model.outcomes[at]
            weight, value = outcome.count + model.totals.evenness, self.values[outcome.place]
            gap = outcome.reward + model.discount * value - first
            total, squares = total + weight * gap, squares + weight * gap * gap
            shift += weight * (self.company[outcome.place].value - value)
            onward += weight * self.verdicts[outcome.place].variance
            at = outcome.next
        share = 1 / model.weight(pair)
        rating.q, rating.error = first + total * share, max(squares * share - (total * share) ** 2, 0.0)
        rating.by_company = rating.q + model.discount * shift * share
        rating.onward = min(model.discount**2, _DOUBT_DECAY) * onward * share

    def _rate(self, model: Model, pair: Record, rating: Record, verdict: Record) -> None:
        if pair.tries and rating.prior:
            rating.unseen = model.unseen(pair)
            rating.q += rating.unseen * (self.guesser.guess(rating, verdict.centre) - rating.q)
            rating.onward *= 1 - rating.unseen
            variance = rating.error / model.weight(pair) + model.reward_variance(pair)
            variance += self.guesser.fit.miss * rating.unseen * verdict.spread / pair.tries**2
        else:
            rating.q, rating.onward, variance = verdict.centre, 0.0, verdict.spread
        rating.error = math.sqrt(variance) + self.summary.tie

    def _markdown(self, model: Model, place: int) -> float:
        """A loop of lucky rewards feeds its own values, so one against trusted advice is marked down."""
        leader, ratings = self.verdicts[place].leader, self.ratings[place]
        pair, leading, advised = model.pairs[place, leader], ratings[leader], -math.inf
        if leading.prior >= _WARY_BELOW or not pair.tries:
            return 0.0
        for rating in ratings:
            advised = max(advised, rating.q) if rating.prior == 1 else advised
        wariness = _WARINESS * (1 - leading.prior / _WARY_BELOW)
        return float(min(wariness * math.sqrt(model.reward_variance(pair)), max(leading.q - advised, 0.0)))

    def take_surprise(self, model: Model, transition: Transition) -> None:
        """Learn to guess from an outcome that is new to its pair, if its value is known."""
        place, reached = model.place_of[transition.state], model.place_of[transition.next_state]
        verdict = self.verdicts[place]
        if (transition.terminated or model.places[reached].tries) and verdict.spread > self.summary.tie**2:
            found = transition.reward + (
                0.0 if transition.terminated else model.discount * self.values[reached]
            )
            self.guesser.learn(self.ratings[place, transition.action], verdict.centre, verdict.spread, found)

    def survey(self, model: Model) -> float:
        """One round of modified policy iteration over the whole model. Returns the largest change."""
        summary, places, is_advised = self.summary, model.totals.places, len(self.counsel.sources) > 0
        scatter = count = change = 0.0
        for turn in range(1, places):
            place = index(places - turn)  # rewards tend to lie beyond the places met first
            state = model.places[place].state
            if not model.places[place].tries:
                self.values[place] = summary.typical
            if is_advised:
                self.counsel.set_priors(model, state, self.ratings[place])
            before = self.values[place]
            own_scatter, own_count = self.weigh(model, place)
            scatter, count = scatter + own_scatter, count + own_count
            change = max(change, abs(self.values[place] - before))
            count_company(model, place, self.values, self.company)
            if is_advised and own_count > 1:
                write_support(model.pairs[place], self.ratings[place], self.support)
                self.counsel.hear(model, state, self.support)
        summary.spread, summary.tests = scatter / max(count, 1.0), self.counsel.reconsider()

        for sweep in range(_EVALUATIONS):
            for turn in range(1, places):
                self._follow_leader(model, turn if sweep % 2 else places - turn)
        self._summarise(places)
        return change

    def _follow_leader(self, model: Model, place: int) -> None:
        """Back up the leader alone, solving at once for any chance that it stays in place."""
        verdict = self.verdicts[place]
        pair, rating = model.pairs[place, verdict.leader], self.ratings[place, verdict.leader]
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
        share = (1 - verdict.escape) * (1 - rating.unseen) / model.weight(pair)
        guessed = (1 - verdict.escape) * rating.unseen * self.guesser.guess(rating, verdict.centre)
        rest = guessed + verdict.escape * verdict.highest - verdict.markdown
        self.values[place] = (share * total + rest) / (1 - share * staying)

    def _summarise(self, places: int) -> None:
        summary, highest, lowest, total = self.summary, -math.inf, math.inf, 0.0
        for place in range(1, places):
            value = self.values[place]
            close_count(self.company[place], value)
            highest, lowest, total = max(highest, value), min(lowest, value), total + value
        summary.highest, summary.typical = highest, total / (places - 1)
        summary.ignorance = (highest - lowest) ** 2 + summary.spread
        summary.tie = _ROUNDING * max(abs(highest), abs(lowest)) + 1e-100

    def policy(self, model: Model, state: int, key: PRNGKey) -> int:
        """The leader or, in a state where nothing has been tried, an action that advice favours."""
        place = model.place_of[state]
        if model.places[place].tries:
            return index(self.verdicts[place].leader)
        ratings = self.ratings[END]  # no other use is made of this row
        self.counsel.set_priors(model, state, ratings)
        while ratings[below(key, len(ratings))].prior < 1:
            key = fold_in(key, 1)
        return below(key, len(ratings))

    def q_value(self, model: Model, state: int, action: int) -> float:
        place = model.place_of[state]
        return float(self.ratings[place, action].q if model.places[place].tries else self.summary.typical)

    def copy_from(self, other: Self, places: int) -> None:
        for place in range(places):
            self.values[place], self.verdicts[place] = other.values[place], other.verdicts[place]
            self.company[place] = other.company[place]
            for action in range(len(self.support)):
                self.ratings[place, action] = other.ratings[place, action]
        for source in range(len(self.counsel.sources)):
            self.counsel.sources[source] = other.counsel.sources[source]
        self.guesser.fit.blend, self.guesser.fit.miss = other.guesser.fit.blend, other.guesser.fit.miss
        mine, theirs = self.summary, other.summary
        mine.spread, mine.typical = theirs.spread, theirs.typical
        mine.ignorance, mine.tie = theirs.ignorance, theirs.tie

    def grown(self, places: int) -> Self:
        by_place = "values", "company", "verdicts", "ratings"
        return self._replace(**{name: extended(getattr(self, name), places) for name in by_place})


def blank_beliefs(model: Model, counsel: Counsel) -> Beliefs:
    runs, places, actions = rows_of(model.pairs).shape
    return Beliefs(
        counsel=counsel,
        guesser=guesser(runs),
        values=per_run(np.zeros((runs, places))),
        company=per_run(np.zeros((runs, places), COMPANY)),
        verdicts=per_run(np.zeros((runs, places), _VERDICT)),
        ratings=per_run(np.zeros((runs, places, actions), RATING)),
        support=per_run(np.zeros((runs, actions))),
        summary=memo(
            runs,
            spread=0.0,
            highest=0.0,  # of the values
            typical=0.0,
            ignorance=0.0,  # the variance of the value of a state where nothing has been tried
            tie=1e-100,
            tests=0.0,  # of advice, in states
        ),
    )
