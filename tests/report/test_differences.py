import numpy as np
import pandas as pd

from headstart.problems.labels import Labels
from headstart.report.differences import Decisions, plot_differences


def test_a_difference_that_is_outvoted_in_its_cell_is_still_marked():
    states, before = pd.DataFrame({"row": [0] * 5 + [1] * 5}), np.zeros(10, int)
    after = 1 * (np.arange(10) == 9)
    figure = plot_differences(Decisions(states, before, after), Labels.numbered("action", 2), ("a", "b"))
    assert len(figure.axes[0].collections[-1].get_offsets()) == 1
    assert "Only" in figure.get_suptitle()


def test_an_outvoted_difference_is_drawn_over_the_features_that_place_it():
    states = pd.DataFrame(list(np.ndindex(4, 4, 4, 4)), columns=["row", "column", "load", "goal"])
    before = ((states["load"] + states["goal"]) % 2).to_numpy()
    after = np.where((states["row"] == 1) & (states["column"] == 2), 2, before)
    figure = plot_differences(Decisions(states, before, after), Labels.numbered("action", 3), ("a", "b"))
    assert {figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()} == {"row", "column"}
