"""The main job: does this advice help this learner on this problem?"""

from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from headstart.advice.loading import sources_of
from headstart.checks import check_number
from headstart.errors import InputError
from headstart.files.writing import new_folder
from headstart.learners.catalogue import LearnerSource, as_learner
from headstart.problems.problem import Problem
from headstart.runs.run import learn
from headstart.studies.cells import Arm
from headstart.studies.comparing.comparison import Comparison
from headstart.studies.comparing.findings import GUIDED, WITHOUT_ADVICE
from headstart.studies.references import advice_alone, optimum
from headstart.studies.results import Results
from headstart.studies.study import seed_list, study
from headstart.training.budget import Budget

_CHECKPOINTS = 40
_TARGET_GAP = 0.05


def compare(
    problem: Problem,
    advice: Any,
    *,
    learner: LearnerSource = None,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int = 30,
    seed: int = 0,
    target: float | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Comparison:
    """Learn with and without the advice, on the same settings and seeds, and say whether it helped.

    Args:
        advice: Anything that `load_advice` takes, or a list of such sources.
        learner: A learner or its name. The default needs no tuning, and also audits the advice.
        steps: For each run. The default grows with the problem; `episodes` can take its place.
        seeds: How many runs each arm gets, counting from `seed`.
        target: The value at which a run counts as having learnt. By default, within 5% of the best.
        out: A new folder to save the report, the plot and the policy in.
    """
    sources, chosen = sources_of(advice, problem), as_learner(learner)
    numbers = seed_list(seeds, seed)
    if len(numbers) < 2:
        raise InputError("a comparison needs at least 2 seeds, or it can give no interval")
    target = None if target is None else check_number("target", target)
    total = Budget.of(problem, steps, episodes).total
    if total < (chosen.step_cost if episodes is None else 1):
        raise InputError("a comparison needs at least one step of learning")
    folder = None if out is None else new_folder(out, problem.name)

    # Most of what advice changes happens early, so the checkpoints start close together.
    marks = np.unique(np.ceil(total * np.linspace(0, 1, _CHECKPOINTS + 1) ** 2)).astype(np.int64).tolist()
    budget: dict[str, Any] = {"steps" if episodes is None else "episodes": total, "checkpoints": marks}
    arms = {WITHOUT_ADVICE: Arm(chosen), GUIDED: Arm(chosen, sources)}
    results = study(problem, arms, seeds=numbers, workers=workers, executor=executor, **budget)

    best = optimum(problem)
    best_seed = numbers[int(results.runs(GUIDED).value[:, -1].argmax())]
    comparison = Comparison(
        results,
        run=learn(problem, chosen, advice=sources, seed=best_seed, **budget),
        advice_alone=advice_alone(problem, sources),
        optimum=best,
        target=_default_target(problem, results, best) if target is None else target,
    )
    if folder is not None:
        comparison.save(folder)
    return comparison


def _default_target(problem: Problem, results: Results, best: float | None) -> float:
    """Within 5% of the best value known, and at least 95% of the way to it from acting at random."""
    if best is None:
        best = max(float(results.runs(arm).value[:, -1].mean()) for arm in results.arms)
    at_random = advice_alone(problem, ()).mean
    return best - _TARGET_GAP * min(abs(best), max(best - at_random, 0.0))
