import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headstart as hs
from headstart.problems.grids.drawings import is_drawing
from headstart.problems.grids.maps import MOVES, Tile
from headstart.problems.grids.worlds import grid_of, load_grid

ROOM = "#####\n#S.*#\n#...#\n##..#\n#G..#\n#####\n"
MOVING_AI = "type octile\nheight 3\nwidth 6\nmap\n.@SSGG\n@@.TW.\n@O....\n"


def outcomes(problem, cell, action):
    """{next cell: (probability, reward, done)}, with equal cells merged."""
    table, found = problem.table, {}
    for row in np.flatnonzero(table.pair == problem.states.index(cell) * 4 + problem.actions.index(action)):
        next_cell = problem.states[table.next_state[row]]
        chance = table.probability[row] + found.get(next_cell, [0])[0]
        found[next_cell] = chance, table.reward[row], table.done[row]
    return found


def places(problem, kind):
    return list(map(tuple, np.argwhere(grid_of(problem).cells == kind).tolist()))


@pytest.mark.parametrize(
    ("name", "states", "value", "episode_return"),
    [("cliff", 72, 13.3701947, 20), ("maze", 121, 0.0737658, 9)],
)
def test_the_papers_grids_have_their_known_optimum(name, states, value, episode_return):
    problem = hs.load_problem(name)
    solution = hs.solve(problem)
    assert (problem.n_states, problem.discount, problem.time_limit) == (states, 0.97, 100)
    assert solution.value == pytest.approx(value, abs=5e-8)
    assert hs.evaluate(problem, solution.policy).episode_return == pytest.approx(episode_return)


def test_the_maze_has_seventy_walls_and_exactly_three_routes():
    grid = grid_of(hs.load_problem("maze"))

    def lengths(path):
        if grid.where(Tile.GOAL)[path[-1]]:
            return [len(path) - 1]
        return [n for ahead in set(grid.neighbours[path[-1]]) - set(path) for n in lengths([*path, ahead])]

    assert grid.where(Tile.WALL).sum() == 70
    assert sorted(lengths([12])) == [22, 24, 34]


def test_walls_and_the_cliff_pay_in_place_of_a_move():
    cliff = hs.load_problem("cliff")
    assert outcomes(cliff, (4, 1), "up") == {(3, 1): (1, -1, False)}
    assert outcomes(cliff, (4, 1), "left") == {(4, 1): (1, -10, False)}
    assert outcomes(cliff, (4, 1), "right") == {(4, 2): (1, -30, True)}
    assert outcomes(cliff, (3, 10), "down") == {(4, 10): (1, 30, True)}
    assert outcomes(hs.load_problem("maze", rewards={"goal": 1}), (1, 1), "up") == {(1, 1): (1, -20, False)}


def test_slip_goes_to_either_side():
    found = outcomes(load_grid(ROOM, slip=0.25), (1, 2), "down")
    assert found == {(2, 2): (0.75, -1, False), (1, 1): (0.125, -1, False), (1, 3): (0.125, -30, True)}


def test_a_legend_adds_characters_which_may_have_their_own_reward():
    problem = load_grid(
        "S~g\nX.G\n", legend={"~": "floor", "X": "wall", "g": "goal"}, rewards={"~": -5, "g": 2}
    )
    assert outcomes(problem, (0, 0), "right") == {(0, 1): (1, -5, False)}
    assert outcomes(problem, (0, 0), "down") == {(0, 0): (1, -10, False)}
    assert outcomes(problem, (0, 1), "right") == {(0, 2): (1, 2, True)}
    assert outcomes(problem, (1, 1), "right") == {(1, 2): (1, 30, True)}


def test_a_slippery_frozen_lake_has_gymnasiums_value():
    lake = load_grid(
        "SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3, rewards={"move": 0, "wall": 0, "hazard": 0, "goal": 1}
    )
    assert hs.solve(lake).value == pytest.approx(hs.solve(hs.load_problem("FrozenLake-v1")).value)


@pytest.mark.parametrize("length", [80, 3000])
def test_on_a_long_map_the_default_optimum_still_goes_to_the_goal(length):
    problem = load_grid("HS" + "." * length + "G\n")
    assert (hs.solve(problem).policy[1:-1] == problem.actions.index("right")).all()


def test_several_starts_are_equally_likely():
    assert load_grid("S.G.S\n").table.start.tolist() == [0.5, 0, 0, 0, 0.5]


@pytest.mark.parametrize(
    "data",
    [
        ROOM.replace("\n", "\r\n").encode("utf-8-sig"),
        ROOM.replace("\n", "\r").encode(),
        ROOM.encode("utf-16"),
        ("\n\n  " + ROOM.replace("\n", " \n  ") + "\n").encode(),
        ROOM.replace(".", " ").encode(),
        *("\n".join(map(gap.join, ROOM.split())).encode() for gap in (" ", ",", "\t", "; ")),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "room.txt").write_bytes(data)
    problem = hs.load_problem(tmp_path / "room.txt")
    assert problem.name == "room.txt"
    assert np.array_equal(grid_of(problem).cells, grid_of(load_grid(ROOM)).cells)


def test_a_table_in_a_text_file_is_no_map(tmp_path):
    (tmp_path / "table.txt").write_text("state\taction\tnext_state\n0\t0\t1\n")
    assert not is_drawing(tmp_path / "table.txt")


def test_a_moving_ai_map_has_its_own_legend_and_gets_distant_ends(caplog):
    problem = load_grid(MOVING_AI)
    assert len(places(problem, Tile.WALL)) == 7
    assert (places(problem, Tile.START), places(problem, Tile.GOAL)) == ([(0, 2)], [(2, 5)])
    assert "using start=(0, 2)" in caplog.text


def test_ends_can_be_given_or_drawn_on_a_moving_ai_map():
    given_ends = load_grid(MOVING_AI, start=(2, 2), goal=[(0, 3), (0, 5)])
    assert (places(given_ends, Tile.START), places(given_ends, Tile.GOAL)) == ([(2, 2)], [(0, 3), (0, 5)])
    drawn = load_grid(MOVING_AI.replace("SSGG", ".G.S"))
    assert (places(drawn, Tile.START), places(drawn, Tile.GOAL)) == ([(0, 5)], [(0, 3)])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S.\n...\n..G\n", {}, "line 1: the row has 2 cells, but the others have 3"),
        ("\nS..\n.?G\n", {}, r"line 3, column 2: unknown character '\?'"),
        ("  S . .\n  . ? G\n", {}, r"line 2, column 5: unknown character '\?'"),
        ("..G\n", {}, "has no start"),
        ("S..\n", {}, "has no goal"),
        ("S.#\n.#G\n", {}, "line 2, column 3: the goal is unreachable"),
        ("S.HG\n", {}, "line 1, column 4: the goal is unreachable"),
        ("SG#S\n", {}, "line 1, column 4: every goal is unreachable"),
        (" \n", {}, "is empty"),
        (MOVING_AI.replace("height 3", "height 4"), {}, "3 rows, but its header says 4"),
        (MOVING_AI.replace("width 6", "width 5"), {}, "line 5: the row has 6 cells, but the header says 5"),
        (ROOM, {"start": (0, 0)}, "row 0, column 0 is on a wall"),
        (ROOM, {"goal": (9, 1)}, "the goal's row must be from 0 to 5"),
        (ROOM, {"goal": "corner"}, r"must be \(row, column\)"),
        (ROOM, {"slip": 1.5}, "slip must be at most 1"),
        (ROOM, {"rewards": {"gaol": 1}}, "the nearest is 'goal'"),
        (ROOM, {"rewards": {"goal": float("nan")}}, "finite"),
        (ROOM, {"rewards": 5}, "must be a dict"),
        (ROOM, {"legend": {"X": "wal"}}, "the nearest is 'wall'"),
        (ROOM, {"legend": {"wall": "X"}}, "single characters"),
    ],
)
def test_a_bad_map_is_refused_with_its_place(text, options, message):
    with pytest.raises(hs.InputError, match=message):
        load_grid(text, **options)


@settings(max_examples=400)
@given(
    st.sampled_from(["", "type octile\nheight 2\nwidth 2\nmap\n", "type x\nheight 1\nheight 1\nmap\n"]),
    st.text("SG#.H@ ,\t\n\r\0", max_size=12) | st.text(max_size=12),
)
def test_any_text_gives_a_problem_that_can_end_or_an_input_error(header, text):
    try:
        problem = load_grid(f"{header}{text}\n")
    except hs.InputError:
        return
    assert problem.table.done.any()


@settings(max_examples=150)
@given(st.integers(1, 5), st.integers(2, 5), st.data())
def test_every_move_matches_a_plain_reading_of_the_map(height, width, data):
    rest = data.draw(st.text("....#H", min_size=height * width - 2, max_size=height * width - 2))
    rows = np.reshape(data.draw(st.permutations("SG" + rest)), (height, width))
    cells = dict(np.ndenumerate(rows))
    reached = {cell for cell in cells if cells[cell] == "S"}
    for _ in cells:
        walkable = [cell for cell in reached if cells.get(cell, "#") in "S."]
        reached |= {
            (row + down, column + right) for row, column in walkable for down, right in MOVES.values()
        }
    text = "".join("".join(row) + "\n" for row in rows)
    if "G" not in map(cells.get, reached):
        with pytest.raises(hs.InputError, match="unreachable"):
            load_grid(text)
        return

    problem = load_grid(text)
    for cell, character in cells.items():
        for action, (down, right) in MOVES.items():
            ahead = cell[0] + down, cell[1] + right
            found = cells.get(ahead, "#")
            reward = {"#": -10, "G": 30, "H": -30}.get(found, -1)
            expected = {cell if found == "#" else ahead: (1, reward, found in "GH")}
            assert outcomes(problem, cell, action) == (expected if character in "S." else {})
