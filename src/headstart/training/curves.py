"""Learning curves: what the policy at each checkpoint is worth, on the problem's own rewards."""

from typing import NamedTuple

import numpy as np

from headstart.arrays import Floats
from headstart.checks import MAX_SEED
from headstart.dynamic_programming.policy_values import start_values
from headstart.engine.prng import run_keys
from headstart.evaluation.rollouts import roll_out
from headstart.problems.problem import Problem
from headstart.problems.tables.table import Table
from headstart.progress import Advance
from headstart.training.batch import Batch, History, Policies

_FEWEST_LIVE_STEPS, _FEWEST_COMPILED_STEPS = 200, 20_000
_FEWEST_EPISODES, _MOST_EPISODES = 2, 1000


def scoring_horizon(problem: Problem) -> int | None:
    """Without a discount, a policy that never ends may be worth −∞, so curves keep to the time limit."""
    return problem.time_limit if problem.discount == 1 else None


class Scores(NamedTuple):
    values: Floats  # runs x checkpoints
    steps: int  # of the environment, that sampling them took


def score(
    batch: Batch,
    history: History,
    advance: Advance = lambda _: None,
    most_episodes: int = _MOST_EPISODES,
) -> Scores:
    """Each checkpoint's value: exact on a table, and otherwise sampled without bias.

    `advance` hears only 0, which lets it stop the work.
    """
    problem = batch.problem
    if problem.table is not None:
        return Scores(_score_exactly(problem, problem.table, history.policies, advance), 0)
    values, steps = np.empty(history.steps.shape), 0
    for run, key in enumerate(run_keys(batch.seeds, "scoring").tolist()):
        episodes = min(_episodes_to_sample(problem, history, run), most_episodes)
        for place, kept in enumerate(history.policies[run]):
            if isinstance(kept, float):  # a saved run holds the value of a policy that is the user's code
                values[run, place] = kept
                continue
            seed = (key + place) % (MAX_SEED + 1)
            sample = roll_out(problem, batch.policy_from(kept), episodes, seed, advance=lambda _: advance(0))
            values[run, place], steps = sample.discounted.mean(), steps + sample.steps
    return Scores(values, steps)


def _score_exactly(problem: Problem, table: Table, policies: Policies, advance: Advance) -> Floats:
    changed = np.ones(policies.shape[:2], np.bool_)
    changed[:, 1:] = (policies[:, 1:] != policies[:, :-1]).any(axis=2)
    distinct = policies[changed]
    values = np.empty(len(distinct))
    at_once = max(1, 2_000_000 // table.n_states)  # together, they share the cost of reading the table
    for first in range(0, len(distinct), at_once):
        some = distinct[first : first + at_once].astype(np.int64)
        found = start_values(table, some, problem.discount, scoring_horizon(problem), lambda _: advance(0))
        if (endless := ~np.isfinite(found)).any():
            limit = problem.episode_limit
            found[endless] = start_values(table, some[endless], problem.discount, limit, lambda _: advance(0))
        values[first : first + at_once] = found
        advance(0)
    curves: Floats = values[changed.cumsum() - 1].reshape(changed.shape)
    return curves


def _episodes_to_sample(problem: Problem, history: History, run: int) -> int:
    """Enough for scoring to take about as many steps as learning did."""
    steps, episodes = history.steps[run, -1], history.episodes[run, -1]
    fewest = _FEWEST_LIVE_STEPS if problem.dynamics.is_live else _FEWEST_COMPILED_STEPS
    each = max(steps / history.steps.shape[1], fewest)
    return int(np.clip(each * (episodes + 1) / max(steps, 1), _FEWEST_EPISODES, _MOST_EPISODES))
