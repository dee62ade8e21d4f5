"""What a study's folder says about its results: where they came from, and from which inputs."""

import functools
import json
import platform
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np

from headstart.arrays import Ints
from headstart.errors import InputError
from headstart.files.writing import atomic
from headstart.introspection.digests import digest
from headstart.problems.environments.live import LiveDynamics
from headstart.problems.problem import Problem
from headstart.storage.settings import describe
from headstart.studies.cells import Cell
from headstart.studies.runs import CellName

FORMAT_VERSION = 1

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
            if (version := stored["format_version"]) == FORMAT_VERSION:
                self._versions = {**stored["versions"]}
                for entry in stored["cells"]:
                    digests = {part: str(entry["digests"][part]) for part in _CHANGES}
                    self.entries[CellName(entry["problem"], entry["arm"])] = {**entry, "digests": digests}
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{self.path} is not the manifest of a study; choose another folder") from None
        if version != FORMAT_VERSION:
            raise InputError(f"{self.path} has format {version!r}; this headstart reads {FORMAT_VERSION}")

    def admit(self, cells: Sequence[Cell], with_runs: Collection[CellName]) -> None:
        """Enter the cells, unless that would set them beside runs that came from other inputs."""
        if not set(with_runs) <= self.entries.keys():
            raise InputError(f"{self.path} does not list all the runs in its folder; choose another folder")
        self.entries = {key: entry for key, entry in self.entries.items() if key in with_runs}
        problems = {key.problem: entry for key, entry in self.entries.items()}
        if problems and not any(cell.key.problem in problems for cell in cells):
            raise self._refusal(f"a study of {', '.join(problems)}")
        if problems and (old := self._versions.get("headstart")) != _versions()["headstart"]:
            raise self._refusal(f"runs from headstart {old}")
        self._versions = _versions()

        of_problem, of_advice = functools.cache(problem_digest), functools.cache(_advice_digest)
        for cell in cells:
            digests = {
                "problem": of_problem(cell.problem),
                "learner": digest(cell.learner),
                "advice": of_advice(cell.advice),
                "budget": digest((cell.budget.unit, repr(cell.budget.checkpoints), cell.evaluate)),
            }
            if cell.key.problem in problems:  # even a new arm must share the problem and the budget
                self._check(problems[cell.key.problem], digests, ["problem", "budget"])
            self._check(self.entries.setdefault(cell.key, _entry(cell, digests)), digests, _CHANGES)

    def note_wear(self, cells: Sequence[Cell]) -> None:
        """Whatever running changed in a simulator, such as a count of its steps, is not a new input."""
        simulators = {cell.key.problem: cell.problem for cell in cells if cell.problem.table is None}
        worn = {name: problem_digest(problem) for name, problem in simulators.items()}
        for key, entry in self.entries.items():
            if key.problem in worn:
                entry["problem_digest_after_running"] = worn[key.problem]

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

    def _check(self, entry: dict[str, Any], digests: dict[str, str], parts: Collection[str]) -> None:
        for part in parts:
            if digests[part] not in (entry["digests"][part], entry.get(f"{part}_digest_after_running")):
                runs = f"runs of {entry['arm']!r} on {entry['problem']}"
                raise self._refusal(f"{runs}, and {_CHANGES[part]} has changed since")

    def _refusal(self, holding: str) -> InputError:
        return InputError(f"{self.path.parent} holds {holding}; choose another folder, or delete this one")


def _entry(cell: Cell, digests: dict[str, str]) -> dict[str, Any]:
    try:
        learner = describe(cell.learner)
    except InputError:  # a user's own learner, which holds more than plain data
        learner = {"kind": type(cell.learner).__name__}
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
    }


def problem_digest(problem: Problem) -> str:
    """A digest of all that decides a problem's results. Its name and labels do not."""
    dynamics = problem.dynamics
    if isinstance(dynamics, LiveDynamics):
        with suppress(Exception):  # if it cannot be copied, every run resets the original anyway
            dynamics = dynamics.independent()
        dynamics.env.reset(seed=0)  # where the last episode ended is no input
    return digest((dynamics, problem.discount, problem.time_limit))


def _advice_digest(advice: tuple[Any, ...]) -> str:
    return digest([digest(replace(source, name="")) for source in advice])


@functools.cache
def _versions() -> dict[str, str]:
    try:
        own = metadata.version("headstart")
    except metadata.PackageNotFoundError:
        own = "not installed"
    others = {name: import_module(name).__version__ for name in _PACKAGES}
    return {"headstart": own, "python": platform.python_version(), **others}
