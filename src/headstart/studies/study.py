"""Runs arms on problems, for many seeds."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from headstart.checks import MAX_SEEDS, check_count, check_seed
from headstart.errors import InputError
from headstart.parallel.dispatching import run_jobs
from headstart.parallel.jobs import Job, split_into_jobs, worker_count
from headstart.problems.problem import Problem
from headstart.progress import Progress
from headstart.studies.cells import Arm, Cell, cells_of, learners_of
from headstart.studies.results import Results
from headstart.studies.runs import CellName, Runs
from headstart.training.budget import DEFAULT_CHECKPOINTS, Budget

MAX_CELLS = 10_000  # problems x arms
MAX_ROWS = 50_000_000  # problems x arms x seeds x checkpoints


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
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Results:
    """Run every arm once for each seed. The run with seed k is the one that `learn` gives for it.

    Args:
        problem: A problem, or a dict of them by name.
        arms: The arms by name. The first is the baseline of comparisons.
        steps: For each run. By default, those of the runs in `out`, or else the fewest that suit an arm.
        seeds: How many, counted from `seed`; or the seeds themselves.
        checkpoints: How many points each curve has after the start, or where they are.
        evaluate: If false, no policy is kept or scored, and the curves' values are NaN. Tables and
            plots then show the score earned while learning.
        out: A folder that keeps the results. Runs that it already holds are not done again.
        workers: How many cores to use; all by default. With an executor, how many it has.
        executor: Any `concurrent.futures.Executor`, to run on in place of this machine's cores.
    """
    problems = _named(problem if isinstance(problem, Mapping) else _only(problem), Problem, "problem")
    arms, numbers = _named(arms, Arm, "arms"), seed_list(seeds, seed)
    learners = learners_of(problems, arms)
    usual = {
        name: min(each.usual_steps(problems[name]) for each in learners[name].values()) for name in problems
    }
    if out is not None and steps is None and episodes is None:
        from headstart.studies.folders.folder import stored_steps

        usual |= stored_steps(Path(out))
    budgets = {name: Budget.of(usual[name], steps, episodes, checkpoints) for name in problems}
    marks = max(len(budget.checkpoints) for budget in budgets.values())
    check_study_size(len(problems) * len(arms), len(numbers), marks)
    count = worker_count(workers, executor)
    cells = cells_of(problems, arms, learners, budgets, bool(evaluate))

    parts: dict[CellName, list[Runs]] = defaultdict(list)
    if out is None:
        _fill(cells, numbers, parts, lambda key, runs: parts[key].append(runs), count, executor)
    else:
        from headstart.studies.folders.folder import open_folder

        with open_folder(Path(out), cells, numbers) as folder:
            parts = folder.parts
            _fill(cells, numbers, parts, folder.keep, count, executor)
    wanted = np.array(numbers, np.int64)
    runs = {cell: Runs.gathered(parts.pop(cell.key), wanted) for cell in cells}
    return Results(runs, None if out is None else Path(out))


def seed_list(seeds: int | Sequence[int], first: int = 0) -> Sequence[int]:
    """Check the user's seeds: how many to count from `first`, or the seeds themselves."""
    if isinstance(seeds, str) or not isinstance(seeds, Sequence | np.ndarray):
        count = check_count("seeds", seeds, 1, MAX_SEEDS)
        first = check_seed(first, spare=count - 1)
        return range(first, first + count)
    check_count("the number of seeds", len(seeds), 1, MAX_SEEDS)
    numbers = [check_seed(each) for each in seeds]
    if len(set(numbers)) < len(numbers):
        raise InputError("a seed is listed twice; the same run would count as two")
    return numbers


def check_study_size(cells: int, seeds: int, checkpoints: int) -> None:
    """Refuse a study that is too large, before any memory is taken for it."""
    if cells > MAX_CELLS:
        raise InputError(f"the study has {cells:,} problems x arms; headstart takes up to {MAX_CELLS:,}")
    if (rows := cells * seeds * checkpoints) > MAX_ROWS:
        what = f"{rows:,} rows (problems x arms x seeds x checkpoints)"
        raise InputError(f"the results would have {what}; headstart takes up to {MAX_ROWS:,}")


def _fill(
    cells: Sequence[Cell],
    seeds: Sequence[int],
    parts: Mapping[CellName, list[Runs]],
    keep: Callable[[CellName, Runs], object],
    workers: int,
    executor: Executor | None,
) -> None:
    """Do the runs that `parts` lacks."""
    key_of: dict[Job[Runs], CellName] = {}
    for cell in cells:
        done = {seed for part in parts[cell.key] for seed in part.seed.tolist()}
        if missing := [seed for seed in seeds if seed not in done] if done else seeds:
            jobs = split_into_jobs(cell.run, cell.training, cell.budget, missing, workers)
            key_of |= dict.fromkeys(jobs, cell.key)
    with Progress("Studying", sum(job.size for job in key_of)) as progress:
        run_jobs(list(key_of), lambda job, runs: keep(key_of[job], runs), progress.advance, workers, executor)


def _only(problem: object) -> dict[str, Problem]:
    if not isinstance(problem, Problem):
        hint = "run_study_file runs a file" if str(problem).endswith(".toml") else "load_problem gives one"
        raise InputError(f"a study needs a Problem, not {problem!r:.80}; {hint}")
    return {problem.name: problem}


def _named(given: object, kind: type, what: str) -> dict[str, Any]:
    if not (isinstance(given, Mapping) and given):
        raise InputError(f"{what} must be a dict with at least one {kind.__name__}, not {given!r:.80}")
    for name, each in given.items():
        if not isinstance(each, kind):
            raise InputError(f"{what}[{name!r}] must be of type {kind.__name__}, not {each!r:.80}")
    named = {str(name): each for name, each in given.items()}
    if len(named) < len(given):
        raise InputError(f"two names in {what} are spelt the same")
    return named
