import numpy as np
import pandas as pd
import pytest

import headstart as hs
from headstart.problems.table_sheets import problem_from_sheet

HEADER = "state,action,next_state,probability,reward"


@pytest.fixture
def load(tmp_path):
    def load(*rows, header=HEADER, **options):
        (tmp_path / "table.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return problem_from_sheet(tmp_path / "table.csv", **options)

    return load


def test_a_shuffled_copy_of_a_table_is_the_same_problem():
    lake = hs.load_problem("FrozenLake-v1")
    table = lake.table
    state, action = np.divmod(table.pair, 4)
    frame = pd.DataFrame({"idstatefrom": state, "idaction": action, "idstateto": table.next_state})
    frame = frame.assign(probability=table.probability, reward=table.reward, done=table.done)
    copy = problem_from_sheet(frame.sample(frac=1, random_state=0))
    assert list(copy.states) == list(range(16))
    assert hs.solve(copy).value == pytest.approx(0.542026, abs=1e-6)


def test_probabilities_may_be_rounded_but_not_wrong(load):
    load("a,go,a,0.333,1", "a,go,b,0.333,1", "a,go,c,0.333,1", "b,go,a,1.0000000000000002,0")
    with pytest.raises(hs.InputError, match=r"table.csv, line 3 \(state 'b', action 'go'\).* sum to 1.075"):
        load("a,go,b,1,0", "b,go,a,0.5,0", "b,go,b,0.575,0")


def test_a_missing_pair_is_never_chosen(load):
    problem = load("a,go,b,1,-1", "a,stop,end,1,-5", "b,stop,end,1,-2")
    solution = hs.solve(problem)
    assert solution.value == pytest.approx(-1 - 0.99 * 2)
    assert solution.to_frame()["action"].tolist() == ["go", "stop"]


def test_odd_labels_stay_those_labels(load):
    problem = load("NA,007,null,1,0", "null,7,007,1,0", "007,7,1e3,1,0", "1e3,7,NA,1,1")
    assert (list(problem.states), list(problem.actions)) == (["NA", "null", "007", "1e3"], ["007", "7"])


@pytest.mark.parametrize("following", ["next_size,next_weather", "Size',Weather'", "size next,weather next"])
def test_a_state_in_several_columns(load, following):
    rows = "1,sun,grow,2,rain,0", "2,rain,grow,2,sun,0", "2,sun,cut,1,sun,9"
    problem = load(*rows, header=f"size,weather,action,{following},reward", start=(2, "sun"))
    assert list(problem.states) == [(1, "sun"), (2, "rain"), (2, "sun")]
    assert hs.solve(problem).value == pytest.approx(9 / (1 - 0.99**3))
    assert list(hs.solve(problem).to_frame())[:3] == ["size", "weather", "action"]


def test_unusual_headings_and_costs(load):
    columns = {"state": "now", "action": "do", "next_state": "then"}
    assert hs.solve(load("a,go,b,3", header="now,do,then,cost", columns=columns)).value == -3


def test_ways_to_state_the_start(load):
    def start(*marks, **options):
        rows = [f"{state},go,z,1,0,{mark}" for state, mark in zip("abc", marks, strict=True)]
        return load(*rows, header=f"{HEADER},start", **options).table.start[:3].tolist()

    assert load("b,go,a,1,0", "a,go,b,1,1").table.start.tolist() == [1, 0]
    assert start("", "yes", "x") == [0, 0.5, 0.5]
    assert start("0.25", "", "75%") == [0.25, 0, 0.75]
    assert start("1", "", "", start="c") == [0, 0, 1]
    assert start("1", "", "", start={"a": 0.5, "b": 0.5}) == [0.5, 0.5, 0]
    with pytest.raises(hs.InputError, match=r"sums to 0\.7"):
        start("0.5", "0.2", "")
    with pytest.raises(hs.InputError, match="start: unknown state 'bb'; the nearest is 'b'"):
        start("1", "", "", start="bb")


def test_a_row_that_is_done_needs_no_next_state(load):
    problem = load("0,go,1.0,1,1,no", "1,go,,1,2,yes", header=f"{HEADER},done")
    assert (list(problem.states), hs.solve(problem).value) == ([0, 1], pytest.approx(1 + 0.99 * 2))


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (HEADER, ["low,go,Low,1,1"], "line 2: the next state 'Low' has no rows, but 'low' has"),
        (f"{HEADER},done", ["low,go,lwo,1,1,0", "low,stop,end,1,0,1"], "line 2: unknown state 'lwo'"),
        (HEADER, ["a,go,,1,1"], "line 2: the next state is blank"),
        (HEADER, ["a,go,a,1,1", ",go,a,1,1"], "line 3: the state is blank"),
        (HEADER, ["a,go,a,1,NaN"], "line 2: the reward is blank or NaN"),
        (HEADER, ["a,go,a,1.5,0", "a,go,b,-0.5,0"], "line 2.*probability is 1.5"),
        (f"{HEADER},done", ["a,go,b,1,1,maybe"], "line 2, column 'done': 'maybe' is neither"),
        (HEADER, ["low,go,low,1,1", "Low,stop,low,1,2"], "line 3: 'Low' and 'low' are two labels"),
        (HEADER, ["a,go,b,1,1", "*,fix,a,1,0"], "line 2: 'b' has no rows of its own"),
        (HEADER, ["a,go,b,1,1", "b,go,a,1,1", "a|b,fix,a,1,0"], "line 4: 'a|b' looks like a condition"),
        (HEADER, ["a,go,b,1,1", "b,go,a,1,-inf"], "line 3: every action of this state"),
        ("state,action,p_a,reward", ["a,go,1,1"], "A wide table"),
        ("state,action,next_state,reward", ["a,go,a,1", "a,go,b,1"], "no column for the probability"),
        ("state,action,next_state,probability", ["a,go,a,1"], "no column for the reward"),
    ],
)
def test_faults_are_named(load, header, rows, message):
    with pytest.raises(hs.InputError, match=message):
        load(*rows, header=header)


def test_a_long_chain_stays_sparse():
    state = np.arange(100_000)
    frame = pd.DataFrame({"state": state, "action": "go", "next_state": state + 1, "reward": 1})
    assert len(problem_from_sheet(frame).table.probability) == 100_000


def test_endings_are_never_dropped_for_their_heading(load):
    rows = "a,go,b,1,1,no", "b,go,a,1,1,yes"
    assert load(*rows, header=f"{HEADER},Done?").table.done.tolist() == [False, True]
    with pytest.raises(hs.InputError, match="column 'dnoe' holds yes or no"):
        load(*rows, header=f"{HEADER},dnoe")


def test_unused_columns_and_unmarked_endings_are_named(load, caplog):
    load("low,go,high,1,5,2", "high,go,lwo,1,5,2", header=f"{HEADER},cost")
    assert "no use is made of cost" in caplog.text
    assert "have no rows, such as 'lwo'" in caplog.text


def test_an_amount_may_have_a_unit(load):
    problem = load("a,go,a,1,5", header="State,Action,Next State,Probability [0-1],Reward ($)")
    assert problem.table.reward.tolist() == [5]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_rewards_may_be_a_numpy_matrix():
    problem = hs.Problem.from_arrays([np.eye(2)], np.matrix([[1], [2]]), 0.5)
    assert (problem.table.reward.tolist(), problem.discount) == ([1, 2], 0.5)


@pytest.mark.parametrize("every", ["*", "any"])
def test_a_star_stands_for_every_state(load, every):
    problem = load("good,run,broken,1,5", "broken,wait,broken,1,0", f"{every},fix,good,1,-1")
    assert list(problem.states) == ["good", "broken"]
    assert hs.solve(hs.load_problem(problem, discount=0.9)).value == pytest.approx(4.1 / 0.19)


@pytest.mark.parametrize(
    ("header", "short", "long"),
    [
        (HEADER, "0,go,1,1,5 1,go,0,1,1 *,go,0,1,9 *,wait,*,1,2",
         "0,go,1,1,5 1,go,0,1,1 0,wait,0,1,2 1,wait,1,1,2"),
        (HEADER, "a,go,b,1,5 a,wait,a,1,1 b,*,a,1,2", "a,go,b,1,5 a,wait,a,1,1 b,go,a,1,2 b,wait,a,1,2"),
        (HEADER, "a,go,b,1,5 b,go,a,1,1 *,quit,z,1,2", "a,go,b,1,5 b,go,a,1,1 a,quit,z,1,2 b,quit,z,1,2"),
        (f"{HEADER},done", "a,go,b,1,5,0 *,stop,z,1,2,1", "a,go,b,1,5,0 a,stop,z,1,2,1 b,stop,z,1,2,1"),
        ("x,y,action,next_x,next_y,reward", "0,*,go,1,*,1 1,a,go,0,b,2 1,b,go,0,a,3",
         "0,a,go,1,a,1 0,b,go,1,b,1 1,a,go,0,b,2 1,b,go,0,a,3"),
        (HEADER, "a,go,b,1,5 a,wait,,,-inf b,wait,a,0.5,1 b,wait,b,0.5,1 b,go,a,1,-inf",
         "a,go,b,1,5 b,wait,a,0.5,1 b,wait,b,0.5,1"),
    ],
)  # fmt: skip
def test_shorthands_mean_what_they_spell_out(load, tmp_path, header, short, long):
    expected, problem = (load(*rows.split(), header=header) for rows in (long, short))
    for each in problem, problem_from_sheet(pd.read_csv(tmp_path / "table.csv")):
        assert list(map(str, each.states)) == list(map(str, expected.states))
        assert hs.solve(each).q == pytest.approx(hs.solve(expected).q, nan_ok=True)


def test_a_star_that_rows_lead_to_is_a_label(load):
    assert list(load("a,go,*,1,5", "*,go,a,1,1").states) == ["a", "*"]


def test_a_wide_table_has_a_column_for_each_next_state(load):
    wide = load("good,run,0.8,0.1,0.1,1", "broken,fix,1,,0,-2", header="State,Action,Good,Broken,gone,reward")
    long = load("good,run,good,.8,1", "good,run,broken,.1,1", "good,run,gone,.1,1", "broken,fix,good,1,-2")
    assert (list(wide.states), hs.solve(wide).value) == (list(long.states), hs.solve(long).value)


def test_a_table_in_a_stated_encoding(tmp_path):
    (tmp_path / "a.csv").write_text(f"{HEADER}\næble,go,æble,1,1", encoding="cp1252")
    assert list(hs.load_problem(tmp_path / "a.csv", encoding="cp1252").states) == ["æble"]
