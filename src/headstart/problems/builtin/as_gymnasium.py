"""Any built-in problem as a Gymnasium environment. It steps the compiled one that learners use."""

from typing import Any

import gymnasium
import numpy as np

from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey
from headstart.errors import InputError
from headstart.jit.batching import one_run
from headstart.jit.compiling import index, kernel
from headstart.problems.builtin.catalogue import maker_of, module_of

Info = dict[str, Any]


class BuiltInEnv(gymnasium.Env[int, int]):
    """Observations and actions are the problem's indices. Get one from `gymnasium.make`."""

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, name: str, render_mode: str | None = None, **options: Any) -> None:
        self.name, self.render_mode = name, render_mode
        self.problem = maker_of(name)(**options)
        self.observation_space = gymnasium.spaces.Discrete(self.problem.n_states)  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(self.problem.n_actions)  # type: ignore[assignment]
        self._environment, _ = self.problem.dynamics.environment(np.zeros(1, np.uint64))
        self._state, self._playing = 0, False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        super().reset(seed=seed)
        self._state, self._playing = _reset(self._environment, self._key()), True
        self._show()
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset")
        if not self.action_space.contains(action):
            raise InputError(f"the action {action!r} is not in {self.action_space}")
        self._state, reward, terminated, truncated = _step(
            self._environment, self._state, int(action), self._key()
        )
        self._playing = not terminated
        self._show()
        return self._state, reward, terminated, truncated, {}

    def render(self) -> Any:
        return self._text() if self.render_mode == "ansi" else self._show()

    def _show(self) -> None:
        if self.render_mode == "human":
            print(self._text())

    def _text(self) -> str:
        return str(module_of(self.name).render(self.problem, self._environment, self._state))

    def _key(self) -> PRNGKey:
        return np.uint64(self.np_random.bit_generator.random_raw())


@kernel
def _reset(environments: Environment, key: PRNGKey) -> int:
    return one_run(environments, 0).reset(key)


@kernel
def _step(environments: Environment, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
    return one_run(environments, 0).step(index(state), index(action), key)
