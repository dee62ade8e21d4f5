from dataclasses import dataclass

import numpy as np
import pytest

import headstart as hs
from headstart.studies.statistics import holm, p_value

LAKE = hs.load_problem("FrozenLake-v1")
BEST = hs.solve(LAKE).policy


def pairs(results):
    return dict(results.advice_effects()[["arm", "baseline"]].to_numpy())


def area(results, arm):
    value = results.runs(arm).value
    return np.trapezoid(value) / (value.shape[1] - 1)


def test_advice_is_not_credited_with_what_its_learner_does(tmp_path):
    frozen, keen = hs.QLearning(step_size=1e-9, initial_q=(0, 1)), hs.QLearning(0.3, epsilon=0.5)
    arms = {
        "frozen": hs.Arm(frozen),
        "keen": hs.Arm(keen),
        "keen, idle advice": hs.Arm(hs.QLearning(0.3, epsilon=0.5, guidance=hs.QPrior(0)), BEST),
        "keen, advised": hs.Arm(hs.QLearning(0.3, epsilon=0.5, guidance=hs.QPrior(0.5)), BEST),
    }
    results = hs.study(LAKE, arms, steps=10_000, seeds=20)
    assert results.comparison()["verdict"].tolist() == ["better"] * 3
    effects = results.advice_effects()
    assert list(effects) == list(results.comparison())
    assert effects["baseline"].tolist() == ["keen", "keen"]
    assert effects["verdict"].tolist() == ["no clear difference", "better"]
    gaps = [area(results, arm) - area(results, "keen") for arm in effects["arm"]]
    assert effects["difference"].tolist() == pytest.approx(np.mean(gaps, axis=1))
    assert effects["p_value"].tolist() == pytest.approx(holm([p_value(each) for each in gaps]))
    assert "same learner unadvised, 1 came out better, 0 worse and 1 with no" in results.verdict
    results.write_report(tmp_path / "report.html")
    assert "<td>keen, advised</td><td>keen</td><td>better</td>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("guidance", [hs.QPrior(3), hs.Shaping(2), hs.FadingPreference(5)], ids=repr)
def test_a_baseline_has_the_runs_that_the_arm_would_have_without_advice(guidance):
    learner = hs.QLearning(guidance=guidance)
    arms = {"plain": hs.Arm(hs.QLearning()), "own": hs.Arm(learner), "advised": hs.Arm(learner, BEST)}
    results = hs.study(LAKE, arms, steps=3000, seeds=3)
    assert pairs(results) == {"advised": "plain"}
    np.testing.assert_array_equal(results.runs("own").value, results.runs("plain").value)


def test_other_settings_and_ensembles_are_other_learners(tmp_path):
    arms = {
        "plain": hs.Arm(hs.QLearning()),
        "faster": hs.Arm(hs.QLearning(0.9), BEST),
        "ensemble": hs.Arm(hs.QLearning(guidance=hs.Ensemble([hs.QLearning()])), BEST),
    }
    results = hs.study(LAKE, arms, steps=100, seeds=2)
    assert pairs(results) == {}
    assert "unadvised" not in results.verdict
    results.write_report(tmp_path / "report.html")
    assert "no such baseline for faster, ensemble." in (tmp_path / "report.html").read_text()


def test_a_learner_that_cannot_be_hashed_is_paired_too():
    @dataclass(frozen=True)
    class Noted(hs.QLearning):
        notes: object = None

    arms = {"b": hs.Arm(Noted(notes=["b"])), "a": hs.Arm(Noted(notes=["a"]))}
    arms["advised"] = hs.Arm(Noted(notes=["a"]), BEST)
    results = hs.study(LAKE, arms, steps=100, seeds=2)
    assert pairs(results) == {"advised": "a"}
    assert "As for the advice, advised is" in results.verdict


def test_an_arm_is_advised_only_on_the_problems_that_it_has_advice_for():
    arms = {"plain": hs.Arm(hs.QLearning()), "advised": hs.Arm(hs.QLearning(), {"a": None, "b": BEST})}
    effects = hs.study({"a": LAKE, "b": LAKE}, arms, steps=100, seeds=2).advice_effects()
    assert effects[["problem", "arm", "baseline"]].to_numpy().tolist() == [["b", "advised", "plain"]]


def test_a_tuned_arm_is_set_against_the_tuned_learner():
    learners = {
        size: hs.QLearning(size, 0.5, initial_q=(0, 0.01), guidance=hs.QPrior(9)) for size in (1e-9, 0.3)
    }
    groups = [
        {f"{name} {size}": hs.Arm(learner, advice) for size, learner in learners.items()}
        for name, advice in (("plain", None), ("advised", BEST))
    ]
    results = hs.tune(LAKE, groups, steps=10_000, seeds=10)
    assert pairs(results) == {"advised 1e-09": "plain 0.3"}
    assert pairs(results.tuning) == {"advised 1e-09": "plain 1e-09", "advised 0.3": "plain 0.3"}
    assert pairs(hs.tune(LAKE, groups[0] | groups[1], steps=100, seeds=2)) == {}
