"""Runs the experiments, and writes the tables, the figures and the report."""

import logging
from pathlib import Path

import pandas as pd

import headstart as hs
from headstart.papers.output import check_empty, in_words
from headstart.papers.prior_knowledge.claims import cliff_claims, gamble_claims, maze_claims
from headstart.papers.prior_knowledge.experiments import Experiments
from headstart.papers.prior_knowledge.figures import beside_the_paper, bets_by_state, maze_policies
from headstart.papers.prior_knowledge.tables import cliff_table, gamble_table, maze_table

_FEWEST_SEEDS = 100
_CLIFF_COLUMNS = ["direction", "prior", "mean", "sd", "failure_rate"]
_COLUMNS = {
    "table1": ["bet", "prior", "mean", "sd"],
    "table2": _CLIFF_COLUMNS,
    "table2_halved": _CLIFF_COLUMNS,
    "table3": ["route", "prior", "mean", "sd", "final_route"],
}
_CAPTIONS = {
    "table1": (
        "Table 1: Gamble",
        "An agent's final wealth, summed over 10 greedy plays. The paper has 20 agents in a cell.",
    ),
    "table2": (
        "Table 2: Cliff",
        "The first episode after which the greedy route is the best. Runs that find none in 1000 "
        "episodes fail, and are left out of the mean. Both the mean and the failures must agree.",
    ),
    "table2_halved": (
        "A variant of Table 2: priors halved",
        "Nothing in the paper's text supports halving. It was chosen because it fits the paper's numbers.",
    ),
    "table3": (
        "Table 3: Maze",
        "The episode since which the greedy route has not changed, and that route. The paper has "
        "one run in a cell, and five without a prior.",
    ),
}
_METHOD = (
    "A cell agrees if the paper's figure lies in the central 95% of experiments of the paper's size, "
    "drawn from our runs. A table holds if nine cells in ten agree.\n"
    "The maps, Gamble's reward and score, and several other details were chosen by looking at the "
    "paper's numbers. Agreement that rests on them is calibration, not independent confirmation."
)


def reproduce(
    out: Path, *, quick: bool = False, seeds: int | None = None, workers: int | None = None, command: str = ""
) -> pd.DataFrame:
    """Fill the empty folder `out`, and return the claims: `claim`, `paper`, `measured`, `holds`.

    Each cell has 2000 seeds in Gamble, 1000 in Cliff and 200 in Maze; a tenth of that if `quick`;
    or else `seeds`.
    """
    check_empty(out)
    done = Experiments.run(quick=quick, seeds=seeds, workers=workers)
    return write_results(done, out, command, quick=quick and seeds is None)


def write_results(done: Experiments, out: Path, command: str = "", *, quick: bool = False) -> pd.DataFrame:
    tables = {
        "table1": gamble_table(done.gamble),
        "table2": cliff_table(done.cliff),
        "table2_halved": cliff_table(done.cliff, scale=0.5),
        "table3": maze_table(done.maze),
    }
    claims = pd.DataFrame(
        [
            *gamble_claims(tables["table1"], done.gamble),
            *cliff_claims(tables["table2"], tables["table2_halved"]),
            *maze_claims(tables["table3"]),
        ],
        columns=["claim", "paper", "measured", "holds"],
    )
    claims.to_csv(out / "claims.csv", index=False)
    for name, table in tables.items():
        table[_COLUMNS[name]].to_csv(out / f"{name}.csv", index=False)
        table.to_csv(out / f"{name}_beside_paper.csv", index=False)
    beside_the_paper(tables).savefig(out / "tables.png")
    bets_by_state(done.gamble).savefig(out / "figure3.png")
    maze_policies().savefig(out / "maze_policies.png")

    runs = sum(len(sweep.runs) for sweep in done.sweeps)
    verdict = f"{claims['holds'].sum()} of {len(claims)} claims hold, over {runs:,} runs."
    if quick:
        verdict += " This quick run has a tenth of the seeds."
    if min(sweep.returns.shape[1] for sweep in done.sweeps) < _FEWEST_SEEDS:
        caution = f"Where a cell has under {_FEWEST_SEEDS} seeds, its mark of agreement is not reliable."
        logging.getLogger("headstart").warning(caution)
        verdict += f" {caution}"
    hs.write_report(
        out / "report.html",
        title="Prior knowledge in Gamble, Cliff and Maze (Kim, Lee and Kim)",
        verdict=verdict,
        sections=[
            hs.Section("Claims", _METHOD, table=in_words(claims)),
            hs.Section(
                "The tables at a glance", "Lines are our means; dots are the paper's.", out / "tables.png"
            ),
            *(hs.Section(*_CAPTIONS[name], table=in_words(table)) for name, table in tables.items()),
            hs.Section("Figure 3: the bets chosen in each state", figure=out / "figure3.png"),
            hs.Section("A prior that is overruled, and one that prevails", figure=out / "maze_policies.png"),
        ],
        command=command,
    )
    return claims
