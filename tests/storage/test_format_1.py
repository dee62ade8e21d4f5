"""What commit 646181e saved keeps opening. `format_1/save_all.py` wrote these files."""

import json
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import headstart as hs

FILES = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FILES / "expected.json").read_text())
RULES = pd.DataFrame({"row": ["<2", "*"], "action": ["down", "right"]})
ARMS = {
    "plain": hs.Arm(hs.QLearning()),
    "advised": hs.Arm(hs.QLearning(guidance=hs.QPrior(0.5)), RULES),
    "default": hs.Arm(advice=RULES),
}


@pytest.mark.parametrize("name", ["sarsa", "ensemble", "default", "binned", "binned_default"])
def test_a_run_opens_whole_and_goes_on(name, tmp_path):
    problem, expected = (
        hs.load_problem("CartPole-v1" if "binned" in name else "FrozenLake-v1"),
        EXPECTED[name],
    )
    run = hs.load_run(FILES / f"run_{name}.npz", problem)
    assert (run.policy.tolist(), run.q.sum()) == (expected["policy"], expected["q"])
    assert run.curve["value"].tolist() == pytest.approx(expected["curve"], rel=1e-12)
    later = run.resume(steps=500)
    if "default" in name:
        assert (later.steps, run.audit().trust["tested"].sum() > 0) == (run.steps + 500, True)
    else:
        assert later.q.sum() == expected["later_q"]
    later.save(tmp_path / "again")
    np.testing.assert_array_equal(hs.load_run(tmp_path / "again", problem).q, later.q)


def test_a_run_still_refuses_another_problem():
    with pytest.raises(hs.InputError, match="dynamics differ"):
        hs.load_run(FILES / "run_sarsa.npz", hs.load_problem("FrozenLake-v1", is_slippery=False))


@pytest.mark.parametrize("name", ["agent_q_learning", "agent_default"])
def test_an_agent_opens_in_the_middle_of_a_step(name):
    agent, expected = hs.load_agent(FILES / f"{name}.npz", "Blackjack-v1"), EXPECTED[name]
    assert agent.policy.tolist() == expected["policy"]
    # The default learner's file holds its running Q-values; that commit planned on before it showed them.
    assert agent.q.sum() == pytest.approx(expected["q"], rel=0.1 if "default" in name else 0, abs=0)
    assert agent.act(tuple(expected["observation"])) == expected["action"]
    agent.observe((20, 1, 0), 1.0, True)
    assert agent.steps == 301


def test_policies_open():
    assert list(map(hs.load_policy(FILES / "policy.npz"), range(16))) == EXPECTED["default"]["policy"]
    observations = np.random.default_rng(0).normal(size=(100, 4)) * [1, 1, 0.1, 1]
    assert (
        list(map(hs.load_policy(FILES / "policy_binned.npz"), observations)) == EXPECTED["binned"]["actions"]
    )


def test_the_policy_of_a_comparison_is_worth_what_it_says():
    lake, folder = hs.load_problem("FrozenLake-v1"), FILES / "comparison"
    value = json.loads((folder / "comparison.json").read_text())["policy"]["value"]
    assert hs.evaluate(lake, hs.load_policy(folder / "policy.npz")).value == pytest.approx(value)
    assert hs.evaluate(lake, folder / "policy.csv").value == pytest.approx(value)


def reopened(name, folder, *arguments, **options):
    if not (folder / name).exists():
        shutil.copytree(FILES / name, folder / name)
    return hs.study(*arguments, out=folder / name, **options).history


def stored(name):
    return pd.read_parquet(FILES / name / "history.parquet")


def test_a_study_opens_whole_and_only_unchanged_learners_add_to_it(tmp_path):
    lake, options = hs.load_problem("FrozenLake-v1"), {"steps": 1000, "checkpoints": 4}
    for _ in range(2):
        assert reopened("study", tmp_path, lake, ARMS, seeds=3, **options).equals(stored("study"))
        with pytest.raises(hs.InputError, match="earlier default learner"):
            reopened("study", tmp_path, lake, ARMS, seeds=4, **options)
    classic = {name: ARMS[name] for name in ("plain", "advised")}
    more = reopened("study", tmp_path, lake, classic, seeds=4, **options)
    pd.testing.assert_frame_equal(more, hs.study(lake, classic, seeds=4, **options).history)
    with pytest.raises(hs.InputError, match="the advice has changed"):
        reopened("study", tmp_path, lake, {"default": hs.Arm(advice={0: 1})}, seeds=3, **options)


def test_a_study_of_the_built_in_problems_opens(tmp_path):
    problems = {name: hs.load_problem(name) for name in ("tetris", "tetris-window", "gamble", "cliff")}
    history = reopened(
        "study_built_in", tmp_path, problems, {"plain": ARMS["plain"]}, steps=200, seeds=2, checkpoints=1
    )
    assert history.equals(stored("study_built_in"))


def test_a_live_study_opens_but_takes_no_runs_beside_those_of_binned_advice(tmp_path):
    versions = json.loads((FILES / "study_live" / "manifest.json").read_text())["versions"]
    if gymnasium.__version__ != versions["gymnasium"] or not sys.version.startswith(versions["python"][:4]):
        pytest.skip("the digest of a live environment covers its code")
    arms = {"plain": ARMS["plain"], "advised": hs.Arm(hs.QLearning(), lambda seen: int(seen[2] > 0))}
    pole, options = hs.load_problem("CartPole-v1"), {"steps": 200, "checkpoints": 1}
    assert reopened("study_live", tmp_path, pole, arms, seeds=2, **options).equals(stored("study_live"))
    assert reopened("study_live", tmp_path, pole, arms, seeds=2, checkpoints=1).equals(stored("study_live"))
    with pytest.raises(hs.InputError, match="middles of bins"):
        reopened("study_live", tmp_path, pole, arms, seeds=3, **options)
