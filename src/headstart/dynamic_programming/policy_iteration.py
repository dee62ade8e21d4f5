"""Policy iteration, which evaluates each policy only as well as the next step needs.

Values are lower bounds on those of the policy, so they only rise. At discount 1 an action is changed
only for a better one, so a tie never closes a loop.
"""

import math
from functools import cached_property

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.bellman import SLACK, Lookahead, Report, improve, relax, start
from headstart.dynamic_programming.evaluator import Evaluator, PolicyBatch
from headstart.dynamic_programming.gauss_seidel import ENDLESS, FULL_ACCURACY, Aim
from headstart.dynamic_programming.interrupts import new_pulse
from headstart.dynamic_programming.modified_policy_iteration import hurry
from headstart.dynamic_programming.policy_evaluation import TURN
from headstart.dynamic_programming.predecessors import Backward
from headstart.problems.problem import NO_ACTION
from headstart.problems.tables.table import Table
from headstart.progress import Progress

_LARGE = 2000  # states; with fewer, hurrying saves no time
_MOST_IDLE_ROUNDS = 30  # those that gain no more than rounding could
_HASTE = 1 - 1e-6  # a discount that makes a leap prefer the quicker of two equal ways


class Search:
    """The best policy found so far, and its values. It starts from the best immediate rewards."""

    def __init__(self, table: Table, discount: float, tolerance: float, progress: Progress) -> None:
        self.discount, self.pulse = discount, new_pulse(progress)
        self.ahead = Lookahead.empty(table, discount)
        self.pay, self.q = (each.reshape(table.n_states, -1) for each in (self.ahead.pay, self.ahead.q))
        self.states = np.arange(table.n_states, dtype=np.uint32)
        self.values, self.policy = np.zeros(table.n_states), np.empty(table.n_states, np.int64)
        start(self.ahead, self.policy, *self.pulse)
        self._progress, self._shown, self._slack = progress, 0.0, SLACK
        self._accuracy = tolerance * (1 - discount) / 2  # the residual that will do, as a share of a value
        # Where rounding would hide such a residual, only a full evaluation is accurate enough.
        self._trusts_residual = self._accuracy > SLACK
        self._relative = max(tolerance / 8, FULL_ACCURACY) if self._trusts_residual else FULL_ACCURACY

    @cached_property
    def backward(self) -> Backward:
        return Backward(self.ahead.moves, self.pulse)

    def look_ahead(self, policy: Ints) -> Report:
        """Fill in `q` from the values, and improve `policy`."""
        return improve(self.ahead, self.values, policy, self._slack, self._accuracy, *self.pulse)

    def run(self) -> Report:
        """Improve the policy until none is better, or until one turns out to gain without limit."""
        if self.discount < 1 and len(self.states) > _LARGE:
            if not hurry(self.ahead, self.policy, self.values, self._accuracy, self.pulse):
                self.values[:] = 0
            elif (report := self.look_ahead(self.policy)).settled:
                return report
        rough = Aim(relative=1e-3, patience=ENDLESS if self.discount == 1 else TURN)
        self.values, _ = self._evaluate(self.policy, self.values, rough)
        return self._climb()

    def _climb(self) -> Report:
        """Rounds of relaxing, evaluating and improving. Leaps grow rarer while they do not pay off."""
        patience, idle, failed_leaps, rounds_to_leap = TURN, 0, 0, 0
        policy, guess = self.policy.copy(), self.values.copy()
        while True:
            aim = Aim(self._relative, patience=patience)
            values, exact = self._advance(policy, guess, aim)
            if self.discount == 1 and not (values >= self.values - 1e-9 * np.abs(self.values).max()).all():
                # Rounding passed for a gain, and closed a loop.
                self._slack, exact, idle = 8 * self._slack, False, idle + 1
            else:
                self.policy, self.values = policy, values
            policy, guess = self.policy.copy(), self.values.copy()
            report = self.look_ahead(policy)
            idle += exact and (not report.changes or report.residual <= 1e-12 * report.size)
            settled = report.settled and (self._trusts_residual or exact)
            if self.discount < 1 and (settled or idle >= _MOST_IDLE_ROUNDS):
                self.policy = policy
                return report
            if (settled and not report.changes) or idle >= _MOST_IDLE_ROUNDS or self.values.max() == np.inf:
                return report
            self._show(report)
            if not exact:
                patience = min(2 * patience, ENDLESS // 2)
            elif rounds_to_leap:
                rounds_to_leap -= 1
            elif report.changes:
                trial = self._steered(policy, by_gain=failed_leaps % 2 == 0)
                paid_off = self._leap(trial, policy, guess, aim) > 4 * report.changes
                failed_leaps += not paid_off
                rounds_to_leap = 0 if paid_off else 2 ** (failed_leaps // 2) - 1

    def _advance(self, policy: Ints, guess: Floats, aim: Aim) -> tuple[Floats, bool]:
        """Improve `policy` by cheap sweeps. Returns its values, and whether they meet the aim."""
        at_rest = relax(self.ahead, guess, policy, self._slack, self._accuracy, 2 * aim.patience, *self.pulse)
        if at_rest and self._trusts_residual:
            return guess, True
        return self._evaluate(policy, guess, aim._replace(rising=True))

    def _steered(self, improved: Ints, by_gain: bool) -> Ints:
        """A policy that heads for the states just improved: where that looks gainful, or from all below."""
        trial, changed = improved.copy(), improved != self.policy
        if by_gain:
            held = np.where(self.policy == NO_ACTION, 0.0, self.q[self.states, self.policy])[:, np.newaxis]
            advantage = self.q - np.maximum(held, -1e300)
            advantage[np.abs(advantage) < self._slack * np.abs(held)] = 0
            gain = np.where(changed, advantage[self.states, improved], 0.0)
            self.backward.spread(advantage, min(self.discount, _HASTE), gain, 0.0, trial)
        else:
            below = self.values < self.ahead.best[changed].max()
            costs = np.where(below[:, np.newaxis] & (self.pay > -np.inf), -1.0, -np.inf)
            self.backward.spread(costs, 1.0, np.where(changed, 0.0, -np.inf), -np.inf, trial)
        return trial

    def _leap(self, trial: Ints, policy: Ints, guess: Floats, aim: Aim) -> int:
        """Take the trial's action and value wherever it proves better. Returns how many actions changed.

        A round moves a gain by only so many states, so without leaps a long corridor takes many rounds.
        """
        if np.array_equal(trial, policy):
            return 0
        values, _ = self._evaluate(trial, guess, aim)
        margin = self._slack * np.minimum(np.abs(self.ahead.best), 1e300) + 1e-290
        # With a discount, a tie goes to the trial: it heads for gains too far off for a float to show.
        better = values > self.ahead.best + (margin if self.discount == 1 else -margin)
        switched = better & (trial != policy)
        policy[switched], guess[better] = trial[switched], values[better]
        return int(switched.sum())

    def _evaluate(self, policy: Ints, guess: Floats, aim: Aim) -> tuple[Floats, bool]:
        """The policy's values, and whether they meet the aim."""
        # Episodes tend to flow up the values, and the evaluator likes states numbered along the flow.
        first, half = np.where(np.abs(guess) < 1e250, guess, 0.0), len(guess) // 2
        way = -1 if first[:half].sum() > first[len(guess) - half :].sum() else 1
        batch = PolicyBatch(policy[np.newaxis], self.states[::way].copy(), first[np.newaxis, ::way].copy())
        met = self._evaluator.settle(batch, aim)
        return batch.values[0, ::way].copy(), met

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.ahead.moves, self.discount, self._progress)

    def _show(self, report: Report) -> None:
        """Progress is the share of a float's digits that are right."""
        if 0 < report.error < report.size:
            share = max(math.log(report.error / report.size, SLACK), self._shown)
            self._progress.advance(share - self._shown)
            self._shown = share
