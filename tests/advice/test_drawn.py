import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headstart as hs

ROOM = "#####\n#S..#\n#.#.#\n#.HG#\n#####\n"
ARROWS = "#####\n#>>v#\n#.#v#\n#.HG#\n#####\n"
AROUND = {(1, 1): "right", (1, 2): "right", (1, 3): "down", (2, 3): "down"}


@pytest.fixture(scope="module")
def room():
    return hs.load_problem(ROOM)


def advised(source, problem, sign=1, **options):
    preference = hs.load_advice(source, problem, **options).preference
    return {
        problem.states[state]: problem.actions[action] for state, action in np.argwhere(preference == sign)
    }


@pytest.mark.parametrize(
    "source",
    [
        *("RRDD", "rrdd", "R2 D2", "right, Right, DOWN 2", ">>vv", "→→↓↓", "from (1, 1): RRDD", "DURRDD"),
        "RR\n1,3 DD",
        ARROWS,
        ARROWS.replace(">", "→").replace("v", "D"),
        ARROWS.replace("H", "."),
        "\n".join(map(" ".join, ARROWS.split())),
    ],
)
def test_routes_and_arrows_read_alike_as_text_and_as_files(room, source, tmp_path):
    expected = AROUND | ({(2, 1): "up"} if source == "DURRDD" else {})
    (tmp_path / "advice.txt").write_text(source, encoding="utf-8")
    assert advised(source, room) == advised(tmp_path / "advice.txt", room) == expected


def test_a_route_may_be_wrong_or_one_to_avoid(room):
    assert advised("DDR", room, -1, kind="avoid") == {(1, 1): "down", (2, 1): "down", (3, 1): "right"}


def test_a_letter_of_the_maps_own_legend_is_no_arrow():
    problem = hs.load_problem("S.G\nL.L\n", legend={"L": "hazard"})
    assert advised("RRG\nL.L\n", problem) == {(0, 0): "right", (0, 1): "right"}


def test_rules_in_a_text_file_are_not_taken_for_a_drawing(room, tmp_path):
    (tmp_path / "rules.txt").write_text("row,column,action\n1,1,down\n")
    assert advised(tmp_path / "rules.txt", room) == {(1, 1): "down"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("RD", "column 2: going down from row 1, column 2 runs into a wall"),
        ("RRDDD", "column 5: the route goes on after the episode ends"),
        ("R 1R", "column 3: '1' is not a move"),
        ("RRXD", "column 3: 'X' is not a move"),
        ("RR\nRRX\n", "line 2, column 3: 'X' is not a move"),
        ("from (0, 0): R", "row 0, column 0 is not an open cell"),
        ("from (1, 1):", "no moves"),
        (ARROWS[6:], "4 x 5 cells, but the map has 5 x 5"),
        (ARROWS.replace(".#v", ".>v"), "line 3, column 3: the arrow is on a wall"),
        (ARROWS.replace(".#v", "##v"), "line 3, column 2: '#' is neither an arrow"),
        (ARROWS.replace(".#v", "..v"), "line 3, column 3: '.' is neither an arrow"),
        (ROOM, "has no arrows"),
    ],
)
def test_bad_drawings_are_refused_with_their_place(room, source, message):
    with pytest.raises(hs.InputError, match=message):
        hs.load_advice(source, room)


def test_a_mistyped_route_in_words_is_not_taken_for_a_table(room, tmp_path):
    (tmp_path / "routes.txt").write_text("right, right\ndown, dwon\n")
    with pytest.raises(hs.InputError, match=r"routes\.txt, line 2, column 8"):
        hs.load_advice(tmp_path / "routes.txt", room)


def test_with_several_starts_a_route_must_name_one():
    with pytest.raises(hs.InputError, match="2 starts"):
        hs.load_advice("R", hs.load_problem("S.G\nS..\n"))


@settings(max_examples=300)
@given(st.text("RDLUv>#.GH123(), \nſİ", max_size=12) | st.text(max_size=5), st.integers(0, 30))
def test_any_text_gives_legal_advice_or_an_input_error(room, text, at):
    for source in (text, ARROWS[:at] + text[:1] + ARROWS[at + 1 :]):
        try:
            preference = hs.load_advice(source + "\n", room).preference
        except hs.InputError:
            continue
        assert preference.any()
        assert not preference[~room.legal].any()
