"""What a study's folder says about its results: where they came from, and from which inputs."""

import functools
import json
import platform
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np

from headstart.arrays import Ints
from headstart.errors import InputError
from headstart.files.writing import atomic
from headstart.introspection.digests import digest
from headstart.storage.settings import describe
from headstart.studies.cells import Cell
from headstart.studies.folders.fingerprints import advice_digest, problem_digest
from headstart.studies.runs import CellName

FORMAT_VERSION = 2

_READABLE = range(1, FORMAT_VERSION + 1)
_PACKAGES = "numba", "numpy", "scipy", "pandas", "pyarrow", "gymnasium"
_CHANGES = {
    "problem": "the problem",
    "learner": "the learner",
    "advice": "the advice",
    "budget": "the length of a run, its checkpoints or `evaluate`",
}


class Manifest:
    """The file manifest.json, which has an entry for each arm on each problem."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[CellName, dict[str, Any]] = {}
        self._versions = _versions()
        if path.exists():
            self._read()

    def _read(self) -> None:
        try:
            stored = json.loads(self.path.read_bytes())
            if (version := stored["format_version"]) in _READABLE:
                self._versions = {**stored["versions"]}
                for entry in stored["cells"]:
                    digests = {part: str(entry["digests"][part]) for part in _CHANGES}
                    self.entries[CellName(entry["problem"], entry["arm"])] = {**entry, "digests": digests}
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{self.path} is not the manifest of a study; choose another folder") from None
        if version not in _READABLE:
            raise InputError(
                f"{self.path} has format {version!r}; this headstart reads up to {FORMAT_VERSION}"
            )

    def admit(self, cells: Sequence[Cell], with_runs: Collection[CellName]) -> None:
        """Enter the cells, unless that would set them beside runs that came from other inputs."""
        if not set(with_runs) <= self.entries.keys():
            raise InputError(f"{self.path} does not list all the runs in its folder; choose another folder")
        self.entries = {key: entry for key, entry in self.entries.items() if key in with_runs}
        problems = {key.problem: entry for key, entry in self.entries.items()}
        if problems and not any(cell.key.problem in problems for cell in cells):
            raise self._refusal(f"a study of {', '.join(problems)}")
        if (old := self._versions.get("headstart")) != _versions()["headstart"]:
            for entry in self.entries.values():
                entry.setdefault("closed", f"from headstart {old}")
        self._versions = _versions()

        for cell, digests in zip(cells, _digests(cells), strict=True):
            if cell.key.problem in problems:  # even a new arm must share the problem and the budget
                self._check(problems[cell.key.problem], cell, digests, ["problem", "budget"])
            entry = self.entries.setdefault(cell.key, _entry(cell, digests))
            if entry.get("format", 1) == 1:
                self._check(entry, cell, digests, ["problem"])
                _upgrade(entry, cell, digests)
            self._check(entry, cell, digests, _CHANGES)

    def note_wear(self, cells: Sequence[Cell]) -> None:
        """Whatever running changed in the user's objects, such as a count of steps, is not a new input."""
        worn = [cell for cell in cells if cell.problem.table is None]
        for cell, digests in zip(worn, _digests(worn), strict=True):
            self.entries[cell.key]["advice_digest_after_running"] = digests["advice"]
            for key, entry in self.entries.items():
                if key.problem == cell.key.problem:
                    entry["problem_digest_after_running"] = digests["problem"]

    def note_seeds(self, seeds: Mapping[CellName, Ints]) -> None:
        """Record each cell's sorted seeds, as stretches without a gap."""
        for key, found in seeds.items():
            stretches = np.split(found, np.flatnonzero(np.diff(found) > 1) + 1)
            self.entries[key]["seeds"] = [
                {"first": int(each[0]), "last": int(each[-1])} for each in stretches
            ]

    def write(self) -> None:
        contents = {
            "format_version": FORMAT_VERSION,
            "versions": self._versions,
            "cells": list(self.entries.values()),
        }
        with atomic(self.path) as draft:
            draft.write_text(json.dumps(contents, indent=1) + "\n")

    def _check(
        self, entry: dict[str, Any], cell: Cell, digests: dict[str, str], parts: Collection[str]
    ) -> None:
        for part in parts:
            known = entry["digests"][part], entry.get(f"{part}_digest_after_running")
            is_old = part == "problem" and entry.get("format", 1) == 1 and cell.problem.dynamics.is_live
            if digests[part] not in known and not (
                is_old and problem_digest(cell.problem, with_sampled_bins=True) in known
            ):
                runs = f"runs of {entry['arm']!r} on {entry['problem']}"
                raise self._refusal(f"{runs}, and {_CHANGES[part]} has changed since")

    def _refusal(self, holding: str) -> InputError:
        return InputError(f"{self.path.parent} holds {holding}; choose another folder, or delete this one")


def _digests(cells: Sequence[Cell]) -> Iterator[dict[str, str]]:
    of_problem, of_advice = functools.cache(problem_digest), functools.cache(advice_digest)
    for cell in cells:
        yield {
            "problem": of_problem(cell.problem),
            "learner": digest(cell.learner),
            "advice": of_advice(cell.advice, cell.problem),
            "budget": digest((cell.budget.unit, repr(cell.budget.checkpoints), cell.evaluate)),
        }


def _upgrade(entry: dict[str, Any], cell: Cell, digests: dict[str, str]) -> None:
    """Where the same inputs gave other results in format 1, its runs can be read but not added to."""
    if entry["learner"]["kind"] == "ModelBased" and cell.learner.is_default:
        entry["closed"], entry["digests"]["learner"] = "by an earlier default learner", digests["learner"]
    is_same_name = entry["advice"] == [source.name for source in cell.advice]
    if is_same_name and not all(source.is_tabulated for source in cell.advice):
        entry["closed"] = "whose advice saw only the middles of bins"
        entry["digests"]["advice"] = digests["advice"]
    entry["format"] = FORMAT_VERSION
    if cell.problem.dynamics.is_live:
        entry["digests"]["problem"] = digests["problem"]


def _entry(cell: Cell, digests: dict[str, str]) -> dict[str, Any]:
    try:
        learner = describe(cell.learner)
    except InputError:  # a user's own learner, which holds more than plain data
        learner = {"kind": cell.learner.name}
    return {
        **cell.key._asdict(),
        "discount": cell.problem.discount,
        "time_limit": cell.problem.time_limit,
        "learner": learner,
        "advice": [source.name for source in cell.advice],
        cell.budget.unit: cell.budget.total,
        "checkpoints": len(cell.budget.checkpoints) - 1,
        "evaluate": cell.evaluate,
        "digests": digests,
        "format": FORMAT_VERSION,
    }


@functools.cache
def _versions() -> dict[str, str]:
    try:
        own = metadata.version("headstart")
    except metadata.PackageNotFoundError:
        own = "not installed"
    others = {name: import_module(name).__version__ for name in _PACKAGES}
    return {"headstart": own, "python": platform.python_version(), **others}
