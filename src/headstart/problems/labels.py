"""The user's names for states and actions, and the way back from a name to an index."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from headstart.arrays import Ints
from headstart.errors import InputError, unknown

UNKNOWN = -1


class Labels:
    """The labels of a problem's states, or of its actions, in index order.

    Args:
        kind: "state" or "action".
        keys: One label for each index; a `MultiIndex` where a label has several features.
        details: More columns that describe each one, such as a taxi's row and column. A column
            called `name` gives a second label that users may write.
        heading: What the user's table called them, which a sheet may call them too.
    """

    heading = ""

    def __init__(
        self, kind: str, keys: pd.Index, details: pd.DataFrame | None = None, heading: str = ""
    ) -> None:
        self.kind, self.heading = kind, heading
        self.keys = keys.set_names([kind]) if keys.names == [None] else keys
        self.details = details

    @classmethod
    def numbered(cls, kind: str, count: int) -> Self:
        return cls(kind, pd.RangeIndex(count))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, position: int) -> Any:
        return _plain(self.keys[position])

    def __iter__(self) -> Iterator[Any]:
        return map(_plain, self.keys)

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.kind} labels, from {self[0]!r} to {self[-1]!r}>"

    @property
    def columns(self) -> list[str]:
        """The headings by which a sheet can describe a label."""
        return [*self.parts, *(() if self.details is None else self.details.columns)]

    @property
    def parts(self) -> list[str]:
        """Those of the `columns` that make up the label."""
        return list(self.keys.names)

    def index(self, label: Hashable) -> int:
        """The index of one label. An unknown label raises an error that names the nearest."""
        position = int(self.find([label])[0])
        if position == UNKNOWN:
            raise InputError(self.unknown(label))
        return position

    def unknown(self, label: Hashable) -> str:
        """Say that a label is not one of these, and name the nearest."""
        if self.keys.dtype.kind in "iuf" and re.fullmatch(r"-?\d{1,18}(\.\d+)?", str(label)):
            nearest = self[int(np.abs(self.keys.to_numpy() - float(str(label))).argmin())]
            return unknown(self.kind, label, [nearest])
        return unknown(self.kind, _text(label), [*self._names, *map(_text, self.keys[:20_000])])

    def find(self, labels: Iterable[Hashable]) -> Ints:
        """The index of each label, or `UNKNOWN`. Case and spacing count only where they tell two apart."""
        exact = self._by_text
        found = [exact[text] if text in exact else self._find_loosely(text) for text in map(_text, labels)]
        return np.array(found, dtype=np.int64)

    def locate(self, described: pd.DataFrame) -> Ints:
        """The index of the label that each row describes by some of the `features`, or `UNKNOWN`."""
        wanted, known = {}, {}
        for feature in described:
            known[feature], values = pd.factorize(self.features[feature], use_na_sentinel=False)
            wanted[feature] = Labels(feature, values).find(described[feature])
        descriptions = pd.MultiIndex.from_frame(pd.DataFrame(known))
        if not descriptions.is_unique:
            given, parts = ", ".join(described.columns), ", ".join(self.keys.names)
            raise InputError(f"{given} alone cannot tell the {self.kind}s apart; they need {parts}")
        return np.asarray(descriptions.get_indexer(pd.MultiIndex.from_frame(pd.DataFrame(wanted))), np.int64)

    def text(self, position: int) -> str:
        """One label, for a sentence."""
        if self._names:
            return self._names[position]
        if self.keys.nlevels == 1:
            return str(self[position])
        return ", ".join(f"{name}={part}" for name, part in zip(self.keys.names, self[position], strict=True))

    def listed(self, most: int = 30) -> str:
        """The labels in order, for a message."""
        shown = (repr(self.text(position)) for position in range(min(len(self), most)))
        return ", ".join(shown) + ", ..." * (len(self) > most)

    def observations(self) -> list[Any]:
        """What a user's function is given for each label."""
        return list(self)

    def frame(self, positions: Sequence[int] | Ints | None = None) -> pd.DataFrame:
        """The labels at `positions` (all by default), with a column for each feature of a label."""
        keys = self.keys if positions is None else self.keys[np.asarray(positions, dtype=np.int64)]
        return keys.to_frame(index=False)

    @cached_property
    def features(self) -> pd.DataFrame:
        """Every column that describes a label: its own, then its details."""
        return pd.concat([self.frame(), self.details], axis="columns")

    @cached_property
    def _names(self) -> list[str]:
        return [] if self.details is None or "name" not in self.details else list(self.details["name"])

    @cached_property
    def _by_text(self) -> dict[str, int]:
        spellings = [*enumerate(self._names), *enumerate(map(_text, self.keys))]
        return {text: position for position, text in spellings}

    @cached_property
    def _by_loose_text(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for text, position in self._by_text.items():
            loose = loosened(text)
            found[loose] = position if found.get(loose, position) == position else UNKNOWN
        return found

    def _find_loosely(self, text: str) -> int:
        return self._by_loose_text.get(loosened(text), UNKNOWN)


def _plain(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    return label.item() if isinstance(label, np.generic) else label


def _text(label: Hashable) -> str:
    return f"({', '.join(map(_text, label))})" if isinstance(label, tuple) else str(label)


def loosened(text: str) -> str:
    """Drop case, spaces and the ".0" that spreadsheets add to whole numbers, and read true as 1."""
    bare = re.sub(r"\s+|(?<=\d)\.0+\b", "", unicodedata.normalize("NFKC", text)).casefold()
    return re.sub(r"\b(true|false)\b", lambda word: str(int(word[0] == "true")), bare)
