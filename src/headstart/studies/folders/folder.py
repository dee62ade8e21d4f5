"""A study's folder, which keeps every run that was ever finished in it.

    manifest.json      settings, seeds, package versions and digests of the inputs
    history.parquet    every run at every checkpoint
    curves.parquet     the learning curves alone
    unfinished.sqlite  runs that are not in the tables yet; only while a study is under way

Each file is replaced whole, and the journal goes last, so a study may be killed at any moment.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import filelock
import numpy as np
import pandas as pd

from headstart.errors import InputError
from headstart.files.writing import atomic
from headstart.studies.cells import Cell
from headstart.studies.folders.journal import Journal
from headstart.studies.folders.manifest import Manifest
from headstart.studies.runs import HISTORY_COLUMNS, CellName, Runs, curve_columns, runs_in, tidy

_RESULT_FILES = (
    *("history.parquet", "curves.parquet"),
    *("summary.csv", "comparison.csv", "advice_effects.csv", "report.html"),
)

_MANIFEST = "manifest.json"


class Folder:
    """Get one from `open_folder`. `parts` holds the runs that each cell has so far."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal
        self.manifest = Manifest(path / _MANIFEST)
        self.parts: dict[CellName, list[Runs]] = defaultdict(list)
        present = [name for name in _RESULT_FILES if (path / name).exists()]
        if present and not self.manifest.path.exists():
            raise InputError(f"{path} already holds {present[0]}, from something else; choose another folder")
        for draft in path.glob(".*.draft.*"):  # left by a study that was killed
            draft.unlink()
        if "history.parquet" in present or "curves.parquet" in present:
            for key, runs in _read_history(path / "history.parquet").items():
                self.parts[key].append(runs)
        for key, runs in journal.read():
            self.parts[key].append(runs)

    def keep(self, key: CellName, runs: Runs) -> None:
        self.journal.append(key, runs)
        self.parts[key].append(runs)

    def write_tables(self) -> None:
        if self.journal.path.exists() or not (self.path / "curves.parquet").exists():
            every = {key: Runs.gathered(self.parts[key]) for key in self.manifest.entries if self.parts[key]}
            self.parts.update({key: [runs] for key, runs in every.items()})
            history = tidy(every, HISTORY_COLUMNS, "category")
            _write_table(history, self.path / "history.parquet")
            _write_table(history[curve_columns(every)], self.path / "curves.parquet")
        self.manifest.note_seeds(
            {key: Runs.gathered(parts).seed for key, parts in self.parts.items() if parts}
        )
        self.manifest.write()
        self.journal.delete()


@contextmanager
def open_folder(path: Path, cells: Sequence[Cell], seeds: Sequence[int]) -> Iterator[Folder]:
    """The folder, locked and ready for these cells. Its tables are written if the block succeeds."""
    with locked(path), closing(Journal(path / "unfinished.sqlite")) as journal:
        folder = Folder(path, journal)
        folder.manifest.admit(cells, folder.parts.keys())
        for cell in cells:
            if closed := folder.manifest.entries[cell.key].get("closed"):
                if not np.isin(seeds, Runs.gathered(folder.parts[cell.key]).seed).all():
                    raise InputError(
                        f"{path} holds runs of {cell.key.arm!r} {closed}, to which no more can be added; "
                        "ask for the same seeds, or choose another folder"
                    )
                logging.getLogger("headstart").warning("%s holds runs of %r %s.", path, cell.key.arm, closed)
        folder.manifest.write()
        try:
            yield folder
        except BaseException:
            with suppress(Exception):  # the first fault is the one to report
                folder.manifest.note_wear(cells)
                folder.manifest.write()
            raise
        folder.manifest.note_wear(cells)
        folder.write_tables()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder, and wait until no other study is using it. The lock ends with the process."""
    lock = filelock.FileLock(path / ".lock")
    try:
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            logging.getLogger("headstart").warning("Waiting for another study that is using %s.", path)
            lock.acquire()
    except OSError as error:
        raise InputError(f"cannot use {path} as a folder for results: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def _read_history(path: Path) -> dict[CellName, Runs]:
    try:
        return runs_in(pd.read_parquet(path, page_checksum_verification=True))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is missing or damaged ({error}); choose another folder") from None


def _write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        # Without the schema, categories are read as plain text.
        options = {"store_schema": False, "write_statistics": False, "write_page_checksum": True}
        table.to_parquet(file, index=False, use_dictionary=list(CellName._fields), **options)
        file.flush()
        os.fsync(file.fileno())  # the journal is about to go


def stored_steps(path: Path) -> dict[str, int]:
    """The length of a folder's runs, by problem."""
    entries = Manifest(path / _MANIFEST).entries
    return {
        key.problem: entry["steps"] for key, entry in entries.items() if "steps" in entry and "seeds" in entry
    }
