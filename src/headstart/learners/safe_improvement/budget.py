"""How much reward may still be risked, if the total is to stay within `max_loss` of the advice's.

Periods in which only the advice played lose nothing, and tell what it earns. Every other period is
charged the upper confidence bound of that. One ledger compares step for step. Where episodes end, a
second compares episode for episode, since a policy can lose by dawdling or by ending early. Only half of
the allowance is spent, which leaves room for luck and for harm that shows later. Half of what learnt
policies gain is put by, so that exploring does not use it all up.
"""

import math

import numpy as np

from headstart.arrays import Record, Records
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import Part
from headstart.learners.safe_improvement.evidence import ADVICE, CHALLENGER, EXPLORER, INCUMBENT
from headstart.learners.safe_improvement.moments import MOMENTS, add

BY_STEP, BY_EPISODE = 0, 1

_ERRORS = 2.0  # standard errors in a confidence bound
_FIRST_PERIODS = 3  # of the advice, before anything is known of what it earns
_SPENT, _SAVED = 0.5, 0.5


class LossBudget(Part):
    max_loss: float  # infinite where there is no limit
    earnings: Records  # ledgers x policies: the reward for each unit. Mixed periods count as the explorer's.
    slack: Records  # by ledger, as the period began
    period: Record

    def is_limited(self) -> bool:
        return self.max_loss < math.inf

    def begin(self) -> None:
        self.period.steps, self.period.total = 0, 0.0

    def extend(self, reward: float, terminated: bool) -> None:
        period = self.period
        period.steps += 1
        period.total += reward
        period.least_reward = min(period.least_reward, reward)
        period.ledgers = 2 if terminated else period.ledgers

    def end(self, policy: int) -> None:
        period = self.period
        add(self.earnings[BY_STEP, policy], period.total / period.steps, period.steps)
        add(self.earnings[BY_EPISODE, policy], period.total, 1.0)
        if self.earnings[BY_EPISODE, ADVICE].count >= _FIRST_PERIODS:
            self._balance(BY_STEP)
            self._balance(BY_EPISODE)

    def _balance(self, ledger: int) -> None:
        advised, periods = self.earnings[ledger, ADVICE], self.earnings[BY_EPISODE, ADVICE].count
        error = math.sqrt(advised.sum_squares / advised.count / (periods - 1))
        upper, units = advised.mean + _ERRORS * error, advised.count
        lead = gain = 0.0
        for policy in (INCUMBENT, CHALLENGER, EXPLORER):
            earned, gain = self.earnings[ledger, policy], lead  # so `gain` leaves out the explorer
            units, lead = units + earned.count, lead + earned.count * (earned.mean - upper)
        self.slack[ledger].total = lead + _SPENT * self.max_loss * units * abs(advised.mean)
        self.slack[ledger].saved = _SAVED * max(gain, 0.0)

    def is_overdrawn(self) -> bool:
        """Whether even the incumbent has to make way for the advice."""
        return self.is_limited() and bool(self.slack[self.period.ledgers - 1].total < 0)

    def affords_a_step(self) -> bool:
        """Whether the advice could still take over after one more step that went as badly as any."""
        return not self.is_limited() or self._spare(self.period.steps, self.period.total) > 0

    def affords_a_period(self) -> bool:
        """Whether a policy as good as the advice would be likely to get through a whole period."""
        if not self.is_limited():
            return True
        advised = self.earnings[BY_EPISODE, ADVICE]
        if advised.count < _FIRST_PERIODS:
            return False
        unlucky = advised.mean - _ERRORS * math.sqrt(advised.sum_squares / (advised.count - 1))
        steps = self.earnings[BY_STEP, ADVICE].count / advised.count
        return self._spare(0.0, 0.0) > 0 and self._spare(steps, max(unlucky, min(advised.mean, 0) * 2)) > 0

    def _spare(self, steps: float, total: float) -> float:
        """The slack of the tighter ledger, this far into a period, less the cost of the worst step."""
        rate, by_step = self.earnings[BY_STEP, ADVICE].mean, self.slack[BY_STEP]
        spare = by_step.total - by_step.saved + total - steps * rate
        if self.period.ledgers == 2:
            # Any step may forfeit what the episode would have paid, or leave all its costs still to pay.
            by_episode, forfeit = self.slack[BY_EPISODE], max(self.earnings[BY_EPISODE, ADVICE].mean, 0.0)
            spare = min(spare, by_episode.total - by_episode.saved + total - forfeit)
        return float(spare - max(rate - self.period.least_reward, 0.0))


def full_budget(runs: int, max_loss: float | None) -> LossBudget:
    return LossBudget(
        max_loss=math.inf if max_loss is None else float(max_loss),
        earnings=per_run(np.zeros((runs, 2, 4), MOMENTS)),
        slack=per_run(np.zeros((runs, 2), [("total", np.float64), ("saved", np.float64)])),
        period=memo(runs, steps=0, total=0.0, least_reward=math.inf, ledgers=1),
    )
