"""Runs a study file, and writes its report."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from headstart.advice.advice import Advice
from headstart.advice.loading import load_advice, names_python_object
from headstart.errors import InputError, at_place, unknown
from headstart.files.writing import atomic, write_csv
from headstart.parallel.dask import dask_executor
from headstart.problems.loading import load_problem
from headstart.problems.problem import Problem
from headstart.studies.cells import Arm
from headstart.studies.folders.folder import locked
from headstart.studies.results import Results
from headstart.studies.study import check_study_size, seed_list, study
from headstart.studies.study_files.layout import (
    NO_ADVICE,
    AdviceTable,
    ProblemTable,
    StudyFile,
    read_study_file,
)
from headstart.studies.tuning import tune


def run_study_file(
    path: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | Sequence[int] | None = None,
    seed: int | None = None,
    discount: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
) -> Results:
    """Run the study that a TOML file describes. Arguments that are given overrule the file.

    Args:
        out: The folder for the runs, the report and its tables. By default it is
            the file's `out`, or else results/NAME for NAME.toml, so the same call always resumes.
        scheduler: The address of a Dask scheduler to run on.
    """
    path = Path(path)
    if scheduler is not None and executor is not None:
        raise InputError("give a scheduler or an executor, not both")
    given = {"steps": steps, "episodes": episodes, "seeds": seeds, "seed": seed, "discount": discount}
    given = {name: value for name, value in given.items() if value is not None}
    with at_place(path):
        file = read_study_file(path)
        numbers = seed_list(file.seeds if seeds is None else seeds, file.seed if seed is None else seed)
        check_study_size(file.count_cells(), len(numbers), 1)
        problems = {name: _problem(name, each, path.parent, discount) for name, each in file.problems.items()}
        groups = _groups_of_arms(file, problems, path.parent)
        if steps is None and episodes is None:
            steps, episodes = file.steps, file.episodes
        folder = Path(out or (path.parent / file.out if file.out else Path("results", path.stem)))
        options = {"steps": steps, "episodes": episodes, "checkpoints": file.checkpoints, "seeds": numbers}
        options |= {"evaluate": file.evaluate, "out": folder, "workers": workers}
        with nullcontext(executor) if scheduler is None else dask_executor(scheduler) as chosen:
            if file.pick_best:
                results = tune(problems, groups, executor=chosen, **options)
            else:
                arms = {name: arm for group in groups for name, arm in group.items()}
                results = study(problems, arms, executor=chosen, **options)

    flags = [word for name, value in given.items() for word in (f"--{name}", str(value))]
    with locked(folder):
        write_csv(results.summary(), folder / "summary.csv")
        write_csv(results.comparison(), folder / "comparison.csv")
        write_csv(results.advice_effects(), folder / "advice_effects.csv")
        with atomic(folder / "report.html") as draft:
            results.write_report(draft, shlex.join(["headstart", "study", str(path), *flags]))
    return results


def _beside(folder: Path, source: str) -> str:
    """A file or `file.py:factory` beside the study file, if it is there; otherwise the name may be an id."""
    file = re.sub(r"(?<=\.py):\w+$", "", source)
    return str(folder / source) if os.path.isfile(folder / file) else source  # noqa: PTH113 (never raises)


def _problem(name: str, table: ProblemTable, folder: Path, discount: float | None) -> Problem:
    with at_place(f"problems.{name}"):
        if clashes := table.options.keys() & ProblemTable.model_fields.keys():
            raise InputError(f"{clashes.pop()} belongs beside `options`, not among them")
        discount = table.discount if discount is None else discount
        source = _beside(folder, table.source or name)
        return load_problem(source, discount=discount, time_limit=table.time_limit, **table.options)


def _advice(table: AdviceTable, problems: Mapping[str, Problem], folder: Path) -> dict[str, list[Advice]]:
    sources: dict[str, Any] = (
        table.source if isinstance(table.source, dict) else dict.fromkeys(problems, table.source)
    )
    if strays := sources.keys() - problems.keys():
        raise InputError(unknown("problem", min(strays), problems))
    loaded = {}
    for name, problem in problems.items():
        if name not in sources:
            raise InputError(f"source has nothing for {name}; write {name} = [] if it has no advice")
        files = sources[name] if isinstance(sources[name], list) else [sources[name]]
        if not all(isinstance(each, str) for each in files):
            raise InputError(f"source must be a file or a list of files, not {sources[name]!r:.80}")
        loaded[name] = [
            load_advice(
                _beside(folder, each) if names_python_object(each) else folder / each,
                problem,
                kind=table.kind,
                columns=table.columns,
                encoding=table.encoding,
            )
            for each in files
        ]
    return loaded


def _groups_of_arms(file: StudyFile, problems: Mapping[str, Problem], folder: Path) -> list[dict[str, Arm]]:
    """For each learner with each advice, an arm at every point of the learner's grid."""
    advice: dict[str, Any] = {NO_ADVICE: None}
    for name, table in file.advice.items():
        with at_place(f"advice.{name}"):
            advice[name] = _advice(table, problems, folder)
    groups, taken = [], set()
    for learner_name, learner_table in file.learners.items():
        kind = _beside(folder, learner_table.kind or learner_name)
        settings = list(learner_table.model_copy(update={"kind": kind}).settings(learner_name))
        for advice_name in file.advice_names(learner_name):
            stem = learner_name if advice_name == NO_ADVICE else f"{learner_name} + {advice_name}"
            group = {}
            for label, learner in settings:
                if (name := f"{stem} ({label})" if label else stem) in taken:
                    raise InputError(f"learners.{learner_name}: the arm {name!r} comes up twice")
                taken.add(name)
                group[name] = Arm(learner, advice[advice_name])
            groups.append(group)
    return groups
