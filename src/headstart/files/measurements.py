"""Reads the columns of a logged state: measurements as they are, and text by its place in a list."""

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


def _holds_numbers(sheet: Sheet, heading: str) -> bool:
    cells = sheet.frame[heading]
    if cells.dtype.kind in "biuf" or isinstance(cells.dtype, pd.CategoricalDtype):
        return bool(cells.dtype.kind in "biuf")
    sample = {*map(str, cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1]), str(sheet.first(heading))}
    filled = [text for text in sample if text.strip().casefold() not in _MISSING]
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
