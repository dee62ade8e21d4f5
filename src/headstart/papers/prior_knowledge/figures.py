"""The pictures of the reproduction."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import headstart as hs
from headstart.papers.prior_knowledge.experiments import MAZE_EPISODES, maze_advice, q_learning


def beside_the_paper(tables: dict[str, pd.DataFrame]) -> Figure:
    """The means of all three tables against the prior: lines for ours, dots for the paper's."""
    figure = Figure(figsize=(11, 4.2), dpi=110)
    gamble, cliff, maze = figure.subplots(
        1, 3, gridspec_kw={"left": 0.06, "right": 0.99, "bottom": 0.19, "top": 0.92, "wspace": 0.27}
    )
    _plot_means(gamble, tables["table1"], "bet", "bet {}%")
    _plot_means(cliff, tables["table2"], "direction", "{}")
    _plot_means(maze, tables["table3"], "route", "route {}")
    for place, (direction, rows) in enumerate(tables["table2_halved"].groupby("direction", sort=False)):
        cliff.plot(rows["prior"], rows["mean"], ":", color=f"C{place}", label=f"{direction}, halved")
    gamble.set(title="Gamble", ylabel="score")
    cliff.set(title="Cliff", ylabel="first episode with the best route")
    maze.set(title="Maze", ylabel="episode since which the route holds")
    for ax in figure.axes:
        ax.set_xlabel("prior")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False, fontsize=8.5)
    key = [
        Line2D([], [], color="#555555", label="lines: our means"),
        Line2D([], [], color="#555555", linestyle="", marker="o", markersize=4, label="dots: the paper's"),
    ]
    figure.legend(handles=key, loc="lower center", ncols=2, frameon=False)
    return figure


def bets_by_state(sweeps: dict[int, hs.Sweep]) -> Figure:
    """Figure 3: the bets of the final plays."""
    figure = Figure(figsize=(9, 5.4), dpi=110, layout="constrained")
    cases = {"No prior": (10, 0.0), "Prior 1 on 10%": (10, 1.0), "Prior 1 on 60%": (60, 1.0)}
    for ax, (title, (bet, strength)) in zip(figure.subplots(len(cases)), cases.items(), strict=True):
        sweeps[bet].plot_choices(strength, ax).set(title=title, xlabel="", ylabel="bet")
    ax.set_xlabel("state (wealth // 5)")
    return figure


def maze_policies() -> Figure:
    """One run each for a prior towards route 3 that is overruled, and one that prevails."""
    maze = hs.load_problem("maze")
    figure, advice = Figure(figsize=(11, 5.2), dpi=110, layout="constrained"), maze_advice(maze, 3)
    for ax, strength in zip(figure.subplots(1, 2), (10, 20), strict=True):
        run = hs.learn(maze, q_learning(0.1, 0.99, strength), advice=advice, episodes=MAZE_EPISODES)
        hs.plot_policy(maze, run.policy, run.q, advice, ax).set_title(f"Prior {strength} for route 3", pad=22)
    return figure


def _plot_means(ax: Axes, table: pd.DataFrame, by: str, label: str) -> None:
    for place, (name, rows) in enumerate(table.groupby(by, sort=False)):
        ax.plot(rows["prior"], rows["mean"], color=f"C{place}", label=label.format(name))
        ax.plot(rows["prior"], rows["paper_mean"], "osD^"[place], color=f"C{place}", markersize=4)
