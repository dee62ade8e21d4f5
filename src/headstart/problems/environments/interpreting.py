"""Checks all that a live environment returns, and turns it into what compiled code may read."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from headstart.arrays import Flags
from headstart.checks import MAX_REWARD
from headstart.errors import InputError
from headstart.jit.callbacks import Reply
from headstart.problems.environments.masks import MaskReader
from headstart.problems.labels import Labels
from headstart.problems.spaces.coding import decoder_for, encoder_for

TERMINATED, TRUNCATED, NEW_LEGAL_ACTIONS = 1, 2, 4

ENDED: Flags = np.zeros(0, np.bool_)
"""In place of the legal actions, where there is nothing more to choose."""


class Numbering(Protocol):
    """The way between raw observations and actions, and the numbers that stand for them in the loop."""

    def state_of(self, observation: Any, legal: Flags | None, /) -> int: ...

    def raw_action(self, action: int, /) -> Any:
        """What to send to the environment, in the state that was numbered last."""


class ListedNumbering:
    def __init__(self, states: Labels, actions: Labels) -> None:
        self._encode = encoder_for(states)
        self.raw_action: Callable[[int], Any] = decoder_for(actions)

    def state_of(self, observation: Any, legal: Flags | None) -> int:
        return self._encode(observation)


class Interpreter:
    """One run's reading of an environment.

    Attributes:
        legal: States x actions, kept up to date; no rows if no agent keeps one for each state.
        told: The latest mask for each of those states that has had one.
        mask: The latest mask of all, if the latest observation came with one.
    """

    def __init__(self, numbering: Numbering, masks: MaskReader | None, legal: Flags) -> None:
        self.numbering, self.masks, self.legal = numbering, masks, legal
        self._state_of, self._always_asks = numbering.state_of, masks is not None and masks.asks_env
        self.told: dict[int, Flags] = {}
        self.mask: Flags | None = None

    def start(self, observation: Any, info: Any) -> Reply:
        reply = self.outcome(observation, 0.0, False, False, info)
        if reply[2] & TERMINATED:
            raise InputError(f"an episode starts at {observation!r}, where no action is legal")
        return reply

    def outcome(self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any) -> Reply:
        if type(reward) is not float and type(reward) is not int:
            reward = _as_number(reward)
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            raise InputError(
                f"the environment returned the reward {reward}; it must be finite, at most 1e100"
            )
        if terminated:
            return self._state_of(observation, ENDED), float(reward), TERMINATED
        flags = TRUNCATED if truncated else 0
        mask = self.mask = self.masks.read(info) if (info or self._always_asks) and self.masks else None
        if mask is None:
            return self._state_of(observation, None), float(reward), flags
        if not np.count_nonzero(mask):  # as in a table, that ends the episode, unless it is only cut short
            return self._state_of(observation, None if flags else ENDED), float(reward), flags or TERMINATED
        state = self._state_of(observation, mask)
        if len(self.legal) and mask is not self.told.get(state):
            self.told[state] = mask
            if (mask != self.legal[state]).any():
                self.legal[state] = mask
                flags |= NEW_LEGAL_ACTIONS
        return state, float(reward), flags


def _as_number(reward: Any) -> float:
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward + 0)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the environment returned the reward {reward!r}; it must be one number") from None
