"""A potential from other learners and an expert (Chang 2006; Kim and Chang 2009, eq. 5 to 8).

While the base agent learns, so do m sub-agents. Each votes for its best actions, and the expert
gives each action a chance ρ of being the best. The base agent's rewards are shaped by

    Φ(x) = Σ_a θ(x, a) · the sub-agents' mean Q(x, a)                    (eq. 6)
    θ(x, a) = the action's share of the votes · ρ(x, a)                  (eq. 7)

As printed, θ does not sum to 1, which shrinks Φ by about the number of actions. So by default θ is
scaled to sum to 1, and the votes alone decide where the expert backs none of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from headstart.advice.advice import Advice, normalised
from headstart.advice.cases.cases import Cases, growing_memories
from headstart.advice.cases.memory import Memory
from headstart.arrays import Flags, Floats
from headstart.checks import check_count
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, fold_in
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.guidance.guidance import Guidance
from headstart.guidance.setup import Setup
from headstart.guidance.shaping import Potential, Shaped
from headstart.jit.batching import per_run
from headstart.jit.compiling import Part
from headstart.learners.ensemble.sub_agents import Ballot, Team, team
from headstart.learners.learner import Learner

MAX_SUB_AGENTS = 1000


class Expert(Part):
    chances: Floats  # ρ, which is the same for all legal actions where the expert is silent

    def row_for(self, state: int) -> int:
        """The row of `chances` that holds this state's."""
        return state

    def follow(self, transition: Transition) -> None:
        """The base agent has taken a step."""


class LearningExpert(Expert):
    """Its `chances` have one row, which each query overwrites."""

    memory: Memory
    legal: Flags

    def row_for(self, state: int) -> int:
        chances, legal = self.chances[0], self.legal[state]
        if not self.memory.write_chances(state, legal, chances):
            share = 1 / legal.sum()
            for action in range(len(chances)):
                chances[action] = share * legal[action]
        return 0

    def follow(self, transition: Transition) -> None:
        self.memory.record(transition)


class EnsemblePotential(Potential):
    team: Team
    expert: Expert
    share: float  # 1 / m
    normalise: bool

    def at(self, state: int) -> float:
        chances = self.expert.chances[self.expert.row_for(state)]
        ballot = self.team.vote(state, self.team, chances, Ballot(0.0, 0.0, 0.0, 0.0))
        if not self.normalise:
            return self.share * ballot.backed_value / ballot.votes
        if ballot.backing > 0:
            return self.share * ballot.backed_value / ballot.backing
        return self.share * ballot.value / ballot.votes

    def follow(self, transition: Transition, key: PRNGKey) -> None:
        self.team.play()
        self.expert.follow(transition)

    def has_room(self) -> bool:
        return self.team.has_room()

    def grown(self) -> Potential:
        return self._replace(team=self.team.grown())


_learn_shaped = Shaped.learn  # compiled code has no `super`


class ShapedByEnsemble(Shaped):
    potential: EnsemblePotential

    def begin(self, state: int) -> None:
        self.inner.begin(state)
        self.potential.team.begin(state)

    def notice_legal_actions(self, state: int) -> None:
        self.inner.notice_legal_actions(state)
        self.potential.team.notice_legal_actions(state)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.potential.team.observe(transition, fold_in(key, 8))
        _learn_shaped(self, transition, key)


@dataclass(frozen=True)
class Ensemble(Guidance):
    """Shapes rewards with what other learners have found so far. The advice, if any, is the expert.

    Advice that gives only state values backs no action, so it is passed on to the sub-agents.

    Args:
        learners: The sub-agents, of any tabular kinds. Each takes one step for each of the base agent's.
        shared_steps: Whether they learn from the base agent's steps. If not, each plays its own
            copy of the problem, and those steps count towards the budget.
        normalise: Whether θ is scaled to sum to 1. False gives eq. 7 as printed.
        update_cases: Whether the advice, which must be `Cases`, takes in the base agent's steps.
    """

    learners: Sequence[Learner]
    shared_steps: bool = False
    normalise: bool = True
    update_cases: bool = False

    def __post_init__(self) -> None:
        given = self.learners
        if not (isinstance(given, list | tuple) and all(isinstance(each, Learner) for each in given)):
            raise InputError(f"Ensemble takes a list of learners, such as [QLearning()] * 2, not {given!r}")
        check_count("the number of sub-agents", len(given), 1, MAX_SUB_AGENTS)
        object.__setattr__(self, "learners", tuple(given))
        for name in ("shared_steps", "normalise", "update_cases"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"Ensemble's {name} must be True or False, not {getattr(self, name)!r}")

    def wrap(self, agent: TabularAgent, setup: Setup) -> TabularAgent:
        values = tuple(
            each for each in setup.advice if each.outline.preference is None and each.outline.q is None
        )
        sub_agents = team(self.learners, replace(setup, advice=values), shared_steps=self.shared_steps)
        potential = EnsemblePotential(sub_agents, self._expert(setup), 1 / len(self.learners), self.normalise)
        return ShapedByEnsemble(agent, potential, setup.problem.discount)

    @property
    def extra_steps(self) -> int:
        return sum(learner.step_cost - self.shared_steps for learner in self.learners)

    def _expert(self, setup: Setup) -> Expert:
        if self.update_cases:
            row = per_run(np.zeros((setup.runs, 1, setup.problem.n_actions)))
            memories = growing_memories(
                setup.advice, setup.problem, setup.runs, setup.states.listed_indices()
            )
            return LearningExpert(row, memories, setup.legal)
        return Expert(setup.tabulate(_chances))


def _chances(advice: tuple[Advice, ...], legal: Flags) -> Floats:
    pooled = np.zeros(legal.shape)
    for source in advice:
        pooled += source.chances if isinstance(source, Cases) else source.action_weights(legal)
    return normalised(np.where(pooled.any(axis=1, keepdims=True), pooled, legal))
