"""What each action is estimated to be worth, how surely, and which one is best.

Let y = r + γV(s') over the outcomes of a pair, and m its mean. A state's *mean* is that of m over its
tried actions, and its *dispersion* is the variance of y over them all. Outcomes not yet seen, of mass μ,
are taken to be like those of the state's other actions:

    Q = (1 − μ) m + μ mean
    error² = variance(y) / (n + kα) + 2 μ dispersion / n² + noise / n

An untried action has Q = mean and error² = dispersion. V is the Q of the greedy action.
"""

import math
from typing import Self

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.jit.batching import memo, per_run, rows_of
from headstart.jit.compiling import Part, index
from headstart.learners.model_based.advice_prior import AdvicePrior
from headstart.learners.model_based.estimates import ESTIMATE, greedy_action, write_likelihoods
from headstart.learners.model_based.model import CountModel, extended

_DISPERSION_PRIOR = 0.25  # what the whole problem's dispersion counts for, in actions
_EVALUATIONS = 4  # sweeps over the greedy actions alone, after each over all pairs
_ROUNDING = 1e-9  # values this close, relative to the largest, are tied

_STATE_ESTIMATE = np.dtype(
    [("mean", np.float64), ("earlier_v", np.float64), ("greedy", np.uint32), ("is_explored", np.bool_)],
    align=True,
)


class Values(Part):
    advice_prior: AdvicePrior
    v: Floats  # by visited state
    states: Records  # by visited state
    estimates: Records  # by pair
    likelihoods: Floats  # by action: room for the evidence of one state on the advice
    summary: Record

    def meet(self, model: CountModel, visited: int, value: float) -> None:
        """Take in a new state, at a first guess of its value."""
        self.v[visited] = value
        self.advice_prior.set_priors(model, model.visited_states[visited].state, self.estimates[visited])

    def back_up(self, model: CountModel, visited: int) -> tuple[float, float]:
        """Estimate the actions of one state afresh. Returns its own dispersion, as a sum and a count."""
        pairs, estimates, here = model.pairs[visited], self.estimates[visited], self.states[visited]
        tried, total, squares, here.is_explored = 0, 0.0, 0.0, True
        for action in range(len(pairs)):
            if pairs[action].visits and estimates[action].prior:
                mean, variance = model.moments(pairs[action], self.v)
                estimates[action].q, estimates[action].error = mean, variance  # `_estimate` finishes them
                tried, total, squares = tried + 1, total + mean, squares + variance
            elif estimates[action].prior:
                here.is_explored = False
        here.mean = total / tried if tried else self.v[visited]
        for action in range(len(pairs)):
            if pairs[action].visits and estimates[action].prior:
                squares += (estimates[action].q - here.mean) ** 2
        count = max(tried - 0.5, 0.0)
        dispersion = (squares + _DISPERSION_PRIOR * self.summary.dispersion) / (count + _DISPERSION_PRIOR)
        for action in range(len(pairs)):
            self._estimate(model, pairs[action], estimates[action], here.mean, dispersion)
        here.greedy = greedy_action(estimates)
        self.v[visited] = estimates[here.greedy].q
        return squares, count

    def _estimate(
        self, model: CountModel, pair: Record, estimate: Record, mean: float, dispersion: float
    ) -> None:
        if pair.visits and estimate.prior:
            estimate.missing_mass = model.missing_mass(pair)
            estimate.q += estimate.missing_mass * (mean - estimate.q)
            variance = estimate.error / model.weight(pair) + model.reward_variance(pair)
            variance += 2 * estimate.missing_mass * dispersion / pair.visits**2
        else:
            estimate.q, variance = mean, dispersion
        estimate.error = math.sqrt(variance) + self.summary.tie

    def iterate(self, model: CountModel) -> None:
        """One round of modified policy iteration over the whole model, and one update of the trust."""
        summary, count, is_advised = self.summary, model.totals.visited_states, len(self.advice_prior.sources)
        squares = actions = 0.0
        for turn in range(1, count):
            visited = index(count - turn)  # rewards tend to lie beyond the states met first
            state = model.visited_states[visited].state
            if not model.visited_states[visited].visits:
                self.v[visited] = summary.typical
            if is_advised:
                self.advice_prior.set_priors(model, state, self.estimates[visited])
            self.states[visited].earlier_v = self.v[visited]
            own_squares, own_actions = self.back_up(model, visited)
            squares, actions = squares + own_squares, actions + own_actions
            if is_advised and own_actions > 1:
                write_likelihoods(model.pairs[visited], self.estimates[visited], self.likelihoods)
                self.advice_prior.add_evidence(model, state, self.likelihoods)
        summary.dispersion, summary.tests = squares / max(actions, 1.0), self.advice_prior.update_trust()

        for sweep in range(_EVALUATIONS):
            for turn in range(1, count):
                self._evaluate_greedy(model, turn if sweep % 2 else count - turn)
        self._remove_drift(count, model.discount)
        self._summarise(count)

    def _evaluate_greedy(self, model: CountModel, visited: int) -> None:
        """Back up the greedy action alone, solving at once for any chance that it stays in place."""
        here = self.states[visited]
        pair = model.pairs[visited, here.greedy]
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
        missing_mass = self.estimates[visited, here.greedy].missing_mass
        share = (1 - missing_mass) / model.weight(pair)
        self.v[visited] = (share * total + missing_mass * here.mean) / (1 - share * staying)

    def _remove_drift(self, count: int, discount: float) -> None:
        """Where a round moved all values alike, move them on by `stride` times as much.

        With a discount near 1 their level would take forever to settle, and sweeps in place would favour
        whichever states moved last. The stride doubles while the drift lasts, and the secant rule
        shortens it once it has overshot.
        """
        summary, least, most = self.summary, math.inf, -math.inf
        for visited in range(1, count):
            change = self.v[visited] - self.states[visited].earlier_v
            least, most = min(least, change), max(most, change)
        drift, summary.change, summary.shift = (least + most) / 2, max(most, -least), 0.0
        if most - least < abs(drift):
            ratio = drift / summary.drift if summary.drift else 0.0
            summary.stride = 2 * summary.stride + 1 if ratio > 0.5 else summary.stride / (1 - min(ratio, 0))
            summary.stride = min(summary.stride, discount / (1 - discount))
            summary.drift, summary.shift = drift, summary.stride * drift
            for visited in range(1, count):
                self.v[visited] += summary.shift

    def _summarise(self, count: int) -> None:
        summary, highest, lowest, total = self.summary, -math.inf, math.inf, 0.0
        worst = math.inf  # a state with untried actions may only look bad
        for visited in range(1, count):
            value = self.v[visited]
            highest, lowest, total = max(highest, value), min(lowest, value), total + value
            worst = min(worst, value) if self.states[visited].is_explored else worst
        summary.highest, summary.typical = highest, total / (count - 1)
        summary.lowest = min(worst, summary.typical)
        summary.tie = _ROUNDING * max(abs(highest), abs(lowest)) + 1e-100

    def q_value(self, model: CountModel, state: int, action: int) -> float:
        visited = model.visited_index[state]
        is_known = model.visited_states[visited].visits
        return float(self.estimates[visited, action].q if is_known else self.summary.typical)

    def copy_from(self, other: Self, count: int) -> None:
        for visited in range(count):
            self.v[visited], self.states[visited] = other.v[visited], other.states[visited]
            for action in range(len(self.likelihoods)):
                self.estimates[visited, action] = other.estimates[visited, action]
        for source in range(len(self.advice_prior.sources)):
            self.advice_prior.sources[source] = other.advice_prior.sources[source]
        mine, theirs = self.summary, other.summary
        mine.dispersion, mine.typical, mine.tie = theirs.dispersion, theirs.typical, theirs.tie
        mine.drift, mine.stride = theirs.drift, theirs.stride

    def grown(self, count: int) -> Self:
        return self._replace(
            v=extended(self.v, count),
            states=extended(self.states, count),
            estimates=extended(self.estimates, count),
        )


def initial_values(model: CountModel, advice_prior: AdvicePrior) -> Values:
    runs, count, actions = rows_of(model.pairs).shape
    return Values(
        advice_prior=advice_prior,
        v=per_run(np.zeros((runs, count))),
        states=per_run(np.zeros((runs, count), _STATE_ESTIMATE)),
        estimates=per_run(np.zeros((runs, count, actions), ESTIMATE)),
        likelihoods=per_run(np.zeros((runs, actions))),
        summary=memo(
            runs,
            dispersion=0.0,
            highest=0.0,  # of the values
            lowest=0.0,  # of the states in which every action has been tried
            typical=0.0,
            tie=1e-100,
            change=0.0,  # the largest in the latest round
            drift=0.0,
            stride=0.0,
            shift=0.0,  # added to all values after the latest round
            tests=0.0,  # of advice, in states
        ),
    )
