import io

import numpy as np
import pandas as pd
import pytest

import headstart as hs

RUN = pd.DataFrame([[0, 1], [1, 0]], ["good", "broken"], ["broken", "good"])
FIX = pd.DataFrame({"good": [1]}, ["broken"])
REWARDS = pd.DataFrame({"fix": [-2, 0], "run": [0, 1]}, ["broken", "good"])


def reread(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv()), **options)


@pytest.mark.parametrize(
    ("run", "rewards"),
    [
        (RUN, REWARDS[["run"]]),
        (RUN, REWARDS["run"]),
        (RUN, [1, 0]),
        (RUN, [RUN.assign(broken=0)]),
        (reread(RUN), reread(REWARDS[["run"]])),
    ],
)
def test_frames_are_matched_by_label(run, rewards):
    problem = hs.Problem.from_arrays([run], rewards, 0.9)
    assert list(problem.states) == ["good", "broken"]
    assert hs.solve(problem).values == pytest.approx([10, 0])


@pytest.mark.parametrize("start", ["broken", 1, {"broken": 1}])
def test_actions_and_starts_are_matched_by_label(start):
    problem = hs.Problem.from_arrays({"run": RUN, "fix": FIX}, REWARDS, 0.9, start=start)
    assert (list(problem.actions), problem.legal.tolist()) == (["run", "fix"], [[True, False], [True, True]])
    assert hs.solve(problem).value == pytest.approx(7)


def test_numbered_states_keep_their_numbers():
    matrix = reread(pd.DataFrame(np.eye(2), [1, 0], [1, 0]), index_col=0)
    problem = hs.Problem.from_arrays([matrix], pd.Series([5, 1], [1, 0]), 0.5)
    assert (list(problem.states), hs.solve(problem).values.tolist()) == ([0, 1], pytest.approx([2, 10]))


@pytest.mark.parametrize(
    ("run", "rewards", "message"),
    [
        (
            RUN.rename(columns={"good": "god"}),
            [1, 0],
            "transitions: unknown state 'god'; the nearest is 'good'",
        ),
        (RUN, REWARDS["run"][:1], "rewards: the state 'good' is missing"),
        (RUN, [[1], [-np.inf]], "state 1: every action of this state has the reward -inf"),
    ],
)
def test_faults_are_named(run, rewards, message):
    with pytest.raises(hs.InputError, match=message):
        hs.Problem.from_arrays([run], rewards)


def test_minus_infinity_marks_an_illegal_action():
    problem = hs.Problem.from_arrays([np.eye(2), np.full((2, 2), 0.5)], [[1, -np.inf], [-np.inf, 2]])
    assert problem.legal.tolist() == [[True, False], [False, True]]
