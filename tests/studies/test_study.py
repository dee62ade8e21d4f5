import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from studies.corridor import Corridor

import headstart as hs
from headstart.parallel.jobs import split_into_jobs
from headstart.studies.tuning import tune
from headstart.training.budget import Budget
from headstart.training.training import Training

LAKE = hs.load_problem("FrozenLake-v1")
BEST = hs.solve(LAKE).policy
ARMS = {"plain": hs.Arm(hs.QLearning()), "advised": hs.Arm(hs.QLearning(guidance=hs.QPrior(0.5)), BEST)}


@pytest.mark.parametrize("budget", [{"steps": 3000}, {"episodes": 60}])
@pytest.mark.parametrize("is_live", [False, True])
def test_each_run_is_the_one_that_learn_gives(budget, is_live):
    problem = hs.load_problem(Corridor(), time_limit=30) if is_live else LAKE
    arm = hs.Arm(hs.QLearning(guidance=hs.QPrior(0.5)), np.ones(problem.n_states, int))
    curves = hs.study(problem, {"a": arm}, seeds=[7, 2, 40], checkpoints=4, **budget).curves
    assert list(curves) == ["arm", "seed", "step", "value"]
    assert curves["seed"].unique().tolist() == [7, 2, 40]
    for seed, rows in curves.groupby("seed"):
        run = hs.learn(problem, arm.learner, advice=arm.advice, seed=seed, checkpoints=4, **budget)
        np.testing.assert_array_equal(rows[["step", "value"]], run.curve[["step", "value"]])


def test_results_do_not_depend_on_the_workers():
    serial = hs.study(LAKE, ARMS, steps=2000, seeds=11, seed=5, workers=1).history
    assert serial["seed"].unique().tolist() == list(range(5, 16))
    assert serial.equals(hs.study(LAKE, ARMS, steps=2000, seeds=11, seed=5, workers=3).history)
    with ThreadPoolExecutor(2) as threads:
        assert serial.equals(hs.study(LAKE, ARMS, steps=2000, seeds=11, seed=5, executor=threads).history)


@given(seeds=st.integers(1, 3000), workers=st.integers(1, 70), steps=st.integers(0, 10**9))
def test_jobs_cover_each_seed_once(seeds, workers, steps):
    jobs = split_into_jobs(print, Training(LAKE, hs.QLearning(), ()), Budget.of(steps), range(seeds), workers)
    assert [seed for job in jobs for seed in job.seeds] == list(range(seeds))
    assert sum(job.size for job in jobs) == steps * seeds


def test_several_problems_may_each_have_their_own_advice():
    problems = {"small": LAKE, "large": hs.load_problem("FrozenLake8x8-v1")}
    advice = {name: hs.solve(problem).policy for name, problem in problems.items()}
    arms = {"plain": ARMS["plain"], "advised": hs.Arm(ARMS["advised"].learner, advice)}
    results = hs.study(problems, arms, steps=500, seeds=8)
    assert list(results.curves) == ["problem", "arm", "seed", "step", "value"]
    for name, problem in problems.items():
        assert results.runs("advised", name).value[:, 0] == pytest.approx(hs.solve(problem).value)
    assert results.ranking() == ["advised", "plain"]
    plain, advised = results.overall().itertuples()
    assert plain.iqm_high < advised.iqm_low
    with pytest.raises(hs.InputError, match="leaves out this problem"):
        hs.study(problems, {"a": hs.Arm(advice={"small": BEST})})


def test_without_evaluation_the_same_score_is_earned():
    scored, unscored = (hs.study(LAKE, ARMS, episodes=400, seeds=5, evaluate=each) for each in (True, False))
    pd.testing.assert_frame_equal(
        scored.history.drop(columns="value"), unscored.history.drop(columns="value")
    )
    assert unscored.curves["value"].isna().all()
    last_round = np.diff(scored.runs("advised").score)[:, -1] / 20
    assert unscored.summary()["final"][1] == pytest.approx(last_round.mean())
    assert unscored.plot().get_ylabel() == "score per episode"


def test_tables_agree_with_the_curves():
    results = hs.study(LAKE, {**ARMS, "twin": ARMS["plain"]}, steps=2000, seeds=12)
    by_run = results.curves.pivot(index=["arm", "seed"], columns="step", values="value")
    area = ((by_run.sum(axis=1) - (by_run[0] + by_run[2000]) / 2) / 20).groupby("arm").mean()
    summary, comparison = results.summary().set_index("arm"), results.comparison().set_index("arm")
    assert summary["final"].to_dict() == pytest.approx(by_run[2000].groupby("arm").mean().to_dict())
    assert summary["area"].to_dict() == pytest.approx(area.to_dict())
    assert comparison.loc["advised", "difference"] == pytest.approx(area["advised"] - area["plain"])
    assert comparison["verdict"].to_dict() == {"advised": "better", "twin": "no clear difference"}
    assert results.comparison("advised")["verdict"].tolist() == ["worse", "worse"]
    assert "advised has the highest" in results.verdict


@pytest.mark.parametrize("settings", [{"seeds": 1}, {"steps": 0}, {"steps": 0, "evaluate": False}])
@pytest.mark.parametrize("arms", [ARMS, {"only": ARMS["plain"]}])
def test_the_smallest_studies_still_report(arms, settings, tmp_path):
    results = hs.study(LAKE, arms, **{"steps": 100, "seeds": 2, **settings})
    results.write_report(tmp_path / "report.html")
    assert results.verdict in str(results)
    assert "nan" not in results.verdict


def test_names_stay_text_and_the_plot_shows_the_references(tmp_path):
    results = hs.study(LAKE, {"<script>\x1b": ARMS["plain"], "b": ARMS["advised"]}, steps=500, seeds=3)
    results.write_report(tmp_path / "report.html")
    for page in results._repr_html_(), (tmp_path / "report.html").read_text():
        assert "<script>" not in page and "&lt;script&gt;" in page
    assert "\x1b" not in str(results)
    ax = Figure().add_subplot()
    assert results.plot(ax) is ax
    assert [line.get_ydata()[0] for line in ax.lines[2:]] == pytest.approx([hs.solve(LAKE).value] * 2)


@pytest.mark.parametrize("count", [10, 25])
def test_every_arm_is_plotted_in_one_style_on_all_problems(count):
    advice = [{"a": BEST, "b": (BEST + 2) % 4}, {"a": (BEST + 2) % 4, "b": BEST}]  # so their ranks differ
    arms = {f"arm {n}": hs.Arm(hs.QLearning(guidance=hs.QPrior(n)), advice[n % 2]) for n in range(count)}
    results = hs.study({"a": LAKE, "b": LAKE}, arms, steps=200, seeds=2, checkpoints=4)
    styles = []
    for problem in results.problems:
        ax = results.plot(problem=problem)
        drawn = [line.get_ydata() for line in ax.lines if len(line.get_ydata()) == 5]
        means = [results.runs(arm, problem).value.mean(axis=0) for arm in arms]
        assert np.sort(drawn, axis=0) == pytest.approx(np.sort(means, axis=0))
        legend = zip(ax.get_legend().texts, ax.get_legend().get_lines(), strict=True)
        styles.append({text.get_text(): (line.get_color(), line.get_linestyle()) for text, line in legend})
    assert styles[0] == styles[1]
    assert len({style for name, style in styles[0].items() if name in arms}) == min(count, 21)
    assert ("4 more" in styles[0]) == (count == 25)


def test_the_report_audits_the_best_advised_run(tmp_path):
    arms = {"plain": hs.Arm(), "advised": hs.Arm(advice={14: "left"})}
    hs.study(LAKE, arms, steps=3000, seeds=2).write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "The run of advised on FrozenLake-v1 that ended best" in page
    assert "<td>row=3, column=2</td><td>left</td><td>down</td>" in page


def test_tuning_reports_the_winner_on_fresh_seeds():
    results = tune(LAKE, ARMS, steps=1000, seeds=6)
    assert (results.arms, results.tuning.arms) == (["advised"], ["plain", "advised"])
    assert results.curves["seed"].nunique() == 6
    assert set(results.curves["seed"]).isdisjoint(results.tuning.curves["seed"])
    far_apart = tune(LAKE, [{"a": ARMS["plain"]}, ARMS], steps=10, seeds=[0, 10**9])
    assert far_apart.arms == ["a", "advised"]
    assert set(far_apart.curves["seed"]).isdisjoint([0, 10**9])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problem": "Taxi-v4"}, "load_problem"),
        ({"arms": {}}, "at least one Arm"),
        ({"arms": {"a": hs.Sarsa()}}, "must be of type Arm"),
        ({"arms": {1: hs.Arm(), "1": hs.Arm()}}, "spelt the same"),
        ({"arms": {"a": hs.Arm("sarsaa")}}, "arm 'a' on FrozenLake-v1: .*'sarsa'"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": 0}, "seeds must be from 1"),
        ({"seeds": "30"}, "whole number"),
        ({"seeds": 10**7}, "rows"),
        ({"workers": 0}, "workers"),
        ({"executor": 4}, "Executor"),
    ],
)
def test_bad_arguments_are_refused_before_memory_is_taken(arguments, message):
    tracemalloc.start()
    with pytest.raises(hs.InputError, match=message):
        hs.study(**{"problem": LAKE, "arms": ARMS, **arguments})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
