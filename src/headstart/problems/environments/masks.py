"""Reads which actions are legal, in the three ways that environments tell it."""

from collections.abc import Callable, Hashable
from typing import Any

import gymnasium
import numpy as np

from headstart.arrays import Flags
from headstart.errors import InputError
from headstart.problems.spaces.coding import Coding

_MOST_REMEMBERED = 100_000


class MaskReader:
    """Finds a mask in `info["action_mask"]`, `info["admissible_actions"]` or `env.action_masks()`."""

    def __init__(self, actions: Coding, env: gymnasium.Env[Any, Any] | None = None) -> None:
        self._actions = actions
        self._ask: Callable[[], Any] | None = None
        if env is not None and env.has_wrapper_attr("action_masks"):
            self._ask = env.get_wrapper_attr("action_masks")
        self._mask, self._list = _remembering(self._from_mask), _remembering(self._from_list)

    @property
    def asks_env(self) -> bool:
        return self._ask is not None

    def read(self, info: Any) -> Flags | None:
        """The legal actions, if they are told. Equal masks mostly give the very same array."""
        if info:
            if not isinstance(info, dict):
                raise InputError(f"info must be a dict, not {info!r:.80}")
            if "action_mask" in info:
                return self._mask(info["action_mask"])
            if "admissible_actions" in info:
                return self._list(info["admissible_actions"])
        return None if self._ask is None else self._mask(self._ask())

    def _from_mask(self, given: Any) -> Flags:
        counts = [feature.count for feature in self._actions.features]
        try:
            mask = np.asarray(np.hstack(given) if isinstance(given, tuple) else given, np.float64)
        except (TypeError, ValueError):
            mask = np.array(np.nan)
        if np.isin(mask, (0, 1)).all():
            if mask.shape == (sum(counts),):  # a mask for each part of the action, end to end
                parts = np.split(mask, np.cumsum(counts)[:-1])
                mask = np.prod(np.meshgrid(*parts, indexing="ij"), axis=0)
            if mask.size == self._actions.count:
                return mask.ravel().astype(np.bool_)
        raise InputError(
            f"the action mask {given!r} must hold a 0 or 1 for each of {self._actions.count} actions"
        )

    def _from_list(self, given: Any) -> Flags:
        legal = np.zeros(self._actions.count, np.bool_)
        try:
            legal[[self._actions.encode(action) for action in given]] = True
        except (TypeError, InputError) as error:
            raise InputError(f"admissible_actions is {given!r}: {error}") from None
        return legal


def _remembering(parse: Callable[[Any], Flags]) -> Callable[[Any], Flags | None]:
    known: dict[Hashable, Flags] = {}

    def recall(given: Any) -> Flags | None:
        try:
            key = (given.dtype, given.tobytes()) if type(given) is np.ndarray else tuple(given)
            legal = known.get(key)
        except TypeError:
            return None if given is None else parse(given)
        if legal is None:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            legal = known[key] = parse(given)
        return legal

    return recall
