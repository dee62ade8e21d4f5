import json
from collections import OrderedDict

import numpy as np
import pandas as pd
import pytest

import headstart as hs
from headstart.files.closing import without_closing_rows
from headstart.files.labelling import BLANK
from headstart.files.logs import read_log
from headstart.files.sheet import read_sheet


def moves(states, roles=None, **columns):
    """Each step as text: "a>b" for a move, "a." for an ending, and "a?" where the log does not say."""
    frame = pd.DataFrame({"state": list(states), "action": 1, "reward": 0, **columns})
    log = read_log(without_closing_rows(read_sheet(frame, columns=roles)))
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
        ("segment size propensity action reward", None, ["segment", "size"]),
        ("row column customer_id OrderID signup_date created_at action", None, ["row", "column"]),
        ("room_id x next_room_id next_x date next_date action", None, ["room_id", "x"]),
        ("x y action absorbing last", None, ["x", "y"]),
        ("size last action", None, ["size", "last"]),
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


def test_a_row_of_totals_closes_no_episode():
    with pytest.raises(hs.InputError, match="row 2: the action is blank"):
        moves(["a", "b", "Total"], action=[1, 1, None], done=[0, 1, None])


def test_closing_rows_keep_their_reward_and_the_labels_of_actions(tmp_path):
    log = pd.DataFrame({"episode": [1, 2, 1, 2], "state": [0, 0, 1, 4], "action": [2, 1, None, None]})
    log.assign(reward=[-1, -1, 10, None]).to_csv(tmp_path / "log.csv")
    assert hs.improve(tmp_path / "log.csv").to_frame()["action"].tolist() == [1, 2]
    advice = hs.load_advice(tmp_path / "log.csv", hs.load_problem("FrozenLake-v1"))
    assert advice.experience.reward.tolist() == [9, -1]


def test_improve_says_what_it_took_for_the_state(caplog):
    log = pd.DataFrame({"episode": 1, "state": [0, 1] * 5, "action": 1, "reward": 0})
    hs.improve(log)
    assert "state (whole number): state; action: action" in caplog.text
    hs.improve(log.assign(weather="sun"))
    assert "not used: weather" in caplog.text
    hs.improve(log.rename(columns={"state": "size"}).assign(weight=range(10), id=range(10)))
    assert "state (whole number): size, weight;" in caplog.text
    assert "not used (an id): id" in caplog.text


def test_observations_that_were_saved_as_text_are_numbers_again(tmp_path):
    pole = hs.load_problem("CartPole-v1")
    log = pd.DataFrame({"obs": [np.full(4, -0.01), np.full(4, 1e-9)], "action": [0, 1], "episode": 1})
    log.to_csv(tmp_path / "log.csv")
    for source in tmp_path / "log.csv", log:
        assert hs.load_advice(source, pole).adviser.states.to_numpy() == pytest.approx(np.stack(log["obs"]))


def test_ids_and_dates_are_known_by_their_cells_too():
    rows = np.arange(30)
    frame = pd.DataFrame({"size": rows % 3, "price": rows * 7, "customer": "new", "action": 1})
    frame = frame.assign(line=rows + 1, ticket=[f"T{row}" for row in rows], when="14 March 2024")
    assert read_log(read_sheet(frame)).states.names == ["size", "price", "customer"]


@pytest.mark.parametrize("form", ["{:.4E}", "${:.2f}", "{:.2f} €", " {:.2f}", "{:.1f}%", "−{:.2f}", "{} kg"])
def test_a_measurement_that_never_recurs_is_no_id(form):
    frame = pd.DataFrame({"fee": [form.format(row * 7.25) for row in range(30)], "plan": "gold"})
    assert hs.load_log(frame.assign(action=1, reward=0), 0).roles["fee"] == "state (number)"


@pytest.mark.parametrize("unit", [" kg", "kg", " °C", " km/h", " days"])
@pytest.mark.parametrize("as_file", [False, True])
def test_amounts_with_a_unit_are_the_same_as_plain_ones(unit, as_file, tmp_path):
    amounts = np.arange(200) % 90 - 2.5
    source = pd.DataFrame({"size": [f"{each}{unit}" for each in amounts], "action": 1, "reward": 0})
    source.loc[7, "size"], amounts[7] = "n/a", np.nan
    source.loc[8, "size"] = source.loc[8, "size"].removesuffix("s")
    if as_file:
        source.to_csv(source := tmp_path / "log.csv", index=False)
    log = hs.load_log(source, 0)
    np.testing.assert_array_equal(log.x[log.state, 0], amounts)


def test_mixed_units_are_refused_but_codes_and_doses_are_labels():
    frame = pd.DataFrame({"size": [f"{row} kg" for row in range(60)], "action": 1, "reward": 0})
    with pytest.raises(hs.InputError, match="row 4: column 'size' is in g here, and in kg above"):
        hs.load_log(frame.replace("4 kg", "4000 g"), 0)
    seats, doses = [f"{row % 15}{'AB'[row % 2]}" for row in range(60)], ["5 mg", "10 mg"] * 30
    roles = hs.load_log(frame.assign(seat=seats, dose=doses), 0).roles
    assert roles["seat"] == roles["dose"] == "state (text)"


@pytest.mark.parametrize(
    "form", ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d.%m.%y", "%y.%m.%d", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d",
             "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S +0100", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d", "day %j"]
)  # fmt: skip
def test_dates_in_any_form_put_steps_in_order(form):
    dates = pd.to_datetime(["2024-03-02", "2024-02-14", "2024-01-30", "2024-04-01"])
    assert moves("abcd", episode=1, date=dates.strftime(form)) == "a>d b>a c>b d."


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"date": ["03/01/2024", "02/01/2024", "01/01/2024"]}, "a. b>a c>b"),  # either way round
        (
            {"date": ["2024-01-02", "2024-01-01", "2024-01-01"], "time": ["8:00", "10:00", "9:00"]},
            "a. b>a c>b",
        ),
        ({"date": ["2024-01-01", "2024-01-01", "2024-01-02"]}, "a>b b>c c."),
        ({"visit_date": pd.date_range("2024", periods=3)[::-1]}, "a. b>a c>b"),
        ({"time": ["noon", "evening", "night"]}, "a>b b>c c."),
    ],
)
def test_other_clocks(columns, expected):
    assert moves("abc", episode=1, **columns) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"date": ["01/02/2024", "02/01/2024", "03/03/2024"]}, "the day or the month first"),
        ({"date": ["14/02/2024", "02/15/2024", "16/02/2024"]}, "row 1: cannot read the date"),
        ({"date": ["2024-01-02", None, "2024-01-01"]}, "row 1: cannot read the date"),
        ({"date": ["2024-01-02", "2024-01-01", "2024-01-01"]}, "their order is unclear"),
        ({"time": ["23:50", "23:55", "0:10"]}, "their order is unclear"),
        ({"due_date": ["2024-01-02", "2024-01-01", "2024-01-03"]}, "their order is unclear"),
    ],
)
def test_an_order_that_is_in_doubt_is_refused(columns, message):
    with pytest.raises(hs.InputError, match=message):
        moves("abc", episode=1, **columns)
    assert moves("abc", {"time": []}, episode=1, **columns) == "a>b b>c c."


def test_episodes_that_overlap_in_time_stay_apart():
    assert moves("abcd", done=[0, 1, 0, 1], time=[1, 3, 2, 4]) == "a>b b. c>d d."
    assert moves("abcd", done=[1, 0, 1, 0], time=[2, 1, 4, 3]) == "a. b>a c. d>c"


@pytest.mark.parametrize(
    ("roles", "columns"),
    [
        (None, {"customer": list("xyxy"), "session": 1}),
        (None, {"user_id": list("xyxy"), "done": [0, 0, 1, 1]}),
        (None, {"Kunde": list("xyxy"), "done": [0, 0, 1, 1]}),
        (None, {"env_id": [0, 1, 0, 1], "episode": 0, "step": [0, 0, 1, 1]}),
        (None, {"user": list("xxyy"), "episode": [1, 2, 1, 2], "step": [0, 0, 1, 1]}),
        (None, {"user": list("xxyy"), "episode": [1, 2, 1, 2], "done": [0, 0, 1, 1]}),
        (None, {"id": [7, 8, 7, 8], "done": [0, 0, 1, 1]}),
        (None, {"product_id": [5, 6, 6, 5], "episode": [1, 2, 1, 2]}),
        ({"episode": ["shop", "visit"]}, {"shop": list("xyxy"), "visit": 1}),
    ],
)
def test_several_columns_can_name_the_episode(roles, columns):
    assert moves("abcd", roles, **columns) == "a>c b>d c. d."


@pytest.mark.parametrize("columns", [{"session": 1}, {"done": [0, 0, 0, 1]}])
def test_steps_are_not_linked_across_an_unknown_id(columns):
    with pytest.raises(hs.InputError, match="row 1: the next step has another 'shop_id'"):
        moves("abcd", shop_id=[7, 7, 8, 8], **columns)


@pytest.mark.parametrize(
    "marks",
    [
        {"terminations": [0, 1, 0, 0], "truncations": [0, 0, 1, 0]},
        {"terminateds": [0, 1, 0, 0], "truncateds": [0, 0, 1, 0]},
        {"absorbing": [0, 1, 0, 0], "last": [0, 1, 1, 0]},
        {"terminals": [0, 1, 0, 0], "episode_terminals": [0, 1, 1, 0]},
        {"episode_terminals": [0, 1, 1, 0], "timeouts": [0, 0, 1, 0]},
        {"done": [0, 1, 1, 0], "terminated": [0, 1, 0, 0]},
        {"dones": [0, 1, 1, 0], "TimeLimit.truncated": [0, 0, 1, 0]},
    ],
)
def test_other_libraries_marks(marks):
    assert moves("abcd", **marks) == "a>b b. c? d?"


def test_propensities_are_read_and_checked():
    frame = pd.DataFrame({"size": 1, "action": [0, 1]})
    assert read_log(read_sheet(frame.assign(prob=1))).propensity is None
    for columns in {"propensity": ["80%", 0.2]}, {"action_logp": np.log([0.8, 0.2])}:
        assert read_log(read_sheet(frame.assign(**columns))).propensity == pytest.approx([0.8, 0.2])
    with pytest.raises(hs.InputError, match="row 1: column 'pscore' must give"):
        read_log(read_sheet(frame.assign(pscore=[1, 0])))


def test_a_walk_with_probabilities_is_a_log_and_no_table():
    walk = pd.DataFrame({"state": [0, 4, 8], "action": ["down", "down", "right"], "next_state": [4, 8, 9]})
    advice = hs.load_advice(walk.assign(prob=1, reward=0, done=0), hs.load_problem("FrozenLake-v1"))
    assert len(advice.experience) == 3


def saved_in_each_way(frame, folder):
    frame.to_csv(folder / "log.csv")
    frame.to_parquet(folder / "log.parquet")
    return frame, folder / "log.csv", folder / "log.parquet"


@pytest.mark.parametrize(
    "states",
    [
        pd.cut([5, 15, 5], [0, 10, 20]),
        [1, 2, 1],
        [(1, 2), (1, 3), (1, 2)],
        [{"x": 1, "y": "sun"}, {"y": "sun", "x": 2}, {"y": "sun", "x": 1}],
    ],
)
def test_a_blank_next_state_does_not_keep_the_others_from_linking(states, tmp_path):
    frame = pd.DataFrame({"state": states, "action": 1})
    frame["next_state"] = frame["state"].shift(-1)
    if frame["state"].dtype == "category":  # which Parquet cannot hold
        sources = (
            frame,
            frame.astype({"next_state": "interval[float64]"}),
            frame.astype(object).map(str, "ignore"),
        )
    else:
        sources = saved_in_each_way(frame, tmp_path)
    for source in sources:
        log = read_log(read_sheet(source))
        assert (log.state.tolist(), log.next_state.tolist()) == ([0, 1, 0], [1, 0, BLANK])


@pytest.mark.parametrize("written", [lambda seen: seen, json.dumps, str, lambda seen: str(OrderedDict(seen))])
def test_dicts_are_matched_by_key(written, tmp_path):
    blackjack = hs.load_problem("Blackjack-v1")
    seen = [{"dealer": 5, "ace": 0, "player": 9}, {"player": 10, "dealer": 5, "ace": 0}]
    frame = pd.DataFrame({"obs": [written(seen[0])], "action": "hit", "next_obs": [written(seen[1])]})
    for source in saved_in_each_way(frame.assign(reward=0, done=False), tmp_path):
        steps = hs.load_advice(source, blackjack).experience
        assert [blackjack.states[each[0]] for each in (steps.state, steps.next_state)] == [
            (9, 5, 0),
            (10, 5, 0),
        ]


def test_keys_are_named_as_features_are_and_take_no_role(tmp_path):
    seen = {"step": np.int64(3), "time": 9, "cart": {"place": np.array([0.5, 2.0]), "load": np.array([4])}}
    frame = pd.DataFrame({"context": [seen], "step": 0, "action": [{"b": 1, "a": 2}], "info": [{"prob": 1}]})
    for source in saved_in_each_way(frame, tmp_path):
        log = read_log(read_sheet(source))
        assert log.states.names == ["state_step", "time", "cart_place_0", "cart_place_1", "cart_load"]
        assert (list(map(float, log.states[0])), log.actions.names) == ([3, 9, 0.5, 2, 4], ["b", "a"])


@pytest.mark.parametrize("role", ["state", "action"])
def test_labels_that_differ_by_a_slip_are_refused(role):
    log = pd.DataFrame({"state": 0, "action": 0, "reward": [1, 2, 3], "done": 1})
    with pytest.raises(hs.InputError, match="row 2: 'Home' and 'home' are two labels"):
        hs.improve(log.assign(**{role: ["home", "home", "Home"]}))
    assert len(hs.improve(log.assign(**{role: ["a", "A", "xO."]})).to_frame()) == 3
