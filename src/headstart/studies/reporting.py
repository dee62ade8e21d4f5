"""A study as an HTML page."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from headstart.report.page import Section, write_report
from headstart.report.text import format_cell
from headstart.runs.run import learn
from headstart.studies import summaries
from headstart.studies.cells import Cell
from headstart.studies.plotting import MOST_NAMED, plot_arms
from headstart.studies.run_sections import audit_of, audit_sections, policy_picture
from headstart.studies.runs import Runs

_MOST_PLOTS = 12
_MOST_LISTED = 10
_MOST_STEPS_REPEATED = 1_000_000

_CURVES = "The mean over seeds, with a 95% band."
_SOME_CURVES = f" The first arm and the best {MOST_NAMED - 1} others are named, and the rest are grey."
_ADVICE = "Each advised arm against the same learner without advice."
_UNPAIRED = " The study has no such baseline for {}."
_COMPARISON = (
    "The area is the mean height of a run's curve. The difference is that from the baseline, seed by seed. "
    "The p-values and verdicts allow for the number of rows, by Holm's method. The win chance is that of a "
    "run beating a run of the baseline. Brackets hold 95% intervals."
)
_SUMMARY = (
    "The IQM is the mean of the middle half of the runs. The score per episode is what was earned while "
    "learning, without discount, between the last two checkpoints."
)
_OVERALL = (
    "Areas are scaled from each problem's worst run, 0, to its best, 1. The win chance is against the first "
    "arm. Intervals are by stratified bootstrap."
)
_TUNING = (
    "The arms above were picked from these by their area, on other seeds. A winner's figures here are too "
    "kind to it, so quote those above."
)


def write_study_page(
    path: Path,
    found: Mapping[Cell, Runs],
    *,
    verdict: str,
    summary: pd.DataFrame,
    comparison: pd.DataFrame,
    advice_effects: pd.DataFrame,
    tried: pd.DataFrame | None,
    command: str | None,
) -> None:
    """`tried` is the summary of the arms that these were picked from, if they were."""
    problems, arms = (list(dict.fromkeys(names)) for names in zip(*(cell.key for cell in found), strict=True))
    about_curves = _CURVES + _SOME_CURVES * (len(arms) > MOST_NAMED)
    sections = [
        Section(f"Learning curves on {name}", about_curves, plot_arms(found, name).get_figure(root=True))
        for name in problems[:_MOST_PLOTS]
    ]
    if len(arms) > 1:
        table = _readable(comparison.drop(columns="baseline"))
        sections.append(Section(f"Against {arms[0]}", _COMPARISON, table=table))
        if any(cell.advice for cell in found) and not advice_effects.equals(comparison):
            sections.append(_advice_section(found, advice_effects))
    sections.append(Section("Each arm", _SUMMARY, table=_readable(summary)))
    if len(problems) > 1:
        sections.append(Section("Over all problems", _OVERALL, table=_readable(summaries.overall(found))))
    if tried is not None:
        sections.append(Section("Settings tried", _TUNING, table=_readable(tried)))
    sections += _inside_the_best_run(found, problems[0])
    where = problems[0] if len(problems) == 1 else f"{len(problems):,} problems"
    write_report(
        path,
        title=f"A study on {where}",
        verdict=verdict,
        sections=sections,
        command=_python_call(found) if command is None else command,
    )


def _advice_section(found: Mapping[Cell, Runs], effects: pd.DataFrame) -> Section:
    paired = set(effects["arm"])
    left = list(dict.fromkeys(cell.key.arm for cell in found if cell.advice and cell.key.arm not in paired))
    names = ", ".join(left[:_MOST_LISTED]) + " and others" * (len(left) > _MOST_LISTED)
    text = _ADVICE + (_UNPAIRED.format(names) if left else "")
    return Section("What the advice adds", text, table=None if effects.empty else _readable(effects))


def _inside_the_best_run(found: Mapping[Cell, Runs], problem: str) -> list[Section]:
    """A study keeps no policies, so one run is done again, if it is short and runs no Python."""
    ranking = summaries.ranking(found)
    cells = [cell for cell in found if cell.key.problem == problem]
    cell = min(cells, key=lambda cell: (not cell.advice, ranking.index(cell.key.arm)))
    runs = found[cell]
    if cell.training.runs_python or not cell.evaluate or runs.step.max() > _MOST_STEPS_REPEATED:
        return []
    best = runs.value[:, -1].argmax()
    seed, steps = int(runs.seed[best]), int(runs.step[best, -1])
    run = learn(cell.problem, cell.learner, advice=cell.advice, steps=steps, seed=seed, checkpoints=1)
    if (ax := policy_picture(run)) is None:
        return []
    picture = ax.get_figure(root=True)
    which = f"The run of {cell.key.arm} on {problem} that ended best, with seed {seed}."
    audit = audit_of(run)
    return [Section("One run's policy", which, picture), *(audit_sections(audit) if audit else [])]


def _python_call(found: Mapping[Cell, Runs]) -> str:
    """The call that gives these runs, once the problem and the advice are loaded."""
    cell, runs = next(iter(found.items()))
    lines = ["from headstart import *", "", "study(", "    problem,", "    {"]
    for each in found:
        if each.key.problem == cell.key.problem:
            advice = f", advice),  # {[source.name for source in each.advice]}" if each.advice else "),"
            lines.append(f"        {each.key.arm!r}: Arm({each.learner!r}{advice}")
    lines.append("    },")
    if len({each.budget for each in found}) == 1:  # otherwise each problem had its default
        lines.append(f"    {cell.budget.unit}={cell.budget.total},")
    in_a_row = (np.diff(runs.seed) == 1).all()
    lines.append(f"    seeds={f'{len(runs.seed)}, seed={runs.seed[0]}' if in_a_row else runs.seed.tolist()},")
    marks, count = cell.budget.checkpoints, max(len(cell.budget.checkpoints) - 1, 1)
    is_even = cell.budget == cell.budget.of(0, **{cell.budget.unit: marks[-1]}, checkpoints=count)
    lines.append(f"    checkpoints={count if is_even else list(marks)},")
    return "\n".join([*lines, *["    evaluate=False,"] * (not cell.evaluate), ")"])


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each interval in its estimate's cell, and headings in plain words."""
    for name in [column for column in table if f"{column}_low" in table]:
        parts = zip(table[name], table.pop(f"{name}_low"), table.pop(f"{name}_high"), strict=True)
        table[name] = ["{} [{},\N{NBSP}{}]".format(*map(format_cell, estimate)) for estimate in parts]
    return table.rename(
        columns=lambda name: name.replace("p_v", "p-v").replace("_", " ").replace("iqm", "IQM")
    )
