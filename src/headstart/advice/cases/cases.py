"""Remembered cases as advice. The equations are in `memory`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice, normalised
from headstart.advice.cases.memory import CASE, Memory, Recall, Utility, case_agent
from headstart.advice.cases.similarity import Similarity
from headstart.arrays import Flags, Floats, Indices, Ints, Records
from headstart.checks import check_count, check_seed
from headstart.engine.contracts import Transition
from headstart.engine.loop import Pacer, new_cursors
from headstart.engine.prng import run_keys
from headstart.errors import InputError
from headstart.jit.batching import one_run, rows_of
from headstart.jit.compiling import index, kernel
from headstart.problems.problem import Problem
from headstart.progress import Progress

if TYPE_CHECKING:
    from headstart.files.sheet import Columns, Source

NO_CASES = np.zeros(0, CASE)

_STATES_AT_ONCE = 256


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cases(Advice):
    """Advice to do what went best in similar states. Get it from `from_play` or `from_log`.

    Attributes:
        recall: The similarity, the utility and the size of the memory.
        records: The `state`, `action` and `utility` of each case, oldest first.
        values: States x actions: the weighted mean utility V, and NaN without a similar case.
        chances: States x actions: the chance ρ that each is the best; a row of zeros where silent.
    """

    recall: Recall = field(default_factory=Recall)
    records: Records
    values: Floats
    chances: Floats

    @classmethod
    def from_play(
        cls,
        problem: Problem,
        steps: int,
        *,
        similarity: Similarity = None,
        utility: Utility = "reward",
        memory: int | None = None,
        seed: int = 0,
    ) -> Self:
        """The cases from so many steps of `CaseBased`, whose settings these are. By default all are kept."""
        recall, steps = Recall(similarity, utility, memory), check_count("steps", steps, 0)
        seeds = [check_seed(seed)]
        environment, legal = problem.dynamics.environment(run_keys(seeds, "cases' world"))
        agent = case_agent(recall.memories(problem, 1, NO_CASES, coming=steps), legal)
        cursors = new_cursors(run_keys(seeds, "cases' steps"), problem.episode_limit)
        with problem.dynamics.in_use(), Progress("Gathering cases", steps) as progress:
            Pacer().play(environment, agent, cursors, steps=steps, advance=progress.advance)
        return cls._of("cases", recall, agent.memory, problem)

    @classmethod
    def from_log(
        cls,
        source: "Source",
        problem: Problem,
        *,
        similarity: Similarity = None,
        utility: Utility = "reward",
        memory: int | None = None,
        columns: "Columns | None" = None,
        encoding: str | None = None,
    ) -> Self:
        """Cases from a file or DataFrame with a state, an action and a reward in each row.

        The settings are those of `CaseBased`. By default all cases are kept. For the utility "return",
        the log must mark its episodes.
        """
        from headstart.advice.demonstrations import logged_choices
        from headstart.files.closing import without_closing_rows
        from headstart.files.sheet import read_sheet

        sheet = without_closing_rows(
            read_sheet(source, columns=columns, expected=problem.states.columns, encoding=encoding)
        )
        log, state, action, *_ = logged_choices(sheet, problem)
        if log.reward is None:
            raise sheet.lacks("reward")
        if utility == "return" and not log.episodes.are_marked:
            raise sheet.lacks("episode")
        sheet.refuse(~problem.legal[state, action], "the action is not legal in this state")
        recall = Recall(similarity, utility, memory)
        memories = recall.memories(problem, 1, NO_CASES, coming=len(sheet))
        ends = np.append(log.starts_episode[log.order][1:], True)
        _replay(memories, state[log.order], action[log.order], log.reward[log.order], ends)
        name = "cases" if isinstance(source, pd.DataFrame) else Path(source).name
        return cls._of(name, recall, memories, problem)

    @classmethod
    def _of(cls, name: str, recall: Recall, memories: Memory, problem: Problem) -> Self:
        values, chances, favourites = (np.zeros(problem.shape) for _ in range(3))
        legal = np.array(problem.legal)
        with Progress("Weighing cases", problem.n_states) as progress:
            for first in range(0, problem.n_states, _STATES_AT_ONCE):
                _weigh(memories, first, legal, values, chances, favourites)
                progress.advance(_STATES_AT_ONCE)
        ring, added = rows_of(memories.cases)[0], int(rows_of(memories.now)["added"][0])
        records = ring[np.arange(max(added - len(ring), 0), added) % len(ring)]
        return cls(
            name, normalised(favourites), recall=recall, records=records, values=values, chances=chances
        )

    def check_fits(self, problem: Problem) -> None:
        super().check_fits(problem)
        state, action = self.records["state"], self.records["action"]
        inside = self.records.dtype == CASE and (state < problem.n_states) & (action < problem.n_actions)
        if not np.all(inside) or self.chances.shape != problem.shape:
            raise InputError(f"{self.name}: its cases are from another problem")

    def __repr__(self) -> str:
        return f"<Advice {self.name}: {len(self.records):,} cases>"


def growing_memories(advice: tuple[Advice, ...], problem: Problem, runs: int, listed: Indices) -> Memory:
    """A copy of the advised cases for each run, to which it adds its own steps."""
    match advice:
        case (Cases() as cases,):
            return cases.recall.memories(problem, runs, cases.records, listed)
    raise InputError("to update cases, give one Cases as the advice; Cases.from_play(problem, 0) is empty")


@kernel
def _replay(memories: Memory, state: Ints, action: Ints, reward: Floats, ends: Flags) -> None:
    for row in range(len(state)):
        one_run(memories, 0).record(
            Transition(state[row], action[row], reward[row], state[row], ends[row], False)
        )


@kernel
def _weigh(
    memories: Memory, first: int, legal: Flags, values: Floats, chances: Floats, favourites: Floats
) -> None:
    memory = one_run(memories, 0)
    for state in range(first, min(first + _STATES_AT_ONCE, len(legal))):
        memory.write_chances(index(state), legal[state], chances[state])
        memory.write_favourites(index(state), legal[state], favourites[state])
        for action, value in enumerate(memory.values):
            values[state, action] = value if memory.weights[action] > 0 else np.nan
