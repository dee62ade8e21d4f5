"""A reward of minus infinity marks an action as illegal, as it does in QuantEcon."""

from collections.abc import Callable

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.errors import InputError


def of_legal_actions(state: Ints, action: Ints, reward: Floats, where: Callable[[int], str]) -> Flags:
    """Which outcomes to keep. A state that lost all of them would become a free way out."""
    pair = state.astype(np.int64) * (action.max(initial=0) + 1) + action
    kept = ~np.isin(pair, pair[np.isneginf(reward)])
    for row in np.flatnonzero(~kept)[~np.isin(state[~kept], state[kept])]:
        raise InputError(
            f"{where(row)}: every action of this state has the reward -inf, so none is legal; "
            "give one a finite reward"
        )
    return kept
