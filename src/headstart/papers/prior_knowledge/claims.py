"""The paper's claims, each with its own figure and ours. A difference counts at two standard errors."""

import numpy as np
import pandas as pd

import headstart as hs

Claim = tuple[str, str, str, bool]


def gamble_claims(table: pd.DataFrame, sweeps: dict[int, hs.Sweep]) -> list[Claim]:
    cell = table.set_index(["bet", "prior"]).loc
    plain, cautious, bold = cell[10, 0.0], cell[10, 1.0], cell[60, 1.0]
    share = min(sweeps[bet].shares.loc[1.0, f"{bet}%"] for bet in (10, 60))
    return [
        _count("Gamble: Table 1's means", table, "agrees"),
        (
            "Gamble: a cautious prior lowers the mean and the spread",
            _changes(cautious, plain, "paper_"),
            _changes(cautious, plain),
            _is_above(plain, cautious) and _is_wider(plain, cautious),
        ),
        (
            "Gamble: a bold prior raises both",
            _changes(bold, plain, "paper_"),
            _changes(bold, plain),
            _is_above(bold, plain) and _is_wider(bold, plain),
        ),
        (
            "Gamble: a strong prior decides the bet",
            "almost always (read as 90%)",
            f"{share:.0%} of bets",
            share > 0.9,
        ),
    ]


def cliff_claims(table: pd.DataFrame, halved: pd.DataFrame) -> list[Claim]:
    cell = table.set_index(["direction", "prior"]).loc
    plain, helpful = cell["helpful", 0.0], cell["helpful", 0.1]
    harmful, worst = cell["harmful", 0.2], cell["harmful", 0.6]
    return [
        _count("Cliff: Table 2's cells", table, "agrees"),
        _count("Cliff: Table 2's cells, priors halved to fit", halved, "agrees"),
        _speed("Cliff: a helpful prior of 0.1 speeds learning", helpful, plain, _is_above(plain, helpful)),
        _speed("Cliff: a harmful prior of 0.2 slows it", harmful, plain, _is_above(harmful, plain)),
        (
            "Cliff: a harmful prior of 0.6 fails most runs",
            f"{worst['paper_failure_rate']:.0%}",
            f"{worst['failure_rate']:.0%}",
            worst["failure_rate"] > 0.5,
        ),
    ]


def maze_claims(table: pd.DataFrame) -> list[Claim]:
    cell = table.set_index(["route", "prior"]).loc
    plain, weak, strong, long = cell[1, 0.0], cell[1, 5.0], cell[1, 20.0], cell[3, 20.0]
    advised = table[table["prior"] > 0]
    return [
        _count("Maze: Table 3's final routes", advised, "route_agrees"),
        _count("Maze: Table 3's timings", advised, "agrees"),
        _speed("Maze: a correct prior of 20 speeds learning", strong, plain, _is_above(plain, strong)),
        _speed("Maze: a correct prior of 5 slows it", weak, plain, _is_above(weak, plain)),
        _speed("Maze: route 3 takes longer than no prior", long, plain, _is_above(long, plain)),
    ]


def _count(what: str, table: pd.DataFrame, column: str) -> Claim:
    """One cell in twenty disagrees by chance, so up to one in ten may."""
    cells = table[(table["prior"] > 0) | ~table["prior"].duplicated()][column]
    return what, f"{len(cells)} cells", f"{cells.sum()} agree", cells.mean() >= 0.9


def _speed(what: str, advised: pd.Series, plain: pd.Series, holds: bool) -> Claim:
    paper, measured = (
        f"{plain[mean]:.0f} to {advised[mean]:.0f} episodes" for mean in ("paper_mean", "mean")
    )
    return what, paper, measured, holds


def _changes(advised: pd.Series, plain: pd.Series, whose: str = "") -> str:
    mean, sd = (advised[whose + column] / plain[whose + column] - 1 for column in ("mean", "sd"))
    return f"mean {mean:+.0%}, SD {sd:+.0%}"


def _is_above(high: pd.Series, low: pd.Series) -> bool:
    return bool(high["mean"] - low["mean"] > 2 * _error_of_difference(high, low))


def _is_wider(wide: pd.Series, narrow: pd.Series) -> bool:
    return bool(wide["sd"] - narrow["sd"] > 2 * _error_of_difference(wide, narrow) / np.sqrt(2))


def _error_of_difference(*cells: pd.Series) -> float:
    return float(np.sqrt(sum(cell["sd"] ** 2 / max(cell["runs"], 1) for cell in cells)))
