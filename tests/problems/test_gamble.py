import numpy as np
import pytest

import headstart as hs

MEAN_WEALTH = {0: 24.215340, 1: 30.820060, 2: 42.379645, 3: 43.799075, -1: 37.812787}  # -1 bets at random


@pytest.mark.parametrize(("action", "wealth"), MEAN_WEALTH.items())
def test_fixed_bets_end_with_the_known_mean_wealth(action, wealth):
    full = hs.load_problem("gamble", discount=1, full_information=True)
    assert hs.evaluate(full, np.full(full.n_states, action)).value == pytest.approx(wealth, abs=1e-6)

    played = hs.evaluate(hs.load_problem("gamble", discount=1), np.full(30, action), episodes=400_000)
    assert played.value == pytest.approx(wealth, abs=played.interval[1] - played.interval[0])


def test_the_optimum_when_wealth_and_round_are_known():
    full = hs.load_problem("gamble", discount=1, full_information=True)
    assert hs.solve(full).value == pytest.approx(49.411320, abs=1e-6)


def test_the_papers_game_hides_the_round():
    gamble = hs.load_problem("gamble")
    assert (gamble.shape, gamble.discount, gamble.table) == ((30, 4), 0.97, None)
    assert list(gamble.actions) == ["10%", "20%", "40%", "60%"]


@pytest.mark.parametrize("full_information", [False, True])
@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({"win_chance": 1, "bets": [50], "wealth": 7, "rounds": 2}, 0.5 * 15),  # 7, 10, 15
        ({"win_chance": 1, "bets": [100], "cap": 33, "bin_width": 7}, 33),
        ({"win_chance": 0, "bets": [100]}, 0),
    ],
)
def test_settings_change_the_game(options, value, full_information):
    problem = hs.load_problem("gamble", discount=0.5, full_information=full_information, **options)
    assert hs.evaluate(problem, np.zeros(problem.n_states)).value == pytest.approx(value)


@pytest.mark.parametrize(
    "options",
    [
        {"wealth": 150},
        {"win_chance": 62},
        {"rounds": 0},
        {"bets": []},
        {"bets": 10},
        {"bets": [10, 10]},
        {"bets": [0.1]},
        {"bin_width": 0},
        {"rounds": 10**6, "full_information": True},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(hs.InputError):
        hs.load_problem("gamble", **options)
