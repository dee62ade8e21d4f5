"""An improvement in words, as a page, and as files."""

from pathlib import Path

import numpy as np
import pandas as pd

from headstart.files.writing import write_csv
from headstart.offline.evaluating import effective_steps
from headstart.offline.findings import ImprovementFindings
from headstart.report.differences import Decisions, plot_differences
from headstart.report.gains import change_in_words, gain_in_words, worth_in_words
from headstart.report.page import Section, write_report
from headstart.report.text import text_table

_ROWS_SHOWN = 20
_MOST_DRAWN = 50_000
_HEADINGS = {
    "action": "take",
    "usual_action": "commonest today",
    "tries": "logged steps that took it",
    "visits": "logged steps there",
    "expected_gain": "gain each time",
}
_REGIONS = (
    "The main changes, in outline: each line holds where none above it does. The policy itself is finer."
)
_STATES = "The changes that matter most come first."
_ASSUMPTION = (
    "Each episode was used to value a policy that was chosen without it. All this holds only if the state's "
    "columns contain whatever the logged decisions depended on: no log can show that."
)


def summary(found: ImprovementFindings) -> str:
    """For a terminal."""
    changes = [text_table(found.changes, _ROWS_SHOWN), _coverage(found)] if found.is_better else []
    return "\n\n".join([_headline(found), *changes])


def save(found: ImprovementFindings, folder: Path, command: str) -> None:
    policy, log, sections = found.to_policy(), found.log, []
    policy.save(folder / "policy.npz")
    if policy.has_rows:
        policy.to_csv(folder / "policy.csv")
    write_csv(found.changes, folder / "changes.csv")
    if found.is_better:
        changes = found.changes.rename(columns=_HEADINGS)
        changes = changes.drop(columns=["lead", "standard_error"], errors="ignore")
        rows = np.arange(0, len(log), len(log) // _MOST_DRAWN + 1)
        x = log.x[log.state[rows]]
        decisions = Decisions(log.columns.frame(x), log.action[rows], policy.chances(x).argmax(axis=1))
        sections += [
            Section(
                "What changes", _REGIONS if log.states is None else _STATES, table=changes.head(_ROWS_SHOWN)
            ),
            Section(
                "Where it changes",
                "The commonest action among the logged states in each cell. Dots mark a difference.",
                plot_differences(decisions, log.actions, ("Logged behaviour", "New policy")),
            ),
            Section("How well the log covers it", f"{_coverage(found)} {_ASSUMPTION}"),
        ]
    roles = pd.DataFrame(getattr(log, "roles", {}).items(), columns=["column", "role"])
    sections.append(Section("How the log was read", table=roles))
    title = f"A better policy from {Path(log.name).name}"
    write_report(
        folder / "report.html", title=title, verdict=_headline(found), sections=sections, command=command
    )


def _headline(found: ImprovementFindings) -> str:
    gain, discount = found.gain, found.log.discount
    if found.is_better:
        return gain_in_words(gain, "The logged behaviour earns", "The new policy earns", discount)
    text = f"The logged behaviour earns {worth_in_words(gain, discount)}. No gain is shown, so it stays."
    if (rejected := found.rejected) is None:
        return text
    change = change_in_words(rejected.value, rejected.interval, rejected.episodes)
    return f"{text} The best candidate had {change}."


def _coverage(found: ImprovementFindings) -> str:
    agreeing = np.count_nonzero(found.weights) / found.steps
    return (
        f"Of the log's {found.steps:,} steps, {agreeing:.0%} did what the new policy might do. "
        f"They tell as much as {effective_steps(found.weights):,.0f} steps of its own."
    )
