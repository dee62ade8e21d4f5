"""What each action is believed to be worth, how surely, and which one to recommend.

Let y = r + γV(s') over a pair's outcomes, m its mean, and g the guess at those not yet seen.

    Q = (1 − μ) m + μ g
    error² = variance(y) / (n + kα) + κ μ dispersion / n² + noise / n

A state's *mean* is the mean of m over its tried actions, and its *dispersion* the variance of y over
them all. An untried action has Q = mean and error² = dispersion. The *greedy action* is the state's best
action, where advice settles the calls that are within the errors, and V is about the greedy action's Q.
"""

import math
from typing import Self

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.jit.batching import memo, per_run, rows_of
from headstart.jit.compiling import Part, index
from headstart.learners.model_based.advice_prior import AdvicePrior
from headstart.learners.model_based.estimates import ESTIMATE, greedy_action, write_likelihoods
from headstart.learners.model_based.imputation import SIBLINGS, Imputer, close_count, count_siblings, imputer
from headstart.learners.model_based.model import END, Model, extended

_DISPERSION_PRIOR = 0.25  # what the whole problem's dispersion counts for, in actions
_PENALTY_ERRORS, _PENALISED_BELOW = (
    2.5,
    1 / 3,
)  # errors of the mean reward; and the prior odds at which it sets in
_VARIANCE_DECAY = 0.9  # for each step back, at most; or a loop would keep its doubt, and its advice, for good
_MAX_SHARE = 0.2  # the best action's share in V where advice leads, or a loop would drag all values down
_EVALUATIONS = 4  # sweeps over the greedy actions alone, after each over all pairs
_ROUNDING = 1e-9  # values this close, relative to the largest, are tied

_STATE_ESTIMATE = np.dtype(
    [
        ("mean", np.float64),
        ("dispersion", np.float64),
        ("variance", np.float64),  # of V
        ("penalty", np.float64),  # of V below the greedy action's Q
        ("highest", np.float64),  # Q
        ("max_share", np.float64),  # its share in V
        ("greedy", np.uint32),
    ],
    align=True,
)


class Values(Part):
    advice_prior: AdvicePrior
    imputer: Imputer
    v: Floats  # V, by visited state
    siblings: Records  # by visited state
    state_estimates: Records  # by visited state
    estimates: Records  # by pair
    likelihoods: Floats  # by action, for the advice prior to hear
    summary: Record

    def meet(self, model: Model, visited: int, value: float) -> None:
        """Take in a new visited state, at a first guess of its value."""
        self.v[visited] = self.siblings[visited].value = value
        self.state_estimates[visited].variance = self.summary.prior_variance
        self.advice_prior.set_priors(model, model.visited_states[visited].state, self.estimates[visited])

    def back_up(self, model: Model, visited: int) -> tuple[float, float]:
        """Rate the actions of one visited state afresh. Returns its own dispersion, as a sum and a count."""
        pairs, estimates, here = (
            model.pairs[visited],
            self.estimates[visited],
            self.state_estimates[visited],
        )
        tried, total, sum_squares = 0, 0.0, 0.0
        for action in range(len(pairs)):
            if pairs[action].visits and estimates[action].prior:
                self._moments(model, pairs[action], estimates[action])
                tried, total, sum_squares = (
                    tried + 1,
                    total + estimates[action].q,
                    sum_squares + estimates[action].error,
                )
        here.mean = total / tried if tried else self.v[visited]
        for action in range(len(pairs)):
            if pairs[action].visits and estimates[action].prior:
                sum_squares += (estimates[action].q - here.mean) ** 2
        count = max(tried - 0.5, 0.0)
        here.dispersion = (sum_squares + _DISPERSION_PRIOR * self.summary.dispersion) / (
            count + _DISPERSION_PRIOR
        )
        for action in range(len(pairs)):
            self._estimate(model, pairs[action], estimates[action], here)

        here.greedy = greedy_action(estimates)
        chosen = estimates[here.greedy]
        here.variance = chosen.error**2 + chosen.next_variance if tried else self.summary.prior_variance
        here.penalty = self._penalty(model, visited)
        here.highest = chosen.q
        for estimate in estimates:
            here.highest = max(here.highest, estimate.q) if estimate.prior else here.highest
        here.max_share = _MAX_SHARE if here.highest > chosen.q else 0.0
        self.v[visited] = chosen.q + here.max_share * (here.highest - chosen.q) - here.penalty
        return sum_squares, count

    def _moments(self, model: Model, pair: Record, estimate: Record) -> None:
        """Leave the mean of y in `q`, and its variance in `error`, for `_estimate` to finish."""
        outcome, at = model.outcomes[pair.first], pair.first
        first = outcome.reward + model.discount * self.v[outcome.visited]  # sums from it keep precision
        total = squares = shift = next_variance = 0.0
        while at:
            outcome = model.outcomes[at]
            weight, value = outcome.count + model.totals.pseudo_count, self.v[outcome.visited]
            gap = outcome.reward + model.discount * value - first
            total, squares = total + weight * gap, squares + weight * gap * gap
            shift += weight * (self.siblings[outcome.visited].value - value)
            next_variance += weight * self.state_estimates[outcome.visited].variance
            at = outcome.next
        share = 1 / model.weight(pair)
        estimate.q, estimate.error = first + total * share, max(squares * share - (total * share) ** 2, 0.0)
        estimate.by_siblings = estimate.q + model.discount * shift * share
        estimate.next_variance = min(model.discount**2, _VARIANCE_DECAY) * next_variance * share

    def _estimate(self, model: Model, pair: Record, estimate: Record, here: Record) -> None:
        if pair.visits and estimate.prior:
            estimate.missing_mass = model.missing_mass(pair)
            estimate.q += estimate.missing_mass * (self.imputer.impute(estimate, here.mean) - estimate.q)
            estimate.next_variance *= 1 - estimate.missing_mass
            variance = estimate.error / model.weight(pair) + model.reward_variance(pair)
            variance += self.imputer.fit.miss * estimate.missing_mass * here.dispersion / pair.visits**2
        else:
            estimate.q, estimate.next_variance, variance = here.mean, 0.0, here.dispersion
        estimate.error = math.sqrt(variance) + self.summary.tie

    def _penalty(self, model: Model, visited: int) -> float:
        """A loop of lucky rewards feeds its own values, so one against trusted advice is marked down."""
        greedy, estimates = self.state_estimates[visited].greedy, self.estimates[visited]
        pair, chosen, advised = model.pairs[visited, greedy], estimates[greedy], -math.inf
        if chosen.prior >= _PENALISED_BELOW or not pair.visits:
            return 0.0
        for estimate in estimates:
            advised = max(advised, estimate.q) if estimate.prior == 1 else advised
        errors = _PENALTY_ERRORS * (1 - chosen.prior / _PENALISED_BELOW)
        return float(min(errors * math.sqrt(model.reward_variance(pair)), max(chosen.q - advised, 0.0)))

    def fit_imputation(self, model: Model, transition: Transition) -> None:
        """Learn to guess from an outcome that is new to its pair, if its value is known."""
        visited, reached = model.visited_index[transition.state], model.visited_index[transition.next_state]
        here = self.state_estimates[visited]
        if (
            transition.terminated or model.visited_states[reached].visits
        ) and here.dispersion > self.summary.tie**2:
            found = transition.reward + (0.0 if transition.terminated else model.discount * self.v[reached])
            self.imputer.learn(
                self.estimates[visited, transition.action],
                here.mean,
                here.dispersion,
                found,
            )

    def iterate(self, model: Model) -> float:
        """One round of modified policy iteration over the whole model. Returns the largest change."""
        summary, visited_states, is_advised = (
            self.summary,
            model.totals.visited_states,
            len(self.advice_prior.sources) > 0,
        )
        sum_squares = count = change = 0.0
        for turn in range(1, visited_states):
            visited = index(visited_states - turn)  # rewards tend to lie beyond the visited states met first
            state = model.visited_states[visited].state
            if not model.visited_states[visited].visits:
                self.v[visited] = summary.typical
            if is_advised:
                self.advice_prior.set_priors(model, state, self.estimates[visited])
            before = self.v[visited]
            own_squares, own_count = self.back_up(model, visited)
            sum_squares, count = sum_squares + own_squares, count + own_count
            change = max(change, abs(self.v[visited] - before))
            count_siblings(model, visited, self.v, self.siblings)
            if is_advised and own_count > 1:
                write_likelihoods(model.pairs[visited], self.estimates[visited], self.likelihoods)
                self.advice_prior.add_evidence(model, state, self.likelihoods)
        summary.dispersion, summary.tests = sum_squares / max(count, 1.0), self.advice_prior.update_trust()

        for sweep in range(_EVALUATIONS):
            for turn in range(1, visited_states):
                self._evaluate_greedy(model, turn if sweep % 2 else visited_states - turn)
        self._summarise(visited_states)
        return change

    def _evaluate_greedy(self, model: Model, visited: int) -> None:
        """Back up the greedy action alone, solving at once for any chance that it stays in place."""
        here = self.state_estimates[visited]
        pair, estimate = (
            model.pairs[visited, here.greedy],
            self.estimates[visited, here.greedy],
        )
        total, staying, at = 0.0, 0.0, pair.first
        if not at:
            return
        while at:
            outcome = model.outcomes[at]
            weight = outcome.count + model.totals.pseudo_count
            total += weight * outcome.reward
            if outcome.visited == visited:
                staying = weight * model.discount
            else:
                total += weight * model.discount * self.v[outcome.visited]
            at = outcome.next
        share = (1 - here.max_share) * (1 - estimate.missing_mass) / model.weight(pair)
        imputed = (1 - here.max_share) * estimate.missing_mass * self.imputer.impute(estimate, here.mean)
        rest = imputed + here.max_share * here.highest - here.penalty
        self.v[visited] = (share * total + rest) / (1 - share * staying)

    def _summarise(self, visited_states: int) -> None:
        summary, highest, lowest, total = self.summary, -math.inf, math.inf, 0.0
        for visited in range(1, visited_states):
            value = self.v[visited]
            close_count(self.siblings[visited], value)
            highest, lowest, total = max(highest, value), min(lowest, value), total + value
        summary.highest, summary.typical = highest, total / (visited_states - 1)
        summary.prior_variance = (highest - lowest) ** 2 + summary.dispersion
        summary.tie = _ROUNDING * max(abs(highest), abs(lowest)) + 1e-100

    def policy(self, model: Model, state: int, key: PRNGKey) -> int:
        """The greedy action or, in a state where nothing has been tried, an action that advice favours."""
        visited = model.visited_index[state]
        if model.visited_states[visited].visits:
            return index(self.state_estimates[visited].greedy)
        estimates = self.estimates[END]  # no other use is made of this row
        self.advice_prior.set_priors(model, state, estimates)
        while estimates[below(key, len(estimates))].prior < 1:
            key = fold_in(key, 1)
        return below(key, len(estimates))

    def q_value(self, model: Model, state: int, action: int) -> float:
        visited = model.visited_index[state]
        return float(
            self.estimates[visited, action].q
            if model.visited_states[visited].visits
            else self.summary.typical
        )

    def copy_from(self, other: Self, visited_states: int) -> None:
        for visited in range(visited_states):
            self.v[visited], self.state_estimates[visited] = other.v[visited], other.state_estimates[visited]
            self.siblings[visited] = other.siblings[visited]
            for action in range(len(self.likelihoods)):
                self.estimates[visited, action] = other.estimates[visited, action]
        for source in range(len(self.advice_prior.sources)):
            self.advice_prior.sources[source] = other.advice_prior.sources[source]
        self.imputer.fit.blend, self.imputer.fit.miss = other.imputer.fit.blend, other.imputer.fit.miss
        mine, theirs = self.summary, other.summary
        mine.dispersion, mine.typical = theirs.dispersion, theirs.typical
        mine.prior_variance, mine.tie = theirs.prior_variance, theirs.tie

    def grown(self, visited_states: int) -> Self:
        by_place = "v", "siblings", "state_estimates", "estimates"
        return self._replace(**{name: extended(getattr(self, name), visited_states) for name in by_place})


def initial_values(model: Model, advice_prior: AdvicePrior) -> Values:
    runs, visited_states, actions = rows_of(model.pairs).shape
    return Values(
        advice_prior=advice_prior,
        imputer=imputer(runs),
        v=per_run(np.zeros((runs, visited_states))),
        siblings=per_run(np.zeros((runs, visited_states), SIBLINGS)),
        state_estimates=per_run(np.zeros((runs, visited_states), _STATE_ESTIMATE)),
        estimates=per_run(np.zeros((runs, visited_states, actions), ESTIMATE)),
        likelihoods=per_run(np.zeros((runs, actions))),
        summary=memo(
            runs,
            dispersion=0.0,
            highest=0.0,  # of the values
            typical=0.0,
            prior_variance=0.0,  # the variance of the value of a state where nothing has been tried
            tie=1e-100,
            tests=0.0,  # of advice, in states
        ),
    )
