"""Where the evidence shows a source of advice to be wrong.

In each state, the best of the actions that the source favours most is set against the best of the
others. The gap between their Q-values is the *cost*. It is weighed against the errors of the two
actions, the errors of the states that they lead to, and the chance that those states are worth more
than has yet been found. Benjamini and Hochberg's rule then picks the states to report.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.learners.model_based.findings import Findings

FALSE_DISCOVERY_RATE = 0.05
_MOST_EVIDENCE = 100.0  # in a deterministic problem, the errors are next to nothing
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
    cost: Floats
    evidence: Floats  # in standard errors
    effect: Floats  # on the value from the start


class Examiner:
    def __init__(self, found: Findings) -> None:
        self._found, self._rows = found, np.arange(len(found.states))
        onward = found.moves_of(found.leader)
        noise = np.random.default_rng(0).standard_normal((len(self._rows), _DRAWS))
        own_errors = found.error[self._rows, found.leader, np.newaxis] * noise
        self._value_errors = _accumulated(onward, own_errors)  # draws of the error in each state's value
        self._upside = _accumulated(onward, self._own_upside())
        self._visits = _accumulated(onward.T, found.starts)

    def _own_upside(self) -> Floats:
        """How much more each state may be worth, by an action that was tried too little or not at all."""
        found = self._found
        values = found.q[self._rows, found.leader]
        rivals = found.tried & (np.arange(found.q.shape[1]) != found.leader[:, np.newaxis])
        hoped = np.where(rivals, found.q + found.error, -np.inf).max(axis=1)
        untried = 1 - found.tried.sum(axis=1) / np.maximum(found.legal.sum(axis=1), 1)
        upside: Floats = np.maximum(hoped - values, untried * (values.max(initial=-np.inf) - values))
        return upside

    def examine(self, shares: Floats) -> Verdicts:
        from scipy.special import ndtr

        found, rows = self._found, self._rows
        favoured = (shares > 0) & (shares == shares.max(axis=1, keepdims=True))
        speaks, rivals = favoured.any(axis=1), found.tried & ~favoured
        followed = speaks & (favoured <= found.tried).all(axis=1)
        contested = followed & rivals.any(axis=1)
        advised = np.where(favoured, found.q + found.error, -np.inf).argmax(axis=1)
        better = np.where(rivals, found.q - found.error, -np.inf).argmax(axis=1)

        cost = found.q[rows, better] - found.q[rows, advised]
        parting = found.moves_of(advised) - found.moves_of(better)
        variance = found.error[rows, advised] ** 2 + found.error[rows, better] ** 2
        variance += np.mean((parting @ self._value_errors) ** 2, axis=1)
        sure_cost = cost - np.maximum(parting @ self._upside, 0)
        evidence = np.divide(sure_cost, np.sqrt(variance), out=np.zeros(len(rows)), where=contested)
        wrong = np.zeros(len(rows), np.bool_)
        wrong[contested] = _discoveries((ndtr(-evidence) * rivals.sum(axis=1))[contested])

        # Advice that goes wrong early never reaches its later mistakes, so both policies' visits count.
        advised_moves = found.moves_of(np.where(followed, advised, found.leader))
        visits = (self._visits + _accumulated(advised_moves.T, found.starts)) / 2
        return Verdicts(
            speaks=speaks,
            followed=followed,
            tested=contested | (followed & (favoured == found.legal).all(axis=1)),
            wrong=wrong & (evidence > 0),
            advised=advised,
            better=better,
            cost=cost,
            evidence=np.minimum(evidence, _MOST_EVIDENCE),
            effect=visits * cost,
        )


def _accumulated(moves: Any, terms: Floats) -> Floats:
    """terms + moves terms + moves² terms + ..., as far as it matters."""
    total, negligible = terms.copy(), _NEGLIGIBLE * np.abs(terms).sum()
    for _ in range(_MOST_SWEEPS):
        terms = moves @ terms
        total += terms
        if np.abs(terms).sum() <= negligible:
            break
    return total


def _discoveries(p_values: Floats) -> Flags:
    from scipy.stats import false_discovery_control

    found: Flags = false_discovery_control(np.minimum(p_values, 1)) <= FALSE_DISCOVERY_RATE
    return found
