import numpy as np
import pandas as pd
import pytest

import headstart as hs
from headstart.files.closing import without_closing_rows
from headstart.files.labelling import BLANK
from headstart.files.logs import read_log
from headstart.files.sheet import read_sheet


def moves(states, **columns):
    """Each step as text: "a>b" for a move, "a." for an ending, and "a?" where the log does not say."""
    frame = pd.DataFrame({"state": list(states), "action": 1, "reward": 0, **columns})
    log = read_log(without_closing_rows(read_sheet(frame)))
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


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"episode": [1, 1, 1, 2, 2]}, "a>b b. d."),
        ({"step": [0, 1, 2, 0, 1]}, "a>b b. d."),
        ({"done": [0, 0, 1, 0, 1]}, "a>b b. d."),
        ({"done": [0, 1, None, 1, None]}, "a>b b. d."),
        ({"terminated": [0, 0, 0, 0, 1], "truncated": [0, 0, 1, 0, 0]}, "a>b b? d."),
    ],
)
def test_a_row_without_an_action_closes_an_episode(columns, expected):
    assert moves("abcde", action=[1, 1, None, 1, None], **columns) == expected


@pytest.mark.parametrize("columns", [{}, {"episode": 1}, {"done": [0, 0, 1]}])
def test_a_blank_action_within_an_episode_is_refused(columns):
    with pytest.raises(hs.InputError, match="row 1: the action is blank"):
        moves("abc", action=[1, None, 1], **columns)


def test_closing_rows_keep_their_reward_and_the_labels_of_actions(tmp_path):
    log = pd.DataFrame({"episode": [1, 2, 1, 2], "state": [0, 0, 1, 4], "action": [2, 1, None, None]})
    log.assign(reward=[-1, -1, 10, None]).to_csv(tmp_path / "log.csv")
    assert hs.improve(tmp_path / "log.csv").to_frame()["action"].tolist() == [1, 2]
    advice = hs.load_advice(tmp_path / "log.csv", hs.load_problem("FrozenLake-v1"))
    assert advice.experience.reward.tolist() == [9, -1]


def test_improve_says_what_it_took_for_the_state(caplog):
    log = pd.DataFrame({"episode": 1, "state": [0, 1] * 5, "action": 1, "reward": 0})
    hs.improve(log)
    assert not caplog.text
    hs.improve(log.assign(weather="sun"))
    assert "read from state, and no use is made of weather" in caplog.text
    hs.improve(log.rename(columns={"state": "size"}).assign(id=range(10)))
    assert "read from size, id;" in caplog.text
    assert "hardly ever recur" in caplog.text


def test_observations_that_were_saved_as_text_find_their_bins(tmp_path):
    pole = hs.load_problem("CartPole-v1")
    log = pd.DataFrame({"obs": [np.full(4, -0.01), np.full(4, 1e-9)], "action": [0, 1], "episode": 1})
    log.to_csv(tmp_path / "log.csv")
    saved, given = (hs.load_advice(source, pole).preference for source in (tmp_path / "log.csv", log))
    assert saved.sum() == 2
    assert np.array_equal(saved, given)
