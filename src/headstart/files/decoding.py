"""The encoding of a user's text file."""

import chardet

# Unicode, and the code pages in which spreadsheets save plain "CSV" around the world.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
)
_LEAST_CONFIDENCE = 0.005  # below this the text resembles no language, and is better refused than garbled


def encoding_of(head: bytes) -> str:
    """The name of the codec for a file that starts with these bytes; UTF-8 where they do not tell."""
    found = chardet.detect(head, max_bytes=2**20, compat_names=False, include_encodings=_ENCODINGS)
    is_guess = found["encoding"] in ("ascii", None) or found["confidence"] < _LEAST_CONFIDENCE
    return "utf-8" if is_guess else str(found["encoding"])
