"""Runs arms on problems, for many seeds."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from headstart.advice.loading import sources_of
from headstart.checks import MAX_SEEDS, check_count
from headstart.errors import InputError
from headstart.learners.catalogue import as_learner
from headstart.problems.problem import Problem
from headstart.progress import Progress
from headstart.studies.cells import Arm, Cell, Runs
from headstart.studies.results import Results
from headstart.training.budget import DEFAULT_CHECKPOINTS, Budget
from headstart.training.workers import in_threads, split_seeds, worker_count

__all__ = ["Arm", "seed_list", "study"]


def study(
    problem: Problem | Mapping[str, Problem],
    arms: Mapping[str, Arm],
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | Sequence[int] = 30,
    seed: int = 0,
    checkpoints: int | Sequence[int] = DEFAULT_CHECKPOINTS,
    evaluate: bool = True,
    out: str | Path | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Results:
    """Run every arm once for each seed. The run with seed k is the one that `learn` gives for it."""
    if out is not None or executor is not None:
        raise NotImplementedError
    problems = problem if isinstance(problem, Mapping) else {problem.name: problem}
    numbers = seed_list(seeds, seed)
    cells = [
        Cell(
            title,
            name,
            each,
            as_learner(arm.learner),
            sources_of(arm.advice, each),
            Budget.of(each, steps, episodes, checkpoints),
            evaluate,
        )
        for title, each in problems.items()
        for name, arm in arms.items()
    ]
    count = 1 if any(cell.problem.dynamics.is_live for cell in cells) else worker_count(workers)
    jobs = [(cell, some) for cell in cells for some in split_seeds(cell.problem, numbers, count)]
    parts: dict[Cell, list[Runs]] = {cell: [] for cell in cells}
    with Progress("Studying", sum(cell.budget.total for cell in cells) * len(numbers)) as progress:
        done = in_threads(lambda job: job[0].run(job[1], progress.advance), jobs, count)
        for (cell, _), runs in zip(jobs, done, strict=True):
            parts[cell].append(runs)
    return Results({cell: Runs.joined(found) for cell, found in parts.items()})


def seed_list(seeds: int | Sequence[int], first: int = 0) -> Sequence[int]:
    """Check the user's seeds: how many to count from `first`, or the seeds themselves."""
    if isinstance(seeds, str) or not isinstance(seeds, Sequence | np.ndarray):
        count = check_count("seeds", seeds, 1, MAX_SEEDS)
        first = check_count("seed", first, 0, 2**63 - count)
        return range(first, first + count)
    check_count("the number of seeds", len(seeds), 1, MAX_SEEDS)
    numbers = [check_count("a seed", each, 0, 2**63 - 1) for each in seeds]
    if len(set(numbers)) < len(numbers):
        raise InputError("a seed is listed twice; the same run would count as two")
    return numbers
