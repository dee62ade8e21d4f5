"""The main job: what does this advice earn, what is better, and does the advice help to learn that?"""

import logging
import math
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from headstart.advice.advice import Advice, pooled_weights
from headstart.advice.loading import sources_of
from headstart.arrays import Floats, Ints
from headstart.checks import MAX_SEED, check_number
from headstart.evaluation.evaluating import checked_policy
from headstart.evaluation.gain import Gain, measure_gain
from headstart.evaluation.rollouts import length_that_matters, roll_out
from headstart.files.writing import new_folder
from headstart.intervals import skewed_interval
from headstart.learners.catalogue import LearnerSource, learner_for
from headstart.learners.learner import Learner
from headstart.parallel.dispatching import run_jobs
from headstart.parallel.jobs import Job, split_into_jobs, worker_count
from headstart.policies.feature_policies import AdvicePolicy, FeaturePolicy
from headstart.policies.policy import Policy
from headstart.policies.states import StateReader
from headstart.problems.problem import Problem, check_problem
from headstart.progress import Progress
from headstart.runs.run import Run
from headstart.studies.cells import Cell
from headstart.studies.comparing.comparison import Comparison
from headstart.studies.comparing.findings import GUIDED, WITHOUT_ADVICE
from headstart.studies.comparing.plan import StepPlan
from headstart.studies.comparing.trials import Finalist, TrialResults, Trials, best_of
from headstart.studies.references import advice_alone, advised_policy, optimum
from headstart.studies.results import Results
from headstart.studies.runs import CellName, Runs
from headstart.studies.study import check_study_size, seed_list
from headstart.training.training import Training

_TARGET_GAP = 0.05
_RANDOM_EPISODES = 10
_LONG_SECONDS = 30


def compare(
    problem: Problem,
    advice: Any,
    *,
    learner: LearnerSource = None,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | None = None,
    seed: int = 0,
    target: float | None = None,
    max_env_steps: int | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Comparison:
    """Learn with and without the advice. Return the best policy, its gain, and whether the advice helped.

    Args:
        advice: Anything that `load_advice` takes, or a list of such sources.
        learner: A learner or its name. The default needs no tuning.
        steps: For each run. The default suits the problem and the learner; `episodes` can take its place.
        seeds: How many runs each arm gets, counting from `seed`.
        target: The value at which a run counts as having learnt. By default, within 5% of the best.
        max_env_steps: A cap on all steps of the environment, for learning and for scoring alike.
        out: A new folder to save the report, the plot and the policy in.
    """
    check_problem(problem)
    sources, chosen = sources_of(advice, problem), learner_for(problem, learner)
    sampling = 0 if chosen.runs_python else problem.choose_bins()
    cap = None if max_env_steps is None else max(max_env_steps - sampling, 1) if sampling else max_env_steps
    plan = StepPlan.of(problem, chosen, (steps, episodes), seeds, cap)
    numbers, count = seed_list(plan.seeds, seed), worker_count(workers, executor)
    check_study_size(2, len(numbers), len(plan.budget.checkpoints))
    target = None if target is None else check_number("target", target)
    folder = None if out is None else new_folder(out, problem.name)

    trials = {
        name: Trials(
            Cell(CellName(problem.name, name), Training(problem, chosen, given), plan.budget, True),
            plan,
            seed,
        )
        for name, given in ((WITHOUT_ADVICE, ()), (GUIDED, sources))
    }
    _announce(plan, chosen, count)
    outcomes = _run_arms(trials, numbers, count, executor)
    results = Results({trials[name].cell: each.runs for name, each in outcomes.items()})
    spent = sum(each.env_steps for each in outcomes.values())

    guided, unguided = (best_of(outcomes[name].finalists) for name in (GUIDED, WITHOUT_ADVICE))
    run, repeated = trials[GUIDED].rebuilt(guided)
    winner, spent = run, spent + repeated
    room = math.inf if cap is None else cap - spent
    if _is_clearly_better(unguided, guided) and (
        unguided.arrays or room >= 2 * repeated + _least_for_gain(problem)
    ):
        winner, repeated = trials[WITHOUT_ADVICE].rebuilt(unguided)
        spent, room = spent + repeated, room - repeated

    best = optimum(problem)
    if target is not None:
        good_enough = target
    else:
        at_random, taken = _random_play(problem, seed, room - _least_for_gain(problem))
        target, good_enough = _default_targets(results, best, at_random)
        spent, room = spent + taken, room - taken
    policy, gain, taken = _best_policy(problem, sources, winner, (seed + 1) % MAX_SEED, room)
    comparison = Comparison(
        results,
        run=run,
        policy=policy,
        gain=gain,
        env_steps=sampling + spent + taken,
        optimum=best,
        target=target,
        good_enough=good_enough,
    )
    if folder is not None:
        comparison.save(folder)
    return comparison


def _announce(plan: StepPlan, learner: Learner, workers: int) -> None:
    """Say what a long comparison will take, before it starts."""
    steps = plan.budget.total
    seconds = math.ceil(2 * plan.seeds / workers) * learner.usual_seconds(steps)
    if plan.budget.unit == "steps" and seconds >= _LONG_SECONDS:
        runs = f"{plan.seeds:,} runs of {steps:,} steps with the advice, and as many without"
        wait = f"roughly {math.ceil(seconds / 60):,} min, if the environment's own steps are quick"
        logging.getLogger("headstart").warning("%s: %s.", runs, wait)


def _run_arms(
    trials: dict[str, Trials], seeds: Any, workers: int, executor: Executor | None
) -> dict[str, TrialResults]:
    arm_of: dict[Job[TrialResults], str] = {}
    for name, each in trials.items():
        jobs = split_into_jobs(each.run, each.cell.training, each.cell.budget, seeds, workers)
        arm_of |= dict.fromkeys(jobs, name)
    parts: dict[str, list[TrialResults]] = {name: [] for name in trials}
    with Progress("Comparing", sum(job.size for job in arm_of)) as progress:
        run_jobs(
            list(arm_of),
            lambda job, done: parts[arm_of[job]].append(done),
            progress.advance,
            workers,
            executor,
        )
    return {
        name: TrialResults(
            Runs.gathered([part.runs for part in done]),
            [finalist for part in done for finalist in part.finalists],
            sum(part.env_steps for part in done),
        )
        for name, done in parts.items()
    }


def _is_clearly_better(finalist: Finalist, rival: Finalist) -> bool:
    gaps = finalist.gaps(rival)
    return (gaps[0] > 1e-9 * abs(rival.returns[0])) if len(gaps) == 1 else skewed_interval(gaps)[0] > 0


def _least_for_gain(problem: Problem) -> int:
    return 0 if problem.table else 4 * length_that_matters(problem)


def _best_policy(
    problem: Problem, advice: tuple[Advice, ...], winner: Run, seed: int, room: float
) -> tuple[Ints | Policy, Gain, int]:
    """The winner's policy, unless fresh episodes put it below the advice; its gain; and the steps taken."""
    advised = checked_policy(problem, advised_policy(problem, advice))
    policy = winner.policy
    gain = measure_gain(
        problem, advised, checked_policy(problem, policy), seed, max(room / 2, _least_for_gain(problem))
    )
    if gain.value >= 0:
        return policy, gain, gain.steps
    policy = _advice_first(problem, advised, advice, policy)
    if room - gain.steps < _least_for_gain(problem):
        return policy, Gain.exact(gain.before, gain.before), gain.steps
    again = measure_gain(
        problem, advised, checked_policy(problem, policy), (seed + 1) % MAX_SEED, room - gain.steps
    )
    return policy, again, gain.steps + again.steps


def _advice_first(
    problem: Problem,
    advised: Ints | Floats | FeaturePolicy,
    advice: tuple[Advice, ...],
    learnt: Ints | Policy,
) -> Ints | Policy:
    """The advice, with the learnt policy wherever that is silent."""
    if isinstance(learnt, np.ndarray) and all(source.is_tabulated for source in advice):
        weights = pooled_weights(advice, problem.legal)
        is_advised = weights[np.arange(len(learnt)), learnt] == weights.max(axis=1)
        return np.where(is_advised, learnt, weights.argmax(axis=1))
    if not isinstance(learnt, FeaturePolicy):
        return advised if isinstance(advised, AdvicePolicy) else learnt
    reader = learnt.reader if learnt.reader.advisers else StateReader.of(problem, advice)
    return AdvicePolicy(reader, learnt.uses_masks, learnt)


def _random_play(problem: Problem, seed: int, room: float) -> tuple[float, int]:
    """Its value, and the steps that it took to tell."""
    if problem.table is not None:
        return advice_alone(problem, ()).mean, 0
    if (episodes := int(min(_RANDOM_EPISODES, room / 4 / length_that_matters(problem)))) < 1:
        return -math.inf, 0
    with problem.dynamics.in_use():
        sample = roll_out(problem, checked_policy(problem, advised_policy(problem, ())), episodes, seed)
    return float(sample.discounted.mean()), sample.steps


def _default_targets(results: Results, best: float | None, at_random: float) -> tuple[float, float]:
    """The target, and the value that is 95% of the way from acting at random to the best one known.

    The target is as high as that, and within 5% of the best as well.
    """
    if best is None:
        best = max(float(results.runs(arm).value[:, -1].mean()) for arm in results.arms)
    way = max(best - at_random, 0.0) if math.isfinite(at_random) else abs(best)
    return best - _TARGET_GAP * min(abs(best), way), best - _TARGET_GAP * way
