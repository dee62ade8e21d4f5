"""Cuts time into periods, and says who plays each step.

A *period* is an episode, and begins with a trial of its player. Once the discount leaves nothing that
could matter to the trial, the explorer plays on. Without a time limit, a period also ends when its trial
is over and a state comes by in which an episode might start.
"""

import math

from headstart.arrays import Record
from headstart.engine.contracts import Transition
from headstart.jit.batching import memo
from headstart.jit.compiling import Part
from headstart.learners.safe_improvement.budget import LossBudget
from headstart.learners.safe_improvement.contest import Contest
from headstart.learners.safe_improvement.evidence import ADVICE, CHALLENGER, EXPLORER, INCUMBENT

_FIRST_TRIAL_LIMIT = 1000  # steps, where there is no time limit


class Periods(Part):
    contest: Contest
    budget: LossBudget
    period: Record

    def may_restart(self) -> bool:
        """Whether a new period may begin in mid-episode."""
        is_free = not self.period.is_trial and self.contest.evidence.time_limit == math.inf
        return bool(is_free and self.budget.period.steps >= self.period.least_steps)

    def end(self) -> None:
        period, evidence = self.period, self.contest.evidence
        if period.is_trial and period.is_from_start and evidence.trial.steps:
            evidence.end(period.player, False)  # the user started afresh without saying so
        if self.budget.period.steps:
            self.budget.end(EXPLORER if period.is_mixed else period.player)

    def begin(self, wants_to_explore: bool) -> None:
        period, budget = self.period, self.budget
        may_risk = not budget.is_limited() or (not period.is_mixed and budget.affords_a_period())
        period.player = self.contest.next_on_trial() if may_risk else EXPLORER
        period.is_test = period.player != EXPLORER
        if not (period.is_test or (may_risk and wants_to_explore)):
            period.player = self._safe_policy()
        period.is_over, period.is_mixed, period.is_trial = False, False, True
        period.is_from_start = period.episode_steps == 0
        self.contest.evidence.begin()
        budget.begin()

    def player(self) -> int:
        """Of the next step. The safe policy takes over from one that is too dear, or is deposed."""
        period, status = self.period, self.contest.status
        is_too_dear = period.player in (CHALLENGER, EXPLORER) and not self.budget.affords_a_step()
        if is_too_dear or (period.player == INCUMBENT and not status.has_incumbent):
            if period.player == CHALLENGER and period.is_trial:
                status.has_challenger = False
            period.player, period.is_trial, period.is_mixed = self._safe_policy(), False, True
        return int(period.player)

    def record(self, transition: Transition, wants_to_explore: bool) -> bool:
        """Take in a step. Returns whether it ended a trial."""
        period, status, evidence = self.period, self.contest.status, self.contest.evidence
        self.budget.extend(transition.reward, transition.terminated)
        period.episode_steps += 1
        status.exposure += period.player != ADVICE
        if transition.action != period.action:  # the user overruled it, so this is no policy's trial
            period.is_trial, period.is_mixed = False, True
        if transition.terminated and period.episode_steps > period.trial_limit:  # trials were cut too soon
            period.trial_limit, period.is_trial = 2 * period.episode_steps, False
            evidence.reweigh(ADVICE, 0.0)
            evidence.reweigh(CHALLENGER, 0.0)
        if not period.is_trial:
            return False

        evidence.extend(period.player, transition)
        status.trial_steps += period.is_test
        status.advice_steps += period.player == ADVICE
        has_ended = transition.terminated or (transition.truncated and evidence.time_limit < math.inf)
        if not (has_ended or evidence.is_settled() or evidence.trial.steps >= period.trial_limit):
            return False
        evidence.end(period.player, not has_ended)
        status.trials += period.player == CHALLENGER
        period.is_trial, period.least_steps = False, evidence.trial.steps
        if not self.budget.is_limited():  # a budget needs to know what whole periods earn
            period.player = EXPLORER if wants_to_explore else self.contest.returned_policy()
        return True

    def _safe_policy(self) -> int:
        return ADVICE if self.budget.is_overdrawn() else self.contest.returned_policy()


def new_periods(runs: int, contest: Contest, budget: LossBudget, time_limit: int | None) -> Periods:
    return Periods(
        contest=contest,
        budget=budget,
        period=memo(
            runs,
            player=EXPLORER,
            action=0,  # the latest that the player chose
            episode_steps=0,
            trial_limit=time_limit or _FIRST_TRIAL_LIMIT,
            least_steps=0,  # of a period in mid-episode: as many as the latest trial took
            is_over=True,
            is_trial=False,  # its return is still being summed
            is_test=False,  # it is played for the sake of a comparison
            is_mixed=False,  # another player, or the user, took a hand
            is_from_start=True,
        ),
    )
