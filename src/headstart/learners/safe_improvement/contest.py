"""Which policy gets the next trial, and when a challenger is adopted or dropped.

One challenger is much like the next, so each inherits its forerunner's trials, at a lower weight, unless
that lost. If they keep winning by a wide margin, the learner is *trusted*: its latest policy is returned
untried, and few steps go to checking on it.
"""

import math

from headstart.arrays import Record
from headstart.jit.batching import memo
from headstart.jit.compiling import Part
from headstart.learners.safe_improvement.evidence import (
    ADVICE,
    CHALLENGER,
    DISCOUNTED,
    EXPLORER,
    INCUMBENT,
    Evidence,
)

# Steps before the advice can be replaced. Of n steps, 95% of runs meet an event that has the chance 3 / n.
EXPOSURE = 1000  # away from the advice
_ADVICE_EXPOSURE = 300
_FEWEST_TRIALS = 2  # of the advice, and of a challenger itself

# In standard errors. The bar for adoption rises with each look at the data, and each attempt.
_SQUARED_ERRORS_TO_ADOPT = 3.5  # ahead of the advice, plus the log of trials x attempts
_ERRORS_TO_STAY = 1.0  # ahead of the advice
_ERRORS_TO_DROP = 1.0  # behind the advice; and as far behind the incumbent is a tie
_ERRORS_TO_LOSE = 2.5  # behind the incumbent

_WINS_TO_TRUST = 2  # in a row
_DEVIATIONS_TO_TRUST = 1.645  # so that 95% of single trials beat the advice's mean

# Shares of all steps so far.
_SHARE_TO_START = 0.5  # no new challenger while trials have taken more
_TRUSTED_SHARE = 0.1
_SHARE_TO_GO_ON = 0.8
_ADVICE_SHARE = 0.02  # at least, as what fills in for silent advice keeps changing

# Ratios of the steps to those when the latest challenger was frozen.
_NEXT_CHALLENGER = 1.1
_PATIENCE = 1.25  # by then it must be as far ahead of the advice as it may at first be behind
_EXPIRY = 2.0


class Contest(Part):
    evidence: Evidence
    status: Record

    def returned_policy(self) -> int:
        return INCUMBENT if self.status.has_incumbent else ADVICE

    def wants_a_challenger(self, is_on_a_budget: bool) -> bool:
        """On a budget, exploring is too dear to wait for, and a good challenger's trials cost nothing."""
        status, seen = self.status, self.evidence.seen
        if status.has_challenger or not (status.is_advised and status.has_explored):
            return False
        # The first challenger's trials make up the rest of the exposure.
        exposure = (seen.steps if is_on_a_budget else status.exposure) + _FEWEST_TRIALS * seen.trial_steps
        share = _TRUSTED_SHARE if status.is_trusted else _SHARE_TO_START
        is_due = seen.steps >= _NEXT_CHALLENGER * status.frozen_at
        return bool(exposure >= EXPOSURE and is_due and status.trial_steps <= share * seen.steps)

    def enter(self, is_new: bool, worst_simulated: float) -> None:
        """A challenger has been frozen. One that is not new needs no trials."""
        status, steps = self.status, self.evidence.seen.steps
        self.evidence.reweigh(CHALLENGER, status.frozen_at / steps)
        self.evidence.worst_simulated[CHALLENGER] = worst_simulated
        status.has_challenger, status.frozen_at, status.trials = is_new, steps, 0
        status.beats_advice = status.has_explored = False

    def next_on_trial(self) -> int:
        """The policy of which one more trial would tell most, or `EXPLORER` if none is due."""
        status, evidence = self.status, self.evidence
        is_advice_untried = status.advice_steps < _ADVICE_EXPOSURE or evidence.trials(ADVICE) < _FEWEST_TRIALS
        if status.is_advised and is_advice_untried:
            return ADVICE
        if not status.has_challenger or status.trial_steps > _SHARE_TO_GO_ON * evidence.seen.steps:
            status.has_explored = True
            return EXPLORER
        if not (status.trials and evidence.trials(CHALLENGER)):
            return ADVICE if status.advice_steps < _ADVICE_SHARE * evidence.seen.steps else CHALLENGER
        if status.beats_advice or status.trials < _FEWEST_TRIALS:
            is_less_tried = status.has_incumbent and evidence.trials(INCUMBENT) < status.trials
            return INCUMBENT if is_less_tried else CHALLENGER
        return ADVICE if self._worth_of_a_trial(ADVICE) > self._worth_of_a_trial(CHALLENGER) else CHALLENGER

    def _worth_of_a_trial(self, policy: int) -> float:
        """How much it would take off the variance of the policy's mean."""
        return self.evidence.cautious_mean(policy, DISCOUNTED)[1] / (self.evidence.trials(policy) + 1)

    def judge_challenger(self) -> bool:
        """Adopt it, drop it, or wait for more trials. Returns whether it became the incumbent."""
        status, evidence = self.status, self.evidence
        if not (
            status.has_challenger and status.trials and evidence.trials(CHALLENGER) * evidence.trials(ADVICE)
        ):
            return False
        is_tried, is_exposed = status.trials >= _FEWEST_TRIALS, status.exposure >= EXPOSURE
        bar = math.sqrt(
            _SQUARED_ERRORS_TO_ADOPT + math.log(evidence.trials(CHALLENGER) * (status.losses + 1))
        )
        status.beats_advice = evidence.lead_over_advice(CHALLENGER) > bar
        lead = evidence.lead_over(ADVICE)
        wins, loses = status.beats_advice and is_tried and is_exposed, lead == 0 or lead <= -_ERRORS_TO_DROP
        if status.has_incumbent:
            over_incumbent = evidence.lead_over(INCUMBENT)
            wins = wins and over_incumbent >= -_ERRORS_TO_DROP
            loses = loses or (is_tried and over_incumbent < -_ERRORS_TO_LOSE)
        age = evidence.seen.steps / status.frozen_at
        is_stale = age > (_EXPIRY if lead > _ERRORS_TO_DROP else _PATIENCE)
        status.has_challenger = not (wins or loses or (is_stale and is_tried and is_exposed))
        if wins:
            evidence.promote()
            status.has_incumbent, status.wins, status.losses = True, status.wins + 1, 0
        elif not status.has_challenger:
            status.wins, status.losses = 0, status.losses + loses
            evidence.reweigh(CHALLENGER, 1.0 - loses)
        return bool(wins)

    def judge_incumbent(self) -> None:
        """Any step may bring a larger reward to light, and with it the advice back."""
        status, evidence = self.status, self.evidence
        if status.has_incumbent:
            status.has_incumbent = evidence.lead_over_advice(INCUMBENT) > _ERRORS_TO_STAY
            keeps_winning = status.has_incumbent and status.wins >= _WINS_TO_TRUST
            status.is_trusted = keeps_winning and evidence.usual_lead() > _DEVIATIONS_TO_TRUST


def new_contest(runs: int, evidence: Evidence) -> Contest:
    return Contest(
        evidence=evidence,
        status=memo(
            runs,
            is_advised=False,  # the advice has spoken in some state met
            has_incumbent=False,
            has_challenger=False,
            is_trusted=False,
            beats_advice=False,  # the challenger does
            has_explored=False,  # since it was frozen
            frozen_at=0,
            trials=0,  # its own
            wins=0,  # of challengers, in a row
            losses=0,  # since the latest win
            exposure=0,
            advice_steps=0,
            trial_steps=0,  # taken for the sake of a comparison
        ),
    )
