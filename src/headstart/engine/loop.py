"""The training loop. Every learner, sub-agent, rollout and sampled evaluation goes through `play`."""

import time
from typing import TypeVar

import numpy as np

from headstart.arrays import Keys, Record, Records
from headstart.engine.batching import one_run
from headstart.engine.compiling import index, inline, kernel
from headstart.engine.luck import fork
from headstart.engine.roles import Agent, Step, World
from headstart.progress import Advance

AnyAgent = TypeVar("AnyAgent", bound=Agent)

FOREVER = 2**62

_CURSOR = np.dtype(
    [
        ("key", np.uint64),  # of the run's random stream
        ("episode_limit", np.int64),
        ("state", np.int64),
        ("age", np.int64),  # steps into the episode; 0 between episodes
        ("steps", np.int64),
        ("episodes", np.int64),  # finished ones
        ("truncations", np.int64),  # finished ones that were cut short
        ("score", np.float64),  # summed over all steps
    ]
)
_DRAWS_PER_STEP = 4
_CHUNK_SECONDS = 0.05  # Ctrl-C waits for compiled code, so Python gets control back this often


def new_cursors(keys: Keys, episode_limit: int) -> Records:
    """Where each run stands before its first step."""
    cursors = np.zeros(len(keys), _CURSOR)
    cursors["key"], cursors["episode_limit"] = keys, episode_limit
    return cursors


@inline
def play(world: World, agent: Agent, cursor: Record, until_steps: int, until_episodes: int) -> None:
    """Take one run on from its cursor, until it has this many steps or episodes, or is out of room."""
    key, limit = cursor.key, cursor.episode_limit
    state, age, steps, score = index(cursor.state), cursor.age, cursor.steps, cursor.score
    while steps < until_steps and agent.has_room():
        draw = steps * _DRAWS_PER_STEP
        if age == 0:
            if cursor.episodes >= until_episodes:
                break
            state = index(world.reset(fork(key, draw)))
            if world.changed_legal_actions():
                agent.notice_legal_actions(state)
            agent.begin(state)

        action = index(agent.act(state, fork(key, draw + 1)))
        next_state, reward, terminated, truncated = world.step(state, action, fork(key, draw + 2))
        next_state = index(next_state)
        steps, age, score = steps + 1, age + 1, score + world.score(reward)
        truncated = (truncated or age >= limit) and not terminated
        if world.changed_legal_actions():
            agent.notice_legal_actions(next_state)
        agent.learn(Step(state, action, reward, next_state, terminated, truncated), fork(key, draw + 3))

        state = next_state
        if terminated or truncated:
            cursor.episodes += 1
            cursor.truncations += truncated
            age = 0
    cursor.state, cursor.age, cursor.steps, cursor.score = state, age, steps, score


@kernel
def _play_chunk(
    worlds: World, agents: Agent, cursors: Records, first: int, steps: int, episodes: int, allowance: int
) -> tuple[int, int, int, bool]:
    """Play runs in turn for `allowance` steps in all.

    Returns the first unfinished run, the steps taken, the episodes ended, and whether it is out of room.
    """
    taken = ended = 0
    for run in range(first, len(cursors)):
        agent, cursor = one_run(agents, run), cursors[run]
        before, episodes_before = cursor.steps, cursor.episodes
        play(one_run(worlds, run), agent, cursor, min(steps, before + allowance - taken), episodes)
        taken, ended = taken + cursor.steps - before, ended + cursor.episodes - episodes_before
        if cursor.steps < steps and cursor.episodes < episodes:
            return run, taken, ended, not agent.has_room()
    return len(cursors), taken, ended, False


class Pacer:
    """Plays batches in chunks, which it sizes by the speed that it measures."""

    def __init__(self) -> None:
        self._allowance = 16

    def play(
        self,
        worlds: World,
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
        while run < len(cursors):
            began = time.perf_counter()
            run, taken, ended, full = _play_chunk(
                worlds, agents, cursors, run, steps, episodes, self._allowance
            )
            seconds = max(time.perf_counter() - began, 1e-7)
            if taken == self._allowance or seconds > _CHUNK_SECONDS:
                self._allowance = max(int(taken * min(_CHUNK_SECONDS / seconds, 16)), 1)
            if full:
                agents = agents.grown()
            advance(taken if episodes == FOREVER else ended)
        return agents
