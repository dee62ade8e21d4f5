"""How learning changes with the strength of a prior: the question of Kim, Lee and Kim, for any problem."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from headstart.advice.advice import Advice
from headstart.advice.loading import sources_of
from headstart.arrays import Floats, Ints
from headstart.checks import check_count, check_number
from headstart.dynamic_programming.solving import solve
from headstart.engine.loop import Pacer, new_cursors
from headstart.errors import InputError, unknown
from headstart.evaluation.evaluating import evaluate
from headstart.guidance.prior import QPrior
from headstart.jit.batching import rows_of
from headstart.learners.catalogue import learner_for
from headstart.learners.learner import Learner
from headstart.learners.temporal_difference import TDLearner
from headstart.parallel.dispatching import run_jobs
from headstart.parallel.jobs import Job, split_into_jobs, worker_count
from headstart.problems.problem import NO_ACTION, Problem
from headstart.progress import Advance, Progress
from headstart.studies.statistics import ROUNDING
from headstart.studies.study import seed_list
from headstart.studies.sweeping.greedy_evaluation import (
    LONGEST_ROUTE,
    GreedilyEvaluated,
    Greedy,
    GreedyEvaluation,
    Notes,
    new_notes,
)
from headstart.studies.sweeping.results import Sweep
from headstart.training.budget import Budget
from headstart.training.training import Training

_MOST_RETURNS = 2**27  # a gigabyte
_NOISY_WINDOW = 100
_NOISY_SHORTFALL = 0.05  # of the way from the best return down to a random policy's


def sweep(
    problem: Problem,
    advice: Any,
    strengths: Iterable[float] = (0, 0.1, 1, 10),
    *,
    learner: Learner | str = "q-learning",
    episodes: int = 1000,
    seeds: int | Sequence[int] = 30,
    target: float | None = None,
    window: int | None = None,
    plays: int = 10,
    ties: Literal["random", "first"] = "random",
    workers: int | None = None,
) -> Sweep:
    """Learn from a Q-table prior at each strength, with a greedy rollout after every episode.

    Args:
        advice: Anything that `load_advice` takes, or a list of such sources.
        learner: A temporal-difference learner. `QPrior(strength)` takes the place of its guidance.
        target: The episode return at which a run has learnt. Where nothing is left to chance, the
            default is the optimal policy's. Elsewhere it is 95% of the way from a random policy's
            to that, or without a table to the best strength's final mean.
        window: How many rollouts in a row must average the target: 1, or 100 where chance plays a part.
        plays: How many greedy episodes each run plays at the end, to show its tendency.
        ties: Which of several best actions a greedy episode takes.
    """
    sources, base = sources_of(advice, problem), learner_for(problem, learner)
    if not sources:
        raise InputError("a sweep needs advice, whose strength it varies")
    if not isinstance(base, TDLearner):
        raise InputError(f"a sweep needs a learner with a Q-table, such as QLearning(), not {base!r}")
    if ties not in ("random", "first"):
        raise InputError(unknown("way to break ties", ties, ("random", "first")))
    levels, numbers = _checked_strengths(strengths), seed_list(seeds)
    episodes, plays = check_count("episodes", episodes), check_count("plays", plays)
    _check_memory(problem, len(levels), len(numbers), episodes + plays)
    certain = _is_deterministic(problem)
    usual_window = 1 if certain else min(_NOISY_WINDOW, episodes)
    window = usual_window if window is None else check_count("window", window, 1, episodes)
    target = None if target is None else check_number("target", target)

    evaluated = {
        k: GreedilyEvaluated(replace(base, guidance=QPrior(k)), episodes, ties == "random") for k in levels
    }
    runs, returns, choices = _run_all(problem, evaluated, sources, plays, numbers, worker_count(workers))
    if target is None:
        target = _usual_target(problem, runs, certain)
    runs.insert(2, "reached", np.concatenate([_first_success(each, target, window) for each in returns]))
    return Sweep(problem, levels, target, window, runs, returns, choices)


@dataclass(frozen=True)
class _Outcome:
    columns: dict[str, Any]
    returns: Floats
    choices: Ints


def _run_all(
    problem: Problem,
    learners: dict[float, GreedilyEvaluated],
    advice: tuple[Advice, ...],
    plays: int,
    seeds: Sequence[int],
    workers: int,
) -> tuple[pd.DataFrame, Floats, Ints]:
    """The `runs`, `returns` and `choices` of a `Sweep`."""
    strengths, episodes = list(learners), next(iter(learners.values())).episodes
    budget = Budget.of(0, episodes=episodes, checkpoints=1)
    places: dict[Job[_Outcome], tuple[int, int]] = {}  # each job's strength, and its first run there
    for level, learner in enumerate(learners.values()):
        training, first = Training(problem, learner, advice), 0
        for job in split_into_jobs(partial(_run, training, plays), training, budget, seeds, workers):
            places[job], first = (level, first), first + len(job.seeds)

    returns = np.empty((len(strengths), len(seeds), episodes))
    choices, frames = np.zeros((len(strengths), *problem.shape), np.int64), {}

    def keep(job: Job[_Outcome], outcome: _Outcome) -> None:
        level, first = places[job]
        returns[level, first : first + len(job.seeds)] = outcome.returns
        choices[level] += outcome.choices
        frames[job] = pd.DataFrame({"strength": strengths[level], "seed": job.seeds, **outcome.columns})

    with Progress("Sweeping", returns.size) as progress:
        run_jobs(list(places), keep, progress.advance, workers)
    return pd.concat([frames[job] for job in places], ignore_index=True), returns, choices


def _run(training: Training, plays: int, seeds: Sequence[int], advance: Advance) -> _Outcome:
    problem, learner = training.problem, cast("GreedilyEvaluated", training.learner)
    with training.isolated() as isolated:
        batch = isolated.batch(seeds)
        batch.train("episodes", learner.episodes, advance)
    batch.make_room(plays)
    evaluation = cast("GreedyEvaluation", batch.agents)

    final = new_notes(batch.setup, plays)
    greedy = Greedy(evaluation.inner, evaluation.legal, evaluation.random_ties, final)
    cursors = new_cursors(batch.setup.keys("final plays"), problem.episode_limit)
    Pacer().play(evaluation.environment, greedy, cursors, episodes=plays, advance=lambda _: advance(0))
    choices = np.zeros(problem.shape, np.int64)
    np.add.at(choices, batch.states.listed_indices(), final.choices)

    learning = batch.cursors["steps"] * learner.learner.step_cost
    columns = {
        **(_routes(problem, evaluation.notes) if _is_deterministic(problem) else {}),
        "final_return": rows_of(final.returns).mean(axis=1),
        "final_variance": rows_of(final.returns).var(axis=1),
        "steps": learning + rows_of(evaluation.cursor)["steps"] + cursors["steps"],
    }
    return _Outcome(columns, rows_of(evaluation.notes.returns), choices)


def _routes(problem: Problem, notes: Notes) -> dict[str, Any]:
    """Each run's last route, and since when it has kept to it. One that never ends is no route."""
    names = [problem.actions.text(action) for action in range(problem.n_actions)]
    initials = [name[:1].upper() for name in names]
    words, gap = (initials, "") if len(set(filter(str.isalpha, initials))) == len(names) else (names, ", ")
    now = rows_of(notes.now)
    routes = [
        gap.join(words[action] for action in actions[: min(length, LONGEST_ROUTE)].tolist())
        + ("…" if length > LONGEST_ROUTE else "")
        for actions, length in zip(rows_of(notes.route), now["last_length"], strict=True)
    ]
    return {
        "settled": np.where(now["ended"], now["same_since"], np.nan),
        "route": pd.Series(routes, dtype="str").where(now["ended"]),
    }


def _first_success(returns: Floats, target: float, window: int) -> Floats:
    """For each run, the first episode, from 1, that closes a window of rollouts which meets the target."""
    means = returns
    if window > 1:
        totals = np.pad(returns, ((0, 0), (1, 0))).cumsum(axis=1)
        means = (totals[:, window:] - totals[:, :-window]) / window
    met = means >= target - ROUNDING * abs(target)
    return np.where(met.any(axis=1), met.argmax(axis=1) + window, np.nan)


def _usual_target(problem: Problem, runs: pd.DataFrame, certain: bool) -> float:
    limited = replace(problem, time_limit=problem.episode_limit)
    if problem.table is None:
        best = float(runs.groupby("strength")["final_return"].mean().max())
    else:
        best = evaluate(limited, solve(problem).policy).episode_return
    if certain:
        return best
    at_random = evaluate(limited, np.full(problem.n_states, NO_ACTION)).episode_return
    return best - _NOISY_SHORTFALL * abs(best - at_random)


def _is_deterministic(problem: Problem) -> bool:
    table = problem.table
    return table is not None and np.count_nonzero(table.start) == 1 and bool((table.probability == 1).all())


def _checked_strengths(strengths: Iterable[float]) -> tuple[float, ...]:
    given = strengths if isinstance(strengths, Iterable) else ()
    levels = tuple(check_number("a strength", strength) for strength in given)
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"strengths must be a list of different numbers, not {strengths!r}")
    return levels


def _check_memory(problem: Problem, strengths: int, seeds: int, episodes: int) -> None:
    if strengths * (seeds * episodes + problem.n_states * problem.n_actions) > _MOST_RETURNS:
        size = f"{strengths:,} strengths x {seeds:,} seeds x {episodes:,} episodes"
        raise InputError(f"the results of {size} would take over 1 GB; ask for fewer")
