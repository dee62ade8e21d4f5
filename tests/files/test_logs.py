import pandas as pd
import pytest

from headstart.files.labelling import BLANK
from headstart.files.logs import read_log
from headstart.files.sheet import read_sheet


def moves(states, **columns):
    """Each step as text: "a>b" for a move, "a." for an ending, and "a?" where the log does not say."""
    log = read_log(read_sheet(pd.DataFrame({"state": list(states), "action": 1, "reward": 0, **columns})))
    return " ".join(
        f"{log.states[state]}{'.' if ended else '?' if after == BLANK else f'>{log.states[after]}'}"
        for state, after, ended in zip(log.state, log.next_state, log.terminated, strict=True)
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, "a? b? c? d?"),
        ({"episode": [1, 1, 2, 2]}, "a>b b. c>d d."),
        ({"episode": list("xyxy")}, "a>c b>d c. d."),
        ({"episode": [1, 1, 2, 2], "done": [0, 0, 0, 1]}, "a>b b? c>d d."),
        ({"done": [0, 1, 0, 0]}, "a>b b. c>d d?"),
        ({"step": [0, 1, 0, 1]}, "a>b b. c>d d."),
        ({"episode": 1, "step": [3, 2, 1, 0]}, "a. b>a c>b d>c"),
        ({"episode": 1, "step": [0, 1, 5, 6]}, "a>b b? c>d d."),
        ({"episode": 1, "date": ["2024-03-01", "2024-02-01", "2024-01-01", "2024-04-01"]}, "a>d b>a c>b d."),
        ({"episode": [1, 1, 2, 2], "truncated": [0, 1, 0, 0]}, "a>b b? c>d d."),
        ({"terminated": [0, 1, 0, 1], "truncated": [0, 1, 0, 0]}, "a>b b. c>d d."),
        ({"done": [0, 1, 0, 1], "truncated": [0, 1, 0, 0]}, "a>b b? c>d d."),
        ({"next_state": list("bzda")}, "a>b b. c>d d>a"),
        ({"next_state": list("bzda"), "done": 0}, "a>b b>z c>d d>a"),
        ({"next_state": ["b", None, "d", "a"]}, "a>b b. c>d d>a"),
    ],
)
def test_no_transition_is_invented(columns, expected):
    assert moves("abcd", **columns) == expected


def test_a_log_numbered_from_one_with_unmarked_breaks():
    frame = pd.DataFrame({"State": [1, 2, 1, 2], "Action": [1, 2, 2, 1], "NextState": [2, 3, 2, 3]})
    log = read_log(read_sheet(frame))
    assert (log.states.tolist(), log.actions.tolist()) == ([1, 2, 3], [1, 2])
    assert log.terminated.tolist() == [False, True, False, True]
    assert log.starts_episode.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("headings", "columns", "parts"),
    [
        ("episode size weather action reward", None, ["size", "weather"]),
        ("user size weather next_size next_weather action", None, ["size", "weather"]),
        ("obs_0 obs_1 latency action", None, ["obs_0", "obs_1"]),
        ("obs latency action", None, ["state"]),
        ("kind value time action", None, ["kind", "value"]),
        ("state time next_state next_time action", None, ["state"]),
        ("x y z action", {"state": ["z", "x"]}, ["z", "x"]),
        ("a b action next_a next_b reward", None, ["a", "b"]),
    ],
)
def test_the_columns_of_the_state_are_found(headings, columns, parts):
    frame = pd.DataFrame(1, index=[0], columns=headings.split())
    assert read_log(read_sheet(frame, columns=columns)).states.names == parts
