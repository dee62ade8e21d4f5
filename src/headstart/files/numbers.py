"""Numbers and yes-or-no answers as people type them."""

import re
import unicodedata
from collections.abc import Iterable

_YES = {"1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero", "ja", "oui"}
_NO = {"0", "false", "f", "no", "n", "", "falsch", "faux", "falso", "nein", "non"}
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{mark}]\d*)?"
_GROUPED_BEFORE = {mark: re.compile(_GROUPED.format(group=group, mark=mark)) for mark, group in (".,", ",.")}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_DECIMALS = re.compile(r"[+-]?[\d.,]*\d([.,])\d+%?")


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The decimal mark of a file with these cells, which settles what 1,234 means; "" if they do not show."""
    if separator == ",":
        return "."
    numbers = [found for cell in cells if (found := _WITH_DECIMALS.fullmatch(cell.strip()))]
    marks = {found[1] for found in numbers if not _EITHER_WAY.fullmatch(found[0])}
    if marks:
        return marks.pop() if len(marks) == 1 else ""
    if not any(found[1] == "," for found in numbers):
        return "."
    return "," if separator == ";" else ""


def read_number(text: str, mark: str = ".") -> float:
    """Read one number. `mark` is the file's decimal mark. A `ValueError` says what is wrong.

    >>> [read_number(text) for text in ("0,5", "25%", "1/4", "−1 200.5")]
    [0.5, 0.25, 0.25, -1200.5]
    """
    bare = re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)|\s*[$€£¥₩]\s*", "", unicodedata.normalize("NFKC", text).strip())
    bare = re.sub(r"^\(([\d.,]+)\)$", r"-\1", bare).replace("−", "-")  # accountants put losses in brackets
    if (either := _EITHER_WAY.fullmatch(bare)) and either[1] != mark:
        raise ValueError(f"{text!r} could be {bare.replace(either[1], '')} or a decimal; write it plainly")
    for its_mark, grouped in _GROUPED_BEFORE.items():
        if not either and grouped.fullmatch(bare):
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
