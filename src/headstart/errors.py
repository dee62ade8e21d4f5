"""The error that bad input raises, and help with wording it."""

import difflib
from collections.abc import Iterable
from itertools import islice

_MOST_CANDIDATES = 20_000  # keeps a suggestion quick on a huge problem


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the place and the cause."""


def unknown(kind: str, given: object, valid: Iterable[object]) -> str:
    """Say that `given` is no known `kind`, and name the nearest valid one.

    >>> unknown("action", "rihgt", ["left", "right"])
    "unknown action 'rihgt'; the nearest is 'right'"
    """
    spellings = {str(each).casefold(): str(each) for each in islice(valid, _MOST_CANDIDATES)}
    nearest = difflib.get_close_matches(str(given).casefold()[:200], spellings, n=1, cutoff=0)
    hint = f"; the nearest is {spellings[nearest[0]]!r}" if nearest else ""
    return f"unknown {kind} {str(given)!r}{hint}"
