"""The values of a chain over a fixed number of steps."""

from typing import Self

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.chains import EPSILON, Chain, InducedChain
from headstart.dynamic_programming.gauss_seidel import FULL_ACCURACY
from headstart.jit.compiling import Part, index, kernel

_STEPS_BETWEEN_CHECKS = 16


class FiniteHorizon(Part):
    """Room to work in. Its chains hold plain probabilities, without the discount."""

    rewards: Floats  # two rows that take turns, as have the next two
    weights: Floats
    successors: Indices

    @classmethod
    def empty(cls, states: int) -> Self:
        return cls(np.empty((2, states)), np.empty((2, states)), np.empty((2, states), np.uint32))

    def by_steps(self, chain: Chain, size: int, values: Floats, discount: float, steps: int) -> None:
        """Add the expected reward of each step in turn, until it no longer changes."""
        weight = 1.0
        for step in range(steps):
            now, then = self.rewards[step % 2], self.rewards[1 - step % 2]
            for state in range(size):
                values[state] += weight * now[state]
                reward = 0.0
                for edge in chain.edges(state):
                    reward += chain.probability[edge] * now[chain.successor[edge]]
                then[state] = reward
            weight *= discount
            chain.interrupts.count(size + chain.offsets[index(size)])
            if step % _STEPS_BETWEEN_CHECKS == _STEPS_BETWEEN_CHECKS - 1:
                left = steps - 1.0 - step
                span = left if discount == 1 else -np.expm1(left * np.log(discount)) / (1 - discount)
                drift = reward = value = 0.0
                for state in range(size):
                    drift = max(drift, abs(then[state] - now[state]))
                    reward, value = max(reward, abs(then[state])), max(value, abs(values[state]))
                # No later step drifts more than this one did.
                if drift <= EPSILON * reward or weight * drift * span * span <= FULL_ACCURACY * value:
                    for state in range(size if left else 0):
                        values[state] += weight * span * then[state]
                    return

    def by_doubling(self, chain: Chain, size: int, values: Floats, discount: float, steps: int) -> None:
        """Where each state has one successor at most, the sum of 2n steps is two sums of n."""
        rewards, weights, successors, now = self.rewards, self.weights, self.successors, 0
        for state in range(size):
            weights[0, state], successors[0, state] = 0.0, state
            for edge in chain.edges(state):
                weights[0, state] = discount * chain.probability[edge]
                successors[0, state] = chain.successor[edge]
        while steps:
            now, then = index(now), index(1 - now)
            if steps % 2:
                for state in range(size):
                    rewards[then, state] = (
                        rewards[now, state] + weights[now, state] * values[successors[now, state]]
                    )
                for state in range(size):
                    values[state] = rewards[then, state]
            steps //= 2
            for state in range(size if steps else 0):
                successor, weight = successors[now, state], weights[now, state]
                rewards[then, state] = rewards[now, state] + weight * rewards[now, successor]
                weights[then, state] = weight * weights[now, successor]
                successors[then, state] = successors[now, successor]
            now = then
            chain.interrupts.count(4 * size)


@kernel
def evaluate_over_horizon(
    induced: InducedChain,
    method: FiniteHorizon,
    policies: Ints,
    roots: Indices,
    values: Floats,
    discount: float,
    horizon: int,
) -> None:
    """Fill in `values`, which is policies x roots and starts at 0."""
    chain = induced.chain
    for row in range(len(policies)):
        size, branches = induced.load(policies[row], 1.0, roots, values[row]), False
        for state in range(size):
            method.rewards[0, state] = chain.reward[state]
            branches |= len(chain.edges(state)) > 1
        if branches:
            method.by_steps(chain, size, induced.values, discount, horizon)
        else:
            method.by_doubling(chain, size, induced.values, discount, horizon)
        induced.store(values[row])
