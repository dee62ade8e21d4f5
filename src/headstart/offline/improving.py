"""A better policy from a log alone.

This is policy iteration on the logged frequencies, in which a state keeps its logged behaviour unless
one action is shown to beat it. Falling back on the behaviour where data are thin is the idea of SPIBB
(Laroche, Trichelair and Tachet des Combes, 2019); a test takes the place of its count threshold.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from headstart.arrays import Floats, Ints
from headstart.checks import check_number
from headstart.errors import InputError
from headstart.files.closing import without_closing_rows
from headstart.files.episodes import Episodes
from headstart.files.labelling import tell
from headstart.files.logs import Steps, check_columns, read_steps
from headstart.files.sheet import Columns, Source, read_sheet
from headstart.offline.model import Advantages, LogModel
from headstart.offline.shrinking import fit_prior, shrink
from headstart.problems.labels import Labels
from headstart.problems.problem import DEFAULT_DISCOUNT, NO_ACTION
from headstart.progress import Progress

_FEWEST_TRIES = 5  # fewer cannot pass even a sign test: four wins in four come by luck once in 16
_STANDARD_ERRORS = 1.28  # one-sided 90%
_LEAST_CHANCE = 0.52  # of being better; it stays at a half if the log's leads as a whole look like luck
_MOST_ROUNDS = 30
_SETTLED = 0.002  # of the gain so far


@dataclass(frozen=True, eq=False, repr=False)
class Improvement:
    """A policy for the states of a log. It takes only actions that the log took there.

    Attributes:
        probabilities: States x actions. A row is the logged behaviour, or else one action.
        changes: A row for each state where it is one action that the log did not always take.
            `tries` of the state's `visits` took that `action`; `usual_action` was the commonest.
            `advantage` is how far its mean return lay above the state's, with its `standard_error`,
            and `expected_gain` is what is left of the lead after allowing for luck.
    """

    states: Labels
    actions: Labels
    probabilities: Floats
    changes: pd.DataFrame
    steps: int

    def to_frame(self) -> pd.DataFrame:
        """The policy in the log's own labels: state, action, probability."""
        state, action = np.nonzero(self.probabilities)
        chances = pd.Series(self.probabilities[state, action], name="probability")
        return pd.concat([self.states.frame(state), self.actions.frame(action), chances], axis="columns")

    def __repr__(self) -> str:
        seen = int(self.probabilities.any(axis=1).sum())
        return f"<Improvement from {self.steps:,} steps: changes {len(self.changes):,} of {seen:,} states>"


@dataclass(frozen=True)
class _Choice:
    """For each state, its new action or `NO_ACTION`, and the share of that action's lead to believe."""

    action: Ints
    share: Floats
    advantages: Advantages

    def mixed_with(self, behaviour: Floats, share: Floats) -> Floats:
        policy = behaviour * (1 - share[:, None])
        changed = np.flatnonzero(self.action != NO_ACTION)
        policy[changed, self.action[changed]] += share[changed]
        return policy


def improve(
    log: Source,
    discount: float = DEFAULT_DISCOUNT,
    *,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> Improvement:
    """Find a policy that departs from the logged behaviour only where the log supports that.

    The states must hold all that the logged decisions depended on. If those who acted knew more,
    an action can look good only because it was taken in easy cases.

    Args:
        log: A CSV, Parquet or Excel file, or a DataFrame, with a state, an action and a reward on each row,
            and either the next state or the marks of episodes.
        columns: The heading, or headings, for each role whose column has an unusual name.
        encoding: That of a CSV file, where it is not to be detected.
    """
    discount = check_number("discount", discount, 0, 1)
    steps, reward = _read(log, discount, columns, encoding)
    pa.default_memory_pool().release_unused()  # the cells of a long log, which Arrow would hold on to
    model = LogModel(steps, reward, discount)
    choice = _iterate(model)
    states, actions = Labels("state", steps.states), Labels("action", steps.actions)
    policy = choice.mixed_with(model.behaviour, (choice.action != NO_ACTION).astype(np.float64))
    changes = _changes(model, choice, states, actions)
    return Improvement(states, actions, policy[: model.elsewhere], changes, len(reward))


def _read(
    source: Source, discount: float, columns: Columns | None, encoding: str | None
) -> tuple[Steps, Floats]:
    sheet = without_closing_rows(read_sheet(source, columns=columns, encoding=encoding))
    log = read_steps(sheet, episodes := Episodes(sheet))
    if log.reward is None:
        raise sheet.lacks("reward")
    if discount > 0 and not log.is_linked:
        raise InputError(
            f"{sheet.name} does not show where episodes end: add a next_state, episode, step or done "
            "column, or name one with the columns option. If each row is a decision on its own, "
            "use a discount of 0"
        )
    check_columns(sheet, episodes)
    if len(log.states) >= len(sheet) > _FEWEST_TRIES:
        tell(sheet, "states hardly ever recur; leave ids out of the state, and put measurements in bins")
    return log, log.reward


def _iterate(model: LogModel) -> _Choice:
    """Each round values a policy that makes every change only as far as it is believed.

    Otherwise the luck in one state's lead would pass for a reason to steer towards that state.
    """
    policy, action = model.behaviour, np.full(model.shape[0], NO_ACTION)
    worth = []
    with Progress("Improving the policy", 1) as progress:
        for _ in range(_MOST_ROUNDS):
            advantages = model.advantages(policy)
            worth.append(model.visit_share @ advantages.values)
            before, choice = action, _choose(model, advantages, action)
            action, policy = choice.action, choice.mixed_with(model.behaviour, choice.share)
            settled = len(worth) > 2 and worth[-1] - worth[-2] <= _SETTLED * (worth[-1] - worth[0])
            if settled or np.array_equal(action, before):
                break
            progress.advance(0.5 ** len(worth))  # most logs settle in a few rounds
    return choice


def _choose(model: LogModel, advantages: Advantages, incumbent: Ints) -> _Choice:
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
    return _Choice(
        np.where(changed, best, NO_ACTION), changed * share[np.arange(len(best)), best], advantages
    )


def _changes(model: LogModel, choice: _Choice, states: Labels, actions: Labels) -> pd.DataFrame:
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
