import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headstart as hs
from headstart.files.writing import write_csv

ACTIONS = ["wait", "cut", "sell"]
STATES = list(itertools.product(range(-2, 6), ["sun", "rain"], [0, 1]))
ILLEGAL = {(state, "sell") for state in STATES if state[0] < 0}
FOREST = hs.load_problem(
    pd.DataFrame(
        [(*state, action) for state in STATES for action in ACTIONS if (state, action) not in ILLEGAL],
        columns=["size", "weather", "fenced", "action"],
    ).assign(next_size=0, next_weather="sun", next_fenced=0, reward=1)
)


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        (tmp_path / "rules.csv").write_text("\n".join(lines), encoding="utf-8")
        return hs.load_advice(tmp_path / "rules.csv", FOREST, **options)

    return load


def at(table, *state):
    return table[FOREST.states.index(state)].tolist()


@pytest.mark.parametrize(
    ("cell", "sizes"),
    [
        ("*", range(-2, 6)),
        ("3", [3]),
        ("else", range(-2, 6)),
        ("=>4", [4, 5]),
        (">0 and <=2", [1, 2]),
        (">0&<2|5", [1, 5]),
        ("=3.0", [3]),
        (">=4", [4, 5]),
        ("≥ 4", [4, 5]),
        ("<-1", [-2]),
        (">3,5", [4, 5]),
        ("-1..1", [-1, 0, 1]),
        ("-2..-1", [-2, -1]),
        ("..-1", [-2, -1]),
        ("2-4", [2, 3, 4]),
        ("2 to 3", [2, 3]),
        ("4+", [4, 5]),
        ("0|>4", [0, 5]),
        ("not -1..4", [-2, 5]),
        ("!=0|1|2|3", [-2, -1, 4, 5]),
        (">9", []),
    ],
)
def test_conditions(load, cell, sizes):
    advised = load("Size;Action", f"{cell};cut").preference.any(axis=1)
    assert set(FOREST.states.frame()["size"][advised]) == set(sizes)


def test_coverage_shows_rules_that_never_apply(load):
    advice = load("size,fenced,action,note", ">=3,yes,cut,ripe", "", "4,TRUE,sell", ",no,wait")
    assert advice.coverage().to_dict("list") == {
        "rule": [
            "line 2: size >=3, fenced yes → cut",
            "line 4: size 4, fenced TRUE → sell",
            "line 5: fenced no → wait",
        ],
        "states": [6, 0, 16],
    }


def test_ways_to_avoid_agree(load):
    forms = [
        load("size,action", "1,avoid cut"),
        load("size,action,avoid", "1,cut,yes"),
        load("size,action,advice", "1,cut,Avoid"),
        load("size,avoid", "1,cut"),
        load("size,action", "1,cut", kind="avoid"),
    ]
    for advice in forms:
        assert at(advice.preference, 1, "sun", 0) == [0, -1, 0]
        assert at(advice.action_weights(FOREST.legal), 1, "sun", 0) == [0.5, 0, 0.5]
        assert advice.rules == ("line 2: size 1 → avoid cut",)


CELLS = {
    "size": {
        "*": lambda x: True,
        "1": lambda x: x == 1,
        ">2": lambda x: x > 2,
        "-1..3": lambda x: -1 <= x <= 3,
    },
    "weather": {"*": lambda x: True, "rain": lambda x: x == "rain", "not rain": lambda x: x != "rain"},
    "fenced": {"*": lambda x: True, "0": lambda x: x == 0, "true": lambda x: x == 1},
}
RULES = st.tuples(
    st.tuples(*(st.sampled_from(list(cells)) for cells in CELLS.values())),
    st.booleans(),
    st.lists(st.sampled_from(ACTIONS), min_size=1, max_size=2, unique=True),
)


@given(st.lists(RULES, min_size=1, max_size=6))
def test_rules_agree_with_reading_them_one_by_one(rules):
    rows = [(*cells, "avoid " * avoid + "|".join(actions)) for cells, avoid, actions in rules]
    advice = hs.load_advice(pd.DataFrame(rows, columns=[*CELLS, "action"]), FOREST, kind="actions")
    for state in STATES:
        said = {}
        for number, (cells, avoid, actions) in enumerate(rules):
            if all(tests[cell](x) for tests, cell, x in zip(CELLS.values(), cells, state, strict=True)):
                still_open = [each for each in actions if each not in said and (state, each) not in ILLEGAL]
                said |= dict.fromkeys(still_open, (-1 if avoid else 1, number))
                if still_open and not avoid:
                    break
        found = zip(at(advice.preference, *state), at(advice.rule_of, *state), strict=True)
        assert list(found) == [said.get(action, (0, -1)) for action in ACTIONS]


PIECES = [*"0123-+.,*|<>=!%/ e{}(", "..", "not ", " or ", " to ", "nan", "inf", "sun", "cut", "avoid ", "≥"]
SCRIBBLES = st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(max_size=4)


@settings(max_examples=300)
@given(st.sampled_from(["size", "weather", "fenced", "state", "action"]), SCRIBBLES)
def test_any_cell_is_understood_or_refused_with_its_row(column, cell):
    frame = pd.DataFrame({"size": "*", "action": ["cut", "wait"]}).assign(**{column: [cell, "*"]})
    frame.loc[1, "action"] = "wait"
    try:
        advice = hs.load_advice(frame, FOREST)
    except hs.InputError as error:
        assert "row 0" in str(error)
    else:
        assert not advice.preference[~FOREST.legal].any()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["weather,action", "sun,cut", "rian,cut"], "line 3: unknown weather 'rian'; the nearest is 'rain'"),
        (["size,action", "1,cut", "17,cut"], "line 3: unknown size '17'; the nearest is '5'"),
        (["size,action", "1,avoid ctu"], "line 2: unknown action 'ctu'; the nearest is 'cut'"),
        (["size,wether,action", "1,sun,cut"], "unknown column 'wether'; the nearest is 'weather'"),
        (["size,action", "4..2,cut"], "line 2: the range '4..2' must run from a lower"),
        (["weather,action", ">3,cut"], "line 2: '>3' compares numbers"),
        (["size,action", "1,cut", ",wait"], "line 3: the state is blank; write \\*"),
        (["size,action", "1,"], "no row names an action"),
        (["height,action", "1,cut"], "can have the columns state, size, weather, fenced"),
        (["size,action,probability", "1,cut,0.5", "1,wait,0.6"], "line 2: .* sum to 1.1"),
        (["size,action,probability", "1,cut,0.5", "1,cut,0.5"], "line 3: .* already have a probability"),
        (["size,wait,cot", "1,2,3"], "unknown action 'cot'; the nearest is 'cut'"),
    ],
)
def test_faults_are_named(load, lines, message):
    with pytest.raises(hs.InputError, match=message):
        load(*lines)


def test_sheets_of_numbers(load):
    chances = load("size,action,probability", "1,cut,0.25", "1,sell,0.75", "*,wait,1")
    assert at(chances.preference, 1, "sun", 0) == [0, 0.25, 0.75]
    assert at(chances.preference, 2, "sun", 0) == [1, 0, 0]
    assert at(load("size,wait,cut", "1,0.4,0.6").preference, 1, "sun", 0) == [0.4, 0.6, 0]
    for values in (load("size,action,q", "1,cut,3", "1,wait,-2"), load("size,wait,cut", "1,-2,3")):
        np.testing.assert_equal(at(values.q, 1, "sun", 0), [-2, 3, np.nan])
    potential = load("size,potential", ">4,10", ">2,5").potential
    np.testing.assert_equal([at(potential, size, "sun", 0) for size in (5, 3, 0)], [10, 5, np.nan])


def test_a_label_wins_over_a_pattern():
    table = pd.DataFrame({"state": ["*", "1..3", "2"], "action": "not now", "next_state": "end", "reward": 1})
    problem = hs.load_problem(table)
    for label in ("*", "1..3"):
        advice = hs.load_advice(pd.DataFrame({"state": [label], "action": "not now"}), problem)
        assert advice.preference[:, 0].tolist() == [state == label for state in problem.states]


@pytest.mark.parametrize("source", [FOREST, "Taxi-v4"])
def test_an_exported_policy_loads_back(tmp_path, source):
    problem = hs.load_problem(source) if isinstance(source, str) else source
    solution = hs.solve(problem)
    write_csv(solution.to_frame(), tmp_path / "policy.csv")
    advice = hs.load_advice(tmp_path / "policy.csv", problem)
    assert (advice.preference == np.eye(problem.n_actions)[solution.policy]).all()
    assert (advice.coverage()["states"] == 1).all()


@pytest.mark.parametrize("heading", ["type", "mode", "advice"])
def test_avoid_counts_under_any_heading(load, heading):
    advice = load(f"size,weather,fenced,action,{heading}", "1,sun,0,cut,Avoid", "2,sun,0,cut,prefer")
    assert [at(advice.preference, size, "sun", 0) for size in (1, 2)] == [[0, -1, 0], [0, 1, 0]]


def test_a_strange_column_that_may_tell_rows_apart_is_refused(load):
    with pytest.raises(hs.InputError, match="unknown column 'weight'"):
        load("size,weather,fenced,action,weight", "1,sun,0,cut,0.1", "1,sun,0,sell,0.9")


def test_longer_headings_serve_only_if_every_feature_has_one(load):
    advice = load("Tree size,weather,is_fenced,action", "1,*,yes,don't cut", "2,*,*,-1")
    assert at(advice.preference, 1, "rain", 1) == [0, -1, 0]
    assert np.count_nonzero(advice.preference) == 2
    with pytest.raises(hs.InputError, match="unknown column 'max size'"):
        load("max size,weather,action", "1,*,cut")
