"""Whether a policy has been shown to earn more than the advice.

A *trial* follows one policy from a start, and gives one discounted return. Two policies' returns are
compared by Welch's z. A few trials say nothing of what is rare, and may not vary at all, so each side
first gets one pseudo-trial that speaks for the advice: the policy's is as bad as its trials could
plausibly go, and the advice's as good. A small lead therefore needs many trials wherever any step,
exploration included, has met a large reward. This is the normal approximation to a Bayesian bootstrap
with a pseudo-observation at the bound of the returns.

A discounted return wastes most of a trial's steps. So where nothing ends, a trial also gives a *flat*
return, as if each step had paid their mean. A lead in that will do, if the discounted returns agree.
"""

import math

import numpy as np

from headstart.arrays import Floats, Record, Records
from headstart.engine.contracts import Transition
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import Part, inline
from headstart.learners.safe_improvement.moments import MOMENTS, add, copy, reweigh, with_pseudo_observation

ADVICE, INCUMBENT, CHALLENGER, EXPLORER = range(4)
DISCOUNTED, FLAT = range(2)

_PSEUDO_TRIALS = 0.5
_ADVICE_PSEUDO_TRIALS = 0.25
_NEGLIGIBLE = 0.02  # the share of a return that a trial may leave out
_MEMORY = 1.5  # a bad trial is remembered until the steps have grown by this much, twice


class Evidence(Part):
    discount: float
    time_limit: float  # infinite if there is none
    returns: Records  # by policy, and by `DISCOUNTED` or `FLAT`
    rewards: Records  # by policy: of its steps that did not end an episode
    worst_simulated: Floats  # by policy
    trial: Record  # the one under way
    seen: Record

    def begin(self) -> None:
        trial = self.trial
        trial.steps, trial.total, trial.discounted, trial.weight = 0, 0.0, 0.0, 1.0

    def observe(self, transition: Transition, value_range: tuple[float, float]) -> None:
        """Take in any step at all, for how large a reward can be."""
        seen, reward = self.seen, transition.reward
        seen.setback, seen.windfall = value_range
        seen.steps += 1
        if transition.terminated:
            seen.least_final_reward = min(seen.least_final_reward, reward)
            seen.largest_final_reward = max(seen.largest_final_reward, abs(reward))
        else:
            seen.least_reward = min(seen.least_reward, reward)
            seen.most_reward = max(seen.most_reward, reward)

    def extend(self, policy: int, transition: Transition) -> None:
        """Add a step to the trial."""
        trial = self.trial
        trial.steps += 1
        trial.total += transition.reward
        trial.discounted += trial.weight * transition.reward
        trial.weight *= self.discount
        if not transition.terminated:
            add(self.rewards[policy], transition.reward, 1.0)

    def is_settled(self) -> bool:
        """Whether the discount leaves nothing that could matter to the trial's return."""
        seen, weight = self.seen, self.trial.weight
        span = max(seen.most_reward - seen.least_reward, seen.largest_final_reward)
        scale = max(seen.most_return - seen.least_return, 0.0) or abs(self.trial.discounted)
        return bool(weight < 1e-12 or (weight <= _NEGLIGIBLE and weight * span < _NEGLIGIBLE * scale))

    def end(self, policy: int, is_cut: bool) -> None:
        """Count the trial. One that is cut before its episode ends goes on at its own mean reward."""
        trial, seen = self.trial, self.seen
        value = trial.discounted
        if is_cut and self.discount < 1:
            value += trial.total / trial.steps * self._rest(trial.weight)
        add(self.returns[policy, DISCOUNTED], value, 1.0)
        add(self.returns[policy, FLAT], trial.total / trial.steps * self._horizon(), 1.0)
        seen.trial_steps = trial.steps
        seen.least_return, seen.most_return = min(seen.least_return, value), max(seen.most_return, value)
        if seen.steps > seen.forget_at:
            seen.earlier_worst, seen.recent_worst = seen.recent_worst, math.inf
            seen.forget_at = _MEMORY * seen.steps
        if policy != EXPLORER:
            seen.recent_worst = min(seen.recent_worst, value)

    def _rest(self, weight: float) -> float:
        """The summed discounts from the step of this weight to the time limit."""
        return (weight - math.pow(self.discount, self.time_limit)) / (1 - self.discount)

    def _horizon(self) -> float:
        return self._rest(1.0) if self.discount < 1 else min(self.time_limit, 1e100)

    def trials(self, policy: int) -> float:
        return float(self.returns[policy, DISCOUNTED].count)

    def reweigh(self, policy: int, weight: float) -> None:
        for sample in self.returns[policy]:
            reweigh(sample, weight)
        reweigh(self.rewards[policy], weight)

    def promote(self) -> None:
        for kind in DISCOUNTED, FLAT:
            copy(self.returns[CHALLENGER, kind], self.returns[INCUMBENT, kind])
        copy(self.rewards[CHALLENGER], self.rewards[INCUMBENT])
        self.worst_simulated[INCUMBENT] = self.worst_simulated[CHALLENGER]

    def worst_case(self, policy: int) -> float:
        """A trial that meets the least reward or the worst state, or goes as badly as any has of late.

        Where episodes can end, it may also do so at once, or never. A model may rule all this out, but for
        the least reward, which it would smooth away.
        """
        seen, usual, mean = self.seen, self.rewards[policy].mean, self.returns[policy, DISCOUNTED].mean
        worst = min(seen.recent_worst, seen.earlier_worst, mean)
        worst = min(worst, mean + min(seen.least_reward - usual, seen.setback))
        horizon = self._horizon()
        worst = max(worst, min(seen.least_reward, 0) * horizon + min(seen.least_final_reward, 0))
        if seen.least_final_reward < math.inf:
            worst = min(worst, seen.least_final_reward, max(usual * horizon, seen.least_return))
        unlucky = mean + min(seen.least_reward, seen.least_final_reward) - usual
        return float(max(worst, min(self.worst_simulated[policy], unlucky, mean)))

    def best_case(self) -> float:
        """A trial of the advice that meets the best reward or state, or goes as well as any has."""
        luck = max(self.seen.most_reward - self.rewards[ADVICE].mean, self.seen.windfall)
        return float(max(self.returns[ADVICE, DISCOUNTED].mean + luck, self.seen.most_return))

    def cautious_mean(self, policy: int, kind: int) -> tuple[float, float]:
        """The mean return with the pseudo-trial, and its variance."""
        extreme = self.best_case() if policy == ADVICE else self.worst_case(policy)
        luck, sample = extreme - self.returns[policy, DISCOUNTED].mean, self.returns[policy, kind]
        if kind == FLAT:  # it shrinks as noise does
            luck *= math.sqrt(min(self._horizon() / self.seen.trial_steps, 1.0))
        weight = _ADVICE_PSEUDO_TRIALS if policy == ADVICE else _PSEUDO_TRIALS
        return with_pseudo_observation(sample, sample.mean + luck, weight)

    def lead_over_advice(self, policy: int) -> float:
        """In standard errors, pseudo-trials included."""
        if not (self.trials(policy) and self.trials(ADVICE)):
            return -math.inf
        lead = self._cautious_lead(policy, DISCOUNTED)
        agrees = self.returns[policy, DISCOUNTED].mean > self.returns[ADVICE, DISCOUNTED].mean
        return max(lead, self._cautious_lead(policy, FLAT)) if agrees and self._has_flat_returns() else lead

    def _cautious_lead(self, policy: int, kind: int) -> float:
        mean, variance = self.cautious_mean(policy, kind)
        advised, advised_variance = self.cautious_mean(ADVICE, kind)
        return _in_errors(mean - advised, variance + advised_variance, advised)

    def lead_over(self, rival: int) -> float:
        """The challenger's, in standard errors, by the trials as they stand and the kinder kind of return."""
        lead = self._plain_lead(rival, DISCOUNTED)
        return max(lead, self._plain_lead(rival, FLAT)) if self._has_flat_returns() else lead

    def _plain_lead(self, rival: int, kind: int) -> float:
        ours, theirs = self.returns[CHALLENGER, kind], self.returns[rival, kind]
        pooled = (ours.sum_squares + theirs.sum_squares) / max(ours.count + theirs.count - 2, 1)
        return _in_errors(ours.mean - theirs.mean, pooled * (1 / ours.count + 1 / theirs.count), theirs.mean)

    def usual_lead(self) -> float:
        """The incumbent's over the advice, in standard deviations of a single trial."""
        mean, variance = self.cautious_mean(INCUMBENT, DISCOUNTED)
        advised, advised_variance = self.cautious_mean(ADVICE, DISCOUNTED)
        return _in_errors(mean - advised, variance * (self.trials(INCUMBENT) + 1) + advised_variance, advised)

    def _has_flat_returns(self) -> bool:
        return bool(self.seen.least_final_reward == math.inf and self.discount < 1)


@inline
def _in_errors(lead: float, variance: float, level: float) -> float:
    """A lead that rounding at this `level` could explain is none."""
    return lead / max(math.sqrt(variance), 1e-300) if abs(lead) > 1e-9 * abs(level) else 0.0


def no_evidence(runs: int, discount: float, time_limit: float) -> Evidence:
    return Evidence(
        discount=float(discount),
        time_limit=float(time_limit),
        returns=per_run(np.zeros((runs, 4, 2), MOMENTS)),
        rewards=per_run(np.zeros((runs, 4), MOMENTS)),
        worst_simulated=per_run(np.full((runs, 4), -math.inf)),
        trial=memo(runs, steps=0, total=0.0, discounted=0.0, weight=1.0),
        seen=memo(
            runs,
            steps=0,
            least_reward=math.inf,  # of the steps that did not end an episode
            most_reward=-math.inf,
            least_final_reward=math.inf,
            largest_final_reward=0.0,  # in magnitude
            setback=0.0,  # the values of the worst and the best state, less the usual
            windfall=0.0,
            least_return=math.inf,
            most_return=-math.inf,
            recent_worst=math.inf,  # of the returns, without the explorer's
            earlier_worst=math.inf,
            forget_at=0.0,
            trial_steps=0,  # of the latest
        ),
    )
