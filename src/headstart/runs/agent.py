"""An agent for users who own the loop. It runs the same compiled learners as `learn`."""

from pathlib import Path
from typing import Any

import numpy as np

from headstart.advice.loading import sources_of
from headstart.arrays import Flags, Floats, Ints, Records
from headstart.engine.contracts import Environment
from headstart.engine.loop import DRAWS_PER_STEP, FOREVER, play
from headstart.engine.prng import PRNGKey, fold_in, skip
from headstart.engine.tabular import TabularAgent, Wrapper
from headstart.errors import InputError
from headstart.files.archive import read_archive, write_archive
from headstart.jit.batching import one_run
from headstart.jit.compiling import index, kernel, specialised
from headstart.learners.catalogue import as_learner
from headstart.learners.learner import Learner
from headstart.policies.policy import Policy
from headstart.problems.environments.live import (
    NEW_LEGAL_ACTIONS,
    TERMINATED,
    TRUNCATED,
    Interpreter,
    LiveDynamics,
)
from headstart.problems.environments.masks import MaskReader
from headstart.problems.loading import load_problem
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.spaces.coding import decoder_for, encoder_for
from headstart.storage.batches import pack, rewind_environments, unpack
from headstart.training.batch import Batch

_NO_ROOM = -1


class Agent:
    """Call `act` for an action, take it, and tell `observe` what came of it.

    Args:
        problem: A problem, or anything that `load_problem` takes, such as a pair of an observation
            space and an action space. The agent never steps it.
        learner: A learner or its name. The default needs no tuning.
        advice: Anything that `load_advice` takes, or a list of such sources.
    """

    def __init__(
        self, problem: Any, learner: Learner | str | None = None, advice: Any = None, seed: int = 0
    ) -> None:
        problem = _as_problem(problem)
        self._attach(Batch(problem, as_learner(learner), sources_of(advice, problem), [seed]), NO_ACTION)

    def _attach(self, batch: Batch, chosen: int) -> None:
        self.batch, self.problem, self.learner = batch, batch.setup.problem, batch.learner
        self._chosen, self._state = chosen, int(batch.cursors["state"][0])
        live, legal = self.problem.dynamics, batch.setup.legal
        masks, self._needs_mask = None, False
        if isinstance(live, LiveDynamics) and live.uses_masks:
            masks, self._needs_mask = MaskReader(live.actions), live.env.has_wrapper_attr("action_masks")
        self._interpreter = Interpreter(encoder_for(self.problem.states), masks, legal)
        self._encode, self._decode = encoder_for(self.problem.actions), decoder_for(self.problem.actions)
        self._has_action: Any = legal.any(axis=1).tolist()
        self._act = specialised(_act, batch.agents, batch.cursors, legal, 0, 0)
        self._learn = specialised(_learn, batch.agents, batch.cursors, 0, 0, 0.0, 0)

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The action to take, exploration included. `info` may hold an action mask.

        An observation other than the one last observed starts a new episode.
        """
        state, _, flags = self._interpreter.start(observation, info)
        if not self._has_action[state]:
            raise InputError(f"no action is legal at {observation!r}")
        if self._needs_mask and state not in self._interpreter.told:
            raise InputError(
                'this environment masks actions; pass {"action_mask": env.action_masks()} as info'
            )
        if self._chosen == NO_ACTION or state != self._state or flags:
            batch, legal = self.batch, self.batch.setup.legal
            while (action := self._act(batch.agents, batch.cursors, legal, state, flags)) == _NO_ROOM:
                batch.agents = batch.agents.grown()
            self._chosen, self._state = action, state
        return self._decode(self._chosen)

    def observe(
        self,
        observation: Any,
        reward: float,
        terminated: bool = False,
        truncated: bool = False,
        info: dict[str, Any] | None = None,
        *,
        action: Any = None,
    ) -> None:
        """Learn from what followed the latest `act`. The arguments are what `Env.step` returns.

        Args:
            action: The action that was taken, if it was not the agent's.
        """
        if self._chosen == NO_ACTION:
            raise InputError("observe needs an act before it")
        batch, taken = self.batch, self._chosen
        if action is not None and not batch.setup.legal[self._state, taken := self._encode(action)]:
            raise InputError(f"the action {action!r} is not legal in {self.problem.states.text(self._state)}")
        state, reward, flags = self._interpreter.outcome(observation, reward, terminated, truncated, info)
        if not self._has_action[state]:
            flags = TERMINATED
        while not self._learn(batch.agents, batch.cursors, taken, state, reward, flags):
            batch.agents = batch.agents.grown()
        self._chosen = NO_ACTION

    @property
    def policy(self) -> Ints:
        """The recommended action index for each state; −1 where no action is legal."""
        return np.array(self.batch.policies()[0], np.int64)

    @property
    def q(self) -> Floats:
        """States x actions of estimated values; −∞ where an action is not legal."""
        return np.asarray(self.batch.q()[0])

    @property
    def steps(self) -> int:
        return int(self.batch.cursors["steps"][0])

    @property
    def episodes(self) -> int:
        return int(self.batch.cursors["episodes"][0])

    def to_policy(self) -> Policy:
        """What the agent now recommends, without exploration."""
        return Policy.of(self.problem, self)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a file for `load_agent`, at any time."""
        header, arrays = pack(self.batch)
        write_archive(path, "agent", {**header, "chosen": self._chosen}, arrays, overwrite)

    def __repr__(self) -> str:
        return f"<Agent {type(self.learner).__name__} on {self.problem.name}: {self.steps:,} steps>"


def load_agent(path: Path | str, problem: Any, *, advice: Any = None) -> Agent:
    """Load what `Agent.save` wrote, for the same problem. Only `Cases` need giving as `advice` again."""
    agent, problem = object.__new__(Agent), _as_problem(problem)
    with read_archive(path, "agent") as (header, arrays):
        agent._attach(unpack(header, arrays, problem, advice), header["chosen"])
    rewind_environments(agent.batch)  # those of sub-agents
    return agent


def _as_problem(given: Any) -> Problem:
    return given if isinstance(given, Problem) else load_problem(given)


@kernel
def _act(agents: TabularAgent, cursors: Records, legal: Flags, state: int, flags: int) -> int:
    agent, cursor, state = one_run(agents, 0), cursors[0], index(state)
    if flags & NEW_LEGAL_ACTIONS:
        agent.notice_legal_actions(state)
    if not agent.has_room():
        return _NO_ROOM
    if cursor.steps == cursor.episode_end or state != cursor.state:
        cursor.state, cursor.episode_end = state, cursor.steps + cursor.episode_limit
        agent.begin(state)
    key = fold_in(skip(cursor.key, cursor.steps * DRAWS_PER_STEP), 1)
    action = index(agent.act(state, key))
    # An agent that planned this action before its mask was told may have planned an illegal one.
    return int(action if legal[state, action] else index(agent.policy(state, key)))


class _Reported(Environment):
    """An environment whose one step has been taken already."""

    next_state: int
    reward: float
    flags: int

    def reset(self, key: PRNGKey) -> int:
        return 0

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        return self.next_state, self.reward, self.flags & TERMINATED != 0, self.flags & TRUNCATED != 0

    def changed_legal_actions(self) -> bool:
        return self.flags & NEW_LEGAL_ACTIONS != 0


class _Decided(Wrapper):
    action: int

    def act(self, state: int, key: PRNGKey) -> int:
        return self.action


@kernel
def _learn(
    agents: TabularAgent, cursors: Records, action: int, state: int, reward: float, flags: int
) -> bool:
    """Take the step through the training loop, and say whether the agent had room for it."""
    cursor, goal = cursors[0], cursors[0].steps + 1
    play(_Reported(state, reward, flags), _Decided(one_run(agents, 0), action), cursor, goal, FOREVER)
    return bool(cursor.steps == goal)
