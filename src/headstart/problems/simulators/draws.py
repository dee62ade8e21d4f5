"""Random draws for users' simulators, named as in NumPy's `Generator`, which can stand in for them."""

import math
from typing import Any

from headstart.arrays import Record
from headstart.engine.prng import PRNGKey, fold_in, uniform
from headstart.jit.compiling import Part

_MOST_TRIALS = 10**7  # a count takes time in proportion to its size
_POISSON_PIECE = 500.0  # exp(-mean) must not round to 0


class Draws(Part):
    stream: Record

    def restart(self, key: PRNGKey) -> None:
        self.stream.key, self.stream.taken = key, 0

    def random(self) -> float:
        """A number from 0 up to 1."""
        self.stream.taken += 1
        return uniform(fold_in(self.stream.key, self.stream.taken))

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def integers(self, low: int, high: int | None = None) -> int:
        """A whole number from `low` up to but without `high`, or from 0 up to `low`."""
        first, count = 0, low
        if high is not None:
            first, count = low, high - low
        if count < 1:
            raise ValueError("random.integers was given an empty range")
        return first + int(self.random() * count)

    def choice(self, count: int, p: Any) -> int:
        """A whole number from 0 up to `count`, with the probabilities `p`."""
        total = 0.0
        for chance in p:
            total += chance if chance >= 0 else math.nan
        if len(p) != count or not abs(total - 1) < 1e-6:
            raise ValueError("random.choice needs a probability for each number, which must sum to 1")
        left = self.random() * total
        for place in range(count - 1):
            left -= p[place]
            if left < 0:
                return place
        return count - 1

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        radius = math.sqrt(self.exponential(2.0))  # Box and Muller's method
        return loc + scale * radius * math.cos(2 * math.pi * self.random())

    def exponential(self, scale: float = 1.0) -> float:
        return -scale * math.log1p(-self.random())

    def binomial(self, n: int, p: float) -> int:
        if not (0 <= n <= _MOST_TRIALS and 0 <= p <= 1):
            raise ValueError("random.binomial needs n from 0 to 1e7, and p from 0 to 1")
        count = 0
        for _ in range(n):
            count += self.random() < p
        return count

    def poisson(self, lam: float = 1.0) -> int:
        if not 0 <= lam <= _MOST_TRIALS:
            raise ValueError("random.poisson needs a mean from 0 to 1e7")
        total, left = 0, float(lam)
        while left > 0:
            mean = min(left, _POISSON_PIECE)
            count, chance, beyond = 0, math.exp(-mean), self.random()
            while beyond >= chance > 0:
                count, beyond = count + 1, beyond - chance
                chance *= mean / count
            total, left = total + count, left - mean
        return total
