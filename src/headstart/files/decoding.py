"""The encoding of a user's text file."""

import io
import logging
from pathlib import Path

import chardet

from headstart.errors import InputError
from headstart.files.writing import printable

# Unicode, and the code pages in which spreadsheets save plain "CSV" around the world.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
)
# To chardet a terminal's colour codes are a sign of binary data.
_ESCAPES_AS_SPACES = bytes.maketrans(b"\x07\x08\x1b", b"   ")


def encoding_of(path: Path, head: bytes, stated: str | None = None) -> str:
    """The codec for a file that starts with these bytes: the `stated` one, or else chardet's answer."""
    if stated is not None:
        try:
            return io.TextIOWrapper(io.BytesIO(), stated).encoding
        except (LookupError, TypeError):
            raise InputError(f"unknown encoding {stated!r}; usual ones are 'utf-8' and 'cp1252'") from None
    found = chardet.detect(
        head.translate(_ESCAPES_AS_SPACES), max_bytes=2**24, compat_names=False, include_encodings=_ENCODINGS
    )["encoding"]
    if found is None:
        raise InputError(f"{path} is not a text file; tables can be CSV, Parquet or a workbook")
    if not found.startswith(("ascii", "utf")):
        notice = "%s: its encoding is guessed to be %s; if labels look wrong, give the encoding option."
        logging.getLogger("headstart").warning(notice, printable(path), found)
    return found.replace("ascii", "utf-8")  # which the rest of a long file may need


def text_of(path: Path, encoding: str | None = None, most: int = -1) -> str:
    """What a file holds, or its first `most` bytes."""
    data = _bytes_of(path, most)
    return data.decode(encoding_of(path, data, encoding), "replace").removeprefix("\ufeff")


def head_in_ascii(path: Path) -> str:
    """Enough to tell what a file holds. Every encoding keeps ASCII, though UTF-16 puts zeros between."""
    return _bytes_of(path, 2**14).replace(b"\0", b"").decode("ascii", "ignore")


def _bytes_of(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
