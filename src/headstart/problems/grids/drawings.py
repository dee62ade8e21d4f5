"""Reads a rectangle of characters, such as a map or arrows drawn on one, from a file or a string."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Self

import numpy as np
from numpy.typing import NDArray

from headstart.arrays import Flags
from headstart.checks import MAX_STATES
from headstart.errors import InputError
from headstart.files.decoding import head_in_ascii, text_of
from headstart.files.forms import refuse_cassandra

_MOST_BYTES = 8 * MAX_STATES
_HEADER = re.compile(r"\s*type\s+\w+\s*\n(?P<sizes>(?:\s*(?:height|width)\s+\d{1,9}\s*\n){2})\s*map[ \t]*\n")
_SEPARATORS = " \t,;"
_SEPARATED_ROW = re.compile(rf"[{_SEPARATORS}]*+(?:[^{_SEPARATORS}](?:[{_SEPARATORS}]++|$))*+")
_TABLE_HEADER = re.compile(r"[a-z]{2}[^,;\t|\n]{0,80}[,;\t|]\W{0,4}[a-z]{2}", re.IGNORECASE)


def is_drawing(source: object) -> bool:
    """Whether `source` is text of several lines, a `.map` file, or a text file that holds no table."""
    if isinstance(source, str) and "\n" in source:
        return True
    if not isinstance(source, str | Path):
        return False
    if Path(source).suffix.lower() in (".map", ".maze", ".grid"):
        return True
    head = head_of(source)
    return head is not None and not _TABLE_HEADER.search(head)


def head_of(path: str | Path) -> str | None:
    """How a `.txt` file starts, to tell what it holds; None for any other file."""
    return head_in_ascii(Path(path)) if Path(path).suffix.lower() == ".txt" else None


def name_and_text(source: str | Path, unnamed: str, encoding: str | None = None) -> tuple[str, str]:
    """A file's path and what it holds, or `unnamed` and a string of several lines. Lines end in \\n."""
    if isinstance(source, str) and "\n" in source:
        name, text = unnamed, source
    else:
        name, text = str(source), text_of(Path(source), encoding, _MOST_BYTES + 1)
        refuse_cassandra(Path(source), text)
    if len(text) > _MOST_BYTES:
        raise InputError(f"{name} is too large; a map may have {MAX_STATES:,} cells")
    if not text.strip():
        raise InputError(f"{name} is empty")
    return name, text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Drawing:
    """Rows x columns of characters, and where they came from."""

    name: str
    characters: NDArray[np.str_]
    lines: list[tuple[int, str]]  # for each row: the line's number, from 1, and its text as it was given
    is_moving_ai: bool

    @classmethod
    def parse(cls, name: str, text: str) -> Self:
        """Blank lines, indentation, and separators between all cells are dropped."""
        header = _HEADER.match(text[:200])
        skipped = header[0] if header else ""
        body = textwrap.dedent(text[len(skipped) :]).split("\n")
        numbered = enumerate(map(str.rstrip, body), skipped.count("\n") + 1)
        rows = {line: row for line, row in numbered if row}
        if all(map(_SEPARATED_ROW.fullmatch, rows.values())):
            bare = {line: re.sub(f"[{_SEPARATORS}]", "", row) for line, row in rows.items()}
            rows = {line: row for line, row in bare.items() if row}
        if not rows:
            raise InputError(f"{name} has no rows")

        sizes = re.findall(r"(\w+)\s+(\d+)", header["sizes"]) if header else []
        stated = {key: int(size) for key, size in sizes}
        width = stated.get("width", mode(map(len, rows.values())))
        for line, row in rows.items():
            if len(row) != width:
                norm = "the header says" if header else "the others have"
                raise InputError(f"{name}, line {line}: the row has {len(row):,} cells, but {norm} {width:,}")
        if stated.get("height", len(rows)) != len(rows):
            raise InputError(f"{name} has {len(rows):,} rows, but its header says {stated['height']:,}")
        if len(rows) * width > MAX_STATES:
            raise InputError(f"{name} has {len(rows) * width:,} cells; a map may have {MAX_STATES:,}")
        characters = np.array(list(rows.values())).view("U1").reshape(len(rows), width)
        given = text.split("\n")
        return cls(name, characters, [(line, given[line - 1]) for line in rows], header is not None)

    def place_of(self, marked: Flags) -> str:
        """Where the first marked cell is, counted from 1 as an editor does."""
        row, column = np.unravel_index(marked.argmax(), self.characters.shape)
        number, text = self.lines[row]
        end = len(text.rstrip())
        # Backwards, so as to pass separators without knowing the indentation.
        for character in self.characters[row, column:][::-1]:
            end = text.rfind(character, 0, end)
        return f"{self.name}, line {number}, column {end + 1}"

    def character_of(self, marked: Flags) -> str:
        return str(self.characters.flat[marked.argmax()])
