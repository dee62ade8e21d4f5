"""States against actions, for problems that have no map. Large ones show a selection, and say so."""

from typing import TYPE_CHECKING, Any

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.problems.labels import Labels
from headstart.problems.problem import Problem
from headstart.report.drawing import axes, label_font, plain_text
from headstart.report.marks import AdviceMarks, add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STATES, _MOST_ACTIONS = 40, 24
_LONGEST_TICK = 36


def plot_choices(problem: Problem, counts: Ints, ax: "Axes | None" = None) -> "Axes":
    """Each action's share of the visits to each state, from states x actions of counts."""
    visits = counts.sum(axis=1)
    states = _most(visits, _MOST_STATES)
    actions = _most(counts.sum(axis=0), _MOST_ACTIONS)
    shares = counts[np.ix_(states, actions)] / np.where(visits > 0, visits, np.nan)[states, None]
    ax = _heat_map(problem, states, actions, shares, ax, "share of choices", cmap="Blues", vmin=0, vmax=1)
    if len(states) < problem.n_states:
        ax.set_xlabel(f"the {len(states)} most visited of {problem.n_states:,} states")
    return ax


def plot_action_values(
    problem: Problem, policy: Ints, q: Floats, marks: AdviceMarks, ax: "Axes | None"
) -> "Axes":
    """How far each action's value falls short of the best, with the policy and the advice marked."""
    acting = np.flatnonzero(policy >= 0)
    states = _telling_states(acting, marks)
    marked = marks.layers["overruled"][states] | (policy[states, None] == np.arange(problem.n_actions))
    actions = _most(marked.sum(axis=0), _MOST_ACTIONS)
    shown = np.ix_(states, actions)
    values = np.where(np.isfinite(q[states]), q[states], np.nan)
    shortfall = (np.fmax.reduce(values, axis=1, keepdims=True) - values)[:, actions]
    ax = _heat_map(problem, states, actions, shortfall, ax, "value below the best", cmap="Blues_r", vmin=0)

    layers = {kind: where[shown] for kind, where in marks.layers.items()}
    handles = [
        marks.draw(ax, kind, np.nonzero(where), size=70) for kind, where in layers.items() if where.any()
    ]
    x, y = np.nonzero(policy[states, None] == actions)
    dots = ax.scatter(x, y, s=16, c="white", edgecolors="black", linewidths=0.7, label="policy")
    add_legend(ax, [dots, *handles])
    if len(states) < len(acting):
        which = ", mainly where advice is overruled" if marks.overruled[states].mean() > 0.5 else ""
        ax.set_xlabel(f"{len(states)} of {len(acting):,} states{which}")
    return ax


def _most(weights: Ints, count: int) -> Ints:
    return np.sort(np.argsort(-weights, kind="stable")[:count])


def _telling_states(acting: Ints, marks: AdviceMarks) -> Ints:
    """An even spread of the states where advice is overruled, then where it stands, then the rest."""
    chosen = np.empty(0, np.int64)
    for group in (marks.overruled, marks.speaks & ~marks.overruled, ~marks.speaks):
        states = acting[group[acting]]
        count = min(len(states), _MOST_STATES - len(chosen))
        chosen = np.append(chosen, states[np.linspace(0, len(states) - 1, count).astype(np.int64)])
    return np.sort(chosen)


def _heat_map(
    problem: Problem,
    states: Ints,
    actions: Ints,
    cells: Floats,
    ax: "Axes | None",
    meaning: str,
    **style: Any,
) -> "Axes":
    state_names, action_names = _ticks(problem.states, states), _ticks(problem.actions, actions)
    longest = max(map(len, state_names), default=0)
    upright = len(states) * (longest + 1) <= 100
    ax = axes(ax, (8.5, 1.9 + 0.24 * len(actions) + (0 if upright else 0.06 * longest)))
    ax.set_facecolor("#dddddd")
    image = ax.imshow(cells.T, aspect="auto", interpolation="nearest", **style)
    ax.figure.colorbar(image, ax=ax, label=meaning, pad=0.015, aspect=12)
    ax.set_xticks(range(len(states)), state_names, rotation=0 if upright else 90, size=7.5, **label_font())
    ax.set_yticks(range(len(actions)), action_names, size=8.5, **label_font())
    some = len(actions) < problem.n_actions
    ax.set(xlabel="state", ylabel=f"{len(actions)} of {problem.n_actions:,} actions" if some else "action")
    return ax


def _ticks(labels: Labels, positions: Ints) -> list[str]:
    texts = [labels.text(position) for position in positions]
    if max(map(len, texts), default=0) > _LONGEST_TICK and labels.keys.nlevels > 1:
        texts = [", ".join(map(str, labels[position])) for position in positions]
    return [plain_text(text, _LONGEST_TICK) for text in texts]
