import json

import numpy as np
import pandas as pd
import pytest

import headstart as hs

LAKE, BLACKJACK = hs.load_problem("FrozenLake-v1"), hs.load_problem("Blackjack-v1")
Q = np.arange(64).reshape(16, 4) % 7 - 2.5
NAMED = pd.DataFrame(Q, columns=["left", "down", "right", "up"])
SHUFFLED = NAMED.iloc[::-1, ::-1]

SAVERS = {
    "a.npy": lambda path: np.save(path, Q),
    "a.npz": lambda path: np.savez(path, q=Q),
    "savetxt.csv": lambda path: np.savetxt(path, Q, delimiter=","),
    "savetxt.txt": lambda path: np.savetxt(path, Q, header="values for the lake"),
    "header.txt": lambda path: np.savetxt(path, Q[:, ::-1], header="up right down left"),
    "commas.csv": lambda path: NAMED.to_csv(path, sep=";", decimal=",", header=False),
    "quoted.csv": lambda path: NAMED.to_csv(path, header=False, index=False, quoting=1),
    "remarks.csv": NAMED.assign(remarks="checked").to_csv,
    "array.csv": lambda path: pd.DataFrame(Q).to_csv(path, index=False),
    "indexed.csv": lambda path: pd.DataFrame(Q).to_csv(path),
    "shuffled.csv": SHUFFLED.to_csv,
    "in_order.csv": lambda path: NAMED.to_csv(path, index=False),
    "action_n.csv": lambda path: pd.DataFrame(Q).add_prefix("action_").to_csv(path, index_label="state"),
    "from_one.csv": lambda path: pd.DataFrame(Q, columns=["a1", "a2", "a3", "a4"]).to_csv(path),
    "q_of.csv": lambda path: SHUFFLED.add_prefix("Q(").add_suffix(")").to_csv(path),
    "a.xlsx": SHUFFLED.to_excel,
    "a.parquet": SHUFFLED.to_parquet,
    "list.json": lambda path: path.write_text(json.dumps({"q_table": Q.tolist()})),
    "dict.json": lambda path: path.write_text(json.dumps(dict(enumerate(Q.tolist())))),
    "columns.json": SHUFFLED.to_json,
    "numbered.json": pd.DataFrame(Q).to_json,
    "index.json": lambda path: SHUFFLED.to_json(path, orient="index"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_saved_q_table_is_the_array(name, tmp_path):
    SAVERS[name](tmp_path / name)
    advice = hs.load_advice(tmp_path / name, LAKE)
    assert (advice.name, advice.q) == (name, pytest.approx(hs.load_advice(Q, LAKE).q, nan_ok=True))


def test_a_frame_keeps_its_states_in_the_index():
    assert hs.load_advice(SHUFFLED, LAKE).q == pytest.approx(hs.load_advice(Q, LAKE).q, nan_ok=True)


def test_minus_infinity_in_a_sheet_is_as_in_an_array():
    masked = NAMED.assign(up=-np.inf)
    assert np.array_equal(
        hs.load_advice(masked, LAKE).q, hs.load_advice(masked.values, LAKE).q, equal_nan=True
    )
    with pytest.raises(hs.InputError, match="finite"):
        hs.load_advice(NAMED.assign(up=np.inf), LAKE)


def test_a_saved_policy_is_no_q_table(tmp_path):
    policy = np.arange(16) % 3
    np.savetxt(tmp_path / "column.csv", policy)
    np.savetxt(tmp_path / "square.csv", policy.reshape(4, 4), delimiter=",")
    pd.Series(policy).to_csv(tmp_path / "series.csv")
    pd.Series(policy).to_csv(tmp_path / "pairs.csv", header=False)
    for path in tmp_path.iterdir():
        assert np.array_equal(hs.load_advice(path, LAKE).preference, hs.load_advice(policy, LAKE).preference)


def test_an_array_may_have_an_axis_for_each_feature(tmp_path):
    q = np.random.default_rng(0).normal(size=(32, 11, 2, 2))
    np.save(tmp_path / "q.npy", q)
    state = BLACKJACK.states.index((17, 5, 1))
    assert hs.load_advice(tmp_path / "q.npy", BLACKJACK).q[state].tolist() == q[17, 5, 1].tolist()


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        (
            "a.csv",
            NAMED.set_axis(list("WSEN"), axis=1).add_suffix("x").to_csv,
            "'left', 'down', 'right', 'up'",
        ),
        ("a.npy", lambda path: np.save(path, {"a": 1}), "holds no plain array"),
        ("a.npy", lambda path: np.save(path, Q[1:]), r"a.npy: the advice has shape \(15, 4\)"),
        ("a.npz", lambda path: np.savez(path, q=Q, n=Q), "holds the arrays"),
        ("a.json", lambda path: path.write_text("{"), "cannot read"),
        ("a.json", lambda path: None, "cannot read"),
    ],
)
def test_faults_are_named(name, save, message, tmp_path):
    save(tmp_path / name)
    with pytest.raises(hs.InputError, match=message):
        hs.load_advice(tmp_path / name, LAKE)


@pytest.fixture
def load(tmp_path):
    def load(*lines, problem=BLACKJACK):
        (tmp_path / "sheet.csv").write_text("\n".join(lines), encoding="utf-8")
        return hs.load_advice(tmp_path / "sheet.csv", problem)

    return load


@pytest.mark.parametrize("corner", ["player", "", "Hand", "player\\dealer"])
def test_a_chart_is_a_rule_for_each_cell(load, corner):
    chart = load(f"{corner},2..6,7,T,A", "17+,S,S,S,stick", "16,S,H,,h")
    rules = load("player,dealer,action", "17+,2..7|10|1,stick", "16,2..6,stick", "16,7|1,hit")
    assert np.array_equal(chart.preference, rules.preference)
    assert chart.rules[5] == "line 3: player 16, dealer 7 → hit"


def test_a_chart_with_two_features_down_the_side(load):
    chart = load("player,ace,8,9", "18,yes,S,H", "18,no,0,0")
    rules = load("player,dealer,ace,action", "18,9,yes,hit", "18,8|9,*,stick")
    assert np.array_equal(chart.preference, rules.preference)


def test_a_chart_of_a_grid_has_its_rows_down_the_side(load):
    chart = load(",0,1,2", "0,R,R,D", "2,U,,L", problem=LAKE)
    expected = hs.load_advice({0: "right", 1: "right", 2: "down", 8: "up", 10: "left"}, LAKE)
    assert np.array_equal(chart.preference, expected.preference)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["player,2,A", "17,S,S", "A7,S,H"], "line 3: 'A7' is no value of player.*player 18 and ace yes"),
        (["player,2,3", "11,H,D"], "line 2, column '3': 'D' stands for no one action.*'stick', 'hit'"),
        (["Hand,2,A", "17,S,S", "A7,S,H"], "line 3: 'A7' is no value of player"),
        (["player,2,3", "17,Stand,Hit"], "'Stand' stands for no one action"),
        (["player,2,11", "17,S,S"], "The top row must hold values of one of"),
        ([",2,3", "5,H,H"], "looks like a chart, but of which features"),
    ],
)
def test_faults_in_a_chart_are_named(load, lines, message):
    with pytest.raises(hs.InputError, match=message):
        load(*lines)
