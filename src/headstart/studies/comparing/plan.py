"""How a comparison spends its steps: on learning, on the curves, on picking a policy and on its gain."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from headstart.checks import check_count
from headstart.errors import InputError
from headstart.evaluation.rollouts import length_that_matters
from headstart.learners.learner import Learner
from headstart.problems.problem import Problem
from headstart.training.budget import Budget

_CHECKPOINTS, _PYTHON_CHECKPOINTS = 40, 16  # a policy in plain Python is slow to score
_FEWEST_SEEDS = 2
_LEAST_EPISODES = 2  # of each policy, wherever policies are compared

# Under a cap, learning takes at most half by default. The rest is shared out so:
_CURVES, _SELECTION = 0.35, 0.3


@dataclass(frozen=True)
class StepPlan:
    """The runs of each arm, and how far each is scored.

    Attributes:
        curve_episodes: At most, for each checkpoint.
        selection_steps: At most, for each run's final policy.
    """

    budget: Budget
    seeds: int
    curve_episodes: int = 10**9
    selection_steps: float = math.inf

    @classmethod
    def of(
        cls,
        problem: Problem,
        learner: Learner,
        length: tuple[int | None, int | None],
        seeds: int | None,
        cap: int | None,
    ) -> Self:
        """`length` is the user's steps and episodes. What they leave open shrinks to fit under the `cap`."""
        steps, episodes = length
        asked = Budget.of(learner.usual_steps(problem), steps, episodes)
        count = learner.usual_seeds(problem) if seeds is None else check_count("seeds", seeds, 1)
        if count < _FEWEST_SEEDS:
            raise InputError("a comparison needs at least 2 seeds, or it can give no interval")
        if asked.total < (learner.step_cost if episodes is None else 1):
            raise InputError("a comparison needs at least one step of learning")
        most = _PYTHON_CHECKPOINTS if learner.runs_python else _CHECKPOINTS
        if cap is None:
            return cls(_with_checkpoints(asked, asked.total, most), count)

        cap, total = check_count("max_env_steps", cap), asked.total
        per_unit = 1 if episodes is None else problem.episode_limit * learner.step_cost
        episode = 0 if problem.table else length_that_matters(problem)
        if seeds is None:
            fitting = cap // max(4 * total * per_unit, math.ceil(4 * _LEAST_EPISODES * episode / _SELECTION))
            count = int(np.clip(fitting, _FEWEST_SEEDS, count))
        if length == (None, None):
            total = max(min(total, cap // (4 * count + 2)), learner.step_cost)
        runs = 2 * count
        learning = (runs + 1) * total * per_unit  # the best run may have to be done again
        scoring = math.ceil(runs * _LEAST_EPISODES * episode / _SELECTION)
        if cap < learning + scoring:
            raise InputError(
                f"max_env_steps is {cap:,}, but {runs} runs may need {learning:,} steps to learn, and "
                f"{scoring:,} to be scored; raise it, or ask for fewer steps or seeds"
            )
        if not episode:
            return cls(_with_checkpoints(asked, total, most), count)
        spare = (cap - learning) / runs
        checkpoints = min(int(_CURVES * spare / episode) - 1, most)
        curve_episodes = int(_CURVES * spare / episode / (checkpoints + 1))
        return cls(_with_checkpoints(asked, total, checkpoints), count, curve_episodes, _SELECTION * spare)


def _with_checkpoints(budget: Budget, total: int, count: int) -> Budget:
    """Most of what advice changes happens early, so the checkpoints start close together."""
    marks = np.unique(np.ceil(total * np.linspace(0, 1, count + 1) ** 2))
    return Budget(budget.unit, tuple(marks.astype(np.int64).tolist()))
