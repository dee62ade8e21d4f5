import io

import numpy as np
import pytest
from matplotlib.quiver import Quiver

import headstart as hs


def drawn(problem, advice=None):
    best = hs.solve(problem)
    ax = hs.plot_policy(problem, best.policy, best.q, advice)
    ax.figure.savefig(io.BytesIO())
    return ax, {each.get_label(): each for each in ax.collections}


def arrows(ax):
    (quiver,) = (each for each in ax.collections if isinstance(each, Quiver))
    return np.column_stack([quiver.Y, quiver.X, np.sign(quiver.V), np.sign(quiver.U)]).tolist()


def test_a_grid_gets_arrows_values_and_marks_where_advice_points():
    ax, layers = drawn(hs.load_problem("S.\n#.\nG.\n", discount=1), ">^\n#.\nG.\n")
    assert arrows(ax) == [[0, 0, 0, 1], [0, 1, 1, 0], [1, 1, 1, 0], [2, 1, 0, -1]]
    assert ax.images[0].get_array().compressed().tolist() == pytest.approx([27, 28, 29, 30])
    assert layers["advice stands"].get_offsets().tolist() == [[0.37, 0]]
    assert layers["advice overruled"].get_offsets().tolist() == [[1, -0.37]]


@pytest.mark.parametrize(
    "text", ["S" + "." * 300 + "G\n", "S\n" + ".\n" * 300 + "G\n", ("S" * 99 + "G\n") * 99]
)
def test_a_large_grid_gets_few_enough_arrows_to_read(text):
    assert 30 <= len(arrows(drawn(hs.load_problem(text))[0])) <= 45**2


def test_frozen_lake_is_drawn_as_its_map_with_no_arrows_in_the_holes():
    ax, _ = drawn(hs.load_problem("FrozenLake-v1"))
    assert {4 * row + column for row, column, *_ in arrows(ax)} == set(range(16)) - {5, 7, 11, 12, 15}
    assert arrows(ax)[1] == [0, 1, -1, 0]  # up, which is Gymnasium's last action
    assert [text.get_text() for text in ax.texts] == ["S", "G"]


def test_another_problem_gets_a_heat_map_that_keeps_every_overruled_state():
    taxi = hs.load_problem("Taxi-v4")
    advice = hs.solve(taxi).policy
    wrong = np.flatnonzero(advice == 0)[[5, 50]]
    advice[wrong] = 1
    ax, layers = drawn(taxi, advice)
    assert ax.images[0].get_array().shape == (6, 40)
    assert ax.get_xlabel().startswith("40 of 500 states")
    assert layers["advice overruled"].get_offsets()[:, 1].tolist() == [1, 1]
    assert len(layers["advice stands"].get_offsets()) == 38


def test_advice_that_is_as_good_as_the_policy_stands():
    for route in ("RD", "DR"):
        assert "advice overruled" not in drawn(hs.load_problem("S.\n.G\n"), route)[1]


def test_advice_that_only_avoids_is_marked_as_such():
    room = hs.load_problem("HS.G\n")
    _, layers = drawn(room, hs.load_advice("L", room, kind="avoid"))
    assert [label for label in layers if label.startswith("advi")] == ["advised against"]
    _, layers = drawn(room, hs.load_advice("R", room, kind="avoid"))
    assert layers["advice overruled"].get_offsets().tolist() == [[1.37, 0]]


@pytest.mark.parametrize("policy", [np.zeros(3), np.full(72, 4), np.full(72, -1)])
def test_a_policy_that_does_not_fit_is_refused(policy):
    with pytest.raises(hs.InputError, match="policy"):
        hs.plot_policy(hs.load_problem("cliff"), policy, np.zeros((72, 4)))
