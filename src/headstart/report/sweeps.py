"""The picture of a sweep over the strength of a prior."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.report.curves import plot_curves
from headstart.report.drawing import COLOURS, label_font, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ACTIONS = 6


def plot_sweep(summary: pd.DataFrame, curves: pd.DataFrame, shares: pd.DataFrame, target: float) -> "Figure":
    """See `Sweep.plot`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), dpi=110, layout="constrained")
    learning, speed, tendency, risk = figure.subplots(2, 2).flat
    names = [f"{strength:g}" for strength in summary["strength"]]
    plot_curves(curves, x="episode", y="return", by="strength", levels={"target": target}, ax=learning)
    learning.set_title("Greedy rollouts, by strength")
    _plot_speed(summary, names, speed)
    _plot_shares(shares, names, tendency)
    _plot_risk(summary, names, risk)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def _plot_speed(summary: pd.DataFrame, names: list[str], ax: "Axes") -> None:
    places, means = range(len(names)), summary["reached"].fillna(0)
    spreads = summary["reached_sd"].fillna(0)
    ax.bar(places, means, yerr=spreads, color=COLOURS[0], ecolor="#555555")
    for place, top, rate in zip(places, means + spreads, summary["failure_rate"], strict=True):
        if rate > 0:
            ax.text(place, top, f"{100 * rate:.3g}%\nfail", ha="center", va="bottom", color=COLOURS[1])
    if "settled" in summary:
        ax.plot(places, summary["settled"], "D", color=COLOURS[2], label="route settled")
        ax.legend(loc="upper left", frameon=False)
    ax.set_xticks(places, names)
    ax.set_ylim(0, 1.2 * max(ax.get_ylim()[1], 1))
    ax.set(title="Episodes to reach the target (mean ± SD)", xlabel="strength", ylabel="episodes")


def _plot_shares(shares: pd.DataFrame, names: list[str], ax: "Axes") -> None:
    labels, heights = list(shares.columns), shares.to_numpy().T
    if len(labels) > _MOST_ACTIONS:
        shown = np.sort(np.argsort(-heights.max(axis=1))[:_MOST_ACTIONS])
        labels = [*(labels[action] for action in shown), "others"]
        heights = np.vstack([heights[shown], 1 - heights[shown].sum(axis=0)])
    colours = (*COLOURS[:_MOST_ACTIONS], "#cccccc")
    bars = [
        ax.bar(range(len(names)), height, bottom=top - height, color=colour)
        for height, top, colour in zip(heights, heights.cumsum(axis=0), colours, strict=False)
    ]
    ax.legend(bars, [*map(plain_text, labels)], prop=label_font(), loc=(1.01, 0), frameon=False, reverse=True)
    ax.set_xticks(range(len(names)), names)
    ax.set(title="Actions taken after learning", xlabel="strength", ylabel="share of steps", ylim=(0, 1))


def _plot_risk(summary: pd.DataFrame, names: list[str], ax: "Axes") -> None:
    ax.plot(summary["spread"], summary["final_return"], "o", color=COLOURS[0])
    points = summary[["spread", "final_return"]].round(9).assign(name=names)
    for point, together in points.groupby(["spread", "final_return"])["name"]:
        ax.annotate(", ".join(together), point, xytext=(4, 4), textcoords="offset points")
    ax.margins(0.12)
    ax.set(title="Returns after learning, by strength", xlabel="standard deviation", ylabel="mean")
