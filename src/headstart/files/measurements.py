"""Reads the columns of a logged state: measurements as they are, and text by its place in a list."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from headstart.arrays import Floats
from headstart.checks import MAX_REWARD
from headstart.errors import InputError
from headstart.files.dicts import columns_by_key
from headstart.files.sheet import Sheet

_MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "?", "-", "."}
_TRUTH = {"true": 1.0, "false": 0.0}
_SAMPLE_ROWS = 500
_LEAST_NUMBERS = 0.9  # of a column's distinct cells; then the others are slips, and no labels
_VECTOR = r"\s*[(\[]\s*(?:(?:[-+.\de]+|True|False)[\s,]*)+[)\]]\s*"
_WITH_UNIT = re.compile(r"\s*[-+−]?\d+(?:[.,]\d+)*(\s?)((?:[^\W\d]|°)[^\d\s]{0,11})\s*")
_MOST_LEVELS = 20  # of an amount such as a dose; so few do as well as labels
_MOST_UNITS = 4


def with_vectors_spread(sheet: Sheet, headings: Sequence[str]) -> Sheet:
    """These columns alone, with one for each number of a cell such as `[0.5, -1.2]`."""
    parts: dict[str, pd.Series] = {}
    for heading in headings:
        cells, first = sheet.frame[heading], sheet.first(heading)
        if isinstance(first, str) and pd.Series([first]).str.fullmatch(_VECTOR).all():
            texts = cells.astype(str).str.strip(" ()[]").str.replace(",", " ").str.split(expand=True)
            parts |= {f"{heading}_{place}": part.fillna("") for place, part in texts.items()}
        else:
            parts |= {name: part.infer_objects() for name, part in columns_by_key(cells, heading).items()}
    return replace(sheet, frame=pd.DataFrame(parts, copy=False), chosen={}, by_key={})


def read_column(sheet: Sheet, heading: str, words: Sequence[str] = ()) -> tuple[Floats, tuple[str, ...]]:
    """Its numbers, with NaN for a blank; or each text's place in `words`, which are returned with any new."""
    if not words and has_units(sheet, heading):
        sheet = _without_unit(sheet, heading)
    if not words and _holds_numbers(sheet, heading):
        numbers = _numbers(sheet, heading)
        sheet.refuse(np.abs(numbers) > MAX_REWARD, f"the value in column {heading!r} must be finite")
        return numbers, ()
    codes, cells = sheet.distinct(heading)
    commonest = np.argsort(-np.bincount(codes), kind="stable")
    places = {
        word: place
        for place, word in enumerate(dict.fromkeys([*words, *(str(cells[at]) for at in commonest)]))
    }
    return np.array([places[str(cell)] for cell in cells], np.float64)[codes], tuple(places)


def has_units(sheet: Sheet, heading: str) -> bool:
    """Whether it is a column of amounts such as `12.5 kg`."""
    if _is_typed(sheet, heading):
        return False
    cells = _sampled(sheet, heading)
    amounts = [found for found in map(_WITH_UNIT.fullmatch, cells) if found]
    units = {_singular(found[2]) for found in amounts}
    # Codes such as 12A and 12B end in letters too.
    is_plain = len(units) == 1 or (
        len(units) <= _MOST_UNITS and not all(each[0].isalnum() for each in amounts)
    )
    return is_plain and len(amounts) > max(_MOST_LEVELS, _LEAST_NUMBERS * len(cells))


def _without_unit(sheet: Sheet, heading: str) -> Sheet:
    codes, cells = sheet.distinct(heading)
    found = [_WITH_UNIT.fullmatch(str(cell)) for cell in cells]
    units = np.array([_singular(each[2]) if each else "" for each in found])[codes]
    first = units[(units != "").argmax()]
    sheet.refuse(
        (units != first) & (units != ""),
        lambda row: f"column {heading!r} is in {units[row]} here, and in {first} above; keep to one unit",
    )
    amounts = [
        str(cell)[: each.start(1)] if each else str(cell) for cell, each in zip(cells, found, strict=True)
    ]
    column = pd.Series(pd.array(amounts, sheet.frame[heading].dtype).take(codes), sheet.frame.index)
    return replace(sheet, frame=column.to_frame(heading), chosen={})


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _is_typed(sheet: Sheet, heading: str) -> bool:
    dtype = sheet.frame[heading].dtype
    return dtype.kind in "biuf" or isinstance(dtype, pd.CategoricalDtype)


def _sampled(sheet: Sheet, heading: str) -> list[str]:
    """Some distinct cells that are not blank."""
    cells = sheet.frame[heading]
    sample = {*map(str, cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1]), str(sheet.first(heading))}
    return [text for text in sample if text.strip().casefold() not in _MISSING]


def _holds_numbers(sheet: Sheet, heading: str) -> bool:
    if _is_typed(sheet, heading):
        return bool(sheet.frame[heading].dtype.kind in "biuf")
    filled = _sampled(sheet, heading)
    return sum(_is_number(sheet, text) for text in filled) >= _LEAST_NUMBERS * len(filled)


def _is_number(sheet: Sheet, text: str) -> bool:
    with suppress(ValueError):
        return text.casefold() in _TRUTH or bool(np.isfinite(sheet.number(text, sheet.mark)))
    return False


def _numbers(sheet: Sheet, heading: str) -> Floats:
    with suppress(InputError):
        return sheet.any_numbers(heading)
    cells = sheet.frame[heading].astype(str)
    plain = cells.str.strip().str.casefold()
    cells = (
        cells.mask(plain.isin(_MISSING) | plain.isna(), "")
        .mask(plain == "true", "1")
        .mask(plain == "false", "0")
    )
    return replace(sheet, frame=cells.to_frame(), chosen={}).any_numbers(heading)
