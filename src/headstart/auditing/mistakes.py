"""Where the evidence shows a source of advice to be wrong.

In each state, the best of the actions that the source favours most is set against the best of the
others. The gap between their Q-values is the *cost*. It is weighed against the errors of the two
actions, the errors of the states that they lead to, and the chance that those states are worth more
than has yet been found.

Few visits can hide a rare large reward. Rewards of size b, which would close the gap, fail to turn up in n
visits with the chance exp(−n cost / b). Adding b cost / 2n to the variance gives the normal tail that same
exponent, with b the largest surprise met anywhere. Benjamini and Hochberg's rule then picks the states to
report: among all states, and again within each rule that the pooled evidence speaks against.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from headstart.advice.advice import NO_RULE
from headstart.arrays import Flags, Floats, Ints
from headstart.learners.model_based.snapshot import Snapshot
from headstart.learners.safe_improvement.contest import EXPOSURE

if TYPE_CHECKING:
    from scipy.sparse import sparray

FALSE_DISCOVERY_RATE = 0.05
_MOST_EVIDENCE = 100.0  # in a deterministic problem, the errors are next to nothing
_FEWEST_STEPS = 2 * EXPOSURE  # for rare rewards to show, both with the advice and without
_DRAWS = 16
_MOST_SWEEPS, _NEGLIGIBLE = 300, 1e-3


@dataclass(frozen=True, eq=False)
class Verdicts:
    """On one source, with an entry for each state that was met."""

    speaks: Flags
    followed: Flags  # every action that it favours was tried
    tested: Flags  # and so was another, if there is one
    wrong: Flags
    advised: Ints
    better: Ints
    rule: Ints
    cost: Floats
    evidence: Floats  # in standard errors
    effect: Floats  # on the value from the start


class AdvantageTest:
    def __init__(self, found: Snapshot, discount: float) -> None:
        self._found, self._rows = found, np.arange(len(found.states))
        greedy_transitions = found.transitions_of(found.greedy)
        noise = np.random.default_rng(0).standard_normal((len(self._rows), _DRAWS))
        own_errors = found.error[self._rows, found.greedy, np.newaxis] * noise
        self._value_errors = _accumulated(greedy_transitions, own_errors)  # draws of each state's error
        self._upside = self._room_for_gain()
        self._visits = _accumulated(greedy_transitions.T, found.starts)
        # Planning discounts a little where the problem does not, and advice is not to blame for that.
        # The factor 2 is a margin.
        impatience = 2 * (discount - found.discount) * np.abs(found.q[self._rows, found.greedy])
        self._discounted_away = _accumulated(greedy_transitions, impatience)

    def _room_for_gain(self) -> Floats:
        """How much more each state may be worth, by way of actions tried too little or not at all."""
        found, greedy_pairs = self._found, (self._rows, self._found.greedy)
        upper_bounds = np.where(
            found.tried, found.q + found.error, np.where(found.legal, found.v_max, -np.inf)
        )
        gains = upper_bounds - found.q[greedy_pairs][:, np.newaxis]
        gains[greedy_pairs] = np.where(found.tried[greedy_pairs], 0, gains[greedy_pairs])
        upside: Floats = np.zeros(len(self._rows))
        for _ in range(_MOST_SWEEPS):
            before = upside
            upside = (gains + (found.transitions @ upside).reshape(gains.shape)).max(axis=1, initial=0)
            if (upside - before).sum() <= _NEGLIGIBLE * upside.sum():
                break
        return upside

    def examine(self, shares: Floats, rule_of: Ints | None) -> Verdicts:
        from scipy.special import ndtr

        found, rows = self._found, self._rows
        favoured = (shares > 0) & (shares == shares.max(axis=1, keepdims=True))
        speaks, rivals = favoured.any(axis=1), found.tried & ~favoured
        followed = speaks & (favoured <= found.tried).all(axis=1)
        contested = followed & rivals.any(axis=1)
        advised = np.where(favoured, found.q + found.error, -np.inf).argmax(axis=1)
        better = np.where(rivals, found.q - found.error, -np.inf).argmax(axis=1)

        cost = found.q[rows, better] - found.q[rows, advised]
        after_advised, after_better = found.transitions_of(advised), found.transitions_of(better)
        variance = found.error[rows, advised] ** 2 + found.error[rows, better] ** 2
        variance += np.mean((after_advised @ self._value_errors - after_better @ self._value_errors) ** 2, 1)
        sure_cost = cost - np.maximum(after_advised @ self._upside - after_better @ self._upside, 0)
        sure_cost -= np.abs(after_advised @ self._discounted_away - after_better @ self._discounted_away)
        sure_cost -= found.tolerance
        fewest = np.minimum(found.visits[rows, advised], found.visits[rows, better])
        variance += found.largest_surprise * np.maximum(sure_cost, 0) / (2 * (fewest + 1))
        evidence = np.divide(sure_cost, np.sqrt(variance), out=np.zeros(len(rows)), where=contested)
        wrong = np.zeros(len(rows), np.bool_)
        rule = np.full(len(rows), NO_RULE)
        if rule_of is not None:  # a rule preferred the one action, or else avoided the other
            preferring, avoiding = rule_of[found.states, advised], rule_of[found.states, better]
            rule = np.where(preferring == NO_RULE, avoiding, preferring)
        p_values = np.minimum(ndtr(-evidence) * rivals.sum(axis=1), 1)
        wrong[contested] = discoveries(p_values[contested])
        for states in _states_of_suspect_rules(p_values, np.where(contested, rule, NO_RULE)):
            wrong[states] |= discoveries(p_values[states])

        # Advice that goes wrong early never reaches its later mistakes, so both policies' visits count.
        advised_transitions = found.transitions_of(np.where(followed, advised, found.greedy))
        visits = (self._visits + _accumulated(advised_transitions.T, found.starts)) / 2
        return Verdicts(
            speaks=speaks,
            followed=followed,
            tested=contested | (followed & (favoured == found.legal).all(axis=1)),
            wrong=wrong & (evidence > 0) & (found.visits.sum() >= _FEWEST_STEPS),
            advised=advised,
            better=better,
            rule=rule,
            cost=cost,
            evidence=np.minimum(evidence, _MOST_EVIDENCE),
            effect=visits * cost,
        )


def _accumulated(transitions: "sparray", terms: Floats) -> Floats:
    """terms + transitions terms + transitions² terms + ..., as far as it matters."""
    total, negligible = terms.copy(), _NEGLIGIBLE * np.abs(terms).sum()
    for _ in range(_MOST_SWEEPS):
        terms = transitions @ terms
        total += terms
        if np.abs(terms).sum() <= negligible:
            break
    return total


def _states_of_suspect_rules(p_values: Floats, rule: Ints) -> list[Ints]:
    """The rules whose states, taken together by Stouffer's method, speak against them."""
    from scipy.special import ndtr, ndtri

    ruled = np.flatnonzero(rule != NO_RULE)
    rules, rank, sizes = np.unique(rule[ruled], return_inverse=True, return_counts=True)
    scores = np.bincount(rank, ndtri(np.clip(p_values[ruled], 0.001, 0.999)), len(rules))
    suspect = discoveries(ndtr(scores / np.sqrt(sizes))) & (sizes > 1)
    return [np.flatnonzero(rule == each) for each in rules[suspect]]


def discoveries(p_values: Floats) -> Flags:
    """Which hypotheses Benjamini and Hochberg's rule rejects. Importing SciPy's takes 0.7 s."""
    ordered = np.sort(p_values)
    passing = ordered[ordered * len(ordered) <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1)]
    found: Flags = p_values <= passing.max(initial=-1)
    return found
