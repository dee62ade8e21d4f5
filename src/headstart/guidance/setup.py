"""What learners and guidance build their agents from."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from headstart.advice.advice import Advice, pooled_values, pooled_weights
from headstart.arrays import Flags, Floats, Keys
from headstart.engine.prng import run_keys
from headstart.problems.problem import Problem
from headstart.states.listed import ByState, States


@dataclass(frozen=True)
class Setup:
    """All that is known when a batch of runs starts. `legal` is shared with the environment.

    States may be numbered as they are met. So size arrays by `shape`, get whatever depends on the advice
    from `tabulate`, and let the first value of any other array mean that the state has not been met.
    """

    problem: Problem
    advice: tuple[Advice, ...]
    seeds: Keys
    legal: Flags
    states: States

    @property
    def runs(self) -> int:
        return len(self.seeds)

    @property
    def shape(self) -> tuple[int, int]:
        """States x actions that an agent needs room for."""
        return len(self.legal), self.problem.n_actions

    def keys(self, purpose: str) -> Keys:
        """A random key for each run, independent of those for any other purpose."""
        return run_keys(self.seeds, purpose)

    def tabulate(self, function: ByState) -> NDArray[Any]:
        """The function's rows for all states, in an array that is kept up to date as they are met."""
        return self.states.tabulate(function, self.advice, self.legal)

    @property
    def has_advice_on_actions(self) -> bool:
        if self.states.are_listed:
            return bool(pooled_weights(self.advice, self.legal).any())
        return any(each.outline.preference is not None or each.outline.q is not None for each in self.advice)

    @property
    def has_advice_on_values(self) -> bool:
        return any(each.outline.potential is not None or each.outline.q is not None for each in self.advice)

    def action_weights(self) -> Floats:
        """States x actions: the sources' pooled preference. See `Advice.action_weights`."""
        return self.tabulate(pooled_weights)

    def state_values(self) -> Floats:
        """The mean of the values that the sources give each state; 0 where all are silent."""
        return self.tabulate(pooled_values)
