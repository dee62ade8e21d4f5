"""Q-tables and policies as programs save them: with NumPy, as JSON, or as bare numbers in a text file."""

import json
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.errors import InputError
from headstart.files.decoding import head_in_ascii, text_of
from headstart.files.writing import printable
from headstart.problems.labels import UNKNOWN
from headstart.problems.problem import Problem

_NUMBER = r'"?[+-]?(?:[\d.]+(?:e[+-]?\d+)?|inf|nan)"?'
_OPENS_WITH_NUMBERS = re.compile(
    rf"(?:\s*#[ \w].*\n)*\s*{_NUMBER}(?:[,; \t]+{_NUMBER})*+[, \t]*(?:[\r\n]|$)", re.IGNORECASE
)


def is_saved_array(source: object) -> bool:
    if not isinstance(source, str | Path) or "\n" in str(source):
        return False
    suffix = Path(source).suffix.lower()
    if suffix in (".csv", ".tsv", ".txt", ".dat"):
        return Path(source).is_file() and bool(_OPENS_WITH_NUMBERS.match(head_in_ascii(Path(source))))
    return suffix in (".npy", ".npz", ".json")


def read_saved(path: Path, problem: Problem, encoding: str | None) -> Any:
    """The array, dict or DataFrame that was saved."""
    try:
        if path.suffix.lower() in (".npy", ".npz"):
            return _by_state(_only_array(path), problem)
        text = text_of(path, encoding)
        return (
            _from_json(json.loads(text), problem)
            if path.suffix.lower() == ".json"
            else _from_text(text, problem)
        )
    except InputError:
        raise
    except (OSError, EOFError, ValueError, RecursionError, zipfile.BadZipFile) as error:
        is_pickle = "pickle" in str(error)
        cause = (
            "it holds no plain array; if you trust it, load it in Python" if is_pickle else printable(error)
        )
        raise InputError(f"cannot read {path}: {cause}") from None


def _only_array(path: Path) -> Any:
    with path.open("rb") as file:
        saved = np.load(file, allow_pickle=False)
        if isinstance(saved, np.ndarray):
            return saved
        if len(saved.files) != 1:
            remedy = "pass one of them; or, if headstart saved it, what load_policy or load_run gives"
            raise InputError(f"{path} holds the arrays {saved.files[:10]}; {remedy}")
        return saved[saved.files[0]]


def _from_text(text: str, problem: Problem) -> Any:
    lines = list(filter(None, (line.rstrip(",; \t") for line in text.replace('"', "").splitlines())))
    separator = next((each for each in ";\t," if each in lines[-1]), None)
    numbers = np.loadtxt(
        [line if separator == "," else line.replace(",", ".") for line in lines], delimiter=separator, ndmin=2
    )
    names = lines[0].lstrip("# ").replace(separator or " ", " ").split()
    is_header = lines[0].startswith("#") and len(names) == numbers.shape[1] > 1  # as `savetxt` writes one
    if is_header and (names[0].casefold() == "state" or UNKNOWN not in problem.actions.find(names)):
        return pd.DataFrame(numbers, columns=names)
    if len(numbers) == problem.n_states + 1 and np.array_equal(numbers[0], np.arange(numbers.shape[1])):
        numbers = numbers[1:]  # the header that pandas gives an array
    if numbers.shape[1] > 1 and np.array_equal(numbers[:, 0], np.arange(problem.n_states)):
        numbers = numbers[:, 1:]  # the states' numbers
    return _by_state(numbers, problem)


def _from_json(saved: Any, problem: Problem) -> Any:
    if isinstance(saved, dict) and len(saved) == 1 and problem.states.find(saved)[0] == UNKNOWN:
        (inner,) = saved.values()  # as in {"q_table": ...}
        saved = inner if isinstance(inner, dict | list) else saved
    if isinstance(saved, list):
        are_rows = all(isinstance(row, dict) for row in saved)
        return pd.DataFrame(saved) if are_rows else _by_state(np.array(saved), problem)
    if not isinstance(saved, dict):
        raise ValueError("it holds neither a list nor an object")
    sizes = {len(each) if isinstance(each, dict | list) else 0 for each in saved.values()}
    if sizes == {problem.n_states} and (
        problem.n_states != problem.n_actions or UNKNOWN in problem.states.find(saved)
    ):
        return pd.DataFrame(saved)  # pandas saves a column at a time
    # A row of numbers may hold a 0 that was saved without its point.
    return {
        state: np.array(row, np.float64) if _is_row(row, problem) else row for state, row in saved.items()
    }


def _is_row(answer: Any, problem: Problem) -> bool:
    is_whole = isinstance(answer, list) and len(answer) == problem.n_actions
    return is_whole and all(isinstance(each, int | float | None) for each in answer)


def _by_state(array: Any, problem: Problem) -> Any:
    """An axis for each feature of the state, as in Blackjack's 32 x 11 x 2 x 2, becomes one for the state."""
    parts = tuple(problem.states.frame().nunique())
    if array.shape[: len(parts)] == parts and np.prod(parts) == problem.n_states:
        array = array.reshape(problem.n_states, *array.shape[len(parts) :])
    return array.ravel() if array.size == problem.n_states and array.shape != problem.shape else array
