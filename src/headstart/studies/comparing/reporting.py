"""A comparison in words, as a page, and as files."""

import html
from pathlib import Path

import pandas as pd

from headstart.files.writing import printable, write_csv
from headstart.report.drawing import save_picture
from headstart.report.gains import gain_in_words, worth_in_words
from headstart.report.page import Section, write_report
from headstart.report.text import as_json, format_cell, text_table
from headstart.studies.comparing.findings import ComparisonFindings
from headstart.studies.run_sections import audit_sections, policy_picture, save_policy
from headstart.studies.statistics import ROUNDING, Estimate
from headstart.training.curves import scoring_horizon

_FORMAT_VERSION = 1
_OPENINGS = {
    "helps": "The advice helps learning",
    "hurts": "The advice hurts learning",
    "no clear difference": "The advice makes no clear difference to learning",
}


def summary(comparison: ComparisonFindings) -> str:
    """The findings in plain words, for a terminal."""
    audit = [] if comparison.audit is None else [str(comparison.audit)]
    learning = [
        _verdict(comparison),
        text_table(_table(comparison)),
        _context(comparison),
        _setting(comparison),
    ]
    return "\n\n".join(filter(None, [_headline(comparison), *audit, *learning]))


def notebook_html(comparison: ComparisonFindings) -> str:
    texts = (f"<p>{html.escape(text(comparison))}</p>" for text in (_headline, _verdict, _context))
    table: str = _table(comparison).to_html(index=False)
    return "".join(texts) + table


def save(comparison: ComparisonFindings, folder: Path, command: str) -> None:
    save_policy(comparison.to_policy(), folder)
    write_csv(comparison.curves, folder / "curves.csv")
    findings = {"format_version": _FORMAT_VERSION, **comparison.to_dict()}
    (folder / "comparison.json").write_text(as_json(findings), encoding="utf-8")
    save_picture(comparison.plot(), folder / "curves.png")
    sections = []
    if comparison.audit is not None:
        write_csv(comparison.audit.mistakes, folder / "mistakes.csv")
        write_csv(comparison.audit.untested, folder / "untested.csv")
        sections += audit_sections(comparison.audit)
    if (picture := policy_picture(comparison.run)) is not None:
        save_picture(picture, folder / "policy.png")
        sections.append(Section("The policy", "From the guided run that ended best.", folder / "policy.png"))
    sections += [
        Section(
            "Did the advice speed learning up?",
            f"{_verdict(comparison)} Bands are 95% intervals.",
            folder / "curves.png",
        ),
        Section(
            "With and without the advice",
            f"{_context(comparison)} {_setting(comparison)}",
            table=_table(comparison),
        ),
    ]
    title = f"Your advice on {comparison.problem.name}"
    write_report(
        folder / "report.html", title=title, verdict=_headline(comparison), sections=sections, command=command
    )


def _headline(comparison: ComparisonFindings) -> str:
    gain, discount = comparison.gain, comparison.problem.discount
    if gain.interval != (0, 0):
        return gain_in_words(gain, "Your advice earns", "The new policy earns", discount)
    worth = worth_in_words(gain, discount)
    return f"Your advice earns {worth}. Nothing better was found, so the policy returned earns the same."


def _verdict(comparison: ComparisonFindings) -> str:
    unguided, guided, gap = vars(comparison.time_ahead).values()
    shares = f"guided runs were ahead for {guided.mean:.0%} of the steps, and behind for {unguided.mean:.0%}"
    interval = f"95% interval of the difference {max(gap.low, -1):.0%} to {min(gap.high, 1):.0%}"
    return f"{_OPENINGS[comparison.verdict]}: {shares} ({interval})."


def _setting(comparison: ComparisonFindings) -> str:
    problem, learner = comparison.problem, comparison.run.learner.name
    within = f" within {horizon:,} steps" if (horizon := scoring_horizon(problem)) else ""
    how = "exact" if problem.table else "sampled"
    return (
        f"{learner} ran on {printable(problem.name)} for {comparison.steps:,} steps, "
        f"with {comparison.seeds:,} seeds in each arm. "
        f"Values are {how} returns{within} at discount {problem.discount:g}. "
        f"With scoring, that took {comparison.env_steps:,} steps of the environment."
    )


def _table(comparison: ComparisonFindings) -> pd.DataFrame:
    names = "head start", f"steps to {format_cell(comparison.target)}", "mean while learning", "final value"
    rows = [
        (name, *map(_with_margin, vars(measure).values()))
        for name, measure in zip(names, comparison.measures.values(), strict=False)
    ]
    return pd.DataFrame(rows, columns=["mean ± 95% margin", "without advice", "guided", "difference"])


def _context(comparison: ComparisonFindings) -> str:
    lines = []
    if any(comparison.missed_target.values()):
        unguided, guided = comparison.missed_target.values()
        lines.append(
            f"{unguided} of {comparison.seeds} runs without advice and {guided} guided ones never reached "
            "the target; they count with all of their steps."
        )
    if comparison.optimum is not None:
        lines.append(f"The optimum is {format_cell(comparison.optimum)}.")
    for source in comparison.advice:
        if idle := source.coverage().loc[lambda rules: rules["states"] == 0, "rule"].tolist():
            warning = f"Rules in {source.name} that never apply: {len(idle):,}, such as {idle[0]}"
            lines.append(printable(warning))
    return "\n".join(lines)


def _with_margin(estimate: Estimate) -> str:
    margin = estimate.high - estimate.mean
    if not margin > ROUNDING * abs(estimate.mean):
        return format_cell(estimate.mean)
    return f"{format_cell(estimate.mean)} ± {format_cell(float(f'{margin:.2g}'))}"
