"""The layout of a study file, and the arms that it stands for. docs/studies.md describes it."""

import copy
import difflib
import itertools
import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from headstart.errors import InputError, unknown
from headstart.learners.learner import Learner
from headstart.storage.settings import rebuild_learner
from headstart.training.budget import DEFAULT_CHECKPOINTS

NO_ADVICE = "none"

_MAX_BYTES = 1_000_000
_DEEPEST_GRID = 10


def _by_name(given: Any) -> Any:
    """A name, or a list of names, is short for an empty table under each."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return given


def _by_file(given: Any) -> Any:
    """A file, or a list of files, is short for advice that is named after each."""
    tables = _by_name(given)
    return given if tables is given else {name: name for name in tables}


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)
    main_key: ClassVar[str]  # a value that is not a table stands for this key's

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {cls.main_key: given}
        for key in given:
            if key not in cls.model_fields and cls.model_config.get("extra") != "allow":
                raise ValueError(unknown("key", key, cls.model_fields))
        return given


class ProblemTable(_Table):
    main_key = "source"

    source: str | None = None
    discount: float | None = None
    time_limit: int | None = None
    options: dict[str, Any] = {}


class AdviceTable(_Table):
    main_key = "source"

    source: Any
    kind: str | None = None
    columns: dict[str, str | list[str]] | None = None
    encoding: str | None = None


class LearnerTable(_Table):
    """Its other keys are the learner's settings."""

    model_config = ConfigDict(extra="allow")
    main_key = "kind"

    kind: str | None = None
    advice: Annotated[list[str], Field(min_length=1)] | None = None
    grid: dict[str, Any] = {}

    @field_validator("grid")
    @classmethod
    def _check_grid(cls, grid: dict[str, Any]) -> dict[str, Any]:
        list(_axes(grid))
        return grid

    def count_settings(self) -> int:
        return math.prod(len(values) for _, values in _axes(self.grid))

    def settings(self, name: str) -> Iterator[tuple[str, Learner]]:
        """The learner at each point of the grid, after a label for the point."""
        axes = dict(_axes(self.grid))
        for key in self.model_extra or {}:
            if difflib.get_close_matches(key, type(self).model_fields, cutoff=0.7):
                raise InputError(f"learners.{name}: {unknown('key', key, type(self).model_fields)}")
        for point in itertools.product(*axes.values()):
            data = copy.deepcopy({"kind": self.kind or name, **(self.model_extra or {})})
            for path, value in zip(axes, point, strict=True):
                _place(data, path, copy.deepcopy(value))
            label = ", ".join(f"{path[-1]}={_spelt(value)}" for path, value in zip(axes, point, strict=True))
            yield label, self._learner(data, name)

    def _learner(self, data: dict[str, Any], name: str) -> Learner:
        try:
            return rebuild_learner(data, f"learners.{name}", may_import=True)
        except InputError as error:
            for key, value in (self.model_extra or {}).items():
                if isinstance(value, list) and f"{key} must" in str(error):
                    raise InputError(f"{error}; to try each of several, write grid.{key} = [...]") from None
            raise


class StudyFile(_Table):
    """Numbers that `study` takes are left for it to check."""

    problems: Annotated[dict[str, ProblemTable], BeforeValidator(_by_name), Field(min_length=1)]
    learners: Annotated[dict[str, LearnerTable], BeforeValidator(_by_name), Field(min_length=1)] = {
        "default": LearnerTable()
    }
    advice: Annotated[dict[str, AdviceTable], BeforeValidator(_by_file)] = {}
    steps: Any = None
    episodes: Any = None
    seeds: Any = 30
    seed: Any = 0
    checkpoints: Any = DEFAULT_CHECKPOINTS
    evaluate: bool = True
    pick_best: bool = False
    out: str | None = None

    def advice_names(self, learner: str) -> list[str]:
        """The advice that a learner is run with: by default none, and then each in turn."""
        if NO_ADVICE in self.advice:
            raise InputError(f"advice.{NO_ADVICE}: that name stands for no advice; choose another")
        known = [NO_ADVICE, *self.advice]
        for name in (chosen := self.learners[learner].advice or known):
            if name not in known:
                raise InputError(f"learners.{learner}.advice: {unknown('advice', name, known)}")
        return chosen

    def count_cells(self) -> int:
        arms = (each.count_settings() * len(self.advice_names(name)) for name, each in self.learners.items())
        return len(self.problems) * sum(arms)


def read_study_file(path: Path) -> StudyFile:
    """Parse the file. Errors name the line or the key, and leave it to the caller to name the file."""
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise InputError(f"a study file takes up to {_MAX_BYTES:,} bytes")
        return StudyFile.model_validate(tomllib.loads(text.decode("utf-8-sig")))
    except OSError as error:
        raise InputError(error.strerror) from None
    except UnicodeDecodeError:
        raise InputError("a study file must be UTF-8 text") from None
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}{': ' * bool(place)}{cause[0].lower()}{cause[1:]}") from None
    except ValueError as error:
        raise InputError(str(error)) from None


def _axes(grid: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each setting's path, with the values to try."""
    for key, values in grid.items():
        here = (*path, *key.split("."))
        if isinstance(values, dict) and len(here) < _DEEPEST_GRID:
            yield from _axes(values, here)
        elif isinstance(values, list) and values:
            yield here, values
        else:
            raise InputError(f"{'.'.join(here)} must be a list of the values to try, not {values!r:.80}")


def _place(data: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    for key in path[:-1]:
        if isinstance(data.get(key), str):
            data[key] = {"kind": data[key]}
        if not isinstance(data.get(key), dict):
            raise InputError(f"grid.{'.'.join(path)} needs the learner to give the `kind` of its {key}")
        data = data[key]
    data[path[-1]] = value


def _spelt(value: Any) -> str:
    if not isinstance(value, dict):
        return str(value)
    settings = ", ".join(f"{key}={_spelt(each)}" for key, each in value.items() if key != "kind")
    return f"{value.get('kind')}({settings})"
