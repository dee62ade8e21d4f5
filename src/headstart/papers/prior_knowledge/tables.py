"""Tables 1 to 3, each cell beside the paper's.

A cell *agrees* if an experiment of the paper's size, drawn from our runs, could well have given the
paper's figure: that is, if the figure lies in the central 95% of such experiments. Drawing them
makes no assumption of normality, which the skewed results on Cliff would break.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import headstart as hs
from headstart.papers.prior_knowledge import published
from headstart.papers.prior_knowledge.experiments import PLAYS, ROUTES

_DRAWS = 10_000


def gamble_table(sweeps: dict[int, hs.Sweep]) -> pd.DataFrame:
    rows = []
    for bet, cells in published.GAMBLE.items():
        for prior, (mean, sd) in cells.items():
            scores = PLAYS * _runs(sweeps[bet if prior else 10], prior)["final_return"]
            paper = {"paper_mean": mean, "paper_sd": sd, "agrees": agrees(scores, mean, published.RUNS)}
            rows.append({"bet": bet, "prior": prior, **_describe(scores), **paper})
    return pd.DataFrame(rows)


def cliff_table(sweep: hs.Sweep, scale: float = 1.0) -> pd.DataFrame:
    """With every prior multiplied by `scale`. Both the mean and the failures must agree."""
    rows = []
    for direction, cells in published.CLIFF.items():
        for prior, (mean, sd, failures) in cells.items():
            episodes = _runs(sweep, prior * scale * (1 if direction == "helpful" else -1))["reached"]
            failed, paper_rate = episodes.isna(), failures / published.RUNS
            both = agrees(failed, paper_rate, published.RUNS) and agrees(
                episodes.dropna(), mean, published.RUNS - failures
            )
            ours = {**_describe(episodes), "failure_rate": failed.mean()}
            paper = {"paper_mean": mean, "paper_sd": sd, "paper_failure_rate": paper_rate, "agrees": both}
            rows.append({"direction": direction, "prior": prior, **ours, **paper})
    return pd.DataFrame(rows)


def maze_table(sweeps: dict[int, hs.Sweep]) -> pd.DataFrame:
    """`final_route` is the commonest, and 0 if that is none of the three."""
    rows, numbers = [], {moves: number for number, moves in ROUTES.items()}
    for route, cells in published.MAZE.items():
        for prior, (episodes, paper_route) in cells.items():
            runs = _runs(sweeps[route if prior else 1], prior)
            final_route = int(runs["route"].map(numbers).fillna(0).mode()[0])
            mean = float(np.mean(episodes))
            paper = {
                "paper_mean": mean,
                "paper_final_route": paper_route,
                "route_agrees": final_route == paper_route,
                "agrees": agrees(runs["settled"].dropna(), mean, len(episodes)),
            }
            rows.append(
                {
                    "route": route,
                    "prior": prior,
                    **_describe(runs["settled"]),
                    "final_route": final_route,
                    **paper,
                }
            )
    return pd.DataFrame(rows)


def agrees(ours: ArrayLike, mean: float, runs: int) -> bool:
    """Whether `mean` is a likely mean of this many of our runs."""
    results: NDArray[np.float64] = np.asarray(ours, np.float64)
    if len(results) == 0:
        return False
    means = np.random.default_rng(0).choice(results, (_DRAWS, runs)).mean(axis=1)
    return bool(min((means <= mean).mean(), (means >= mean).mean()) >= 0.025)


def _runs(sweep: hs.Sweep, strength: float) -> pd.DataFrame:
    return sweep.runs[sweep.runs["strength"] == strength]


def _describe(results: pd.Series) -> dict[str, float]:
    return {"mean": results.mean(), "sd": results.std(), "runs": results.count()}
