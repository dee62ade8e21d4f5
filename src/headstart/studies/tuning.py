"""Picks the best of several settings, and measures it again on seeds that had no say in the choice."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from headstart.checks import MAX_SEED
from headstart.errors import InputError
from headstart.problems.problem import Problem
from headstart.studies.cells import Arm
from headstart.studies.results import Results
from headstart.studies.study import seed_list, study

_FRESH = 10**9  # far enough that more seeds, asked for later, stay apart from the fresh ones


def tune(
    problem: Problem | Mapping[str, Problem],
    groups: Mapping[str, Arm] | Sequence[Mapping[str, Arm]],
    *,
    seeds: int | Sequence[int] = 30,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Results:
    """Pick the arm with the largest area under its curve, and return its results on fresh seeds.

    The best of many was also lucky, so the runs that picked it overstate it. They are in `.tuning`.

    Args:
        groups: A dict of arms to pick one from, or a list of such dicts to pick one from each.
        options: As for `study`. With several problems, one arm is picked for them all.
    """
    groups = [groups] if isinstance(groups, Mapping) else groups
    if not (isinstance(groups, Sequence) and all(isinstance(group, Mapping) and group for group in groups)):
        raise InputError(f"tune takes a dict of arms, or a list of such dicts, not {groups!r:.80}")
    arms = {str(name): arm for group in groups for name, arm in group.items()}
    if len(arms) < sum(map(len, groups)):
        raise InputError("two of the arms to tune have the same name")
    used = seed_list(seeds, seed)
    offset = _FRESH * (1 + (max(used) - min(used)) // _FRESH)
    fresh = [(each + offset) % (MAX_SEED + 1) for each in used]

    tuning = study(problem, arms, seeds=used, out=None if out is None else Path(out, "tuning"), **options)
    places = {arm: place for place, arm in enumerate(tuning.ranking())}
    winners = [min(map(str, group), key=places.__getitem__) for group in groups]
    results = study(problem, {name: arms[name] for name in winners}, seeds=fresh, out=out, **options)
    results.tuning = tuning
    # A tuned learner is judged against the unadvised one tuned likewise, whichever setting won there.
    winner_of = {str(name): winner for group, winner in zip(groups, winners, strict=True) for name in group}
    plain = {cell.key for cell in results.cells if not cell.advice}
    results.unadvised = {
        key: winner_of[arm]
        for key, arm in tuning.unadvised.items()
        if key.arm in winners and (key.problem, winner_of[arm]) in plain
    }
    return results
