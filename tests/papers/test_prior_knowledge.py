"""The reference means come from an independent prototype: 2000 seeds a cell in Gamble, 1000 in Cliff
and 200 in Maze, as in a full run. A quick run can miss the rare slow seeds, so it understates its error."""

import numpy as np
import pandas as pd
import pytest

import headstart as hs
from headstart.papers.prior_knowledge import reproduce
from headstart.papers.prior_knowledge.figures import beside_the_paper
from headstart.papers.prior_knowledge.tables import agrees

REFERENCE = {
    "table1": {
        10: [368, 343, 329, 305, 292, 280],
        20: [368, 360, 351, 344, 342, 337],
        40: [368, 375, 390, 398, 399, 409],
        60: [368, 374, 401, 415, 425, 443],
    },
    "table2": {
        "helpful": [321, 44, 12.8, 12.1, 11.4, 11.7, 11.1],
        "harmful": [321, 342, 379, 422, 436, None, None],
    },
    "table2_halved": {
        "helpful": [321, 155, 45, 17, 13.9, 12.8, 12.4],
        "harmful": [321, 337, 343, 358, 376, 406, 419],
    },
    "table3": {
        1: [1810, 1800, 1771, 1768, 1183, 1184],
        2: [1810, 1803, 1765, 1701, 1240, 1240],
        3: [1810, 1799, 1749, 1695, 1801, 1801],
    },
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduction")
    reproduce(folder, quick=True, command="headstart reproduce prior-knowledge --quick")
    return folder


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    reproduce(folder)
    return folder


@pytest.mark.parametrize("name", REFERENCE)
def test_means_match_the_reference(full, name):
    table = pd.read_csv(full / f"{name}_beside_paper.csv")
    reference = np.array(list(REFERENCE[name].values()), np.float64).ravel()
    errors = (table["mean"] - reference) / (table["sd"] * np.sqrt(2 / table["runs"]))  # both are samples
    assert (errors[table["runs"] >= 20].abs() < 4).all()
    assert (table["runs"] >= 20).sum() >= len(table) - 3


def test_failures_and_final_routes_match_the_reference(out):
    failures = pd.read_csv(out / "table2.csv")["failure_rate"]
    assert failures.tolist() == pytest.approx([0] * 10 + [0.6, 0.95, 1, 1], abs=0.12)
    assert pd.read_csv(out / "table3.csv")["final_route"].tolist() == [1] * 10 + [2, 2] + [1] * 4 + [3, 3]


def test_the_files_have_their_columns_and_the_report_admits_what_fails(out):
    assert [(out / f"table{number}.csv").read_text().splitlines()[0] for number in (1, 2, 3)] == [
        "bet,prior,mean,sd",
        "direction,prior,mean,sd,failure_rate",
        "route,prior,mean,sd,final_route",
    ]
    holds = pd.read_csv(out / "claims.csv", index_col="claim")["holds"]
    assert holds["Maze: Table 3's final routes"]
    assert not holds[["Maze: Table 3's timings", "Cliff: Table 2's cells"]].any()
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3
    assert "This quick run" in page
    assert "not reliable" in page  # Maze has 20 seeds


def test_the_picture_of_the_tables_says_whose_the_dots_are(out):
    names = "table1", "table2", "table2_halved", "table3"
    figure = beside_the_paper({name: pd.read_csv(out / f"{name}_beside_paper.csv") for name in names})
    (key,) = figure.legends
    marks = {
        text.get_text(): line.get_marker() for text, line in zip(key.texts, key.get_lines(), strict=True)
    }
    assert marks == {"lines: our means": "None", "dots: the paper's": "o"}
    dots = next(line for line in figure.axes[0].lines if line.get_marker() == "o")
    assert dots.get_ydata() == pytest.approx([390, 328, 307, 287, 277, 266], abs=1)


def test_results_are_never_overwritten(out):
    with pytest.raises(hs.InputError, match="already holds files"):
        reproduce(out)


def test_agreement_is_a_two_sided_test_at_five_percent():
    runs, error = np.random.default_rng(1).normal(size=100_000), 20**-0.5
    assert [agrees(runs, z * error, 20) for z in (-2.1, -1.8, 1.8, 2.1)] == [False, True, True, False]
