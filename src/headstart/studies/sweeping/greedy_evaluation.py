"""Follows learning closely: after every episode, the agent plays a greedy one and learns nothing from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Flags, Floats, Ints, Record
from headstart.engine.contracts import Environment, Transition
from headstart.engine.loop import FOREVER, new_cursors, play
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.engine.tabular import NO_GREEDY_ACTION, TabularAgent, Wrapper
from headstart.guidance.setup import Setup
from headstart.jit.batching import memo, per_run
from headstart.jit.compiling import Part, index
from headstart.learners.learner import Learner

LONGEST_ROUTE = 1000  # actions; later ones still tell routes apart, but are not kept


class Notes(Part):
    """What greedy episodes leave behind."""

    returns: Floats  # one for each episode
    choices: Ints  # states x actions: how often each was taken, by all runs together
    route: NDArray[np.int16]  # the actions of the latest episode
    now: Record

    def add(self, transition: Transition) -> None:
        now = self.now
        self.choices[transition.state, transition.action] += 1
        self.route[min(now.length, LONGEST_ROUTE)] = transition.action
        now.length, now.earned = now.length + 1, now.earned + transition.reward
        now.digest = fold_in(now.digest, transition.action + 1)
        if transition.terminated or transition.truncated:
            self.returns[now.episodes] = now.earned
            now.episodes += 1
            if now.digest != now.last_digest:
                now.same_since = now.episodes
            now.last_digest, now.last_length, now.ended = now.digest, now.length, transition.terminated
            now.digest, now.length, now.earned = 0, 0, 0.0


def new_notes(setup: Setup, episodes: int) -> Notes:
    """Room for this many episodes of each run."""
    zero = np.uint64(0)
    counts = dict.fromkeys(("episodes", "length", "last_length", "same_since"), 0)
    return Notes(
        returns=per_run(np.zeros((setup.runs, episodes))),
        choices=np.zeros(setup.shape, np.int64),
        route=per_run(np.zeros((setup.runs, LONGEST_ROUTE + 1), np.int16)),
        now=memo(setup.runs, **counts, earned=0.0, digest=zero, last_digest=zero, ended=False),
    )


class Greedy(TabularAgent):
    """Takes the action that another agent values most."""

    learner: TabularAgent
    legal: Flags
    random_ties: bool
    notes: Notes

    def act(self, state: int, key: PRNGKey) -> int:
        best = self.learner.greedy_action(state)
        if best != NO_GREEDY_ACTION and self.legal[state, best]:
            return index(best)
        best_value, ties = -np.inf, 0
        for action in range(self.legal.shape[1]):
            if self.legal[state, action]:
                value = self.learner.q_value(state, index(action))
                if ties == 0 or value > best_value:
                    best, best_value, ties = action, value, 1
                elif self.random_ties and value == best_value:
                    ties += 1
                    best = action if below(fold_in(key, action), ties) == 0 else best
        return index(best)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.notes.add(transition)


class GreedyEvaluation(Wrapper):
    environment: Environment  # of its own, so that the learner's is not disturbed
    legal: Flags
    random_ties: bool
    cursor: Record
    notes: Notes

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.inner.learn(transition, key)
        if transition.terminated or transition.truncated:
            self.inner.update_policy()
            greedy = Greedy(self.inner, self.legal, self.random_ties, self.notes)
            play(self.environment, greedy, self.cursor, FOREVER, self.cursor.episodes + 1)


@dataclass(frozen=True)
class GreedilyEvaluated(Learner):
    """A learner with a greedy rollout after each episode. It must not be trained past `episodes`."""

    learner: Learner
    episodes: int
    random_ties: bool

    def agent(self, setup: Setup) -> GreedyEvaluation:
        keys = setup.keys("greedy rollouts")
        environment, legal = setup.states.environment(
            keys, independent=True, steps=setup.problem.episode_limit
        )
        cursors = per_run(new_cursors(keys, setup.problem.episode_limit))
        notes = new_notes(setup, self.episodes)
        return GreedyEvaluation(
            self.learner.tabular_agent(setup), environment, legal, self.random_ties, cursors, notes
        )
