"""What a sweep over the strength of a prior found."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.advice.advice import normalised
from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.problems.problem import Problem
from headstart.report.heat_maps import plot_choices
from headstart.report.sweeps import plot_sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS_ON_A_CURVE = 50


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The runs of `sweep`. All returns are plain sums of an episode's rewards.

    Attributes:
        target: The return that `window` greedy rollouts in a row had to average.
        runs: A row for each `strength` and `seed`. `reached` is the episode in which the target was
            first met, or NaN. `final_return` and `final_variance` describe the final plays, and
            `steps` counts rollouts too. Where nothing is left to chance, `route` is the last
            rollout's, and `settled` the episode since which it has not changed.
        returns: Strengths x seeds x episodes: the return of each greedy rollout.
        choices: Strengths x states x actions: how often the final plays took each action.
    """

    problem: Problem
    strengths: tuple[float, ...]
    target: float
    window: int
    runs: pd.DataFrame
    returns: Floats
    choices: Ints

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each strength. Runs that failed are left out of `reached` and `reached_sd`."""
        runs = self.runs.groupby("strength", sort=False)
        columns = {
            "reached": runs["reached"].mean(),
            "reached_sd": runs["reached"].std(),
            "failure_rate": 1 - runs["reached"].count() / runs.size(),
            "final_return": runs["final_return"].mean(),
            "spread": np.sqrt(runs["final_variance"].mean() + runs["final_return"].var(ddof=0)),
        }
        if "route" in self.runs:
            counts = self.runs.value_counts(["strength", "route"]).rename("runs").reset_index("route")
            commonest = counts[~counts.index.duplicated()]
            columns |= {
                "settled": runs["settled"].mean(),
                "route": commonest["route"],
                "route_share": commonest["runs"] / runs.size(),
            }
        return pd.DataFrame(columns, index=pd.Index(self.strengths, name="strength")).reset_index()

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Strengths x actions: each action's share of the steps in the final plays."""
        actions = [self.problem.actions.text(action) for action in range(self.problem.n_actions)]
        strengths = pd.Index(self.strengths, name="strength")
        return pd.DataFrame(normalised(self.choices.sum(axis=1)), strengths, actions)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each run's mean `return` over the stretch of rollouts that ends at each `episode`."""
        episodes = self.returns.shape[2]
        edges = np.unique(np.linspace(0, episodes, _POINTS_ON_A_CURVE + 1).astype(np.int64))
        means = np.add.reduceat(self.returns, edges[:-1], axis=2) / np.diff(edges)
        seeds = self.runs["seed"][: self.returns.shape[1]]
        points = pd.MultiIndex.from_product([self.strengths, seeds, edges[1:]])
        return (
            pd.Series(means.ravel(), points, name="return")
            .rename_axis(["strength", "seed", "episode"])
            .reset_index()
        )

    def plot(self) -> "Figure":
        """Four panels: learning curves, speed and failures, action shares, and mean against spread."""
        return plot_sweep(self.summary, self.curves, self.shares, self.target)

    def plot_choices(self, strength: float, ax: "Axes | None" = None) -> "Axes":
        """A heat map of the actions that the final plays took in each state."""
        if strength not in self.strengths:
            raise InputError(f"the sweep has no strength {strength!r}; it has {self.strengths}")
        return plot_choices(self.problem, self.choices[self.strengths.index(strength)], ax)

    def __repr__(self) -> str:
        table = self.summary.to_string(index=False, float_format="{:.4g}".format, na_rep="-", max_colwidth=40)
        return f"Sweep on {self.problem.name}: episodes to reach a return of {self.target:.4g}\n{table}"
