"""Values by Gauss-Seidel sweeps, with bounds. This is quick on chains that mix well or end soon.

Beside the change in each value, a sweep tracks the probability that the state's episode ends in
this sweep, and that it goes on. If every change lies between `low` and `high` times the first, then all
later changes add up to between `low` and `high` times the second. These bounds meet as fast as the
chain mixes, whatever the discount.
"""

from typing import Self

import numpy as np

from headstart.arrays import Floats
from headstart.dynamic_programming.chains import EPSILON, Chain
from headstart.jit.compiling import Part, index

FULL_ACCURACY = 1e-13
UNLIMITED = 2**62
_CHANGE, _ENDING, _CONTINUING = range(3)


class StoppingRule(Part):
    """When to stop iterating. The values are then lower bounds."""

    relative: float = FULL_ACCURACY  # the error that will do, as a share of each value
    absolute: float = 0.0
    max_sweeps: int = UNLIMITED
    from_below: bool = False  # whether the first guess is known to be too low


class GaussSeidel(Part):
    terms: Floats  # a row for each state: its change, its probability of ending, and of continuing
    bounds: Floats  # low and high

    @classmethod
    def empty(cls, states: int) -> Self:
        return cls(np.empty((states, 3)), np.empty(2))

    def keep(self, state: int, change: float, ending: float, continuing: float) -> None:
        self.terms[state, _CHANGE], self.terms[state, _ENDING] = change, ending
        self.terms[state, _CONTINUING] = continuing

    def begin(self, chain: Chain, size: int, values: Floats) -> None:
        """The first sweep, from the guess in `values`."""
        terms = self.terms
        for state in range(size):
            self.keep(state, 0.0, 0.0, 1.0)
        for state in range(size):
            ending, continuing, own = chain.termination[state], 0.0, values[state]
            change = chain.reward[state] - ending * own
            for edge in chain.edges(state):
                successor, probability = chain.successor[edge], chain.probability[edge]
                change += probability * (values[successor] - own + terms[successor, _CHANGE])
                ending += probability * terms[successor, _ENDING]
                continuing += probability * terms[successor, _CONTINUING]
            self.keep(state, change, ending, continuing)
        for state in range(size):
            values[state] += terms[state, _CHANGE]

    def run(self, chain: Chain, size: int, values: Floats, rule: StoppingRule, sweeps: int) -> bool:
        """Sweep at least once. Returns whether the rule is met."""
        terms = self.terms
        for _ in range(max(sweeps, 1)):
            low, high = np.inf, -np.inf
            for state in range(size):
                change = ending = continuing = 0.0
                for edge in chain.edges(state):
                    successor, probability = chain.successor[edge], chain.probability[edge]
                    change += probability * terms[successor, _CHANGE]
                    ending += probability * terms[successor, _ENDING]
                    continuing += probability * terms[successor, _CONTINUING]
                self.keep(state, change, ending, continuing)
                values[state] += change
                ratio = change / ending  # 0 / 0 sets no bound: it fails both tests
                low = ratio if ratio < low else low
                high = ratio if ratio > high else high
            if low > high:
                low = high = 0.0
            self.bounds[0], self.bounds[1] = low, high
            chain.interrupts.count(size + chain.offsets[index(size)])
            if self.meets(size, values, rule):
                return True
        return False

    def error_bound(self, size: int) -> float:
        """The most by which a value can be wrong."""
        continuing = 0.0
        for state in range(size):
            continuing = max(continuing, self.terms[state, _CONTINUING])
        return float(continuing * (self.bounds[1] - self.bounds[0]))

    def meets(self, size: int, values: Floats, rule: StoppingRule) -> bool:
        low, high = self.bounds[0], self.bounds[1]
        if not (np.isfinite(low) and np.isfinite(high)):
            return False
        gap = high - low - 16 * EPSILON * abs(high)
        for state in range(size):
            continuing = self.terms[state, _CONTINUING]
            if continuing * gap > rule.absolute + rule.relative * abs(values[state] + continuing * low):
                return False
        return True

    def finish(self, size: int, values: Floats, rule: StoppingRule, met: bool) -> None:
        """Add the least that later sweeps would."""
        low = self.bounds[0]
        if low == np.inf or (low < 0 and rule.from_below and not met):
            return
        for state in range(size):
            if self.terms[state, _CONTINUING] > 0:
                values[state] += self.terms[state, _CONTINUING] * low
