"""An agent for users who own the loop. It runs the same learners as `learn`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from headstart.advice.loading import sources_of
from headstart.arrays import Floats, Ints, Record, Records
from headstart.engine.contracts import CompiledAgent, Environment
from headstart.engine.loop import DRAWS_PER_STEP, FOREVER, play
from headstart.engine.prng import PRNGKey, fold_in, skip
from headstart.engine.tabular import TabularAgent, Wrapper
from headstart.errors import InputError
from headstart.files.archive import read_archive, write_archive
from headstart.jit.batching import one_run
from headstart.jit.callbacks import Reply
from headstart.jit.compiling import index, inline, kernel, specialised
from headstart.learners.catalogue import LearnerSource, learner_for
from headstart.policies.policy import Policy
from headstart.problems.environments.interpreting import NEW_LEGAL_ACTIONS, TERMINATED, TRUNCATED, Interpreter
from headstart.problems.environments.live import LiveDynamics
from headstart.problems.environments.masks import MaskReader
from headstart.problems.loading import load_problem
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.spaces.coding import encoder_for
from headstart.storage.batches import pack, unpack
from headstart.training.batch import Batch
from headstart.training.training import Training

_NO_ROOM = -1


class Agent:
    """Call `act` for an action, take it, and tell `observe` what came of it.

    Args:
        problem: A problem, or anything that `load_problem` takes, such as a pair of an observation
            space and an action space. The agent never steps it.
        learner: A learner or its name. The default needs no tuning.
        advice: Anything that `load_advice` takes, or a list of such sources.
        max_loss: What exploring may cost, as a share of the total reward that the advice would have
            earned, at every point after the first few episodes.
    """

    def __init__(
        self,
        problem: Any,
        learner: LearnerSource = None,
        advice: Any = None,
        seed: int = 0,
        *,
        max_loss: float | None = None,
    ) -> None:
        problem = _as_problem(problem)
        chosen = learner_for(problem, learner)
        if max_loss is not None:
            if not chosen.is_default:
                raise InputError(f"only the default learners can keep to max_loss, not {chosen.name}")
            chosen = replace(cast("Any", chosen), max_loss=max_loss)
        self._attach(Training(problem, chosen, sources_of(advice, problem)).batch([seed]), NO_ACTION)

    def _attach(self, batch: Batch, chosen: int) -> None:
        self.batch, self.problem, self.learner = batch, batch.problem, batch.learner
        self._chosen, self._state = chosen, int(batch.cursors["state"][0])
        live, masks, self._needs_mask = self.problem.dynamics, None, False
        if isinstance(live, LiveDynamics) and live.uses_masks:
            masks = MaskReader(live.actions.coding)
            self._needs_mask = live.env.has_wrapper_attr("action_masks")
        self._interpreter = Interpreter(batch.states.numbering(), masks, batch.setup.legal)
        self._encode, self._is_live = encoder_for(self.problem.actions), live.is_live
        self._has_action: Any = None if self._is_live else self.problem.legal.any(axis=1).tolist()
        self._observed: tuple[Any, Reply] | None = None
        self._act = specialised(_act, batch.agents, batch.cursors, 0, 0)
        self._learn = specialised(_learn, batch.agents, batch.cursors, 0, 0, 0.0, 0)

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The action to take, exploration included. `info` may hold an action mask.

        An observation other than the one last observed starts a new episode.
        """
        batch, interpreter = self.batch, self._interpreter
        state, _, flags = self._read(observation, info)
        if not (self._is_live or self._has_action[state]):
            raise InputError(f"no action is legal at {observation!r}")
        if self._needs_mask and interpreter.mask is None and state not in interpreter.told:
            raise InputError(
                'this environment masks actions; pass {"action_mask": env.action_masks()} as info'
            )
        if self._chosen == NO_ACTION or state != self._state or flags:
            while (action := self._act(batch.agents, batch.cursors, state, flags)) == _NO_ROOM:
                batch.agents = batch.agents.grown()
            self._chosen, self._state = action, state
            if not self._is_legal(action):  # it was planned before the mask was told
                self._chosen = _best_action(cast("TabularAgent", batch.agents), batch.cursors, state)
        return interpreter.numbering.raw_action(self._chosen)

    def _read(self, observation: Any, info: dict[str, Any] | None) -> Reply:
        """What `observe` has just read is not read again, so advice is asked once for each step."""
        if not self.batch.states.are_listed:
            if self._observed and observation is self._observed[0]:
                interpreter, latest = self._interpreter, getattr(self._interpreter.numbering, "latest", None)
                mask = interpreter.masks.read(info) if interpreter.masks else None
                is_same = latest is not None and latest.features == self.problem.features.values(observation)
                if is_same and (mask is None or mask is interpreter.mask):
                    return self._observed[1]
            self._make_room()
        return self._interpreter.start(observation, info)

    def _make_room(self) -> None:
        self.batch.make_room()
        self._interpreter.legal, self._observed = self.batch.setup.legal, None

    def _is_legal(self, action: int) -> bool:
        legal, mask = self._interpreter.legal, self._interpreter.mask
        return bool(legal[self._state, action] if len(legal) else mask is None or mask[action])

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
        if action is not None and not self._is_legal(taken := self._encode(action)):
            raise InputError(f"the action {action!r} is not legal where it was taken")
        if not batch.states.are_listed:
            self._make_room()
        state, reward, flags = self._interpreter.outcome(observation, reward, terminated, truncated, info)
        if not (self._is_live or self._has_action[state]):
            flags = TERMINATED
        while not self._learn(batch.agents, batch.cursors, taken, state, reward, flags):
            batch.agents = batch.agents.grown()
        self._chosen = NO_ACTION
        self._observed = None if flags & (TERMINATED | TRUNCATED) else (observation, (state, 0.0, 0))

    @property
    def policy(self) -> Ints | Policy:
        """As for a `Run`: the recommended action index for each state, or else a `Policy`."""
        return self.batch.policy_from(self.batch.policies()[0], is_latest=True)

    @property
    def q(self) -> Floats | None:
        """States x actions of estimated values, and −∞ where an action is not legal; or else None."""
        return self.batch.listed_q()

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
        return f"<Agent {self.learner.name} on {self.problem.name}: {self.steps:,} steps>"


def load_agent(path: Path | str, problem: Any, *, advice: Any = None, learner: LearnerSource = None) -> Agent:
    """Load what `Agent.save` wrote, for the same problem. `advice` and `learner` are as for `load_run`."""
    agent, problem = object.__new__(Agent), _as_problem(problem)
    with read_archive(path, "agent") as (header, arrays):
        agent._attach(unpack(header, arrays, problem, advice, learner), header["chosen"])
    agent.batch.rewind_environments()  # those of sub-agents
    return agent


def _as_problem(given: Any) -> Problem:
    return given if isinstance(given, Problem) else load_problem(given)


@kernel
def _act(agents: CompiledAgent, cursors: Records, state: int, flags: int) -> int:
    agent, cursor, state = one_run(agents, 0), cursors[0], index(state)
    if flags & NEW_LEGAL_ACTIONS:
        agent.notice_legal_actions(state)
    if not agent.has_room():
        return _NO_ROOM
    if cursor.steps == cursor.episode_end or state != cursor.state:
        cursor.state, cursor.episode_end = state, cursor.steps + cursor.episode_limit
        agent.begin(state)
    return int(index(agent.act(state, _key_to_act(cursor))))


@kernel
def _best_action(agents: TabularAgent, cursors: Records, state: int) -> int:
    return int(index(one_run(agents, 0).policy(index(state), _key_to_act(cursors[0]))))


@inline
def _key_to_act(cursor: Record) -> PRNGKey:
    return fold_in(skip(cursor.key, cursor.steps * DRAWS_PER_STEP), 1)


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
def _learn(agents: Any, cursors: Records, action: int, state: int, reward: float, flags: int) -> bool:
    """Take the step through the training loop, and say whether the agent had room for it."""
    cursor, goal = cursors[0], cursors[0].steps + 1
    play(_Reported(state, reward, flags), _Decided(one_run(agents, 0), action), cursor, goal, FOREVER)
    return bool(cursor.steps == goal)
