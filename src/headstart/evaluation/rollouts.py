"""Plays a fixed policy through the training loop, and records each episode's return."""

import math
from dataclasses import dataclass

import numpy as np

from headstart.arrays import Flags, Floats, Ints, Record, Records
from headstart.engine.contracts import CompiledAgent, Transition
from headstart.engine.loop import Pacer, new_cursors
from headstart.engine.prng import PRNGKey, any_of, run_keys, weighted
from headstart.jit.batching import memo
from headstart.problems.problem import NO_ACTION, Problem
from headstart.progress import Advance

_EPISODE = np.dtype([("discounted", np.float64), ("plain", np.float64)])
_NEGLIGIBLE_WEIGHT = 1e-6


class Following(CompiledAgent):
    actions: Ints  # NO_ACTION where the policy draws from `chances`
    chances: Floats  # no rows if it never does
    legal: Flags
    discount: float
    time_limit: int
    episodes: Records
    now: Record

    def begin(self, state: int) -> None:
        self.now.episode, self.now.age, self.now.weight = self.now.episode + 1, 0, 1.0

    def act(self, state: int, key: PRNGKey) -> int:
        action = self.actions[state]
        if action != NO_ACTION and self.legal[state, action]:
            return int(action)
        if len(self.chances) == 0:
            return any_of(self.legal[state], key)
        return weighted(self.chances[state], self.legal[state], key)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        episode = self.episodes[self.now.episode]
        episode.discounted += self.now.weight * transition.reward
        episode.plain += transition.reward if self.now.age < self.time_limit else 0.0
        self.now.age += 1
        self.now.weight *= self.discount if self.now.weight > 1e-300 else 0.0


@dataclass(frozen=True)
class Rollouts:
    discounted: Floats  # each episode's return
    plain: Floats  # the same without discount, within the time limit
    steps: int
    truncations: int
    score: float  # for each episode, on average


def roll_out(
    problem: Problem,
    policy: Ints | Floats,
    episodes: int,
    seed: int,
    *,
    horizon: int | None = None,
    advance: Advance = lambda _: None,
) -> Rollouts:
    """Play a checked policy. Where its action is not legal, a random legal one stands in."""
    keys = run_keys([seed], "rollouts")
    environment, legal = problem.dynamics.environment(keys)
    is_random = policy.ndim == 2
    agent = Following(
        actions=np.full(problem.n_states, NO_ACTION) if is_random else np.array(policy, np.int64),
        chances=np.array(policy, np.float64, order="C") if is_random else np.empty((0, 0)),
        legal=legal,
        discount=problem.discount,
        time_limit=horizon or problem.episode_limit,
        episodes=np.zeros(episodes, _EPISODE),
        now=memo(1, episode=-1, age=0, weight=1.0),
    )
    cursors = new_cursors(keys, horizon or _length_that_matters(problem))
    Pacer().play(environment, agent, cursors, episodes=episodes, advance=advance)
    steps, truncations, score = cursors[0][["steps", "truncations", "score"]].item()
    return Rollouts(
        agent.episodes["discounted"], agent.episodes["plain"], steps, truncations, score / episodes
    )


def _length_that_matters(problem: Problem) -> int:
    """A time limit is no ending, so play goes on until the discount makes the rest negligible.

    A live environment is the user's own, and is never stepped past its time limit.
    """
    if problem.discount == 1 or (problem.time_limit and problem.dynamics.is_live):
        return problem.episode_limit
    foresight = math.ceil(math.log(_NEGLIGIBLE_WEIGHT) / math.log(max(problem.discount, _NEGLIGIBLE_WEIGHT)))
    return max(min(foresight, 1_000_000), problem.time_limit or 1000)
