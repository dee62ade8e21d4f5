import json
import random
import zipfile

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Discrete
from small_envs import Moody, Plain, Scripted

import headstart as hs
from headstart.evaluation.evaluating import checked_policy

PROBLEMS = {
    "table": lambda: hs.load_problem("Taxi-v4"),
    "compiled": lambda: hs.load_problem("tetris"),
    "binned": lambda: hs.load_problem("CartPole-v1"),
    "masked": lambda: hs.load_problem(Moody()),
}


def assert_same(run, other):
    assert (run.steps, run.episodes) == (other.steps, other.episodes)
    np.testing.assert_array_equal(run.q, other.q)
    np.testing.assert_array_equal(run.policy, other.policy)


@pytest.mark.parametrize(
    ("kind", "learner"),
    [
        *((kind, "model-based") for kind in PROBLEMS),
        ("table", hs.SarsaLambda(epsilon=hs.VisitCount(), initial_q=(0, 1))),
        ("masked", hs.Sarsa()),
        ("masked", hs.QLearning(guidance=hs.Ensemble([hs.QLearning()] * 2))),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_a_run_goes_on_as_if_it_had_not_stopped(kind, learner, tmp_path):
    problem = PROBLEMS[kind]()
    options = {"advice": np.arange(problem.n_states) % 3 - 1, "seed": 5}
    whole, part = (hs.learn(problem, learner, steps=steps, **options) for steps in (4800, 2733))
    hs.evaluate(problem, part, episodes=3)  # which steps the same environment
    resumed = part.resume(steps=2067)
    assert_same(resumed, whole)
    assert resumed.history.steps[0, 20::20].tolist() == [2733, 4800]

    part.save(tmp_path / "run")  # resuming has left it as it was
    loaded = hs.load_run(tmp_path / "run", PROBLEMS[kind]())
    assert_same(loaded, part)
    assert_same(loaded.resume(steps=999).resume(steps=1068), whole)


def test_a_run_goes_on_by_episodes_and_keeps_its_curve():
    problem = hs.load_problem("Blackjack-v1")
    part = hs.learn(problem, "q-learning", episodes=700, checkpoints=2)
    before = part.curve
    resumed = part.resume(episodes=300, checkpoints=1)
    assert_same(resumed, hs.learn(problem, "q-learning", episodes=1000))
    assert resumed.curve.step.tolist() == [*before.step, resumed.steps]


def test_a_loaded_run_has_the_same_audit(tmp_path):
    problem = hs.load_problem("Taxi-v4")
    run = hs.learn(problem, advice=np.zeros(500, int), steps=3000)
    run.save(tmp_path / "run")
    assert str(hs.load_run(tmp_path / "run", problem).audit()) == str(hs.audit(run))


def test_an_environment_that_ignores_its_seed_starts_a_new_episode(caplog):
    env = Scripted(Discrete(1000), Discrete(2), lambda *_: (random.randrange(1, 1000), 0, False))
    resumed = hs.learn(hs.load_problem(env), hs.QLearning(initial_q=1), steps=20).resume(steps=1)
    assert "does not repeat itself" in caplog.text
    assert resumed.steps == 21


def test_logs_and_rules_are_kept_and_cases_asked_for(tmp_path):
    problem = hs.load_problem("FrozenLake-v1")
    log = pd.DataFrame(
        {"state": [0, 14], "action": [1, 2], "reward": [0, 1], "next_state": [4, 15], "done": [0, 1]}
    )
    run = hs.learn(problem, advice=[log, pd.DataFrame({"row": ["<2"], "action": ["down"]})], steps=300)
    run.save(tmp_path / "run")
    loaded = hs.load_run(tmp_path / "run", problem)
    assert_same(loaded.resume(steps=500), run.resume(steps=500))
    assert loaded.batch.setup.advice[1].rules == run.batch.setup.advice[1].rules

    cases = hs.Cases.from_play(problem, steps=100)
    run = hs.learn(problem, "q-learning", advice=cases, steps=300)
    run.save(tmp_path / "cases")
    with pytest.raises(hs.InputError, match="same `advice`"):
        hs.load_run(tmp_path / "cases", problem)
    assert_same(hs.load_run(tmp_path / "cases", problem, advice=cases).resume(steps=99), run.resume(steps=99))


@pytest.fixture
def saved(tmp_path):
    hs.learn(hs.load_problem("FrozenLake-v1"), "q-learning", steps=500).save(tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("Taxi-v4", {}, "number of states was 16, not 500"),
        ("FrozenLake-v1", {"discount": 0.5}, "discount was 0.99"),
        ("FrozenLake-v1", {"time_limit": 7}, "time limit was 100"),
        ("FrozenLake-v1", {"is_slippery": False}, "dynamics differ"),
        (Plain(gymnasium.make("FrozenLake-v1")), {}, "dynamics differ"),
    ],
    ids=str,
)
def test_another_problem_is_refused(saved, source, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.load_run(saved, hs.load_problem(source, **options))


def test_other_advice_and_other_kinds_of_file_are_refused(saved):
    problem = hs.load_problem("FrozenLake-v1")
    with pytest.raises(hs.InputError, match="other advice"):
        hs.load_run(saved, problem, advice={0: 1})
    with pytest.raises(hs.InputError, match="load_run"):
        hs.load_policy(saved)
    with pytest.raises(hs.InputError, match="cannot read"):
        hs.load_run(saved.with_name("gone"), problem)


def test_a_damaged_file_is_refused_or_reads_the_same(saved):
    problem, content = hs.load_problem("FrozenLake-v1"), saved.read_bytes()
    original, refused = hs.load_run(saved, problem), 0
    for place in range(0, len(content), 13):
        for damaged in (
            content[:place],
            content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :],
        ):
            saved.write_bytes(damaged)
            try:
                assert_same(hs.load_run(saved, problem), original)
            except hs.InputError:
                refused += 1
    assert refused > len(content) / 13


@pytest.mark.parametrize(("change", "message"), [({"seed": 1}, "damaged"), ({"format": 3}, "has format 3")])
def test_an_edited_file_is_refused(saved, change, message):
    with zipfile.ZipFile(saved) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members["header.json"] = json.dumps(json.loads(members["header.json"]) | change)
    with zipfile.ZipFile(saved, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    with pytest.raises(hs.InputError, match=message):
        hs.load_run(saved, hs.load_problem("FrozenLake-v1"))


def test_nothing_is_overwritten_unasked(saved):
    run, before = hs.learn(hs.load_problem("FrozenLake-v1"), "q-learning", steps=10), saved.read_bytes()
    for save in run.save, run.to_policy().save, run.to_policy().to_csv:
        with pytest.raises(hs.InputError, match="already exists"):
            save(saved)
    assert saved.read_bytes() == before
    run.save(saved, overwrite=True)
    assert hs.load_run(saved, run.problem).steps == 10


AWKWARD = pd.DataFrame(
    {"state": ["NA", "007", "=1+1"], "action": ["ну", "1e3", "null"], "next_state": ["007", "=1+1", "end"]}
).assign(probability=1, reward=1)


@pytest.mark.parametrize("source", ["CartPole-v1", "Blackjack-v1", "Taxi-v4", "cliff", AWKWARD], ids=type)
def test_a_policy_needs_no_problem_and_its_sheet_is_advice(source, tmp_path):
    problem = hs.load_problem(source)
    legal = np.random.default_rng(0).random(problem.shape) * problem.legal
    actions = np.where(problem.legal.any(axis=1), legal.argmax(axis=1), -1)
    hs.Policy.of(problem, actions).save(tmp_path / "policy")
    policy = hs.load_policy(tmp_path / "policy")
    expected = [None if action < 0 else problem.actions[action] for action in actions]
    observations = problem.states.observations()
    assert [policy(each) for each in observations] == expected

    policy.to_csv(tmp_path / "policy.csv")
    advice = hs.load_advice(tmp_path / "policy.csv", problem)
    followed = checked_policy(problem, advice)
    followed = followed if callable(followed) else hs.Policy.of(problem, followed.argmax(axis=1))
    assert all(
        followed(each) == action
        for each, action in zip(observations, expected, strict=True)
        if action is not None
    )


def test_a_saved_policy_bins_raw_observations(tmp_path):
    problem = hs.load_problem("CartPole-v1")
    hs.Policy.of(problem, (problem.states.features.angle > 0).astype(int)).save(tmp_path / "policy")
    policy = hs.load_policy(tmp_path / "policy")
    observations = np.random.default_rng(0).normal(size=(200, 4)) * [9, 9, 0.01, 9]
    assert [policy(each) for each in observations] == (observations[:, 2] > 0).tolist()
    assert set(policy.to_frame().angle) == {
        "<-0.12",
        "-0.12..-0.06",
        "-0.06..0",
        "0..0.06",
        "0.06..0.12",
        ">=0.12",
    }


def test_a_policy_keeps_to_a_mask(tmp_path):
    env = Scripted(Discrete(1), Discrete(3), lambda _, action: (0, action, True))
    hs.learn(hs.load_problem(env), hs.QLearning(epsilon=1), steps=300).to_policy().save(tmp_path / "policy")
    policy = hs.load_policy(tmp_path / "policy")
    assert [policy(0, {"action_mask": mask}) for mask in ([1, 1, 1], [1, 1, 0], [0, 0, 0])] == [2, 1, None]
