"""The arguments and options that commands share, and the objects that they stand for."""

import os
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import headstart as hs
from headstart.errors import InputError

if TYPE_CHECKING:
    from headstart.advice.advice import Advice
    from headstart.learners.learner import Learner
    from headstart.offline.log import Log
    from headstart.problems.problem import Problem

_PROBLEM, _LEARNING, _OUTPUT = "The problem", "Learning", "Output"


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def _value(text: str) -> Any:
    if text.lower() in (constants := {"true": True, "false": False, "none": None}):
        return constants[text.lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _length(text: str) -> Any:
    """An option for a count that may be written as 1e6. The library refuses one that is not whole."""
    return Option(
        help=text,
        parser=lambda given: _value(str(given)),
        metavar="N",
        rich_help_panel=_LEARNING,
        show_default=False,
    )


ProblemSource = Annotated[
    str,
    Argument(
        metavar="PROBLEM",
        help="A Gymnasium id, a transition table, a grid map, module:factory, "
        "or one of tetris, tetris-window, gamble, cliff and maze.",
    ),
]
ProblemOrLog = Annotated[
    str,
    Argument(
        metavar="PROBLEM|LOG",
        help="A Gymnasium id, a transition table, a grid map or module:factory; or a log of past decisions.",
    ),
]
Discount = Annotated[float | None, _option(_PROBLEM, "From 0 to 1. Default: 0.99, or a built-in's own.")]
TimeLimit = Annotated[int | None, _option(_PROBLEM, "Cut episodes after this many steps.")]
Start = Annotated[
    str | None, _option(_PROBLEM, "The state in which a table's episodes start, or a map's ROW,COLUMN.")
]
ProblemOptions = Annotated[
    list[str] | None,
    _option(_PROBLEM, "For the problem, such as is_rainy=true or bins=6.", "--option", metavar="KEY=VALUE"),
]
Columns = Annotated[
    list[str] | None,
    _option(
        _LEARNING,
        "A log's headings for a role, such as state=size,weather.",
        "--column",
        metavar="ROLE=NAMES",
    ),
]
Encoding = Annotated[str | None, _option(_PROBLEM, "Of the text files, such as cp1252. Default: detected.")]
AdviceSources = Annotated[
    list[str] | None,
    _option(
        _LEARNING, "Rules, values, a log or module:function. Repeat for several.", "--advice", metavar="FILE"
    ),
]
LearnerName = Annotated[
    str,
    _option(
        _LEARNING,
        "default, q-learning, sarsa, expected-sarsa, double-q-learning, sarsa-lambda, q-lambda, "
        "case-based, or your own agent as file.py:Class.",
        "--learner",
    ),
]
LearnerSettings = Annotated[
    list[str] | None,
    _option(
        _LEARNING, "For the learner, such as epsilon=0.2 or guidance=shaping.", "--set", metavar="KEY=VALUE"
    ),
]
Steps = Annotated[int | None, _length("For each run. The default grows with the problem.")]
MaxEnvSteps = Annotated[int | None, _length("A cap on all steps of the environment, scoring included.")]
SimulatorSteps = Annotated[
    int, _length("The most steps of a simulator, the test included. Default: 100,000.")
]
Episodes = Annotated[int | None, _length("For each run, in place of --steps.")]
Seed = Annotated[int, _option(_LEARNING, "The seed of the first run. Default: 0.")]
OneSeed = Annotated[int, _option(_LEARNING, "The same seed gives the same result. Default: 0.")]
Seeds = Annotated[int | None, _option(_LEARNING, "How many runs each arm gets.")]
Workers = Annotated[int | None, _option(_LEARNING, "How many cores to use. Default: all.")]
Out = Annotated[Path | None, _option(_OUTPUT, "The folder to save results in.", metavar="DIR")]
Json = Annotated[bool, _option(_OUTPUT, "Print one JSON object in place of the summary.", "--json")]


def problem_from(
    source: str,
    discount: float | None,
    time_limit: int | None,
    start: str | None,
    options: list[str] | None,
    encoding: str | None,
    columns: dict[str, str | list[str]] | None = None,
) -> "Problem":
    given = {"discount": discount, "time_limit": time_limit, "start": start, "columns": columns}
    stated = {key: value for key, value in given.items() if value is not None}
    for_file = {"encoding": encoding} if encoding and os.path.isfile(source) else {}  # noqa: PTH113 (never raises)
    return hs.load_problem(source, **{**for_file, **key_values("--option", options), **stated})


def problem_or_log_from(
    source: str,
    discount: float | None,
    time_limit: int | None,
    start: str | None,
    options: list[str] | None,
    columns: list[str] | None,
    encoding: str | None,
) -> "Problem | Log":
    from headstart.offline.recognising import log_if_it_is_one
    from headstart.problems.problem import DEFAULT_DISCOUNT

    roles = column_roles(columns)
    log = log_if_it_is_one(source, DEFAULT_DISCOUNT if discount is None else discount, roles, encoding)
    if log is None:
        return problem_from(source, discount, time_limit, start, options, encoding, roles)
    if time_limit is not None or start or options:
        raise InputError(f"{source} is a log, and --time-limit, --start and --option are for a problem")
    return log


def advice_from(
    sources: list[str] | None, problem: "Problem", columns: list[str] | None, encoding: str | None
) -> list["Advice"]:
    """The advice in each file, or in the Python object that `module:name` or `file.py:name` names."""
    roles = column_roles(columns)
    return [hs.load_advice(source, problem, columns=roles, encoding=encoding) for source in sources or []]


def learner_from(name: str, settings: list[str] | None) -> "Learner":
    from headstart.storage.settings import rebuild_learner

    return rebuild_learner({**key_values("--set", settings), "kind": name}, "--learner", may_import=True)


def key_values(option: str, pairs: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs as a dict. A value is read as in TOML where it can be, and as text otherwise."""
    return {key.replace("-", "_"): _value(text) for key, text in _split(option, pairs)}


def column_roles(pairs: list[str] | None) -> dict[str, str | list[str]] | None:
    roles: dict[str, str | list[str]] = {
        role: names.split(",") if names else [] for role, names in _split("--column", pairs)
    }
    return roles or None


def _split(option: str, pairs: list[str] | None) -> list[tuple[str, str]]:
    parts = [pair.partition("=") for pair in pairs or []]
    for key, equals, _ in parts:
        if not (key and equals):
            raise InputError(f"{option} takes KEY=VALUE, not {key!r}")
    return [(key.strip(), text.strip()) for key, _, text in parts]
