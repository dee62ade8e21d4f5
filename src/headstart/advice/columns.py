"""Finds the columns of a sheet that describe a problem's states and actions."""

import re

from headstart.advice.expressions import Expression
from headstart.errors import InputError
from headstart.files.headings import next_spellings, spelling
from headstart.files.sheet import Sheet
from headstart.problems.labels import Labels
from headstart.problems.spaces.features import Features

_NUMBERED_PART = re.compile(r"(state|observation|obs)\d+")


def feature_columns(sheet: Sheet, states: Labels | Features) -> dict[str, str | None]:
    """For each heading that describes the state, its feature; None where it holds the whole label."""
    numbered = [heading for heading in sheet.headings if _NUMBERED_PART.fullmatch(spelling(heading))]
    is_by_position = len(numbered) == len(states.parts) > 1 and not set(numbered) & set(states.parts)
    if chosen := sheet.chosen.get("state", numbered if is_by_position else None):
        if len(chosen) == 1:
            return {chosen[0]: None}
        if len(chosen) != len(states.parts):
            raise InputError(f"{sheet.name}: the state has the parts {states.parts}, not {chosen}")
        named = {
            heading: part
            for heading in chosen
            for part in states.parts
            if spelling(part) == spelling(heading)
        }
        others = (part for part in states.parts if part not in named.values())
        return {heading: named.get(heading) or next(others) for heading in chosen}
    found: dict[str, str | None] = {}
    for feature in states.columns:
        if heading := feature if feature in sheet.headings else sheet.named(spelling(feature)):
            found[heading] = None if states.parts == [feature] else feature
    whole = sheet.column("state")
    if whole is None and isinstance(states, Labels) and states.heading:
        whole = sheet.named(spelling(states.heading))
    if whole is None and len(found) < len(states.parts) > 1:
        return _by_longer_names(sheet, states) | found
    return found if whole is None or whole in found or None in found.values() else found | {whole: None}


def condition_columns(sheet: Sheet, states: Labels | Features) -> dict[str, str | None]:
    """The `feature_columns`, and those whose heading is an `Expression`, which stands for itself."""
    found, names = feature_columns(sheet, states), list(map(str, states.columns))
    found |= {each: each for each in sheet.headings if each not in found and Expression.parse(each, names)}
    return found


def action_part_columns(sheet: Sheet, actions: Labels) -> list[str]:
    """The heading of the action, or one for each of its parts; none if the sheet has neither."""
    parts = [sheet.named(spelling(name)) for name in actions.keys.names]
    usual = parts if all(parts) or "action" in sheet.chosen else [sheet.column("action")]
    return sheet.chosen.get("action") or [heading for heading in usual if heading]


def _by_longer_names(sheet: Sheet, states: Labels | Features) -> dict[str, str | None]:
    """Headings such as `player_sum` for `player`, if every part of the state has just one."""
    following = {each for heading in sheet.headings for each in next_spellings(heading)}
    free = [heading for heading in sheet.headings if spelling(heading) not in following]
    free = [heading for heading in free if not Expression.parse(heading, list(map(str, states.columns)))]
    found: dict[str, str | None] = {}
    for name in sorted(map(str, states.parts), key=len, reverse=True):
        holders = [heading for heading in free if heading not in found and _words(name) <= _words(heading)]
        if len(holders) != 1:
            return {}
        found[holders[0]] = name
    return found


def _words(heading: str) -> set[str]:
    return set(re.split(r"[\W_]+", heading.casefold()))
