import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import headstart as hs
from headstart.report.drawing import png_of


def curves(**by_arm):
    rows = [
        (arm, seed, step, value + seed / 100)
        for arm, values in by_arm.items()
        for step, value in enumerate(values)
        for seed in (-1, 0, 1)
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "step", "value"])


def notes(ax):
    return [text.get_text() for text in ax.texts if text.get_visible()]


@pytest.mark.parametrize("layout", ["its own", None, "constrained"])
def test_the_legend_is_whole_and_beside_the_curves(layout):
    ax = None if layout == "its own" else Figure((8, 5), layout=layout).add_subplot()
    arms = {f"q-learning + rules (step size {each})": [each, each] for each in range(21)}
    ax = hs.plot_curves(curves(**arms), levels={"optimum": 30}, ax=ax)
    png_of(ax.figure)
    legend, page = ax.get_legend().get_window_extent(), ax.figure.bbox
    assert ax.bbox.x1 <= legend.x0 and legend.x1 <= page.x1 and legend.y0 >= 0
    assert ax.bbox.width > page.width / 3


def test_a_bad_start_does_not_flatten_the_rest():
    ax = hs.plot_curves(
        curves(bad=[-9000, -800, *np.linspace(-20, -15, 9)], good=np.linspace(-25, -13, 11)),
        levels={"optimum": -12, "good advice": -30, "bad advice": -9000},
    )
    low, high = ax.get_ylim()
    assert -40 < low < -30 and -12 < high < -10
    assert notes(ax) == ["the axis is cut: values go down to -9,000"]
    ax.set_ylim(-10_000, 0)
    assert notes(ax) == []


@pytest.mark.parametrize(
    "values",
    [
        [0, *[0.54] * 10],
        [-9000, *[-13] * 5, -9000, -9000],
        [-9000] * 5 + [-13] * 5,
        [0, 0],
        [5],
        [np.nan, np.nan],
    ],
    ids=["an ordinary rise", "a late fall", "slow learning", "flat", "one point", "no values"],
)
def test_other_curves_are_shown_whole(values):
    ax = hs.plot_curves(curves(only=values))
    low, high = ax.get_ylim()
    assert not any(value < low or value > high for value in values)
    assert notes(ax) == []


def test_a_brief_fall_and_its_band_may_leave_the_axis_too():
    rows = curves(steady=[-4000, *[-13] * 20], unsteady=[-4000, *[-100] * 20])
    rows.loc[len(rows) - 1, "value"] = -9000
    low, high = hs.plot_curves(rows).get_ylim()
    assert -150 < low < -100 and -13 < high < 20
