"""Numbers and yes-or-no answers as people type them."""

import re
import unicodedata
from collections.abc import Iterable

_YES = {"1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero", "ja", "oui"}
_NO = {"0", "false", "f", "no", "n", "", "falsch", "faux", "falso", "nein", "non"}
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{mark}]\d*)?"
_GROUPED_BEFORE = {mark: re.compile(_GROUPED.format(group=group, mark=mark)) for mark, group in (".,", ",.")}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_MARKS = re.compile(r"[^\w.,]*([\d.,]*\d([.,])\d+)[^\w.,]*")


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The likely decimal mark of a file with these cells; "" if it is in doubt."""
    if separator == ",":
        return "."
    numbers = list(filter(_WITH_MARKS.fullmatch, cells))
    if marks := marks_shown(numbers):
        return marks.pop() if len(marks) == 1 else ""
    if not any("," in number for number in numbers):
        return "."
    return "," if separator == ";" else ""


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the numbers that read only one way.

    >>> marks_shown(["1,250.5", "-5,000", "1,000,000"])
    {'.'}
    """
    marks: set[str] = set()
    for found in filter(None, map(_WITH_MARKS.fullmatch, cells)):
        number, last = found.groups()
        if not _EITHER_WAY.fullmatch(number):
            grouped = {mark for mark, form in _GROUPED_BEFORE.items() if form.fullmatch(number)}
            marks |= {last} if number.count(last) == 1 else grouped
    return marks


def read_number(text: str, mark: str = ".", *, is_shown: bool = False) -> float:
    """Read one number. A `ValueError` says what is wrong.

    `mark` is the file's decimal mark. Only if other numbers have shown it does 1,250 count as thousands.

    >>> [read_number(text) for text in ("0,5", "25%", "1/4", "−1 200.5", "3-")]
    [0.5, 0.25, 0.25, -1200.5, -3.0]
    """
    bare = re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)|\s*[$€£¥₩]\s*", "", unicodedata.normalize("NFKC", text).strip())
    bare = re.sub(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", bare).replace("−", "-")  # accountants' losses
    if (either := _EITHER_WAY.fullmatch(bare)) and either[1] != mark and not is_shown:
        raise ValueError(f"{text!r} could be {bare.replace(either[1], '')} or a decimal; write it plainly")
    for its_mark, grouped in _GROUPED_BEFORE.items():
        if grouped.fullmatch(bare) and (not either or its_mark == mark):
            bare = bare.replace("," if its_mark == "." else ".", "")
    above, slash, below = bare.replace(",", ".").removesuffix("%").partition("/")
    try:
        if "_" in bare:
            raise ValueError
        return float(above) / (float(below) if slash else 1) / (100 if bare.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{text!r} is not a number") from None


def read_flag(text: str) -> bool:
    """Read yes or no. A blank is no."""
    word = re.sub(r"(?<=\d)[.,]0+$", "", text.strip().casefold())
    if word not in _YES | _NO:
        raise ValueError(f"{text!r} is neither true (1, yes) nor false (0, no)")
    return word in _YES
