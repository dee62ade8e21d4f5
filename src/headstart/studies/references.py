"""The levels that learning curves are read against, on the curves' own scale."""

import numpy as np

from headstart.advice.advice import Advice, pooled_values, pooled_weights
from headstart.arrays import Floats
from headstart.dynamic_programming.solving import solve
from headstart.errors import InputError
from headstart.evaluation.evaluating import Evaluation, evaluate
from headstart.policies.feature_policies import AdvicePolicy
from headstart.policies.states import StateReader
from headstart.problems.problem import Problem
from headstart.problems.tables.table import Table
from headstart.studies.statistics import Estimate
from headstart.training.curves import scoring_horizon


def optimum(problem: Problem) -> float | None:
    """The best value that any policy has, if the problem has a table and that value is finite."""
    if problem.table is None:
        return None
    try:
        best = solve(problem, horizon=scoring_horizon(problem)).value
    except InputError:  # without a discount, some policy may gain without limit
        return None
    return best if np.isfinite(best) else None


def advice_alone(problem: Problem, sources: tuple[Advice, ...]) -> Estimate:
    """The value of following the advice, and of acting at random where it is silent."""
    found = _evaluate_as_curves_do(problem, advised_policy(problem, sources))
    return Estimate(found.value, *found.interval)


def advised_policy(problem: Problem, sources: tuple[Advice, ...]) -> Floats | AdvicePolicy:
    """Silent where the advice is."""
    if problem.dynamics.is_live:
        return AdvicePolicy(StateReader.of(problem, sources), problem.uses_masks)
    weights = pooled_weights(sources, problem.legal)
    if problem.table is None or all(source.state_values(problem.legal) is None for source in sources):
        return weights
    values = pooled_values(sources, problem.legal)
    ahead = _one_step_ahead(problem.table, problem.discount, values).action_weights(problem.legal)
    return np.where(weights.any(axis=1, keepdims=True), weights, ahead)


def _evaluate_as_curves_do(problem: Problem, policy: object) -> Evaluation:
    """`evaluate`, but within the episode limit where the value would otherwise be infinite."""
    found = evaluate(problem, policy, horizon=scoring_horizon(problem))
    return found if np.isfinite(found.value) else evaluate(problem, policy, horizon=problem.episode_limit)


def _one_step_ahead(table: Table, discount: float, values: Floats) -> Advice:
    """State values name no action, but a table shows which action leads to the best of them."""
    worth = table.reward + discount * values[table.next_state] * ~table.done
    q = np.bincount(table.pair, table.probability * worth, table.legal.size)
    return Advice(q=q.reshape(table.legal.shape).astype(np.float64))
