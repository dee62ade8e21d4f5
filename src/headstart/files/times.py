"""Dates and times as people write them, as numbers that put rows in order."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from headstart.arrays import Floats
from headstart.files.identifiers import is_date
from headstart.files.sheet import Sheet

WITHOUT_TIME = "or take the rows as they come with columns={'time': []}"
_DAY_AND_CLOCK = r"^(?P<day>.*?)[\sT,]*(?P<clock>\d{1,2}:\d\d.*)?$"
_THREE_NUMBERS = r"^(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)[-/.] ?(?P<third>\d\d|\d{4})$"
_EPOCH = pd.Timestamp(0, tz="UTC")


class Clock(NamedTuple):
    """When each row happened.

    Attributes:
        readings: Each row's moment, in each way to read the columns: 01/02/2024 has two.
        is_count: It is a plain number, which may start again.
        is_sure: It is the time of the step. A time of day may pass midnight, and `due_date` is another's.
    """

    headings: list[str]
    readings: list[Floats]
    is_count: bool
    is_sure: bool


def clocks_of(sheet: Sheet, spare: list[str]) -> Iterator[Clock]:
    """The time column, with any date beside it; or else each of the `spare` columns that holds dates."""
    time = sheet.column("time")
    if time is None:
        for heading in (each for each in spare if "time" not in sheet.chosen and is_date(sheet, each)):
            if not np.isnan((readings := _readings(sheet, heading))[0]).any():
                yield Clock([heading], readings, is_count=False, is_sure=False)
        return
    date = sheet.named("date") if not is_date(sheet, time) else None
    headings = sheet.chosen.get("time") or list(filter(None, (date, time)))
    readings, *finer = (_readings(sheet, heading) for heading in headings)
    for within, *_ in finer:
        readings = [_ranks(reading) * (len(sheet) + 1) + _ranks(within) for reading in readings]
    example = str(sheet.first(headings[0]))
    if not np.isnan(readings[0]).all() or re.search(r"\d", example):  # not morning and evening
        fault = f"cannot read the {' and '.join(headings)}; write it as 2024-03-14 09:30, {WITHOUT_TIME}"
        sheet.refuse(np.isnan(readings[0]), fault)
        are_dates, is_of_day = is_date(sheet, headings[0]), bool(re.match(r"\d\d?:", example))
        yield Clock(headings, readings, not (are_dates or is_of_day), "time" in sheet.chosen or not is_of_day)


def _ranks(moments: Floats) -> Floats:
    return np.asarray(pd.Series(moments).rank(method="dense"))


def _readings(sheet: Sheet, heading: str) -> list[Floats]:
    """Those that fail on the fewest rows, where they are NaN."""
    cells = sheet.frame[heading]
    if cells.dtype.kind in "mM":
        return [(cells - cells.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)]
    for kind in (pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowException):
            plain = pa.array(cells).cast(kind)
            return [np.asarray(plain if kind == pa.float64() else plain.cast(pa.int64()), np.float64)]
    codes, values = sheet.distinct(heading)
    readings = _read(pd.Series(list(map(str, values)), dtype=str))
    fewest = min(np.isnan(reading).sum() for reading in readings)
    return [reading[codes] for reading in readings if np.isnan(reading).sum() == fewest]


def _read(texts: pd.Series) -> list[Floats]:
    counts = texts.str.extract(r"^(\D*?)((?:^-)?\d+(?:[.,]\d+)?)(\D*)$")  # as in "week 3"
    if counts[1][texts != ""].notna().all() and (counts[0] + counts[2]).nunique() == 1:
        return [counts[1].str.replace(",", ".").astype(np.float64).to_numpy()]
    # Days and times of day recur, so each is parsed once.
    parts = texts.str.extract(_DAY_AND_CLOCK).fillna("")
    (day, days), (clock, clocks) = pd.factorize(parts["day"]), pd.factorize(parts["clock"])
    within_day = _seconds("1970-01-01 " + pd.Series(clocks, dtype=str), "mixed")[clock]
    within_day[texts == ""] = np.nan
    if not any(days):
        return [within_day]
    return [reading[day] + within_day for reading in _days(pd.Series(days, dtype=str))]


def _days(texts: pd.Series) -> list[Floats]:
    first, mark, second, third = (part for _, part in texts.str.extract(_THREE_NUMBERS).items())
    is_numeric = first.notna().to_numpy()
    named = _seconds(texts.mask(is_numeric | ~texts.str.contains(r"\d"), ""), "mixed")  # not "today"
    if (third.str.len() == 2).any() and first.nunique() < third.nunique() and not (mark == "/").any():
        orders = [(first, second, third)]  # 24.03.14: the year is the end that changes less
    else:
        orders = [(third, second, first), *([] if (mark == ".").any() else [(third, first, second)])]
    dates = (year.str.replace(r"^(\d\d)$", r"20\1", regex=True) + "-" + m + "-" + d for year, m, d in orders)
    return [np.where(is_numeric, _seconds(each, "%Y-%m-%d"), named) for each in dates]


def _seconds(texts: pd.Series, form: str) -> Floats:
    moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.as_unit("us")
    return np.array((moments - _EPOCH.as_unit("us")).dt.total_seconds(), np.float64)
