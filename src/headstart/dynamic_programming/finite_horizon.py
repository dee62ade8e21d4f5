"""The values of a chain over a fixed number of steps."""

from typing import Self

import numpy as np

from headstart.arrays import Floats, Indices
from headstart.dynamic_programming.chains import EPSILON, Chain
from headstart.dynamic_programming.gauss_seidel import FULL_ACCURACY
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.compiling import Part, index

_STEPS_BETWEEN_CHECKS = 16


class Stepper(Part):
    """Room to work in. Its chains hold plain chances, without the discount."""

    pays: Floats  # two rows that take turns, as have the next two
    weights: Floats
    targets: Indices

    @classmethod
    def empty(cls, states: int) -> Self:
        return cls(np.empty((2, states)), np.empty((2, states)), np.empty((2, states), np.uint32))

    def add_up(
        self, chain: Chain, size: int, values: Floats, discount: float, steps: int, pulse: Pulse
    ) -> None:
        branches = False
        for state in range(size):
            values[state], self.pays[0, state] = 0.0, chain.pay[state]
            branches |= chain.offsets[state + 1] > chain.offsets[state] + 1
        if branches:
            self.step(chain, size, values, discount, steps, pulse)
        else:
            self.leap(chain, size, values, discount, steps, pulse)

    def step(
        self, chain: Chain, size: int, values: Floats, discount: float, steps: int, pulse: Pulse
    ) -> None:
        """Add the expected reward of each step in turn, until it no longer changes."""
        weight = 1.0
        for step in range(steps):
            now, then = self.pays[step % 2], self.pays[1 - step % 2]
            for state in range(size):
                values[state] += weight * now[state]
                pay = 0.0
                for link in chain.links(state):
                    pay += chain.chance[link] * now[chain.target[link]]
                then[state] = pay
            weight *= discount
            pulse.spend(size + chain.offsets[index(size)])
            if step % _STEPS_BETWEEN_CHECKS == _STEPS_BETWEEN_CHECKS - 1:
                left = steps - 1.0 - step
                span = left if discount == 1 else -np.expm1(left * np.log(discount)) / (1 - discount)
                drift = pay = value = 0.0
                for state in range(size):
                    drift = max(drift, abs(then[state] - now[state]))
                    pay, value = max(pay, abs(then[state])), max(value, abs(values[state]))
                # No later step drifts more than this one did.
                if drift <= EPSILON * pay or weight * drift * span * span <= FULL_ACCURACY * value:
                    for state in range(size if left else 0):
                        values[state] += weight * span * then[state]
                    return

    def leap(
        self, chain: Chain, size: int, values: Floats, discount: float, steps: int, pulse: Pulse
    ) -> None:
        """Where each state has one target at most, leaps of 1, 2, 4, ... steps are built from each other."""
        pays, weights, targets, now = self.pays, self.weights, self.targets, 0
        for state in range(size):
            weights[0, state], targets[0, state] = 0.0, state
            for link in chain.links(state):
                weights[0, state], targets[0, state] = discount * chain.chance[link], chain.target[link]
        while steps:
            now, then = index(now), index(1 - now)
            if steps % 2:
                for state in range(size):
                    pays[then, state] = pays[now, state] + weights[now, state] * values[targets[now, state]]
                for state in range(size):
                    values[state] = pays[then, state]
            steps //= 2
            for state in range(size if steps else 0):
                target, weight = targets[now, state], weights[now, state]
                pays[then, state] = pays[now, state] + weight * pays[now, target]
                weights[then, state] = weight * weights[now, target]
                targets[then, state] = targets[now, target]
            now = then
            pulse.spend(4 * size)
