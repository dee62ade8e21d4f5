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

from headstart.advice.advice import Advice
from headstart.arrays import Flags, Floats, Record, Records
from headstart.engine.contracts import Transition
from headstart.guidance.setup import Setup
from headstart.jit.batching import per_run
from headstart.jit.compiling import Part, index
from headstart.learners.model_based.model import END, CountModel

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


class AdvicePrior(Part):
    """The sources of advice, and the trust in each."""

    weights: NDArray[np.float32]  # states x sources x actions
    potentials: Floats  # states x sources, NaN where silent; empty if no source has any
    sources: Records
    momentum: Floats  # sources x actions: by how much each action has lately raised the potential
    shares: Floats  # w, of the source and state last read

    def read(self, model: CountModel, source: int, state: int) -> int:
        """Put what the source says into `shares`. Returns L, or 0 if it is silent."""
        legal, total = 0, 0.0
        for action in range(len(self.shares)):
            legal += model.legal[state, action]
            self.shares[action] = self.weights[state, source, action] * model.legal[state, action]
            total += self.shares[action]
        if not total and self.potentials.shape[1]:
            total = self._look_ahead(model, source, state)
        if not total:
            return 0
        for action in range(len(self.shares)):
            self.shares[action] /= total
        return legal

    def _look_ahead(self, model: CountModel, source: int, state: int) -> float:
        """Potentials prefer the tried action of the best r + γΦ(s'), if it climbs or all have been tried.

        Otherwise they prefer the untried action that has lately climbed most in other states.
        """
        if math.isnan(self.potentials[state, source]):
            return 0.0
        pairs, estimates = model.pairs[model.visited_index[state]], self.shares
        best, climbs, has_untried = -math.inf, False, False
        for action in range(len(estimates)):
            estimates[action] = math.nan
            if model.legal[state, action] and pairs[action].visits:
                estimates[action], climb = self._one_step_value(model, source, state, pairs[action])
                if estimates[action] > best:
                    best, climbs = estimates[action], climb > 0
            has_untried |= model.legal[state, action] and not pairs[action].visits
        if has_untried and not climbs:
            best = -math.inf
            for action in range(len(estimates)):
                is_open = model.legal[state, action] and not pairs[action].visits
                estimates[action] = self.momentum[source, action] if is_open else math.nan
                best = estimates[action] if estimates[action] > best else best
        total = 0.0
        for action in range(len(estimates)):
            self.shares[action] = estimates[action] == best
            total += self.shares[action]
        return total

    def update_potentials(self, model: CountModel, transition: Transition, estimates: Records) -> None:
        """What potentials advise depends on what has been seen, so each step may change it."""
        if self.potentials.shape[1]:
            for source in range(len(self.sources)):
                climb = (
                    self.potentials[transition.next_state, source] - self.potentials[transition.state, source]
                )
                if not (transition.terminated or math.isnan(climb)):
                    self.momentum[source, transition.action] += (
                        climb - self.momentum[source, transition.action]
                    ) / 2
            self.set_priors(model, index(transition.state), estimates)

    def _one_step_value(
        self, model: CountModel, source: int, state: int, pair: Record
    ) -> tuple[float, float]:
        """The mean of r + γΦ(s'), and whether that is a step up. An ending counts by its reward."""
        total, climb, at = 0.0, 0.0, pair.first
        while at:
            outcome = model.outcomes[at]
            ends, reached = outcome.visited == END, model.visited_states[outcome.visited].state
            ahead = 0.0 if ends else model.discount * self.potentials[reached, source]
            total += outcome.count * (outcome.reward + ahead)
            here = model.discount * self.potentials[state, source]
            climb += outcome.count * ((outcome.reward if ends else ahead) - here)
            at = outcome.next
        return total / pair.visits, climb

    def set_priors(self, model: CountModel, state: int, estimates: Records) -> None:
        """Each action's prior odds of being best: 1 for the favourite, and 0 only if it is not legal."""
        for action in range(len(estimates)):
            estimates[action].prior = model.legal[state, action]
        for source in range(len(self.sources)):
            legal, trust, highest = self.read(model, source, state), self.sources[source].trust, 0.0
            if not legal:
                continue
            for action in range(len(estimates)):
                estimates[action].prior *= trust * legal * self.shares[action] + 1 - trust
                highest = max(highest, estimates[action].prior)
            for action in range(len(estimates)):
                if model.legal[state, action]:
                    estimates[action].prior = max(estimates[action].prior / highest, 1e-12)

    def pool(self, model: CountModel, state: int) -> float:
        """Put the sum of the sources' stated shares into `shares`, and return the largest; 0 if silent."""
        largest = 0.0
        for action in range(len(self.shares)):
            self.shares[action] = 0.0
            for source in range(len(self.sources)):
                self.shares[action] += self.weights[state, source, action] * model.legal[state, action]
            largest = max(largest, self.shares[action])
        return largest

    def add_evidence(self, model: CountModel, state: int, likelihoods: Floats) -> None:
        """Take the evidence of one state, where `likelihoods` is L p(a)."""
        for source in range(len(self.sources)):
            if self.read(model, source, state):
                gain, record = -1.0, self.sources[source]
                for action in range(len(likelihoods)):
                    gain += self.shares[action] * likelihoods[action]
                slope = gain / (1 + record.trust * gain)
                record.slope += slope
                record.curvature += slope * slope
                record.tests += min(abs(gain), 1.0)

    def update_trust(self) -> float:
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


def advice_prior(setup: Setup) -> AdvicePrior:
    advice, actions = setup.advice, setup.problem.n_actions
    has_potentials = any(source.outline.potential is not None for source in advice)
    weights = setup.tabulate(_weights)
    potentials = setup.tabulate(_potentials) if has_potentials else np.empty((0, 0))
    sources = np.zeros((setup.runs, len(advice)), _SOURCE)
    sources["trust"] = FIRST_TRUST
    momentum, shares = np.zeros((setup.runs, len(advice), actions)), np.zeros((setup.runs, actions))
    return AdvicePrior(weights, potentials, per_run(sources), per_run(momentum), per_run(shares))


def _weights(advice: tuple[Advice, ...], legal: Flags) -> NDArray[np.float32]:
    weights = np.zeros((len(legal), len(advice), legal.shape[1]), np.float32)
    for at, source in enumerate(advice):
        weights[:, at] = source.action_weights(legal)
    return weights


def _potentials(advice: tuple[Advice, ...], legal: Flags) -> Floats:
    silent = np.full(len(legal), np.nan)
    return np.column_stack([silent if source.potential is None else source.potential for source in advice])
