"""Runs the experiments, and writes their tables, figures and report."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import headstart as hs
from headstart.papers.output import check_empty, in_words
from headstart.papers.rls_cbdt.claims import ABLATIONS, RULES, Curves, ablation_table, check_claims
from headstart.papers.rls_cbdt.experiments import BEST_C, FULL, OTHER_CS, QUICK, Size, run_all, with_c

_MOST_SEEDS = 10_000


def reproduce(
    out: Path, *, quick: bool = False, seeds: int | None = None, workers: int | None = None, command: str = ""
) -> pd.DataFrame:
    """Write the figures, curves.csv, claims.csv, ablations.csv and report.html, and return the claims.

    There is one worker by default, which keeps a run under 500 MB.
    """
    check_empty(out)
    size = QUICK if quick else FULL
    if seeds is not None:
        if not 1 <= seeds <= _MOST_SEEDS:
            raise hs.InputError(f"seeds must be from 1 to {_MOST_SEEDS:,}, not {seeds:,}")
        size = replace(size, seeds=seeds)
    return write_results(out, run_all(size, 1 if workers is None else workers), size, command)


def write_results(out: Path, frame: pd.DataFrame, size: Size, command: str = "") -> pd.DataFrame:
    frame.drop(columns="steps").to_csv(out / "curves.csv", index=False, mode="x")
    curves = Curves(frame)
    claims, ablations = check_claims(curves), ablation_table(curves)
    claims.to_csv(out / "claims.csv", index=False, mode="x")
    ablations.to_csv(out / "ablations.csv", index=False, mode="x")

    verdict = f"{claims['holds'].sum()} of {len(claims)} claims hold, over {size.seeds} seed(s)."
    if size.rounds < FULL.rounds:
        verdict += (
            f" This quick run has {size.rounds} of the paper's {FULL.rounds} rounds, so it settles none."
        )
    lengths = (
        f"A round is 100 games of 500 pieces. RLs-CBDT and Sarsa(0) ran {size.rounds} rounds; CBDT, the "
        f"sweep over c and the ablations {size.short_rounds}; the heuristic {size.heuristic_rounds}."
    )
    calibration = (
        "The paper leaves choices open. The initial Q, the size of the memory, the number of sub-agents and "
        "the scaling of θ were set after seeing results, so agreement that rests on them is calibration."
    )
    sections = [
        hs.Section("Claims", f"{lengths}\n\n{RULES}\n\n{calibration}", table=in_words(claims)),
        hs.Section("Ablations", "Lines per game. Steps include the sub-agents' and CBDT's.", table=ablations),
        *_figures(out, frame, curves, size),
    ]
    title = "RLs-CBDT on Melax's Tetris (Kim and Chang 2009)"
    hs.write_report(out / "report.html", title=title, verdict=verdict, sections=sections, command=command)
    return claims


def _figures(out: Path, frame: pd.DataFrame, curves: Curves, size: Size) -> Iterator[hs.Section]:
    def draw(file: str, title: str, names: dict[str, str], rows: pd.DataFrame, **options: Any) -> hs.Section:
        shown = pd.concat([rows[rows["method"] == method].assign(arm=name) for method, name in names.items()])
        options.setdefault("x", "round")
        ax: Any = hs.plot_curves(shown, y="lines", **options)
        ax.set(ylabel="lines per game", ylim=(0, 205), title=title)
        ax.figure.savefig(out / f"{file}.png")
        return hs.Section(title, figure=out / f"{file}.png")

    early = frame[frame["round"] <= size.short_rounds]
    for number, method, name in ((5, "sarsa", "Sarsa(0)"), (6, "rls-cbdt", "RLs-CBDT")):
        by_c = {with_c(method, c): f"c = {c}" for c in (BEST_C, *reversed(OTHER_CS))}
        yield draw(f"figure-{number}", f"Figure {number}: {name} by c", by_c, early)

    rivals = {"rls-cbdt": "RLs-CBDT", "sarsa": "Sarsa(0)"}
    players = {"optimistic": "optimistic Q-learning", "heuristic": "heuristic", "cbdt": "CBDT"}
    levels = {name: curves.final(method) for method, name in players.items()}
    yield draw("figure-7", "Figure 7: RLs-CBDT and its rivals", rivals, frame, levels=levels)
    yield draw("figure-8", "Figure 8: the first rounds of figure 7", rivals, early, levels=levels)

    counted = frame[frame["steps"] <= frame.loc[frame["method"] == "sarsa", "steps"].max()]
    yield draw(
        "equal-steps", "Counting every step", rivals, counted.rename(columns={"steps": "step"}), x="step"
    )
    yield draw("ablations", "The ablations, by round", ABLATIONS, early)
