"""Values by Gauss-Seidel sweeps, with bounds. This is quick on chains that mix well or end soon.

Beside the change in each value, a sweep tracks the chance that the state's episode ends in this
sweep, and that it goes on. If every change lies between `low` and `high` times the first, then all
later changes add up to between `low` and `high` times the second. These bounds meet as fast as the
chain mixes, whatever the discount.
"""

from typing import Self

import numpy as np

from headstart.arrays import Floats
from headstart.dynamic_programming.chains import EPSILON, Chain
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.compiling import Part, index

FULL_ACCURACY = 1e-13
ENDLESS = 2**62
_CHANGE, _ENDING, _GOING = range(3)


class Aim(Part):
    """When to stop iterating. The values are then lower bounds."""

    relative: float = FULL_ACCURACY  # the error that will do, as a share of each value
    absolute: float = 0.0
    patience: int = ENDLESS  # the most sweeps
    rising: bool = False  # whether the first guess is known to be too low


class Iteration(Part):
    waves: Floats  # a row for each state: its change, its chance of ending, and of going on
    bounds: Floats  # low and high

    @classmethod
    def empty(cls, states: int) -> Self:
        return cls(np.empty((states, 3)), np.empty(2))

    def begin(self, chain: Chain, size: int, values: Floats) -> None:
        """The first sweep, from the guess in `values`."""
        waves = self.waves
        for state in range(size):
            waves[state, _CHANGE], waves[state, _ENDING], waves[state, _GOING] = 0.0, 0.0, 1.0
        for state in range(size):
            ending, going, own = chain.leak[state], 0.0, values[state]
            change = chain.pay[state] - ending * own
            for link in chain.links(state):
                target, chance = chain.target[link], chain.chance[link]
                change += chance * (values[target] - own + waves[target, _CHANGE])
                ending += chance * waves[target, _ENDING]
                going += chance * waves[target, _GOING]
            waves[state, _CHANGE], waves[state, _ENDING], waves[state, _GOING] = change, ending, going
        for state in range(size):
            values[state] += waves[state, _CHANGE]

    def run(self, chain: Chain, size: int, values: Floats, aim: Aim, sweeps: int, pulse: Pulse) -> bool:
        """Sweep at least once. Returns whether the aim is met."""
        waves = self.waves
        for _ in range(max(sweeps, 1)):
            low, high = np.inf, -np.inf
            for state in range(size):
                change = ending = going = 0.0
                for link in chain.links(state):
                    target, chance = chain.target[link], chain.chance[link]
                    change += chance * waves[target, _CHANGE]
                    ending += chance * waves[target, _ENDING]
                    going += chance * waves[target, _GOING]
                waves[state, _CHANGE], waves[state, _ENDING], waves[state, _GOING] = change, ending, going
                values[state] += change
                ratio = change / ending  # 0 / 0 sets no bound: it fails both tests
                low = ratio if ratio < low else low
                high = ratio if ratio > high else high
            if low > high:
                low = high = 0.0
            self.bounds[0], self.bounds[1] = low, high
            pulse.spend(size + chain.offsets[index(size)])
            if self.meets(size, values, aim):
                return True
        return False

    def gap(self, size: int) -> float:
        """The most by which a value can be wrong."""
        going = 0.0
        for state in range(size):
            going = max(going, self.waves[state, _GOING])
        return float(going * (self.bounds[1] - self.bounds[0]))

    def meets(self, size: int, values: Floats, aim: Aim) -> bool:
        low, high = self.bounds[0], self.bounds[1]
        if not (np.isfinite(low) and np.isfinite(high)):
            return False
        gap = high - low - 16 * EPSILON * abs(high)
        for state in range(size):
            going = self.waves[state, _GOING]
            if going * gap > aim.absolute + aim.relative * abs(values[state] + going * low):
                return False
        return True

    def finish(self, size: int, values: Floats, aim: Aim, met: bool) -> None:
        """Add the least that later sweeps would."""
        low = self.bounds[0]
        if low == np.inf or (low < 0 and aim.rising and not met):
            return
        for state in range(size):
            if self.waves[state, _GOING] > 0:
                values[state] += self.waves[state, _GOING] * low
