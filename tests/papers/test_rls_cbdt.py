import numpy as np
import pandas as pd
import pytest

import headstart as hs
from headstart.papers.rls_cbdt import reproduce, reproducing
from headstart.papers.rls_cbdt.claims import Curves, check_claims
from headstart.papers.rls_cbdt.experiments import OTHER_CS, STEPS_IN_A_ROUND, Size, with_c


def made_up(ours, sarsa, *, cbdt, heuristic, without_cbdt, other_cs, optimistic=199):
    """Curves over three seeds that differ a little, and alike for each method."""
    lines = {"rls-cbdt": ours, "sarsa": sarsa, "no-cbdt": without_cbdt[:100]}
    lines |= {"cbdt": [cbdt], "heuristic": [heuristic], "optimistic": [optimistic]}
    lines |= {with_c(method, c): [other_cs] * 100 for method in ("sarsa", "rls-cbdt") for c in OTHER_CS}
    rows = [
        (
            method,
            seed,
            at,
            each * (0.999 + seed / 1000),
            at * STEPS_IN_A_ROUND * (3 if method == "rls-cbdt" else 1),
        )
        for method, curve in lines.items()
        for at, each in enumerate(curve, 1)
        for seed in range(3)
    ]
    return Curves(pd.DataFrame(rows, columns=["method", "seed", "round", "lines", "steps"]))


def through(*points):
    return np.interp(np.arange(1, 2001), *zip(*points, strict=True))


def test_curves_like_the_papers_bear_out_its_claims():
    ours, sarsa = through((0, 0), (10, 80), (30, 100), (200, 198)), through((0, 99), (30, 100), (800, 197))
    claims = check_claims(made_up(ours, sarsa, cbdt=66, heuristic=76, without_cbdt=ours - 5, other_cs=50))
    assert claims["holds"].drop(3).all(), claims
    assert claims["measured"][[0, 1, 5, 6]].tolist() == [
        "3.0 times (198.0 against 66.0)",
        "2.6 times (198.0 against 76.0)",
        "round 32",
        "round 11",
    ]
    assert not claims["holds"][3]  # its sub-agents' steps use up the lead


def test_every_claim_can_fail():
    ours, sarsa = through((0, 0), (800, 120)), through((0, 50), (400, 150))
    claims = check_claims(made_up(ours, sarsa, cbdt=66, heuristic=148, without_cbdt=ours, other_cs=160))
    assert not claims["holds"].any(), claims
    assert claims["measured"][5] == "never"


def test_the_best_score_of_a_short_run_is_not_taken_for_the_optimum():
    both = through((0, 0), (40, 150))
    curves = made_up(both, both, cbdt=66, heuristic=76, without_cbdt=both, other_cs=50, optimistic=100)
    claim = check_claims(curves).set_index("claim").loc["Both converge to the optimum"]
    assert claim["measured"] == "150.0 and 150.0, of the 200 lines that the pieces fill"
    assert not claim["holds"]


def test_a_small_run_writes_everything_and_agrees_with_an_independent_prototype(tmp_path, monkeypatch):
    monkeypatch.setattr(reproducing, "QUICK", Size(seeds=2, rounds=10, short_rounds=6, heuristic_rounds=1))
    claims = reproduce(tmp_path, quick=True, seeds=1, workers=1, command="the command")
    curves = pd.read_csv(tmp_path / "curves.csv")
    assert list(curves.columns) == ["method", "seed", "round", "lines"]
    assert pd.read_csv(tmp_path / "claims.csv").equals(claims)
    assert {f"figure-{number}.png" for number in range(5, 9)} <= {path.name for path in tmp_path.iterdir()}
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "settles none" in page and "the command" in page

    lines = curves.groupby("method").tail(3).groupby("method")["lines"].mean()
    assert lines["rls-cbdt"] == pytest.approx(142, abs=12)
    assert lines["heuristic"] == pytest.approx(148, abs=3)
    assert 30 < lines["sarsa"] < lines["rls-cbdt"] and 10 < lines["cbdt"] < 100


def test_no_seeds_are_refused(tmp_path):
    with pytest.raises(hs.InputError, match="seeds must be from 1"):
        reproduce(tmp_path, seeds=0)


def test_a_used_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.delattr(reproducing, "run_all")
    (tmp_path / "figure-5.png").touch()
    with pytest.raises(hs.InputError, match="already holds files"):
        reproduce(tmp_path)
