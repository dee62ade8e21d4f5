"""A simulator whose states are too many to list, as a Gymnasium environment in plain Python."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, Tuple

from headstart.problems.simulators.simulator import Simulator, codings_of, name_of
from headstart.problems.spaces.coding import Coding


class SimulatorEnv(gymnasium.Env[Any, Any]):
    def __init__(self, simulator: Simulator) -> None:
        states, self._actions = codings_of(simulator)
        self.observation_space, self.action_space = _space(states), _space(self._actions)
        self.feature_names = {each.name: getattr(each, "words", None) or None for each in states.features}
        first, *others = self._actions.features
        self.action_names = None if others else getattr(first, "words", None) or None
        self._simulator: Any = simulator

    def __str__(self) -> str:
        return name_of(self._simulator)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self._simulator.reset(self.np_random)
        return self._state, self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._state, reward, done = self._simulator.step(self._state, action, self.np_random)
        return self._state, reward, done, False, self._info()

    def _info(self) -> dict[str, Any]:
        if type(self._simulator).is_legal is Simulator.is_legal:
            return {}
        actions = map(self._actions.decode, range(self._actions.count))
        return {"action_mask": np.array([self._simulator.is_legal(self._state, each) for each in actions])}


def _space(coding: Coding) -> Any:
    parts = [Discrete(feature.count, start=int(feature.values[0])) for feature in coding.features]
    return parts[0] if coding.layout.kind == "number" else Tuple(parts)
