"""Columns that say who or when. They put a log in order, and are no part of its state."""

import re
from itertools import pairwise

from headstart.arrays import Ints
from headstart.files.headings import spelling, spellings_of
from headstart.files.measurements import has_units
from headstart.files.sheet import Sheet

_ID_HEADING = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^index$)|[a-z]I[dD]$")
_DATE_HEADING = re.compile(r"(?i:(^|[\W_])(date|datetime|timestamp)$|^date[\W_]|ed[\W_]at$)|[a-z]Date$")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober)?"
_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d|\d\d?[/.]\d\d?[/.]\d\d|\d\d?-\d\d?-\d{{4}}|(\w+\W+){{0,2}}{_MONTH}\W+\d",
    re.IGNORECASE,
)
_MEASUREMENT = re.compile(r"\s*[-+(\[]|\W*[\d.,eE+\s'’-]+\W*$|$")  # signs of currency and spaces too
_FEWEST_ROWS, _SAMPLE_ROWS = 20, 100


def is_date(sheet: Sheet, heading: str) -> bool:
    return bool(_DATE_HEADING.search(heading) or _DATE.match(str(sheet.first(heading))))


def is_id(sheet: Sheet, heading: str) -> bool:
    """Whether its heading says so, or it counts the rows, or it has another name on each."""
    if _ID_HEADING.search(heading):
        return True
    cells = list(map(str, sheet.frame[heading].iloc[:_SAMPLE_ROWS].tolist()))
    if is_subject(heading):  # `customer` may also be a kind, such as new or loyal
        return any(map(str.isdigit, "".join(cells))) or len(set(cells)) > len(cells) ** 0.5
    if not _FEWEST_ROWS <= len(cells) == len(set(cells)):
        return False
    if all(map(str.isdecimal, cells)):
        is_like_one = all(int(after) == int(before) + 1 for before, after in pairwise(cells))
    else:
        is_like_one = not (any(map(_MEASUREMENT.match, cells)) or has_units(sheet, heading))
    return is_like_one and not recurs(sheet.codes(heading))


def recurs(codes: Ints) -> bool:
    return bool(codes.max() + 1 < len(codes))


def is_subject(heading: str) -> bool:
    """Whether it names someone who has episodes of their own, such as a customer."""
    return spelling(heading) in spellings_of("subject")
