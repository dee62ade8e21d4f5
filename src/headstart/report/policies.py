"""The picture of a policy that suits its problem."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from headstart.advice.loading import sources_of
from headstart.errors import InputError
from headstart.problems.problem import NO_ACTION, Problem, check_problem
from headstart.report.heat_maps import plot_action_values
from headstart.report.maps import MapLayout, plot_arrows
from headstart.report.marks import AdviceMarks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_policy(
    problem: Problem, policy: ArrayLike, q: ArrayLike, advice: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Arrows over a heat map of values on a grid; elsewhere a heat map of states against actions.

    Args:
        policy: An action index for each state, or −1.
        q: States x actions of values.
        advice: Any source, or a list of them. Marks show where it stands, and where it is overruled.
    """
    check_problem(problem)
    actions, values = np.asarray(policy), np.asarray(q, np.float64)
    if actions.shape != problem.shape[:1] or values.shape != problem.shape:
        needed = f"{problem.shape[:1]} and {problem.shape}"
        raise InputError(f"the policy and q have shapes {actions.shape} and {values.shape}, not {needed}")
    if not np.isin(actions, np.arange(NO_ACTION, problem.n_actions)).all():
        raise InputError(f"the policy must hold action indices from 0 to {problem.n_actions - 1}, or -1")
    actions = np.where(problem.legal.any(axis=1), actions, NO_ACTION).astype(np.int64)
    if (actions == NO_ACTION).all():
        raise InputError("the policy takes no action in any state, so there is nothing to draw")
    tabulated = [source for source in sources_of(advice, problem) if source.is_tabulated]
    marks = AdviceMarks.of(tabulated, problem.legal, actions, values)
    if layout := MapLayout.of(problem):
        return plot_arrows(problem, layout, actions, values, marks, ax)
    return plot_action_values(problem, actions, values, marks, ax)
