"""Advice as a prior on which action is best, and how far the evidence bears each source out.

A source gives each of a state's L legal actions a share w(a). With the chance t, its *trust*, it
knows what it is talking about; otherwise it guesses. So it multiplies the odds that a is best by

    t L w(a) + 1 − t.

If the steps alone make a the best with the chance p(a), a state speaks for the source by the ratio
λ = L Σ w(a) p(a), and t is the value that maximises Π (t λ + 1 − t) over states, under a Beta prior.
"""

import math

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Floats, Record, Records
from headstart.engine.batching import per_run
from headstart.engine.compiling import Part
from headstart.guidance.contracts import Setup
from headstart.learners.model_based.model import END, Model

FIRST_TRUST = 0.7
_PRIOR_STATES = 3.0  # what the first trust counts for

_SOURCE = np.dtype(
    [
        ("trust", np.float64),
        ("slope", np.float64),  # of the log-likelihood
        ("curvature", np.float64),
        ("tests", np.float64),  # about how many states have given evidence either way
    ]
)


class Counsel(Part):
    """The sources of advice, and the trust in each."""

    weights: NDArray[np.float32]  # sources x states x actions
    potentials: Floats  # sources x states, NaN where silent; no states if no source has any
    sources: Records
    shares: Floats  # w, of the source and state last read

    def read(self, model: Model, source: int, state: int) -> int:
        """Put what the source says into `shares`. Returns L, or 0 if it is silent."""
        legal, total = 0, 0.0
        for action in range(len(self.shares)):
            legal += model.legal[state, action]
            self.shares[action] = self.weights[source, state, action] * model.legal[state, action]
            total += self.shares[action]
        if not total and self.potentials.shape[1]:
            total = self._look_ahead(model, source, state)
        if not total:
            return 0
        for action in range(len(self.shares)):
            self.shares[action] /= total
        return legal

    def _look_ahead(self, model: Model, source: int, state: int) -> float:
        """Potentials prefer the best r + γΦ(s') among the actions that the model can rate by them."""
        ratings, best = self.shares, -math.inf
        for action in range(len(ratings)):
            pair = model.pairs[model.place_of[state], action]
            ratings[action] = self._rating(model, source, pair) if model.legal[state, action] else math.nan
            best = ratings[action] if ratings[action] > best else best
        rated = tied = 0
        for rating in ratings:
            rated += not math.isnan(rating)
            tied += rating == best
        if rated == tied:
            return 0.0
        total = 0.0
        for action in range(len(ratings)):
            share = 1.0 if math.isnan(ratings[action]) else (ratings[action] == best) * rated / tied
            self.shares[action] = share * model.legal[state, action]
            total += self.shares[action]
        return total

    def _rating(self, model: Model, source: int, pair: Record) -> float:
        total, at = 0.0, pair.first
        while at:
            outcome = model.outcomes[at]
            potential = self.potentials[source, model.places[outcome.place].state]
            total += outcome.count * (
                outcome.reward + model.discount * (potential if outcome.place != END else 0)
            )
            at = outcome.next
        return total / pair.tries if pair.tries else math.nan

    def set_priors(self, model: Model, state: int, ratings: Records) -> None:
        """Each action's prior odds of being best: 1 for the favourite, and 0 only if it is not legal."""
        for action in range(len(ratings)):
            ratings[action].prior = model.legal[state, action]
        for source in range(len(self.sources)):
            legal, trust, highest = self.read(model, source, state), self.sources[source].trust, 0.0
            if not legal:
                continue
            for action in range(len(ratings)):
                ratings[action].prior *= trust * legal * self.shares[action] + 1 - trust
                highest = max(highest, ratings[action].prior)
            for action in range(len(ratings)):
                if model.legal[state, action]:
                    ratings[action].prior = max(ratings[action].prior / highest, 1e-12)

    def hear(self, model: Model, state: int, support: Floats) -> None:
        """Take the evidence of one state, where `support` is L p(a)."""
        for source in range(len(self.sources)):
            if self.read(model, source, state):
                gain, record = -1.0, self.sources[source]
                for action in range(len(support)):
                    gain += self.shares[action] * support[action]
                slope = gain / (1 + record.trust * gain)
                record.slope += slope
                record.curvature += slope * slope
                record.tests += min(abs(gain), 1.0)

    def reconsider(self) -> float:
        """Take one Newton step for each trust on the evidence heard. Returns how much there was."""
        tests, right, wrong = 0.0, _PRIOR_STATES * FIRST_TRUST, _PRIOR_STATES * (1 - FIRST_TRUST)
        for record in self.sources:
            trust = record.trust
            slope = record.slope + right / trust - wrong / (1 - trust)
            curvature = record.curvature + right / trust**2 + wrong / (1 - trust) ** 2
            record.trust = min(max(trust + slope / curvature, trust / 2), (1 + trust) / 2)
            tests += record.tests
            record.slope = record.curvature = record.tests = 0.0
        return tests


def counsel(setup: Setup) -> Counsel:
    advice, (states, actions) = setup.advice, setup.problem.shape
    weights = np.zeros((len(advice), states, actions), np.float32)
    has_potentials = any(source.potential is not None for source in advice)
    potentials = np.full((len(advice), states if has_potentials else 0), np.nan)
    for at, source in enumerate(advice):
        weights[at] = source.action_weights(setup.legal)
        if source.potential is not None:
            potentials[at] = source.potential
    sources = np.zeros((setup.runs, len(advice)), _SOURCE)
    sources["trust"] = FIRST_TRUST
    return Counsel(weights, potentials, per_run(sources), per_run(np.zeros((setup.runs, actions))))
