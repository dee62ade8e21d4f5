"""The error that bad input raises, and help with wording it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

_MOST_CANDIDATES = 20_000  # keeps a suggestion quick on a huge problem


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the place and the cause."""


class CannotCopyError(InputError):
    """No faithful copy of a user's object can be had, though the original may well be used."""


@contextmanager
def at_place(place: object) -> Iterator[None]:
    """Put `place` before the message of any `InputError` in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def unknown(kind: str, given: object, valid: Iterable[object]) -> str:
    """Say that `given` is no known `kind`, and name the nearest valid one.

    >>> unknown("action", "rihgt", ["left", "right"])
    "unknown action 'rihgt'; the nearest is 'right'"
    """
    spellings = {str(each).casefold(): str(each) for each in islice(valid, _MOST_CANDIDATES)}
    nearest = difflib.get_close_matches(str(given).casefold()[:200], spellings, n=1, cutoff=0)
    hint = f"; the nearest is {spellings[nearest[0]]!r}" if nearest else ""
    return f"unknown {kind} {str(given)!r}{hint}"
