"""A comparison in words, as a page, and as files."""

import html
import math
from pathlib import Path

import pandas as pd

from headstart.files.writing import printable, write_csv
from headstart.report.drawing import save_picture
from headstart.report.page import Section, write_report
from headstart.report.text import as_json, format_cell, text_table
from headstart.studies.comparing.findings import Findings
from headstart.studies.run_sections import audit_sections, policy_picture, save_policy
from headstart.studies.statistics import ROUNDING, Estimate
from headstart.training.curves import scoring_horizon

_FORMAT_VERSION = 1
_ENDLESS = "; its episodes need not end"
_OPENINGS = {
    "helps": "The advice helps",
    "hurts": "The advice hurts",
    "no clear difference": "The advice makes no clear difference",
}


def summary(comparison: Findings) -> str:
    """The findings in plain words, for a terminal."""
    parts = [_verdict(comparison), _setting(comparison), text_table(_table(comparison)), _context(comparison)]
    return "\n\n".join(parts if comparison.audit is None else [*parts, str(comparison.audit)])


def notebook_html(comparison: Findings) -> str:
    table: str = _table(comparison).to_html(index=False)
    return f"<p>{html.escape(_verdict(comparison))}</p>{table}<p>{html.escape(_context(comparison))}</p>"


def save(comparison: Findings, folder: Path, command: str) -> None:
    run, policy = comparison.run, comparison.run.to_policy()
    save_policy(policy, folder)
    write_csv(comparison.curves, folder / "curves.csv")
    findings = {"format_version": _FORMAT_VERSION, **comparison.to_dict()}
    (folder / "comparison.json").write_text(as_json(findings), encoding="utf-8")
    save_picture(comparison.plot(), folder / "curves.png")
    sections = [
        Section("Learning curves", f"{_setting(comparison)} Bands are 95% intervals.", folder / "curves.png"),
        Section("The comparison", _context(comparison), table=_table(comparison)),
    ]
    if comparison.audit is not None:
        write_csv(comparison.audit.mistakes, folder / "mistakes.csv")
        write_csv(comparison.audit.untested, folder / "untested.csv")
        sections += audit_sections(comparison.audit)
    if (picture := policy_picture(run)) is not None:
        save_picture(picture, folder / "policy.png")
        sections.append(Section("The policy", "From the guided run that ended best.", folder / "policy.png"))
    title = f"Does the advice help on {comparison.problem.name}?"
    write_report(
        folder / "report.html", title=title, verdict=_verdict(comparison), sections=sections, command=command
    )


def _verdict(comparison: Findings) -> str:
    mean, low, high = map(format_cell, comparison.area.difference)
    change = f"it changed the mean value while learning by {mean} (95% interval {low} to {high})"
    return f"{_OPENINGS[comparison.verdict]}: {change}."


def _setting(comparison: Findings) -> str:
    problem, learner = comparison.problem, comparison.run.learner.name
    within = f" within {horizon:,} steps" if (horizon := scoring_horizon(problem)) else ""
    how = "exact" if problem.table else "sampled"
    return (
        f"{learner} ran on {printable(problem.name)} for {comparison.steps:,} steps, "
        f"with {comparison.seeds:,} seeds in each arm. "
        f"Values are {how} returns{within} at discount {problem.discount:g}."
    )


def _table(comparison: Findings) -> pd.DataFrame:
    names = "head start", f"steps to {format_cell(comparison.target)}", "mean while learning", "final value"
    rows = [
        (name, *map(_with_margin, vars(measure).values()))
        for name, measure in zip(names, comparison.measures.values(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["mean ± 95% margin", "without advice", "guided", "difference"])


def _context(comparison: Findings) -> str:
    lines = []
    if any(comparison.missed_target.values()):
        unguided, guided = comparison.missed_target.values()
        lines.append(
            f"{unguided} of {comparison.seeds} runs without advice and {guided} guided ones never reached "
            "the target; they count with all of their steps."
        )
    best = "" if comparison.optimum is None else f" The optimum is {format_cell(comparison.optimum)}."
    lines.append(f"The advice alone is worth {_with_margin(comparison.advice_alone)}.{best}")
    for source in comparison.advice:
        if idle := source.coverage().loc[lambda rules: rules["states"] == 0, "rule"].tolist():
            warning = f"Rules in {source.name} that never apply: {len(idle):,}, such as {idle[0]}"
            lines.append(printable(warning))
    found = comparison.evaluation
    worth, plain = _with_margin(Estimate(found.value, *found.interval)), found.episode_return
    aside = f", with a plain return of {format_cell(plain)} an episode"
    lines.append(f"The best guided policy is worth {worth}{aside if math.isfinite(plain) else _ENDLESS}.")
    return "\n".join(lines)


def _with_margin(estimate: Estimate) -> str:
    margin = estimate.high - estimate.mean
    if not margin > ROUNDING * abs(estimate.mean):
        return format_cell(estimate.mean)
    return f"{format_cell(estimate.mean)} ± {format_cell(float(f'{margin:.2g}'))}"
