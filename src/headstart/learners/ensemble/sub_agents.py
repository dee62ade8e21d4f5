"""An ensemble's sub-agents, held so that compiled code can loop over them.

Sub-agents with the same settings form a *group*: a batch within each run, so their number costs no
compiling. Groups of different kinds are joined in pairs, into one `Team`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from headstart.arrays import Flags, Floats, Keys, Records
from headstart.engine.contracts import Environment, Transition
from headstart.engine.loop import FOREVER, new_cursors, play
from headstart.engine.prng import PRNGKey, fold_in, run_keys
from headstart.engine.tabular import NO_GREEDY_ACTION, TabularAgent
from headstart.guidance.setup import Setup
from headstart.jit.batching import flattened, nested, one_run, per_run
from headstart.jit.compiling import Part, index
from headstart.learners.learner import Learner


class Ballot(NamedTuple):
    """Sums over the votes in a state. Each sub-agent votes for each of its best actions."""

    votes: float
    value: float  # of the action, summed over all sub-agents
    backing: float  # the expert's probability of the action
    backed_value: float  # the product of those two


class Team(Part):
    def total(self, state: int, action: int) -> float:
        """The sum of the members' estimates."""
        raise NotImplementedError

    def vote(self, state: int, everyone: "Team", expert: Floats, ballot: Ballot) -> Ballot:
        """The ballot with the members' votes added. `expert` has a probability for each action."""
        raise NotImplementedError

    def begin(self, state: int) -> None:
        """The base agent starts an episode."""

    def notice_legal_actions(self, state: int) -> None:
        """The base agent's legal actions have changed."""

    def observe(self, transition: Transition, key: PRNGKey) -> None:
        """The base agent has taken a step, and has yet to learn from it."""

    def play(self) -> None:
        """The base agent has learnt from a step."""

    def has_room(self) -> bool:
        raise NotImplementedError

    def grown(self) -> Self:
        raise NotImplementedError


class Group(Team):
    agents: TabularAgent
    members: tuple[int, ...]  # a tuple, so that their number is known to the compiler
    legal: Flags

    def total(self, state: int, action: int) -> float:
        total = 0.0
        for member in range(len(self.members)):
            total += one_run(self.agents, member).q_value(state, action)
        return total

    def vote(self, state: int, everyone: Team, expert: Floats, ballot: Ballot) -> Ballot:
        for member in range(len(self.members)):
            agent = one_run(self.agents, member)
            greedy_action = index(agent.greedy_action(state))
            if greedy_action != NO_GREEDY_ACTION:
                ballot = self._count(ballot, everyone.total(state, greedy_action), expert[greedy_action])
                continue
            best = -np.inf
            for action in range(len(expert)):
                if self.legal[state, action]:
                    best = max(best, agent.q_value(state, index(action)))
            for action in range(len(expert)):
                if self.legal[state, action] and agent.q_value(state, index(action)) == best:
                    ballot = self._count(ballot, everyone.total(state, index(action)), expert[action])
        return ballot

    def _count(self, ballot: Ballot, value: float, backing: float) -> Ballot:
        votes, values, backings, backed_values = ballot
        return Ballot(votes + 1, values + value, backings + backing, backed_values + backing * value)

    def has_room(self) -> bool:
        room = True
        for member in range(len(self.members)):
            room &= one_run(self.agents, member).has_room()
        return room

    def grown(self) -> Self:
        return self._replace(agents=nested(flattened(self.agents).grown(), len(self.members)))


class Players(Group):
    """Each plays its own copy of the problem."""

    environments: Environment
    cursors: Records

    def play(self) -> None:
        for member in range(len(self.members)):
            cursor = self.cursors[member]
            play(
                one_run(self.environments, member),
                one_run(self.agents, member),
                cursor,
                cursor.steps + 1,
                FOREVER,
            )


class Observers(Group):
    """Each learns from the base agent's steps, and first, so that a step's shaping already reflects it."""

    def begin(self, state: int) -> None:
        for member in range(len(self.members)):
            one_run(self.agents, member).begin(state)

    def notice_legal_actions(self, state: int) -> None:
        for member in range(len(self.members)):
            one_run(self.agents, member).notice_legal_actions(state)

    def observe(self, transition: Transition, key: PRNGKey) -> None:
        for member in range(len(self.members)):
            one_run(self.agents, member).learn(transition, fold_in(key, member))


class Pair(Team):
    left: Team
    right: Team

    def total(self, state: int, action: int) -> float:
        return self.left.total(state, action) + self.right.total(state, action)

    def vote(self, state: int, everyone: Team, expert: Floats, ballot: Ballot) -> Ballot:
        return self.right.vote(state, everyone, expert, self.left.vote(state, everyone, expert, ballot))

    def begin(self, state: int) -> None:
        self.left.begin(state)
        self.right.begin(state)

    def notice_legal_actions(self, state: int) -> None:
        self.left.notice_legal_actions(state)
        self.right.notice_legal_actions(state)

    def observe(self, transition: Transition, key: PRNGKey) -> None:
        self.left.observe(transition, fold_in(key, 0))
        self.right.observe(transition, fold_in(key, 1))

    def play(self) -> None:
        self.left.play()
        self.right.play()

    def has_room(self) -> bool:
        return self.left.has_room() and self.right.has_room()

    def grown(self) -> Self:
        left, right = self.left.grown(), self.right.grown()
        return self._replace(left=left, right=right)


def team(learners: Sequence[Learner], setup: Setup, *, shared_steps: bool) -> Team:
    """Fresh sub-agents for each run. Each has its own random numbers."""
    alone = setup.problem.dynamics.is_live and not shared_steps  # a live environment serves one agent
    sizes = Counter(place if alone else learners.index(each) for place, each in enumerate(learners))
    return _joined(
        [_group(learners[first], first, size, setup, shared_steps) for first, size in sizes.items()]
    )


def _group(learner: Learner, number: int, size: int, setup: Setup, shared_steps: bool) -> Group:
    keys = [setup.keys(f"sub-agent {number}.{member}") for member in range(size)]
    seeds: Keys = np.stack(keys, axis=1).ravel() >> np.uint64(1)
    own = replace(setup, seeds=seeds)
    if shared_steps:
        return Observers(nested(learner.tabular_agent(own), size), tuple(range(size)), own.legal)
    environments, legal = setup.states.environment(run_keys(seeds, "world"), independent=True)
    agents = learner.tabular_agent(replace(own, legal=legal))
    cursors = new_cursors(own.keys("steps"), setup.problem.episode_limit).reshape(setup.runs, size)
    return Players(
        nested(agents, size), tuple(range(size)), legal, nested(environments, size), per_run(cursors)
    )


def _joined(teams: Sequence[Team]) -> Team:
    half = len(teams) // 2
    return Pair(_joined(teams[:half]), _joined(teams[half:])) if half else teams[0]
