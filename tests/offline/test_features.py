"""Logs whose states are described by raw columns."""

import subprocess
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest

import headstart as hs


@pytest.fixture(scope="module")
def visits():
    """An offer gains 1 where usage is low or the plan is gold, and else loses 1. The logger tosses a coin."""
    rng, rows = np.random.default_rng(0), 3000
    usage, plan, offered = (
        rng.uniform(0, 10, rows),
        rng.choice(["gold", "basic"], rows),
        rng.random(rows) < 0.5,
    )
    return pd.DataFrame(
        {
            "customer_id": rng.permutation(rows),
            "date": pd.date_range("2024-01-01", periods=rows, freq="h").astype(str),
            "usage": usage,
            "tickets": rng.poisson(2, rows),
            "plan": plan,
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(5e4, 1e4, rows)),
            "propensity": 0.5,
            "action": np.where(offered, "offer", "<b>wait</b>"),
            "reward": offered * np.where((usage < 4) | (plan == "gold"), 1, -1) + rng.normal(0, 0.5, rows),
        }
    )


@pytest.fixture(scope="module")
def better(visits):
    return hs.improve(visits, discount=0)


def test_each_column_gets_its_role(visits):
    log = hs.load_log(visits, 0)
    assert [each.name for each in log.columns.each] == ["usage", "tickets", "plan", "income"]
    kinds = [log.roles[heading] for heading in ("usage", "tickets", "plan", "propensity")]
    assert kinds == ["state (number)", "state (whole number)", "state (text)", "propensity"]


def test_the_policy_generalises_and_its_gain_is_covered(better):
    policy, seen = better.to_policy(), {"tickets": 1, "income": None}
    assert policy(seen | {"usage": 1.234, "plan": "basic"}) == "offer"
    assert policy(seen | {"usage": 8.765, "plan": "gold"}) == "offer"
    assert policy(seen | {"usage": 8.765, "plan": "basic"}) == "<b>wait</b>"
    low, high = better.gain.interval
    assert 0.4 < low < 0.5 < high < 0.6  # the best earns 0.7, and the coin 0.2


def test_the_policy_keeps_to_the_legal_actions(better):
    policy, seen = better.to_policy(), {"tickets": 1, "income": None, "usage": 1.234, "plan": "basic"}
    assert policy(seen, {"admissible_actions": ["<b>wait</b>", "call"]}) == "<b>wait</b>"
    assert policy(seen, {"admissible_actions": ["call"]}) is None
    with pytest.raises(hs.InputError, match="admissible_actions"):
        policy(seen, {"action_mask": [1, 0]})


def test_a_mask_indexes_the_actions_own_numbers():
    log = pd.DataFrame({"state": "a", "action": [1, 3] * 20, "reward": 0})
    policy = hs.improve(log, discount=0).to_policy()
    assert policy.probabilities("a", {"action_mask": np.array([1, 0, 1, 1], np.int8)}) == {3: 1.0}


def test_the_saved_policy_acts_without_jax_and_labels_stay_text(better, tmp_path):
    folder = better.save(tmp_path / "better")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;wait" in page
    assert "<b>wait" not in page
    code = f"""
import sys, headstart as hs
policy = hs.load_policy({str(folder / "policy.npz")!r})
print(policy(dict(usage=1.0, tickets=1, plan="basic", income=4e4)), "jax" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["offer", "False"]


def test_a_state_that_lacks_a_column_is_refused(better):
    with pytest.raises(hs.InputError, match="usage"):
        better.to_policy()({"tickets": 1, "plan": "gold", "income": 1.0})


def test_with_no_gain_the_logged_behaviour_comes_back(visits):
    kept = hs.improve(visits.assign(reward=np.random.default_rng(1).normal(size=len(visits))), discount=0)
    assert (kept.is_better, kept.gain.value, len(kept.changes)) == (False, 0, 0)
    assert "No gain is shown" in str(kept)
    assert kept.probabilities.mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.03)


def test_a_sheet_is_refined_on_a_log(visits):
    rules = pd.DataFrame({"usage": ["<8", "*"], "action": ["offer", "<b>wait</b>"]})
    basic = visits[visits["plan"] == "basic"].drop(columns="plan")
    refined = hs.refine(hs.load_log(basic, 0), rules)
    assert refined.edits["kind"].tolist() == ["move a threshold"]
    assert float(refined.rules["usage"][0][1:]) == pytest.approx(4, abs=0.5)
    assert refined.gain.value == pytest.approx(0.4, abs=0.1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_dataset_is_a_log(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, lengths = minari.DataCollector(gymnasium.make("CartPole-v1")), []
    for seed in range(3):
        env.reset(seed=seed)
        lengths.append(next(step for step in range(1, 100) if env.step(seed % 2)[2]))
    dataset = env.create_dataset("test/pole-v0")
    for source in dataset, "test/pole-v0", tmp_path / "test" / "pole-v0":
        log = hs.load_log(source)
        assert (len(log), log.episodes, log.terminated.sum()) == (sum(lengths), 3, 3)
        assert len(log.columns.each) == 4


def test_the_interval_allows_for_weight_that_is_truncated():
    """Half of the customers lose by the offer, but were so seldom made one that their weights are cut."""
    rng, rows = np.random.default_rng(2), 2000
    is_wary = rng.random(rows) < 0.5
    chance = np.where(is_wary, 0.004, 0.5)
    offered = rng.random(rows) < chance
    log = pd.DataFrame({"usage": rng.random(rows), "action": 1 * offered})
    log["propensity"] = np.where(offered, chance, 1 - chance)
    log["reward"] = offered * np.where(is_wary, -5, 1)
    found = hs.evaluate(hs.load_log(log, 0), lambda seen: 1)
    assert found.interval[0] < -2 < found.interval[1]
    assert "thin" in found.caveat
