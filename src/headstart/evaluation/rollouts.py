"""Plays a fixed policy through the training loop, and records each episode's return."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from headstart.arrays import Flags, Floats, Ints, Keys, Record, Records
from headstart.engine.contracts import CompiledAgent, Environment, Transition
from headstart.engine.loop import Pacer, new_cursors
from headstart.engine.prng import PRNGKey, any_of, run_keys, weighted
from headstart.jit.batching import memo, rows_of, shared_fields
from headstart.jit.callbacks import Callback, Reply, call
from headstart.policies.feature_policies import FeaturePolicy
from headstart.policies.policy import Policy
from headstart.problems.problem import NO_ACTION, Problem
from headstart.progress import Advance

_EPISODE = np.dtype([("discounted", np.float64), ("plain", np.float64)])
_NEGLIGIBLE_WEIGHT = 1e-6


class Recording(CompiledAgent):
    discount: float
    time_limit: int
    episodes: Records
    now: Record

    def begin(self, state: int) -> None:
        self.now.episode, self.now.age, self.now.weight = self.now.episode + 1, 0, 1.0

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        episode = self.episodes[self.now.episode]
        episode.discounted += self.now.weight * transition.reward
        episode.plain += transition.reward if self.now.age < self.time_limit else 0.0
        self.now.age += 1
        self.now.weight *= self.discount if self.now.weight > 1e-300 else 0.0


class FollowingArrays(Recording):
    actions: Ints  # NO_ACTION where the policy draws from `chances`
    chances: Floats  # no rows if it never does
    legal: Flags

    def act(self, state: int, key: PRNGKey) -> int:
        action = self.actions[state]
        if action != NO_ACTION and self.legal[state, action]:
            return int(action)
        if len(self.chances) == 0:
            return any_of(self.legal[state], key)
        return weighted(self.chances[state], self.legal[state], key)


class FollowingPython(Recording):
    choose: Callback  # takes a random number and the state, as the two halves of one

    def act(self, state: int, key: PRNGKey) -> int:
        return call(self.choose, int(key >> np.uint64(33)) * 2**32 + state)[0]


@dataclass(frozen=True)
class Rollouts:
    discounted: Floats  # each episode's return
    plain: Floats  # the same without discount, within the time limit
    steps: int
    truncations: int
    score: float  # for each episode, on average


def roll_out(
    problem: Problem,
    policy: Ints | Floats | Policy,
    episodes: int,
    seed: int,
    *,
    horizon: int | None = None,
    advance: Advance = lambda _: None,
) -> Rollouts:
    """Play a checked policy. Where it is silent, or its action is not legal, a random legal one stands in."""
    keys, returns = run_keys([seed], "rollouts"), np.zeros(episodes, _EPISODE)
    environment, agent = _players(problem, policy, keys, returns, horizon)
    cursors = new_cursors(keys, horizon or length_that_matters(problem))
    Pacer().play(environment, agent, cursors, episodes=episodes, advance=advance)
    steps, truncations, score = cursors[0][["steps", "truncations", "score"]].item()
    return Rollouts(returns["discounted"], returns["plain"], steps, truncations, score / episodes)


def roll_out_together(
    problem: Problem,
    policies: Sequence[Ints | Floats | Policy],
    seed: int,
    is_enough: Callable[[int, int], bool],
    advance: Advance = lambda _: None,
) -> list[Rollouts]:
    """Play policies on common random numbers: episode k starts from the same seed for each of them.

    It stops once `is_enough(episodes of each, steps of all)`, and tells `advance` the steps as it goes.
    """
    root, latest = run_keys([seed], "paired rollouts"), np.zeros(1, _EPISODE)
    players = [(*_players(problem, policy, root, latest, None), Pacer()) for policy in policies]
    for environment, *_ in players:
        for driver in shared_fields(environment):
            if hasattr(driver, "calls_between_seeds"):
                driver.calls_between_seeds = 0
    rows: list[list[tuple[float, ...]]] = [[] for _ in policies]
    length, steps = length_that_matters(problem), 0
    while not is_enough(len(rows[0]), steps):
        keys = run_keys(root + np.uint64(len(rows[0])), "episode")
        for (environment, agent, pacer), own in zip(players, rows, strict=True):
            cursors, latest[0], rows_of(agent.now)["episode"] = new_cursors(keys, length), (0, 0), -1
            pacer.play(environment, agent, cursors, episodes=1, advance=lambda _: advance(0))
            own.append((*latest[0].item(), *cursors[0][["steps", "truncations", "score"]].item()))
            steps += int(cursors["steps"][0])
            advance(int(cursors["steps"][0]))
    return [_gathered(own) for own in rows]


def _gathered(episodes: list[tuple[float, ...]]) -> Rollouts:
    discounted, plain, steps, truncations, scores = np.array(episodes).reshape(-1, 5).T
    score = scores.sum() / max(len(episodes), 1)
    return Rollouts(discounted, plain, int(steps.sum()), int(truncations.sum()), score)


def _players(
    problem: Problem, policy: Ints | Floats | Policy, keys: Keys, returns: Records, horizon: int | None
) -> tuple[Environment, Recording]:
    now = memo(1, episode=-1, age=0, weight=1.0)
    recording = problem.discount, horizon or problem.episode_limit, returns, now
    if not isinstance(policy, np.ndarray):
        environment, choose = _with_python(problem, cast("FeaturePolicy", policy), keys)
        return environment, FollowingPython(*recording, choose)
    environment, legal = problem.dynamics.environment(keys)
    is_random = policy.ndim == 2
    actions = np.full(len(policy), NO_ACTION) if is_random else np.array(policy, np.int64)
    chances = np.array(policy, np.float64, order="C") if is_random else np.empty((0, 0))
    return environment, FollowingArrays(*recording, actions, chances, legal)


def _with_python(problem: Problem, policy: FeaturePolicy, keys: Keys) -> tuple[Environment, Callback]:
    from headstart.states.raw import RawStates

    states = RawStates(problem, policy.reader, keeps_observations=False)

    def choose(halves: int) -> Reply:
        state, uniform = states.current(halves & 0xFFFFFFFF), (halves >> 32) / 2**31
        if (action := policy.choose(state, uniform)) == NO_ACTION:
            legal = np.flatnonzero(state.legal)
            action = int(legal[int(uniform * len(legal))])
        return action, 0.0, 0

    return states.environment(keys)[0], Callback(choose)


def length_that_matters(problem: Problem) -> int:
    """A time limit is no ending, so play goes on until the discount makes the rest negligible.

    A live environment is the user's own, and is never stepped past its time limit.
    """
    if problem.discount == 1 or (problem.time_limit and problem.dynamics.is_live):
        return problem.episode_limit
    foresight = math.ceil(math.log(_NEGLIGIBLE_WEIGHT) / math.log(max(problem.discount, _NEGLIGIBLE_WEIGHT)))
    return max(min(foresight, 1_000_000), problem.time_limit or 1000)
