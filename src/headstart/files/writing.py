"""Writing results so that none is lost, and so that users' text stays text."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from headstart.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Spreadsheets run a cell that starts like this. An apostrophe before it makes it text.
FORMULA = re.compile(r"'*\s*(?![+-][\d.]+$)[=+\-@]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def write_csv(frame: "pd.DataFrame", path: Path | str) -> None:
    """Write `frame` without its index. Text that looks like a formula gets an apostrophe before it."""
    safe = frame.rename(columns=_as_text)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_as_text))
    text = safe.to_csv(index=False, lineterminator="\r\n")
    with atomic(path) as draft:  # Excel reads UTF-8 only after a byte-order mark
        draft.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """Give a path to write to, with the same suffix. It becomes `path` only if the block succeeds."""
    path = Path(path)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.draft{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Give a folder to write to. Its files move into `folder` only if the block succeeds."""
    try:
        with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
            yield Path(draft)
            for file in Path(draft).iterdir():
                file.replace(folder / file.name)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(str(error).replace(draft, str(folder))) from None


def new_folder(out: Path | str | None, stem: str) -> Path:
    """An empty folder for results: `out`, or else the first free of results/stem, results/stem-2, ..."""
    try:
        return _fresh_folder(stem) if out is None else _empty_folder(Path(out))
    except OSError as error:
        raise InputError(f"cannot make the folder {error.filename}: {error.strerror}") from None


def fill_new_folder(out: Path | str | None, stem: str, write: Callable[[Path], None]) -> Path:
    with filling(folder := new_folder(out, stem)) as draft:
        write(draft)
    return folder


def stem_of(name: str) -> str:
    """A source's name without its folders and endings: "log" for data/log.csv.gz."""
    return Path(name).name.partition(".")[0]


def _empty_folder(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} already holds files; choose a new or empty folder")
    return folder


def _fresh_folder(stem: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", stem)[:60].strip(".-") or "run"
    Path("results").mkdir(exist_ok=True)
    numbers = count(2)
    folder = Path("results", stem)
    while True:
        try:
            folder.mkdir()  # only one of two runs that start together succeeds
        except FileExistsError:
            folder = Path("results", f"{stem}-{next(numbers)}")
        else:
            return folder


def printable(text: object) -> str:
    r"""One line of text, with control characters spelt out so that a terminal does not obey them.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))
