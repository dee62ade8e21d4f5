import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tetris_oracle import drop, field_of, height, placed, window_of

import headstart as hs
from headstart.evaluation.rollouts import roll_out
from headstart.problems.builtin.tetris import render
from headstart.problems.builtin.tetris_field import SHAPES


@pytest.fixture(scope="module")
def window():
    return hs.load_problem("tetris-window")


@pytest.fixture(scope="module")
def solution(window):
    return hs.solve(window)


def test_shapes_are_the_pieces_turned_and_moved():
    assert [len(set(shapes)) for shapes in SHAPES] == [6, 11, 10, 20, 5]
    for piece, action in np.ndindex(SHAPES.shape):
        assert field_of(int(SHAPES[piece, action])) == placed(piece, action)


def test_the_table_agrees_with_the_oracle_on_every_reachable_field(window):
    following = window.table.next_state.reshape(4096, 5, 24, 5)
    rewards = window.table.reward.reshape(following.shape)
    assert (following % 5 == np.arange(5)).all()
    assert np.allclose(window.table.probability, 0.2)
    reached, all_lines, discarded = [0], 0, 0
    for bits in reached:
        expected = np.empty((2, 5, 24, 1), int)
        for piece, action in np.ndindex(5, 24):
            field, lines = drop(field_of(bits), piece, action)
            expected[:, piece, action, 0] = window_of(field), lines**2
            all_lines, discarded = all_lines + lines, discarded + max(height(field) - 2, 0)
        assert (following[bits] // 5 == expected[0]).all() and (rewards[bits] == expected[1]).all()
        reached += sorted(set(expected[0].ravel().tolist()) - set(reached))
    assert (len(reached), all_lines, discarded) == (2780, 7188, 394_968)


def test_the_optimal_values_are_those_of_an_independent_solver(solution):
    assert solution.value == pytest.approx(3.2254097, abs=1e-7)
    by_piece = [3.0796255, 3.1839955, 3.0219209, 3.3636084, 3.4778982]
    assert solution.values[:5] == pytest.approx(by_piece, abs=1e-7)


@settings(max_examples=12)
@given(seed=st.integers(0, 10_000), care=st.sampled_from([0, 0.7, 0.95]))
def test_a_whole_game_agrees_with_the_oracle(solution, seed, care):
    env, random, field = gymnasium.make("headstart/Tetris-v0"), np.random.default_rng(seed), set()
    state, _ = env.reset(seed=seed)
    for pieces in range(1, 501):
        action = int(solution.policy[state] if random.random() < care else random.integers(24))
        field, lines = drop(field, state % 5, action)
        state, reward, terminated, truncated, _ = env.step(action)
        assert (state // 5, reward) == (window_of(field), lines**2)
        assert (terminated, truncated) == (pieces == 500, False)


def test_scores_are_lines_per_game(window, solution):
    tetris, at_random = hs.load_problem("tetris"), np.full(window.shape, 1 / 24)
    assert roll_out(tetris, solution.policy, 2000, 0).score == pytest.approx(198.8, abs=0.4)
    assert roll_out(tetris, at_random, 2000, 0).score == pytest.approx(8.4, abs=0.4)
    assert roll_out(window, solution.policy, 2000, 0, horizon=500).score == pytest.approx(176.789, abs=0.6)
    assert roll_out(window, at_random, 2000, 0, horizon=500).score == pytest.approx(5.730, abs=0.3)


def test_features_and_the_picture_show_the_same_state(window):
    state = 0b000011_110111 * 5 + 3
    assert render(window, None, state) == "  #\n ##\n|##....|\n|###.##|\n"
    features = window.states.features.iloc[state]
    assert features["piece"] == "corner"
    assert features.filter(like="upper").tolist() == [1, 1, 0, 0, 0, 0]
    assert features.filter(like="lower").tolist() == [1, 1, 1, 0, 1, 1]


def test_the_lookahead_values_moves_as_the_oracle_does(window):
    run = hs.learn(window, hs.TetrisLookahead(), episodes=2, checkpoints=1)
    for state in np.random.default_rng(0).choice(np.arange(5, 63 * 5), 8):
        state += 5 * 64 * (state % 3) * 13  # an upper row too, in some
        for action in range(24):
            field, lines = drop(field_of(state // 5), state % 5, action)
            field = field_of(window_of(field))
            ahead = [max(drop(field, piece, move)[1] for move in range(24)) ** 2 for piece in range(5)]
            assert run.q[state, action] == pytest.approx(lines**2 + np.mean(ahead))
    assert np.array_equal(run.q[np.arange(len(run.q)), run.policy], run.q.max(axis=1))


def test_the_lookahead_plays_the_whole_field():
    arms = {"it": hs.Arm(hs.TetrisLookahead())}
    results = hs.study(hs.load_problem("tetris"), arms, episodes=100, seeds=2, evaluate=False)
    assert results.runs("it").score[:, -1].mean() / 100 == pytest.approx(148, abs=2.5)


def test_the_lookahead_refuses_other_problems_and_advice(window):
    with pytest.raises(hs.InputError, match="plays only tetris"):
        hs.learn(hs.load_problem("cliff"), hs.TetrisLookahead())
    with pytest.raises(hs.InputError, match="takes no advice"):
        hs.learn(window, hs.TetrisLookahead(), advice={0: 0})
