"""Case-based decision theory (Gilboa and Schmeidler 1995), in the form of Kim and Chang (2009).

A *case* is a state, the action taken there, and the utility u of what came of it. In a state x, an
action is worth the mean utility of its cases, weighted by how similar their states are to x:

    V(x, a) = Σ σ(x, x') u / Σ σ(x, x'),  or 0 without a similar case            (eq. 3)
    ρ(x, a) = V(x, a) / Σ V(x, ·),  the chance that the action is the best       (eq. 8)

Eq. 8 needs utilities of 0 or more. Once there has been a negative one, it measures them all from
the lowest so far. An action without a similar case gets no chance either way.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from headstart.advice.cases.similarity import ROUNDING, Similarity, Tallies, check_similarity, empty_tallies
from headstart.arrays import Flags, Floats, Indices, Record, Records
from headstart.checks import check_count, check_number
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, weighted
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.jit.batching import memo, one_run, per_run, rows_of
from headstart.jit.callbacks import Callback, Reply, call
from headstart.jit.compiling import Part, inline, kernel
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem

CASE = np.dtype([("state", np.uint32), ("action", np.uint32), ("utility", np.float64)])
MAX_CASES = 100_000_000
DEFAULT_MEMORY = 10_000

Utility: TypeAlias = Literal["reward", "return"] | Callable[[float], float]
"""The step's reward, the discounted return to the episode's end, or a function of the step's reward."""

_NAMED = ("reward", "return")
_NO_STATE = -1


class Memory(Part):
    """The latest cases, first in and first out."""

    cases: Records  # a ring
    waiting: Records  # steps whose return is not known yet; there is room for 1 if that does not matter
    tallies: Tallies
    listed: Indices  # each of the agent's states, as the cases know it
    discount: float
    weights: Floats  # Σ σ for each action, in the state `now.weighed`
    values: Floats  # V, likewise
    now: Record

    def utility_of(self, reward: float) -> float:
        return reward

    def record(self, transition: Transition) -> None:
        """Make a case of a step, as soon as its utility is known."""
        state = self.listed[transition.state]
        _write(
            self.waiting[self.now.waiting],
            state,
            transition.action,
            self.utility_of(transition.reward),
        )
        self.now.waiting += 1
        if not (transition.terminated or transition.truncated or self.now.waiting == len(self.waiting)):
            return
        for place in range(self.now.waiting - 1, 0, -1):
            self.waiting[place - 1].utility += self.discount * self.waiting[place].utility
        for place in range(self.now.waiting):
            self.add(self.waiting[place])
        self.now.waiting = 0

    def add(self, case: Record) -> None:
        slot = self.cases[self.now.added % len(self.cases)]
        if self.now.added >= len(self.cases):
            self.tallies.tally(slot.state, slot.action, -1)
            self.tallies.credit(slot.state, slot.action, -slot.utility)
        _write(slot, case.state, case.action, case.utility)
        self.tallies.tally(case.state, case.action, 1)
        self.tallies.credit(case.state, case.action, case.utility)
        self.now.added += 1
        self.now.lowest, self.now.weighed = min(self.now.lowest, case.utility), _NO_STATE
        if self.now.added % len(self.cases) == 0:
            self._sum_afresh()

    def weigh(self, state: int) -> None:
        """Work out `weights` and `values` for a state."""
        if self.now.weighed == state:
            return
        weights, values = self.weights, self.values
        for action in range(len(values)):
            weights[action] = values[action] = 0.0
        self.tallies.gather(self.listed[state], weights, values)
        for action in range(len(values)):
            values[action] = values[action] / weights[action] if weights[action] > 0 else 0.0
        self.now.weighed = state

    def write_chances(self, state: int, legal: Flags, chances: Floats) -> bool:
        """Write ρ for each action, and say whether there is one. If not, all are 0."""
        self.weigh(state)
        total = 0.0
        for action in range(len(chances)):
            gain = self.values[action] - self.now.lowest
            counts = legal[action] and self.weights[action] > 0 and gain > -ROUNDING * self.now.lowest
            chances[action] = gain if counts else 0.0
            total += chances[action]
        for action in range(len(chances)):
            chances[action] /= total if total > 0 else 1.0
        return total > 0

    def write_favourites(self, state: int, legal: Flags, marks: Floats) -> bool:
        """As `write_chances`, but with 1 for the likeliest actions and 0 for the others."""
        speaks = self.write_chances(state, legal, marks)
        if speaks:
            _mark_best(marks, legal, marks)
        return speaks

    def _sum_afresh(self) -> None:
        """Taking old cases out of the sums leaves rounding errors, which must not pile up."""
        for case in self.cases:
            self.tallies.wipe(case.state, case.action)
        for case in self.cases:
            self.tallies.credit(case.state, case.action, case.utility)


class AskingMemory(Memory):
    ask: Callback

    def utility_of(self, reward: float) -> float:
        return call(self.ask, np.float64(reward).view(np.int64))[1]  # type: ignore[arg-type]


@inline
def _write(case: Record, state: int, action: int, utility: float) -> None:
    case.state, case.action, case.utility = state, action, utility


@inline
def _mark_best(values: Floats, legal: Flags, marks: Floats) -> None:
    best = -np.inf
    for action in range(len(values)):
        best = max(best, values[action] if legal[action] else -np.inf)
    for action in range(len(values)):
        marks[action] = legal[action] and values[action] >= best - ROUNDING * abs(best)


class CaseAgent(TabularAgent):
    """Takes an action of the highest V, and remembers what came of it."""

    memory: Memory
    legal: Flags
    marks: Floats  # room to work in

    def act(self, state: int, key: PRNGKey) -> int:
        self.memory.weigh(state)
        _mark_best(self.memory.values, self.legal[state], self.marks)
        return weighted(self.marks, self.legal[state], key)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.memory.record(transition)

    def policy(self, state: int, key: PRNGKey) -> int:
        return self.act(state, key)

    def q_value(self, state: int, action: int) -> float:
        self.memory.weigh(state)
        return float(self.memory.values[action])


@dataclass(frozen=True)
class Recall:
    """How cases are judged, compared and kept. `CaseBased` describes each setting."""

    similarity: Similarity = None
    utility: Utility = "reward"
    memory: int | None = None

    def __post_init__(self) -> None:
        check_similarity(self.similarity)
        if not (callable(self.utility) or (isinstance(self.utility, str) and self.utility in _NAMED)):
            raise InputError(f"utility must be 'reward', 'return' or a function, not {self.utility!r}")
        if self.memory is not None:
            object.__setattr__(self, "memory", check_count("memory", self.memory, 1, MAX_CASES))

    def memories(
        self, problem: Problem, runs: int, cases: Records, listed: Indices | None = None, coming: int = 0
    ) -> Memory:
        """A memory for each run, which starts with these checked cases. `coming` steps will fit too."""
        room = self.memory or min(max(DEFAULT_MEMORY, len(cases) + coming), MAX_CASES)
        waits = min(max(problem.episode_limit, coming), MAX_CASES) if self.utility == "return" else 1
        is_unlisted = listed is not None and not problem.can_be_listed and self.similarity is None
        states = (
            Labels.numbered("state", len(listed)) if listed is not None and is_unlisted else problem.states
        )
        memories = Memory(
            cases=per_run(np.zeros((runs, room), CASE)),
            waiting=per_run(np.zeros((runs, waits), CASE)),
            tallies=empty_tallies(self.similarity, states, problem.n_actions, runs),
            listed=np.arange(len(states), dtype=np.uint32) if listed is None else listed,
            discount=problem.discount,
            weights=per_run(np.zeros((runs, problem.n_actions))),
            values=per_run(np.zeros((runs, problem.n_actions))),
            now=memo(runs, added=0, waiting=0, lowest=0.0, weighed=_NO_STATE),
        )
        if len(cases):
            _add_all(memories, runs, np.array(cases[-room:]))
        if callable(self.utility):
            return AskingMemory(*memories, _asking(self.utility))  # type: ignore[misc, call-arg]
        return memories


def case_agent(memories: Memory, legal: Flags) -> CaseAgent:
    return CaseAgent(memories, legal, per_run(np.zeros_like(rows_of(memories.values))))


def _asking(function: Callable[[float], float]) -> Callback:
    @functools.lru_cache(2**16)
    def ask(bits: int) -> Reply:
        reward = float(np.int64(bits).view(np.float64))
        return 0, check_number(f"the utility of the reward {reward:g}", function(reward)), 0

    return Callback(ask)


@kernel
def _add_all(memories: Memory, runs: int, cases: Records) -> None:
    for run in range(runs):
        for case in cases:
            one_run(memories, run).add(case)
