"""Reads a log of past decisions into numbered steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.files.episodes import Episodes
from headstart.files.identifiers import is_date, is_id
from headstart.files.labelling import (
    BLANK,
    action_columns,
    end_columns,
    number_labels,
    rewards,
    state_columns,
)
from headstart.files.sheet import Sheet

_ROLES = (
    "note",
    "time",
    "step",
    "truncated",
    "done",
    "log_propensity",
    "propensity",
    "cost",
    "reward",
    "episode",
)


@dataclass(frozen=True, eq=False)
class Steps:
    """One entry for each row of the sheet, in the sheet's order.

    Attributes:
        states, actions: The log's own labels, which `state`, `action` and `next_state` index.
        reward: None if the log has no rewards.
        propensity: The chance that the logged action had, if the log says; NaN where it is blank.
        next_state: `BLANK` where the log does not show it.
        terminated: Nothing more is earned after this step. An episode that was cut short goes on.
        is_linked: Whether the log shows at all what follows a step: by next states, or by marked episodes.
    """

    states: pd.Index
    actions: pd.Index
    state: Ints
    action: Ints
    reward: Floats | None
    propensity: Floats | None
    next_state: Ints
    terminated: Flags
    is_linked: bool


@dataclass(frozen=True, eq=False)
class EpisodicSteps(Steps):
    """Steps that also know their episodes. This keeps the whole sheet in memory."""

    episodes: Episodes

    @property
    def order(self) -> Ints:
        """The rows by episode, and then by step or time."""
        return self.episodes.order

    @property
    def starts_episode(self) -> Flags:
        return first_steps(self, self.episodes)


def first_steps(steps: Steps, episodes: Episodes) -> Flags:
    """Those that no other leads to."""
    following, skips = episodes.following
    leads_on = (
        (following != BLANK) & ~steps.terminated & (skips | (steps.next_state == steps.state[following]))
    )
    starts = np.ones(len(following), np.bool_)
    starts[following[leads_on]] = False
    return starts


def read_log(sheet: Sheet) -> EpisodicSteps:
    episodes = Episodes(sheet)
    return EpisodicSteps(**vars(read_steps(sheet, episodes)), episodes=episodes)


def read_steps(
    sheet: Sheet, episodes: Episodes, numbered: tuple[pd.Index, list[Ints]] | None = None
) -> Steps:
    """A step leads to the next row only within a marked episode, so no transition is invented.

    `numbered` stands in for what `number_labels` makes of the state's columns.
    """
    actions, (action,) = number_labels(sheet, "action", action_columns(sheet))
    groups = [headings for headings in state_columns(sheet) if headings]
    states, (state, *stated) = numbered or number_labels(sheet, "state", *groups)
    may_end = ~episodes.cut
    if stated:
        next_state = stated[0]
    elif episodes.are_marked:
        following, skips = episodes.following
        next_state = state[following]
        next_state[(following == BLANK) | skips] = BLANK
        may_end &= ~skips
    else:
        next_state, may_end = np.full(len(sheet), BLANK), np.zeros(len(sheet), np.bool_)

    done = episodes.done
    if sheet.column("done") is None:  # then an episode ends where nobody was ever seen to go on
        acts = np.append(np.bincount(state, minlength=len(states)) > 0, False)
        done = may_end & ~acts[next_state]
    is_linked = bool(stated) or episodes.are_marked
    return Steps(
        states, actions, state, action, rewards(sheet), propensities(sheet), next_state, done, is_linked
    )


def propensities(sheet: Sheet) -> Floats | None:
    """A column called `probability` is not taken for them: Gymnasium's `prob` is that of the outcome."""
    if heading := sheet.column("propensity"):
        chances = sheet.numbers(heading, blank=np.nan)
    elif heading := sheet.column("log_propensity"):
        chances = np.exp(np.minimum(sheet.numbers(heading, blank=np.nan), 1))
    else:
        return None
    fault = f"column {heading!r} must give the logged action a probability above 0 and at most 1"
    sheet.refuse((chances <= 0) | (chances > 1 + 1e-6), fault)  # which float32 may round up
    return np.minimum(chances, 1)


def roles_of(sheet: Sheet, episodes: Episodes) -> dict[str, str]:
    """The role of each column, in words."""
    (state, following), unused = state_columns(sheet), episodes.unused
    roles = {heading: role.replace("_", " ") for role in _ROLES if (heading := sheet.column(role))}
    roles |= dict.fromkeys(episodes.keys, "episode") | dict.fromkeys(action_columns(sheet), "action")
    roles |= dict.fromkeys(state, "state") | dict.fromkeys(following, "next state")
    for heading in unused:
        what = "a date" if is_date(sheet, heading) else "an id" if is_id(sheet, heading) else ""
        roles[heading] = f"not used ({what})" if what else "not used"
    ends = end_columns(sheet)
    return {each: roles.get(each, "end of episode" if each in ends else "time") for each in sheet.headings}
