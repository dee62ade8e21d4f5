"""Finds the columns that hold states and actions, and numbers their labels."""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.files.headings import EPISODE_ENDS, next_spellings, spelling
from headstart.files.identifiers import is_date, is_id
from headstart.files.sheet import Sheet
from headstart.files.writing import printable

BLANK = -1
_NEVER_STATE = ("action", "reward", "done", "truncated", "episode", "propensity", "log_propensity")
_OTHER_ROLES = ("next_state", "probability", "cost", "step", "time", "note")
_WORD = re.compile(r"[^\W\d_]{2}[\w -]*")
_WHOLE = r"(0|-?[1-9][0-9]{0,17})"


def state_columns(sheet: Sheet) -> tuple[list[str], list[str]]:
    """The headings of the state, and those of the next state, which may be none."""
    state = sheet.chosen.get("state") or sheet.by_key.get("state") or _usual_state_columns(sheet)
    if not state:
        raise sheet.lacks("state")
    following = sheet.chosen.get("next_state") or _next_columns(sheet, state)
    if following and len(following) != len(state):
        raise InputError(f"{sheet.name}: the state is in {state}, but the next state in {following}")
    return state, following


def action_columns(sheet: Sheet) -> list[str]:
    return sheet.chosen.get("action") or sheet.by_key.get("action") or [sheet.required("action")]


def end_columns(sheet: Sheet) -> list[str]:
    """Beside `done`, those that mark the last step of every episode, even one that was cut short."""
    done, found = sheet.column("done"), []
    chosen = {heading for headings in sheet.chosen.values() for heading in headings}
    for heading in {sheet.named(each) for each in EPISODE_ENDS} - {done, *chosen} if done else ():
        with suppress(InputError):  # `last` may as well be a feature
            if heading and sheet.flags(heading)[sheet.flags(done)].all():
                found.append(heading)
    return found


def unused_columns(sheet: Sheet, *more_roles: str) -> list[str]:
    """Those that hold no part of a step, and play none of these roles."""
    state, following = state_columns(sheet)
    used = {*state, *following, *action_columns(sheet), sheet.column("reward") or sheet.column("cost")}
    used |= {sheet.column(role) for role in ("done", "note", *more_roles)}
    return [heading for heading in sheet.headings if heading not in used]


def tell_state_columns(sheet: Sheet, unused: list[str]) -> None:
    """Only the user knows if a column belongs to the state, so say which do wherever that was a guess."""
    state, following = state_columns(sheet)
    is_named = following or sheet.column("state") or "state" in sheet.by_key
    if "state" not in sheet.chosen and (unused or not is_named):
        left = f", and no use is made of {', '.join(unused[:30])}" if unused else ""
        tell(sheet, f"the state is read from {', '.join(state[:30])}{left}; the columns option changes that")


def tell(sheet: Sheet, news: str) -> None:
    logging.getLogger("headstart").warning("%s.", printable(f"{sheet.name}: {news}"))


def _usual_state_columns(sheet: Sheet) -> list[str]:
    """Those that have a next column, or the usual one, or else all that play no other role."""
    single = sheet.column("state")
    taken = {heading for each in (*sheet.chosen.values(), *sheet.by_key.values()) for heading in each}
    taken.update(filter(None, map(sheet.column, (*_NEVER_STATE, *(("step", "time") if single else ())))))
    paired = [each for each in sheet.headings if each not in taken and sheet.named(*next_spellings(each))]
    paired = [each for each in paired if each == single or not is_date(sheet, each)]
    if paired and (single is None or single in paired):
        return paired
    if single is not None:
        return [single]
    taken.update(filter(None, map(sheet.column, _OTHER_ROLES)))
    taken.update(end_columns(sheet))
    others = [heading for heading in sheet.headings if heading not in taken]
    others = [each for each in others if not (is_id(sheet, each) or is_date(sheet, each))]
    return [each for each in others if spelling(each).startswith(("state", "obs"))] or others


def _next_columns(sheet: Sheet, state: list[str]) -> list[str]:
    found = [sheet.named(*next_spellings(heading)) for heading in state]
    if not any(found):
        found = [sheet.column("next_state")]
    return [heading for heading in found if heading is not None]


def number_labels(sheet: Sheet, kind: str, *groups: Sequence[str]) -> tuple[pd.Index, list[Ints]]:
    """The labels in some groups of columns, and for each group the index of each row's label.

    Whole numbers are sorted; other labels come in the order in which they first appear. Only a
    group after the first may have `BLANK` rows.
    """
    parts = [_number_part(sheet, headings) for headings in zip(*groups, strict=True)]
    for heading, (_, codes) in zip(groups[0], parts, strict=True):
        sheet.refuse(codes[0] == BLANK, f"the {kind} is blank in column {heading!r}")
    if len(parts) == 1:
        return parts[0][0].rename(kind), parts[0][1]

    stacked = np.array([np.concatenate(codes) for _, codes in parts])
    blank = stacked == BLANK
    partly = (blank.any(axis=0) != blank.all(axis=0)).reshape(len(groups), -1).any(axis=0)
    sheet.refuse(partly, f"a part of the next {kind} is blank")
    stacked = stacked[:, ~blank[0]]
    joint = np.zeros(stacked.shape[1], np.int64)
    for (labels, _), part in zip(parts, stacked, strict=True):
        joint, _ = pd.factorize(
            joint * len(labels) + part, sort=all(each.dtype.kind == "i" for each, _ in parts)
        )
    example = np.empty(joint.max() + 1, np.int64)
    example[joint] = np.arange(len(joint))
    keys = pd.MultiIndex([labels for labels, _ in parts], stacked[:, example], names=list(groups[0]))
    indices = np.full(blank.shape[1], BLANK)
    indices[~blank[0]] = joint
    return keys, np.split(indices, len(groups))


def _number_part(sheet: Sheet, headings: Sequence[str]) -> tuple[pd.Index, list[Ints]]:
    """Number the labels that some columns share, such as `size` and `next_size`."""
    columns = [sheet.distinct(heading) for heading in headings]
    texts = [list(map(str, values)) for _, values in columns]
    spelt = pd.Series([text for each in texts for text in each], dtype=str)
    own, (seen, _) = spelt[: len(texts[0])], pd.factorize(spelt)
    if len(strays := spelt[(seen > seen[: len(own)].max()) & (spelt != "")]):
        spelt[strays.index] = _respelt(strays, own)
    is_whole = spelt.str.fullmatch(_WHOLE) | (spelt == "")
    filled = np.flatnonzero(spelt != "")
    keys = spelt[filled].astype("int64[pyarrow]") if is_whole.all() else spelt[filled]
    index: Any = np.full(len(spelt), BLANK, np.int32)  # half the memory of a long log
    index[filled], found = pd.factorize(keys, sort=bool(is_whole.all()))
    if sheet.is_text:
        labels = pd.Index(found.tolist())
    else:  # a DataFrame's labels keep their types
        given = [value for _, values in columns for value in values]
        firsts = filled[np.unique(index[filled], return_index=True)[1]]
        labels = pd.Index([given[place] for place in firsts], tupleize_cols=False)
    by_column = np.split(index, np.cumsum([len(each) for each in texts[:-1]], dtype=np.int64))
    return labels, [part[codes] for part, (codes, _) in zip(by_column, columns, strict=True)]


def _respelt(strays: pd.Series, labels: pd.Series) -> pd.Series:
    """One blank makes pandas write the next state 3 as 3.0, and (10, 20] as (10.0, 20.0]."""

    def plain(texts: pd.Series) -> pd.Series:
        texts = texts.str.replace(r"np\.\w+\(([^()]*)\)", r"\1", regex=True)
        texts = texts.replace({"True": "1", "False": "0"})
        return texts.str.replace(r"^(-?\d+),0+$|(\d)\.0*([^\d.]|$)", r"\1\2\3", regex=True)

    known = labels.set_axis(plain(labels))
    known, wanted = known[~known.index.duplicated()], plain(strays)
    return wanted.map(known).fillna(wanted if labels.str.fullmatch(_WHOLE).all() else strays)


def refuse_twins(sheet: Sheet, headings: Sequence[str], meant: Collection[Any] = ()) -> None:
    """`Home` among many a `home` is a slip. Single letters and boards, such as `xO.`, may differ by case."""
    if not any(map(str.isalpha, str(sheet.first(headings[0])))):
        return
    found = [label for heading in headings for label in sheet.labels(heading) if isinstance(label, str)]
    labels = pa.array(found, pa.string()).unique()
    words = pc.utf8_trim(pc.utf8_normalize(labels, "NFKC"), " \t.")
    seen: dict[str, str] = {}
    for place in np.flatnonzero(pc.utf8_lower(words).to_pandas().duplicated(keep=False)):
        label, word = labels[place].as_py(), words[place].as_py()
        if _WORD.fullmatch(word) and word in (word.lower(), word.upper(), word.title(), word.capitalize()):
            twin = seen.setdefault(word.lower(), label)
            for heading in headings if twin != label and not (twin in meant and label in meant) else ():
                fault = f"{label!r} and {twin!r} are two labels; spell them alike, or further apart"
                codes, values = sheet.distinct(heading)
                sheet.refuse(np.array([value == label for value in values])[codes], fault)


def rewards(sheet: Sheet, read: Callable[[str], Floats] | None = None) -> Floats | None:
    """Each row's reward, or minus its cost; None if the sheet has neither column."""
    read = read or sheet.numbers
    if reward := sheet.column("reward"):
        return read(reward)
    return 0.0 - read(cost) if (cost := sheet.column("cost")) else None
