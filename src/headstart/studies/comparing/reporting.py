"""A comparison in words, as a page, and as files."""

import html
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from headstart.files.writing import printable, write_csv
from headstart.report.curves import plot_curves
from headstart.report.drawing import save_picture
from headstart.report.page import Section, write_report
from headstart.report.policies import plot_policy
from headstart.report.text import as_json, format_cell, text_table
from headstart.studies.statistics import ROUNDING, Estimate
from headstart.training.auditing import Audit
from headstart.training.scoring import scoring_horizon

if TYPE_CHECKING:
    from headstart.studies.comparing.comparison import Comparison

_FORMAT_VERSION = 1
_ROWS_ON_THE_PAGE = 30
_TRUST = (
    "From the best guided run. Trust is 1 for advice that is always right, and 0 for no better than guessing."
)
_MISTAKES = (
    "The worst first; mistakes.csv has them all. The cost is the value lost each time, the evidence is in "
    "standard errors, and the effect is the cost times the discounted visits in an episode."
)
_RULES = "The states that each rule covers, and in how many it was tested and found wrong. The worst first."
_OPENINGS = {
    "helps": "The advice helps",
    "hurts": "The advice hurts",
    "no clear difference": "The advice makes no clear difference",
}


def summary(comparison: "Comparison") -> str:
    """The findings in plain words, for a terminal."""
    parts = [_verdict(comparison), _setting(comparison), text_table(_table(comparison)), _context(comparison)]
    return "\n\n".join(parts if comparison.audit is None else [*parts, str(comparison.audit)])


def notebook_html(comparison: "Comparison") -> str:
    table: str = _table(comparison).to_html(index=False)
    return f"<p>{html.escape(_verdict(comparison))}</p>{table}<p>{html.escape(_context(comparison))}</p>"


def save(comparison: "Comparison", folder: Path, command: str) -> None:
    run, policy = comparison.run, comparison.run.to_policy()
    policy.to_csv(folder / "policy.csv")
    policy.save(folder / "policy.npz")
    write_csv(comparison.curves, folder / "curves.csv")
    findings = {"format_version": _FORMAT_VERSION, **comparison.to_dict()}
    (folder / "comparison.json").write_text(as_json(findings), encoding="utf-8")
    save_picture(comparison.plot(), folder / "curves.png")
    save_picture(plot_policy(run.problem, run.policy, run.q, comparison.advice), folder / "policy.png")
    sections = [
        Section("Learning curves", f"{_setting(comparison)} Bands are 95% intervals.", folder / "curves.png"),
        Section("The comparison", _context(comparison), table=_table(comparison)),
    ]
    if comparison.audit is not None:
        write_csv(comparison.audit.mistakes, folder / "mistakes.csv")
        write_csv(comparison.audit.untested, folder / "untested.csv")
        sections += _audit_sections(comparison.audit)
    sections.append(Section("The best guided policy", figure=folder / "policy.png"))
    title = f"Does the advice help on {comparison.problem.name}?"
    write_report(
        folder / "report.html", title=title, verdict=_verdict(comparison), sections=sections, command=command
    )


def _audit_sections(audit: Audit) -> list[Section]:
    ax = plot_curves(audit.trust_over_time, y="trust", by="source")
    ax.set_ylim(min(0, ax.get_ylim()[0]), 1.02)
    mistakes = audit.mistakes.drop(columns="state").rename(columns={"where": "state"})
    columns = ["source"] if len(audit.trust) > 1 else []
    columns += ["state", "advised", "better", "cost", "evidence", "effect"]
    reasons = audit.untested.value_counts(["source", "reason"]).rename("states").reset_index()
    tables = {
        "Where the advice is wrong": (_MISTAKES, mistakes[columns].head(_ROWS_ON_THE_PAGE)),
        "Rule by rule": (_RULES, audit.by_rule.head(_ROWS_ON_THE_PAGE)),
        "What was never tested": ("The states are listed in untested.csv.", reasons),
    }
    return [
        Section("Trust", _TRUST, ax.get_figure(root=True), audit.trust),
        *(Section(title, text, table=table) for title, (text, table) in tables.items() if len(table)),
    ]


def _verdict(comparison: "Comparison") -> str:
    mean, low, high = map(format_cell, comparison.area.difference)
    change = f"it changed the mean value while learning by {mean} (95% interval {low} to {high})"
    return f"{_OPENINGS[comparison.verdict]}: {change}."


def _setting(comparison: "Comparison") -> str:
    problem, learner = comparison.problem, type(comparison.run.learner).__name__
    within = f" within {horizon:,} steps" if (horizon := scoring_horizon(problem)) else ""
    how = "exact" if problem.table else "sampled"
    return (
        f"{learner} ran on {printable(problem.name)} for {comparison.steps:,} steps, "
        f"with {comparison.seeds:,} seeds in each arm. "
        f"Values are {how} returns{within} at discount {problem.discount:g}."
    )


def _table(comparison: "Comparison") -> pd.DataFrame:
    names = "head start", f"steps to {format_cell(comparison.target)}", "mean while learning", "final value"
    rows = [
        (name, *map(_with_margin, vars(measure).values()))
        for name, measure in zip(names, comparison.measures.values(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["mean ± 95% margin", "without advice", "guided", "difference"])


def _context(comparison: "Comparison") -> str:
    lines = []
    if any(comparison.missed_target.values()):
        plain, guided = comparison.missed_target.values()
        lines.append(
            f"{plain} of {comparison.seeds} runs without advice and {guided} guided ones never reached the "
            "target; they count with all of their steps."
        )
    best = "" if comparison.optimum is None else f" The optimum is {format_cell(comparison.optimum)}."
    lines.append(f"The advice alone is worth {_with_margin(comparison.advice_alone)}.{best}")
    for source in comparison.advice:
        if idle := source.coverage().loc[lambda rules: rules["states"] == 0, "rule"].tolist():
            warning = f"Rules in {source.name} that never apply: {len(idle):,}, such as {idle[0]}"
            lines.append(printable(warning))
    found = comparison.evaluation
    lines.append(
        f"The best guided policy is worth {_with_margin(Estimate(found.value, *found.interval))}, "
        f"with a plain return of {format_cell(found.episode_return)} an episode."
    )
    return "\n".join(lines)


def _with_margin(estimate: Estimate) -> str:
    margin = estimate.high - estimate.mean
    if not margin > ROUNDING * abs(estimate.mean):
        return format_cell(estimate.mean)
    return f"{format_cell(estimate.mean)} ± {format_cell(float(f'{margin:.2g}'))}"
