"""Holds runs from the moment they finish until the study writes its tables.

It is one SQLite file, so each job's runs are kept whole or not at all, whatever stops the program.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.studies.runs import CellName, Runs

_LAYOUTS = "<i8", "<i8", "<i8", "<f8", "<f8"  # of the fields of `Runs`

# A write-ahead log needs no flush for each job. With an exclusive lock it works on network disks too.
_SET_UP = """
    PRAGMA page_size = 32768;
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS runs (problem, arm, seed, step, episodes, score, value);
"""


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None

    def read(self) -> Iterator[tuple[CellName, Runs]]:
        if not self.path.exists():
            return
        with self._database("read") as database:
            for problem, arm, *blobs in database.execute("SELECT * FROM runs"):
                seeds, *flat = map(np.frombuffer, blobs, _LAYOUTS)
                columns: list[Any] = [seeds, *(column.reshape(len(seeds), -1) for column in flat)]
                yield CellName(problem, arm), Runs(*columns)

    def append(self, key: CellName, runs: Runs) -> None:
        blobs = [np.asarray(column, layout).tobytes() for column, layout in zip(runs, _LAYOUTS, strict=True)]
        with self._database("write") as database:
            database.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, *blobs))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def delete(self) -> None:
        self.close()
        self.path.unlink(missing_ok=True)

    @contextmanager
    def _database(self, verb: str) -> Iterator[sqlite3.Connection]:
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(self.path, isolation_level=None)
                self._connection.executescript(_SET_UP)
            yield self._connection
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot {verb} {self.path}: {error}; the runs saved so far are kept") from None
        except (sqlite3.DatabaseError, ValueError) as error:
            raise InputError(f"{self.path} is damaged ({error}); delete it to do its runs again") from None
