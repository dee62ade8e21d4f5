"""Policy iteration, which evaluates each policy only as well as the next step needs.

Values are lower bounds on those of the policy, so they only rise. At discount 1 an action is changed
only for a better one, so a tie never closes a loop.
"""

import math
from functools import cached_property

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.bellman import ROUNDING, Bellman, ImprovementStep, improve, start_greedily
from headstart.dynamic_programming.chains import PatchedChain
from headstart.dynamic_programming.extrapolation import suits_extrapolation
from headstart.dynamic_programming.gauss_seidel import FULL_ACCURACY, UNLIMITED, StoppingRule
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.dynamic_programming.modified_policy_iteration import solve_well_mixed, sweep_in_place
from headstart.dynamic_programming.policy_evaluation import TURN, PolicyEvaluation
from headstart.dynamic_programming.reachability import TransitionGraph
from headstart.problems.problem import NO_ACTION
from headstart.problems.tables.table import Table
from headstart.progress import Progress

_MOST_IDLE_ROUNDS = 30  # those that gain no more than rounding could


class PolicyIteration:
    """The best policy found so far, and its values. It starts from the best immediate rewards."""

    def __init__(self, table: Table, discount: float, tolerance: float, progress: Progress) -> None:
        self.table, self.discount, self.interrupts = table, discount, InterruptCheck.of(progress.advance)
        self.bellman, shape = Bellman.empty(table, discount, self.interrupts), table.legal.shape
        self.reward, self.q = self.bellman.reward.reshape(shape), self.bellman.q.reshape(shape)
        self.states = np.arange(table.n_states, dtype=np.uint32)
        self.values, self.policy = np.zeros(table.n_states), np.empty(table.n_states, np.int64)
        start_greedily(self.bellman, self.policy)
        self._patched = PatchedChain.empty(table, discount, self.interrupts)
        self._progress, self._shown, self._rounding = progress, 0.0, ROUNDING
        self._accuracy = tolerance * (1 - discount) / 2  # the residual that will do, as a share of a value
        # Where rounding would hide such a residual, only a full evaluation is accurate enough.
        self._trusts_residual = self._accuracy > ROUNDING
        self._relative = max(tolerance / 8, FULL_ACCURACY) if self._trusts_residual else FULL_ACCURACY

    @cached_property
    def graph(self) -> TransitionGraph:
        return TransitionGraph(self.table, self.interrupts)

    def improve(self, policy: Ints) -> ImprovementStep:
        """Fill in `q` from the values, and make `policy` greedy."""
        return improve(self.bellman, self.values, policy, self._rounding, self._accuracy)

    def run(self) -> ImprovementStep:
        """Improve the policy until none is better, or until one turns out to gain without limit."""
        if suits_extrapolation(self.table, self.discount):
            parts = self.bellman, self._patched, self.values, self.policy
            before, upper_bound = np.zeros_like(self.values), np.full_like(self.values, np.inf)
            if not solve_well_mixed(*parts, self._accuracy, before, upper_bound):
                self.values[:] = 0
            elif (last := self.improve(self.policy)).converged:
                return last
        self.values = self._lower_bounds()
        return self._iterate()

    def _lower_bounds(self) -> Floats:
        """Values that the policy is sure to attain."""
        if self.discount < 1:
            rewards = np.where(self.policy == NO_ACTION, 0.0, self.reward[self.states, self.policy])
            least = min(rewards.min(), 0.0)
            if 2 * np.count_nonzero(rewards == least) > len(rewards):
                # As with a cost for each step, or a rare prize: an evaluation would find little more.
                return np.full(len(rewards), least / (1 - self.discount))
        rough = StoppingRule(relative=1e-3, max_sweeps=UNLIMITED if self.discount == 1 else TURN)
        return self._evaluate(self.policy, self.values, rough)[0]

    def _iterate(self) -> ImprovementStep:
        """Rounds of sweeps, evaluation and improvement. Switching grows rarer while it gains little."""
        max_sweeps, idle, changes, failed_switches, rounds_to_switch = TURN, 0, math.inf, 0, 0
        policy, guess = self.policy.copy(), self.values.copy()
        while True:
            rule = StoppingRule(self._relative, max_sweeps=max_sweeps)
            values, exact = self._sweep_and_evaluate(policy, guess, rule)
            if self.discount == 1 and not (values >= self.values - 1e-9 * np.abs(self.values).max()).all():
                # Rounding passed for a gain, and closed a loop.
                self._rounding, exact, idle = 8 * self._rounding, False, idle + 1
            else:
                self.policy, self.values = policy, values
            policy, guess = self.policy.copy(), self.values.copy()
            last = self.improve(policy)
            idle += exact and (not last.changes or last.residual <= 1e-12 * last.magnitude)
            converged = last.converged and (self._trusts_residual or exact)
            if self.discount < 1 and (converged or idle >= _MOST_IDLE_ROUNDS):
                self.policy = policy
                return last
            if (converged and not last.changes) or idle >= _MOST_IDLE_ROUNDS or self.values.max() == np.inf:
                return last
            self._show(last)
            is_creeping, changes = 0 < changes <= 2 * last.changes, last.changes
            if not exact:
                max_sweeps = min(2 * max_sweeps, UNLIMITED // 2)
            elif rounds_to_switch:
                rounds_to_switch -= 1
            elif is_creeping and self._switch_policies(policy, guess, rule) <= 4 * changes:
                failed_switches += 1
                rounds_to_switch = 2 ** (failed_switches // 2) - 1

    def _sweep_and_evaluate(self, policy: Ints, guess: Floats, rule: StoppingRule) -> tuple[Floats, bool]:
        """Improve `policy` by cheap sweeps. Returns its values, and whether they meet the rule."""
        parts = self.bellman, self._patched, guess, policy, self.states.copy()
        converged = sweep_in_place(*parts, self._rounding, self._accuracy, rule.max_sweeps // 4)
        if converged and self._trusts_residual:
            return guess, True
        return self._evaluate(policy, guess, rule._replace(from_below=True))

    def _switch_policies(self, policy: Ints, guess: Floats, rule: StoppingRule) -> int:
        """Try heading for the states just improved, and switch to that wherever it is worth more.

        A round carries a gain only so far, so without this a corridor takes rounds in proportion to its
        length. Returns how many actions changed.
        """
        best, improved = self.bellman.best, policy != self.policy
        worse = self.values < best[improved].max()
        route = self.graph.route_to(improved, worse[:, np.newaxis] & (self.reward > -np.inf))
        trial = np.where(route == NO_ACTION, policy, route)
        if np.array_equal(trial, policy):
            return 0
        values, _ = self._evaluate(trial, guess, rule)
        margin = self._rounding * np.minimum(np.abs(best), 1e300) + 1e-290
        # With a discount, a tie goes to the trial: it heads for gains too far off for a float to show.
        better = values > best + (margin if self.discount == 1 else -margin)
        switched = better & (trial != policy)
        policy[switched], guess[better] = trial[switched], values[better]
        return int(switched.sum())

    def _evaluate(self, policy: Ints, guess: Floats, rule: StoppingRule) -> tuple[Floats, bool]:
        """The policy's values, and whether they meet the rule."""
        # Episodes tend to flow up the values, and evaluation likes states numbered along the flow.
        first, half = np.where(np.abs(guess) < 1e250, guess, 0.0), len(guess) // 2
        way = -1 if first[:half].sum() > first[len(guess) - half :].sum() else 1
        values = first[np.newaxis, ::way].copy()
        met = self._evaluation.run(policy[np.newaxis], self.states[::way].copy(), values, rule)
        return values[0, ::way].copy(), met

    @cached_property
    def _evaluation(self) -> PolicyEvaluation:
        return PolicyEvaluation(self.table, self.discount, self.interrupts)

    def _show(self, last: ImprovementStep) -> None:
        """Progress is the share of a float's digits that are right."""
        if 0 < last.error < last.magnitude:
            share = max(math.log(last.error / last.magnitude, ROUNDING), self._shown)
            self._progress.advance(share - self._shown)
            self._shown = share
