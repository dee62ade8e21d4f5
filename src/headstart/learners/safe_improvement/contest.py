"""Which policy gets the next trial, and when a challenger is adopted or dropped."""

import math

from headstart.arrays import Record
from headstart.jit.batching import memo
from headstart.jit.compiling import Part
from headstart.learners.safe_improvement.evidence import ADVICE, CHALLENGER, EXPLORER, INCUMBENT, Evidence

# Steps before the advice can be replaced. Of n steps, 95% of runs meet an event that has the chance 3 / n.
EXPOSURE = 1000  # away from the advice
_ADVICE_EXPOSURE = 300
_FIRST_FREEZE = 0.75  # of the exposure; the challenger's trials make up the rest
_FEWEST_TRIALS = 2

# In standard errors. The bar for adoption rises with each look at the data, and each attempt.
_SQUARED_ERRORS_TO_ADOPT = 3.0  # ahead of the advice, plus the log of trials x attempts
_ERRORS_TO_STAY = 1.0  # ahead of the advice
_ERRORS_TO_DROP = 1.0  # behind the advice; and as far behind the incumbent is a tie
_ERRORS_TO_LOSE = 2.5  # behind the incumbent

# Shares of all steps so far.
_SHARE_TO_START = 0.5  # no new challenger while trials have taken more
_SHARE_TO_GO_ON = 0.7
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
        status, steps = self.status, self.evidence.seen.steps
        if status.has_challenger or not (status.is_advised and status.has_explored):
            return False
        is_exposed = (steps if is_on_a_budget else status.exposure) >= _FIRST_FREEZE * EXPOSURE
        is_due = steps >= _NEXT_CHALLENGER * status.frozen_at
        return bool(is_exposed and is_due and status.trial_steps <= _SHARE_TO_START * steps)

    def enter(self, is_new: bool, worst_simulated: float) -> None:
        """A challenger has been frozen. One that is not new needs no trials."""
        status = self.status
        self.evidence.forget(CHALLENGER)
        self.evidence.worst_simulated[CHALLENGER] = worst_simulated
        status.has_challenger, status.frozen_at = is_new, self.evidence.seen.steps
        status.beats_advice = status.has_explored = False
        status.attempts += is_new

    def next_on_trial(self) -> int:
        """The policy of which one more trial would tell most, or `EXPLORER` if none is due."""
        status, evidence, returns = self.status, self.evidence, self.evidence.returns
        if status.is_advised and (status.advice_steps < _ADVICE_EXPOSURE or not returns[ADVICE].count):
            return ADVICE
        if not status.has_challenger or status.trial_steps > _SHARE_TO_GO_ON * evidence.seen.steps:
            status.has_explored = True
            return EXPLORER
        if not returns[CHALLENGER].count:
            return ADVICE if status.advice_steps < _ADVICE_SHARE * evidence.seen.steps else CHALLENGER
        if status.beats_advice and status.has_incumbent:
            return INCUMBENT if returns[INCUMBENT].count < returns[CHALLENGER].count else CHALLENGER
        of_advice = evidence.cautious_mean(ADVICE)[1] / (returns[ADVICE].count + 1)
        of_challenger = evidence.cautious_mean(CHALLENGER)[1] / (returns[CHALLENGER].count + 1)
        return ADVICE if of_advice > of_challenger else CHALLENGER

    def judge_challenger(self) -> bool:
        """Adopt it, drop it, or wait for more trials. Returns whether it became the incumbent."""
        status, evidence, trials = self.status, self.evidence, self.evidence.returns[CHALLENGER].count
        if not (status.has_challenger and trials and evidence.returns[ADVICE].count):
            return False
        age, is_tried = evidence.seen.steps / status.frozen_at, trials >= _FEWEST_TRIALS
        is_exposed = status.exposure >= EXPOSURE
        lead, error = evidence.lead_over(ADVICE)
        loses = lead <= _ERRORS_TO_DROP * (-error if age < _PATIENCE else error)
        bar = math.sqrt(_SQUARED_ERRORS_TO_ADOPT + math.log(trials * status.attempts))
        status.beats_advice = evidence.beats_advice(CHALLENGER, bar)
        wins = status.beats_advice and is_tried and is_exposed
        if status.has_incumbent:
            lead, error = evidence.lead_over(INCUMBENT)
            loses = loses or (is_tried and lead < -_ERRORS_TO_LOSE * error)
            wins = wins and lead >= -_ERRORS_TO_DROP * error
        status.has_challenger = not (wins or loses or (age > _EXPIRY and is_exposed))
        if wins:
            evidence.promote()
            status.has_incumbent, status.attempts = True, 0
        return bool(wins)

    def judge_incumbent(self) -> None:
        """Any step may bring a larger reward to light, and with it the advice back."""
        if self.status.has_incumbent:
            self.status.has_incumbent = self.evidence.beats_advice(INCUMBENT, _ERRORS_TO_STAY)


def new_contest(runs: int, evidence: Evidence) -> Contest:
    return Contest(
        evidence=evidence,
        status=memo(
            runs,
            is_advised=False,  # the advice has spoken in some state met
            has_incumbent=False,
            has_challenger=False,
            beats_advice=False,  # the challenger does
            has_explored=False,  # since it was frozen
            frozen_at=0,
            attempts=0,  # challengers since one was last adopted
            exposure=0,
            advice_steps=0,
            trial_steps=0,  # taken for the sake of a comparison
        ),
    )
