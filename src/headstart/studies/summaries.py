"""A study's runs, boiled down to tables and a verdict."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from headstart.arrays import Floats
from headstart.report.text import format_cell
from headstart.studies.cells import Cell
from headstart.studies.runs import CellName, Runs
from headstart.studies.statistics import (
    ROUNDING,
    Estimate,
    holm,
    interquartile_mean,
    mean_interval,
    p_value,
    paired_differences,
    probability_of_improvement,
)

Baselines = Mapping[CellName, str]
"""For some cells, the arm that each is compared with on its own problem."""

_LEVEL = 0.05


def _score_per_episode(runs: Runs) -> Floats:
    """Runs x checkpoints after the first: what an episode earned while learning, since the one before."""
    return np.diff(runs.score) / np.maximum(np.diff(runs.episodes), 1)


def curve_of(cell: Cell, runs: Runs) -> tuple[tuple[int, ...], Floats]:
    """The checkpoints and, for each run, the heights that the study is judged by."""
    marks = cell.budget.checkpoints
    if cell.evaluate:
        return marks, runs.value
    return (marks[1:], _score_per_episode(runs)) if len(marks) > 1 else (marks, runs.score)


def areas(found: Mapping[Cell, Runs]) -> dict[CellName, Floats]:
    """The area under each run's curve, divided by its length."""
    heights = {}
    for cell, runs in found.items():
        marks, curve = curve_of(cell, runs)
        length = marks[-1] - marks[0]
        heights[cell.key] = np.asarray(np.trapezoid(curve, marks)) / length if length else curve[:, -1]
    return heights


def _scaled_areas(found: Mapping[Cell, Runs]) -> dict[str, Floats]:
    """For each arm, runs x problems of areas: 0 is the problem's worst run of any arm, and 1 its best."""
    by_arm = defaultdict(list)
    for key, area in areas(found).items():
        by_arm[key.arm].append(area)
    table = np.array(list(by_arm.values())).swapaxes(1, 2)
    worst, span = table.min(axis=(0, 1)), np.ptp(table, axis=(0, 1))
    span = np.where(span > ROUNDING * np.abs(worst), span, np.inf)
    return dict(zip(by_arm, (table - worst) / span, strict=True))


def ranking(found: Mapping[Cell, Runs]) -> list[str]:
    scaled = _scaled_areas(found)
    return sorted(scaled, key=lambda arm: -scaled[arm].mean())


def summary(found: Mapping[Cell, Runs]) -> pd.DataFrame:
    rows, area = [], areas(found)
    for cell, runs in found.items():
        rows.append(
            {**cell.key._asdict(), "seeds": len(runs.seed)}
            | _columns("final", mean_interval(curve_of(cell, runs)[1][:, -1]))
            | _columns("area", mean_interval(area[cell.key]))
            | _columns("area_iqm", interquartile_mean(area[cell.key]))
            | {"score_per_episode": _score_per_episode(runs)[:, -1].mean() if cell.budget.total else np.nan}
        )
    return pd.DataFrame(rows)


def against(found: Mapping[Cell, Runs], baseline: str) -> Baselines:
    """One arm as the baseline of all others."""
    return {cell.key: baseline for cell in found if cell.key.arm != baseline}


def comparison(found: Mapping[Cell, Runs], baselines: Baselines) -> pd.DataFrame:
    area = areas(found)
    table = _differences(area, baselines)
    chances = [
        probability_of_improvement(area[key], area[CellName(key.problem, baseline)])
        for key, baseline in baselines.items()
    ]
    return table.join(pd.DataFrame(chances, columns=_headings("win_chance")))


def overall(found: Mapping[Cell, Runs]) -> pd.DataFrame:
    scaled = _scaled_areas(found)
    baseline = next(iter(scaled.values()))
    return pd.DataFrame(
        {"arm": arm}
        | _columns("iqm", interquartile_mean(scores))
        | _columns("win_chance", probability_of_improvement(scores, baseline))
        for arm, scores in scaled.items()
    )


def verdict(found: Mapping[Cell, Runs], unadvised: Baselines) -> str:
    """How the arms compare with the first, and then what the advice did, if that is another question."""
    first = next(iter(found)).key.arm
    if not unadvised or unadvised == against(found, first):
        return _against_the_first(found)
    table = _differences(areas(found), unadvised)
    if len(table) == 1:
        return f"{_against_the_first(found)} As for the advice, {_one_finding(table.iloc[0])}."
    return (
        f"{_against_the_first(found)} Of {len(table):,} comparisons of an advised arm with the same learner "
        f"unadvised, {_tally(table)}."
    )


def _against_the_first(found: Mapping[Cell, Runs]) -> str:
    cell, runs = next(iter(found.items()))
    baseline, seeds = cell.key.arm, f"{len(runs.seed):,} seed{'s' * (len(runs.seed) > 1)}"
    table = _differences(areas(found), against(found, baseline))
    if table.empty:
        if len(found) > 1:
            return f"{baseline} ran on {len(found):,} problems, with {seeds} each and no arm to compare with."
        final = mean_interval(curve_of(cell, runs)[1][:, -1])
        return f"Over {seeds}, {baseline} ends at {_in_words(final)}."
    if len(table) == 1:
        return f"Over {seeds}, {_one_finding(table.iloc[0])}."
    return (
        f"Over {seeds}, {ranking(found)[0]} has the highest curves on average; of "
        f"{len(table):,} comparisons with {baseline}, {_tally(table)}."
    )


def _one_finding(row: pd.Series) -> str:
    finding = f"{row['verdict']} than" if row["p_value"] < _LEVEL else "not clearly better or worse than"
    gap = _in_words(Estimate(row["difference"], row["difference_low"], row["difference_high"]))
    return f"{row['arm']} is {finding} {row['baseline']}: its curve differs on average by {gap}"


def _tally(table: pd.DataFrame) -> str:
    better, worse = (int((table["verdict"] == word).sum()) for word in ("better", "worse"))
    unclear = len(table) - better - worse
    return f"{better:,} came out better, {worse:,} worse and {unclear:,} with no clear difference"


def _differences(area: Mapping[CellName, Floats], baselines: Baselines) -> pd.DataFrame:
    rows = []
    for key, baseline in baselines.items():
        gaps = paired_differences(area[key], area[CellName(key.problem, baseline)])
        rows.append((*key, baseline, *mean_interval(gaps), p_value(gaps)))
    names = [*CellName._fields, "baseline", *_headings("difference"), "p_value"]
    table = pd.DataFrame(rows, columns=names)
    table["p_value"] = holm(table["p_value"])
    direction = np.where(table["difference"] > 0, "better", "worse")
    table.insert(3, "verdict", np.where(table["p_value"] < _LEVEL, direction, "no clear difference"))
    return table


def _headings(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def _columns(name: str, estimate: Estimate) -> dict[str, Any]:
    return dict(zip(_headings(name), estimate, strict=True))


def _in_words(estimate: Estimate) -> str:
    mean, low, high = map(format_cell, map(float, estimate))
    return f"{mean} (95% interval {low} to {high})" if np.isfinite(estimate.low) else mean
