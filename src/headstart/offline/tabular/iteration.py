"""Policy iteration on the logged frequencies, in which a state keeps its logged behaviour unless
one action is shown to beat it. Falling back on the behaviour where data are thin is the idea of SPIBB
(Laroche, Trichelair and Tachet des Combes, 2019); a test takes the place of its count threshold.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Ints
from headstart.offline.tabular.model import Advantages, LogModel
from headstart.offline.tabular.shrinking import fit_prior, shrink
from headstart.problems.labels import Labels
from headstart.problems.problem import NO_ACTION

_FEWEST_TRIES = 5  # fewer cannot pass even a sign test: four wins in four come by luck once in 16
_STANDARD_ERRORS = 1.28  # one-sided 90%
_LEAST_CHANCE = 0.52  # of being better; it stays at a half if the log's leads as a whole look like luck
_MOST_ROUNDS = 30
_SETTLED = 0.002  # of the gain so far


@dataclass(frozen=True)
class Choice:
    """For each state, its new action or `NO_ACTION`, and the share of that action's lead to believe."""

    action: Ints
    share: Floats
    advantages: Advantages

    def in_full(self, behaviour: Floats) -> Floats:
        return self.mixed_with(behaviour, (self.action != NO_ACTION).astype(np.float64))

    def mixed_with(self, behaviour: Floats, share: Floats) -> Floats:
        policy = behaviour * (1 - share[:, None])
        changed = np.flatnonzero(self.action != NO_ACTION)
        policy[changed, self.action[changed]] += share[changed]
        return policy


def iterate(model: LogModel) -> Choice:
    """Each round values a policy that makes every change only as far as it is believed.

    Otherwise the luck in one state's lead would pass for a reason to steer towards that state.
    """
    policy, action = model.behaviour, np.full(model.shape[0], NO_ACTION)
    worth = []
    for _ in range(_MOST_ROUNDS):
        advantages = model.advantages(policy)
        worth.append(model.visit_share @ advantages.values)
        before, choice = action, _choose(model, advantages, action)
        action, policy = choice.action, choice.mixed_with(model.behaviour, choice.share)
        settled = len(worth) > 2 and worth[-1] - worth[-2] <= _SETTLED * (worth[-1] - worth[0])
        if settled or np.array_equal(action, before):
            break
    return choice


def _choose(model: LogModel, advantages: Advantages, incumbent: Ints) -> Choice:
    """In each state, the supported action whose gain is surest."""
    advantage, error = advantages.estimate, advantages.error
    rounding = 1e-6 * np.abs(advantages.baseline)
    compared = (
        (model.samples >= _FEWEST_TRIES)
        & (model.behaviour < 1)
        & (advantages.spread > rounding)
        & (error > 0)
    )
    unit = advantages.spread * (1 - model.behaviour)
    # If actions made no difference, leads would have just this error, however skewed the returns.
    by_luck = 1 / np.sqrt((model.samples * (1 - model.behaviour))[compared])
    prior = fit_prior(advantage[compared] / unit[compared], by_luck)

    ahead = compared & (advantage >= _STANDARD_ERRORS * error)
    belief = shrink(advantage[ahead] / unit[ahead], error[ahead] / unit[ahead], prior)
    share, doubt, chance = np.zeros((3, *model.shape))
    share[ahead], doubt[ahead], chance[ahead] = belief.share, belief.deviation * unit[ahead], belief.positive
    gain, supported = share * advantage, chance >= _LEAST_CHANCE

    # A newcomer must beat the policy in force. Standing still beats the behaviour too, once all else is good.
    beats = advantages.baseline + gain > advantages.values[:, None]
    eligible = supported & (beats | (np.arange(model.shape[1]) == incumbent[:, None]))
    best = np.where(eligible, gain - doubt, -np.inf).argmax(axis=1)
    changed = eligible.any(axis=1)
    return Choice(np.where(changed, best, NO_ACTION), changed * share[np.arange(len(best)), best], advantages)


def changes_of(model: LogModel, choice: Choice, states: Labels, actions: Labels) -> pd.DataFrame:
    """The support for each change, with those that matter most to the log's episodes first."""
    state = np.flatnonzero(choice.action != NO_ACTION)
    gain = choice.share * choice.advantages.estimate[np.arange(model.shape[0]), choice.action]
    state = state[np.argsort(-(gain * model.visit_share)[state], kind="stable")]
    action = choice.action[state]
    support = {
        "usual_action": actions.keys[model.tries[state].argmax(axis=1)].to_flat_index(),
        "tries": model.tries[state, action],
        "visits": model.tries[state].sum(axis=1),
        "lead": choice.advantages.estimate[state, action],
        "standard_error": choice.advantages.error[state, action],
        "expected_gain": gain[state],
    }
    return pd.concat([states.frame(state), actions.frame(action), pd.DataFrame(support)], axis="columns")
