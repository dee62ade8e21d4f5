"""A corrected sheet in words, as a page for whoever must approve it, and as files."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from headstart.arrays import Floats
from headstart.files.writing import printable, write_csv
from headstart.problems.problem import NO_ACTION
from headstart.refining.columns import Column
from headstart.refining.findings import RefinementFindings
from headstart.report.differences import Decisions, plot_differences
from headstart.report.gains import change_in_words, gain_in_words, worth_in_words
from headstart.report.page import Section, write_report
from headstart.report.text import format_cell, text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COUNTS = "no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
_WIDEST_LINE = 110
_ORDER = "The edit that gains most by itself comes first. Each further gain is on top of those above it."
_READING = "It is read from the top, and the first line that fits decides."
_PICTURE = (
    "The commonest action in each cell, among the situations that arise. Dots mark where the two differ."
)


def summary(found: RefinementFindings) -> str:
    """For a terminal."""
    if found.draft.layout.reader is None:
        return f"{_headline(found)}\n\n{text_table(found.rules)}"
    rows = [
        (
            edit.line,
            edit.before,
            "becomes" if edit.before and edit.after else edit.kind.split()[0],
            edit.after,
            _signed(edit.gain),
        )
        for edit in found.edits.itertuples()
    ]
    return "\n".join([_headline(found), *text_table(pd.DataFrame(rows), widest=_WIDEST_LINE).split("\n")[1:]])


def save(found: RefinementFindings, folder: Path, command: str) -> None:
    write_csv(found.rules, folder / "rules.csv")
    write_csv(found.edits, folder / "edits.csv")
    found.to_policy().save(folder / "policy.npz")
    is_afresh, sections = found.draft.layout.reader is None, []
    if found.draft.edits and not is_afresh:
        sections.append(Section("The edits", _ORDER, table=_edits(found)))
        sections.append(Section("Where the two sheets differ", _PICTURE, _picture(found)))
    sheet = Section(
        "The new sheet" if found.draft.edits or is_afresh else "Your sheet", _READING, table=found.rules
    )
    sureness = Section("How sure this is", _sureness(found))
    sections += [sheet, sureness] if is_afresh else [sureness, sheet]
    title = f"Rules for {Path(found.name).name}"
    write_report(
        folder / "report.html", title=title, verdict=_headline(found), sections=sections, command=command
    )


def _headline(found: RefinementFindings) -> str:
    gain, discount, count = found.gain, found.problem.discount, len(found.draft.edits)
    if found.draft.layout.reader is None:
        text = gain_in_words(
            gain, found.baseline, f"A new sheet of {_counted(len(found.rules), 'line')} earns", discount
        )
        return text if found.is_better else f"{text}\nThe sheet is not shown to be better."
    if count:
        return gain_in_words(gain, found.baseline, f"With {_counted(count, 'edit')} they earn", discount)
    text = f"{found.baseline} {worth_in_words(gain, discount)}. No edit is shown to gain, so there are none."
    if (tested := found.rejected) is None:
        return text
    change = change_in_words(tested.value, tested.interval, tested.episodes)
    return f"{text}\nThe best that were found had {change}."


def _counted(count: int, noun: str) -> str:
    return f"{_COUNTS[count] if count < len(_COUNTS) else count} {noun}{'s' * (count != 1)}"


def _signed(number: float) -> str:
    return "+" * (number >= 0) + format_cell(float(f"{number:.3g}"))


def _edits(found: RefinementFindings) -> pd.DataFrame:
    edits = found.edits
    return pd.DataFrame(
        {
            "line": edits["line"],
            "today": edits["before"].replace("", "(none)"),
            "proposed": edits["after"].replace("", "(deleted)"),
            "gain": edits["gain"].map(_signed),
            "decisions changed": edits["decisions"].map(lambda share: f"{share:.1%}"),
            "mainly where": edits["where"],
        }
    )


def _picture(found: RefinementFindings) -> "Figure":
    draft = found.draft
    tested = sorted({at for slot in draft.slots for line in slot if line for at in line.conditions})
    columns = [draft.layout.columns[at] for at in tested] or draft.layout.columns
    states = pd.DataFrame({column.heading: _shown(column, column.values(draft.met.x)) for column in columns})
    decided = (draft.decided(edits).options for edits in ((), draft.edits))
    before, after = (np.where(each.sum(axis=1) == 1, each.argmax(axis=1), NO_ACTION) for each in decided)
    return plot_differences(Decisions(states, before, after), found.problem.actions, ("Today", "Proposed"))


def _shown(column: Column, values: Floats) -> pd.Series:
    if words := column.feature.words:
        return pd.Series(np.array(words, object)[(values - column.feature.low).astype(np.int64)])
    return pd.Series(values).astype("Int64" if column.feature.kind == "whole" else float)


def _sureness(found: RefinementFindings) -> str:
    if not (episodes := found.gain.episodes):
        return f"The figures are exact: they come from the transition table of {printable(found.name)}."
    if found.env_steps:
        test, limit = f"played on the same {episodes:,} fresh", "as far as the simulator is true to life"
    else:
        test = f"valued on {episodes:,} logged"
        limit = "only if the log's columns contain all that its decisions depended on"
    has_split = found.draft.layout.reader is not None and len(found.draft.edits) > 1
    split = " How the gain splits among edits is the model's view." * has_split
    return (
        f"The search ran on a model that was learnt from part of the data. The old and the new were then "
        f"{test} episodes, which had no part in the search. An interval found in this way holds the true "
        f"gain 19 times in 20.{split} The figures hold {limit}."
    )
