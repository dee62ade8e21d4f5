"""The training loop. Every learner, sub-agent, rollout and sampled evaluation goes through `play`."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from headstart.arrays import Keys, Record, Records
from headstart.engine.contracts import CompiledAgent, Environment, Transition
from headstart.engine.prng import fold_in, skip
from headstart.jit.batching import one_run
from headstart.jit.compiling import index, inline, kernel, specialised
from headstart.jit.intrinsics import rarely
from headstart.progress import Advance

AnyAgent = TypeVar("AnyAgent", bound=CompiledAgent)

FOREVER = 2**62

_CURSOR = np.dtype(
    [
        ("key", np.uint64),  # of the run's random stream
        ("episode_limit", np.int64),
        ("state", np.int64),
        ("episode_end", np.int64),  # the step at which time runs out; equal to `steps` between episodes
        ("steps", np.int64),
        ("episodes", np.int64),  # finished ones
        ("truncations", np.int64),  # finished ones that were cut short
        ("score", np.float64),  # summed over all steps
    ]
)
DRAWS_PER_STEP = 4
_CHUNK_SECONDS = 0.05  # Ctrl-C waits for compiled code, so Python gets control back this often


def new_cursors(keys: Keys, episode_limit: int) -> Records:
    """Where each run stands before its first step."""
    cursors = np.zeros(len(keys), _CURSOR)
    cursors["key"], cursors["episode_limit"] = keys, episode_limit
    return cursors


@inline
def play(
    env: Environment, agent: CompiledAgent, cursor: Record, until_steps: int, until_episodes: int
) -> None:
    """Take one run on from its cursor, until it has this many steps or episodes, or is out of room."""
    state, steps, score = index(cursor.state), cursor.steps, cursor.score
    while steps < until_steps and agent.has_room():
        if steps == cursor.episode_end:
            if cursor.episodes >= until_episodes:
                break
            state = index(env.reset(fold_in(cursor.key, steps * DRAWS_PER_STEP)))
            cursor.episode_end = steps + cursor.episode_limit
            if env.changed_legal_actions():
                agent.notice_legal_actions(state)
            agent.begin(state)

        episode_end = cursor.episode_end
        pause, stream = min(until_steps, episode_end), skip(cursor.key, steps * DRAWS_PER_STEP)
        while True:
            action = index(agent.act(state, fold_in(stream, 1)))
            next_state, reward, terminated, truncated = env.step(state, action, fold_in(stream, 2))
            next_state, steps, score = index(next_state), steps + 1, score + env.score(reward)
            if env.changed_legal_actions():
                agent.notice_legal_actions(next_state)
            cut_short = (truncated or steps == episode_end) and not terminated
            agent.learn(
                Transition(state, action, reward, next_state, terminated, cut_short), fold_in(stream, 3)
            )
            state, stream = next_state, skip(stream, DRAWS_PER_STEP)
            if rarely(terminated or truncated or steps == pause or not agent.has_room()):
                break

        if terminated or truncated or steps == episode_end:
            cursor.episode_end = steps
            cursor.episodes += 1
            cursor.truncations += not terminated
    cursor.state, cursor.steps, cursor.score = state, steps, score


@kernel
def _play_chunk(
    envs: Environment,
    agents: CompiledAgent,
    cursors: Records,
    first: int,
    steps: int,
    episodes: int,
    allowance: int,
) -> tuple[int, int, int, bool]:
    """Play runs in turn for `allowance` steps in all.

    Returns the first unfinished run, the steps taken, the episodes ended, and whether it is out of room.
    """
    taken = ended = 0
    for run in range(first, len(cursors)):
        agent, cursor = one_run(agents, run), cursors[run]
        before, episodes_before = cursor.steps, cursor.episodes
        play(one_run(envs, run), agent, cursor, min(steps, before + allowance - taken), episodes)
        taken, ended = taken + cursor.steps - before, ended + cursor.episodes - episodes_before
        if cursor.steps < steps and cursor.episodes < episodes:
            return run, taken, ended, not agent.has_room()
    return len(cursors), taken, ended, False


class Pacer:
    """Plays one batch in chunks, which it sizes by the speed that it measures."""

    def __init__(self) -> None:
        self._allowance = 16
        self._play_chunk: Callable[..., tuple[int, int, int, bool]] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Pacer, ()  # machine code cannot go to another process, and the pace changes no result

    def play(
        self,
        envs: Environment,
        agents: AnyAgent,
        cursors: Records,
        *,
        steps: int = FOREVER,
        episodes: int = FOREVER,
        advance: Advance = lambda _: None,
    ) -> AnyAgent:
        """Play every run up to one of these totals, telling `advance` how many more are done.

        Returns the agents, which are new objects if they had to grow.
        """
        run = 0
        if self._play_chunk is None:
            self._play_chunk = specialised(_play_chunk, envs, agents, cursors, run, FOREVER, FOREVER, 1)
        while run < len(cursors):
            began = time.perf_counter()
            run, taken, ended, full = self._play_chunk(
                envs, agents, cursors, run, steps, episodes, self._allowance
            )
            seconds = max(time.perf_counter() - began, 1e-7)
            if taken == self._allowance or seconds > _CHUNK_SECONDS:
                self._allowance = max(int(taken * min(_CHUNK_SECONDS / seconds, 16)), 1)
            if full:
                agents = agents.grown()
            advance(taken if episodes == FOREVER else ended)
        return agents
