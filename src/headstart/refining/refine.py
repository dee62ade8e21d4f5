"""The fewest edits to a rule sheet that win most of what can be won."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.loading import load_advice, sources_of
from headstart.advice.rule_sheets import RuleReader, advice_from_rules
from headstart.checks import check_count, check_seed
from headstart.errors import InputError
from headstart.evaluation.gain import Gain
from headstart.offline.log import Log
from headstart.problems.problem import Problem
from headstart.progress import Progress
from headstart.refining.edits import Slot, aligned, fewest_edits, in_order_of_gain, sheet_with
from headstart.refining.findings import Draft
from headstart.refining.judges.judge import Judge
from headstart.refining.lines import Decider, Lines
from headstart.refining.refinement import Refinement
from headstart.refining.search import Search
from headstart.refining.settings.on_log import OnLog
from headstart.refining.settings.on_simulator import on_simulator
from headstart.refining.settings.on_table import OnTable
from headstart.refining.settings.setting import Setting
from headstart.refining.sheets import SheetLayout, editable_sheet

_MORE_LINES, _LINES_AFRESH, _MOST_LINES = 6, 8, 10_000
_LEAST_SHARE, _LEAST_SHARE_AFRESH = 0.02, 0.003  # of the gain, that an edit must bring


def refine(
    problem: Problem | Log,
    rules: Any = None,
    *,
    steps: int = 100_000,
    max_rules: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    out: str | Path | None = None,
) -> Refinement:
    """Correct a rule sheet, and measure what that gains. With no gain shown, it comes back as it was.

    Args:
        problem: What `load_problem` or `load_log` gave.
        rules: A sheet, as a file or a DataFrame. With none, or with advice of another kind, one is
            written afresh, and its gain is over that advice, or else the logged behaviour or random play.
        steps: The most that a simulator is stepped, for learning and for the test alike.
        max_rules: The most lines that the result may have. By default, 6 more than it has, or 8.
        encoding: That of the sheet's file, where it is not to be detected.
        out: A new folder to save the sheet and the report in.
    """
    seed, steps = check_seed(seed, spare=1), check_count("steps", steps)
    max_rules = None if max_rules is None else check_count("max_rules", max_rules, 1, _MOST_LINES)
    setting, reader = _setting(problem, rules, seed, steps, encoding)
    if reader is not None and len(reader.sheet) > _MOST_LINES:
        raise InputError(
            f"{reader.sheet.name} has over {_MOST_LINES:,} lines; refine it with no sheet, to get a short one"
        )
    most_lines = max_rules or (_LINES_AFRESH if reader is None else len(reader.sheet) + _MORE_LINES)
    with Progress("Refining", 4) as progress:
        judge = setting.judge(progress.advance)
        layout = SheetLayout.of(reader, setting.problem.actions, judge.features, judge.typical)
        search = Search(judge, layout.columns, most_lines, progress.advance)
        sheet = search.polish(search.shortened(layout.original) if reader else search.draft())
        if better_judge := setting.judge_after_rehearsal(Decider([sheet], layout.columns, judge.n_actions)):
            judge = better_judge
            sheet = replace(search, judge=judge).polish(sheet)
        draft = _fewest(layout, sheet, judge, most_lines)

    gain, rejected = setting.gain(layout.frame(draft.sheet)), None
    is_too_long = len(layout.original) > most_lines
    if reader is not None and not is_too_long and not _is_shown(gain):
        rejected = gain if draft.edits else None
        gain, draft = gain.of_no_change(), replace(draft, edits=[], shares=np.zeros(0))
    found = Refinement(
        name=problem.name,
        problem=setting.problem,
        draft=draft,
        gain=gain,
        is_better=_is_shown(gain),
        rejected=rejected,
        env_steps=setting.steps_taken,
        baseline=_baseline(problem, rules, reader),
    )
    if out is not None:
        found.save(out)
    return found


def _setting(
    source: Problem | Log, rules: Any, seed: int, steps: int, encoding: str | None
) -> tuple[Setting, RuleReader | None]:
    if not isinstance(source, Problem | Log):
        raise InputError(f"refine takes what load_problem or load_log gave, not {source!r:.80}")
    problem = source.problem if isinstance(source, Log) else source
    rules = rules.rules if isinstance(rules, Refinement) else rules
    advice, reader = rules, editable_sheet(rules, problem, encoding)
    if reader is not None:
        advice = advice_from_rules(reader.sheet, problem, None)
    elif isinstance(rules, str | Path | pd.DataFrame):
        advice = load_advice(rules, problem, encoding=encoding)
    if isinstance(source, Log):
        return OnLog(source, advice, seed), reader
    on_problem = OnTable if problem.table else on_simulator
    return on_problem(problem, sources_of(advice, problem), seed, steps), reader


def _fewest(layout: SheetLayout, sheet: Lines, judge: Judge, most_lines: int) -> Draft:
    """The edits of a new sheet are to its last line."""
    slots = aligned(layout.original, sheet)
    if layout.reader is None:
        slots[-1] = Slot(sheet[-1], sheet[-1])
    least = _LEAST_SHARE if layout.reader else _LEAST_SHARE_AFRESH
    edits = fewest_edits(slots, judge, layout.columns, least, most_lines)
    edits, shares = in_order_of_gain(slots, edits, judge, layout.columns)
    visits = [judge.visits(sheet_with(slots, each), layout.columns) for each in ((), edits)]
    return Draft(layout, slots, edits, shares, judge.features, visits[not layout.reader :])


def _is_shown(gain: Gain) -> bool:
    """In the discounted return; or in the plain one, which is less noisy, if the discounted one agrees."""
    return gain.interval[0] > 0 or (
        gain.episodes > 0 and gain.episode_return_interval[0] > 0 and gain.value > 0
    )


def _baseline(source: Problem | Log, rules: Any, reader: RuleReader | None) -> str:
    if rules is None:
        return "The logged behaviour earns" if isinstance(source, Log) else "Acting at random earns"
    return "Your rules earn" if reader else "Your advice earns"
