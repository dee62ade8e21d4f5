"""Advice stays what the user gave: it sees raw observations, whatever the bins."""

import functools

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic
from gymnasium.spaces import Box, Dict, Discrete, Text
from hypothesis import given
from hypothesis import strategies as st
from small_envs import Scripted

import headstart as hs

POLE = hs.load_problem("CartPole-v1")


def balance(seen):
    return int(seen[2] + 0.5 * seen[3] > 0)


def advised(problem, advice, observations):
    """Each observation's action, by a policy that has learnt nothing."""
    policy = hs.Agent(problem, hs.QLearning(), advice=advice).to_policy()
    return [policy(each) for each in observations]


@pytest.mark.parametrize("bins", [None, 2])
def test_a_function_earns_what_it_earns_by_itself(bins):
    assert hs.evaluate(hs.load_problem("CartPole-v1", bins=bins), balance, episodes=5).episode_return == 500


def test_gymnasiums_lander_heuristic_lands():
    lander = hs.load_problem("LunarLander-v3")
    assert hs.evaluate(lander, heuristic, episodes=20).episode_return > 200


def test_a_function_is_asked_about_what_the_environment_shows_and_nothing_else():
    shown, asked = [], []
    env = gymnasium.wrappers.TransformObservation(
        gymnasium.make("CartPole-v1"), lambda seen: shown.append(seen.tobytes()) or seen, None
    )
    run = hs.learn(
        hs.load_problem(env), "q-learning", advice=lambda seen: asked.append(seen.tobytes()) or 0, steps=200
    )
    assert len(run.curve) == 21
    assert len(asked) > 200 and set(asked) <= set(shown)


@pytest.mark.parametrize("guidance", [hs.FadingPreference(1e9), hs.QPrior(1000)], ids=repr)
def test_a_learner_can_follow_a_rule_that_cuts_through_its_bins(guidance):
    problem = hs.load_problem("CartPole-v1", bins=1)
    run = hs.learn(problem, hs.QLearning(0.001, epsilon=0, guidance=guidance), advice=balance, steps=1000)
    assert run.episodes == 2
    assert hs.evaluate(problem, run.policy, episodes=2).episode_return == 500


def test_ignored_advice_changes_nothing():
    with_advice, without = (
        hs.learn(POLE, hs.QLearning(guidance=hs.Guidance()), advice=advice, steps=500)
        for advice in (balance, None)
    )
    np.testing.assert_array_equal(with_advice.q, without.q)


def test_shaping_uses_the_potential_of_each_observation():
    """One bin holds all. Each step raises the potential by 1, and Q tends to the sum of that."""
    env = Scripted(Box(0, 1e6, (1,)), Discrete(1), lambda seen, _: (seen + 1, 0, False), np.float32([0]))
    problem = hs.load_problem(env, bins=1, discount=1)
    run = hs.learn(problem, hs.QLearning(1), advice=lambda seen: float(seen[0]) + 0.5, steps=10)
    assert run.batch.q()[0, 1, 0] == 10 + 10.5  # the shaped value, and the latest potential


THRESHOLDS = st.integers(-8, 8).map(lambda quarters: quarters / 4)
TESTS = {
    "<{0}": lambda x, a, b: x < a,
    ">={0}": lambda x, a, b: x >= a,
    "{0}": lambda x, a, b: x == a,
    "not {0}": lambda x, a, b: x != a,
    "{0}..{1}": lambda x, a, b: a <= x <= b,
    "<={0}|>{1}": lambda x, a, b: x <= a or x > b,
    "*": lambda *_: True,
}
CELLS = st.tuples(st.sampled_from(list(TESTS)), st.lists(THRESHOLDS, min_size=2, max_size=2).map(sorted))


@given(st.lists(st.tuples(CELLS, CELLS, st.integers(0, 2)), min_size=1, max_size=5))
def test_the_first_rule_that_holds_for_the_raw_values_wins(rules):
    problem = hs.load_problem((Box(-2, 2, (2,)), Discrete(3)), features=["x", "y"], bins=2)
    rows = [[*(form.format(*ends) for form, ends in cells), action] for *cells, action in rules]
    adviser = hs.load_advice(
        pd.DataFrame(rows, columns=["x", "y", "action"]), problem, kind="actions"
    ).adviser
    for point in np.random.default_rng(0).integers(-17, 18, (60, 2)) / 8:
        holding = (
            action
            for *cells, action in rules
            if all(TESTS[form](x, *ends) for x, (form, ends) in zip(point, cells, strict=True))
        )
        preference = adviser.ask(point, point.tolist(), np.ones(3, bool)).advice.preference[0]
        assert np.flatnonzero(preference).tolist() == list(holding)[:1]


def test_a_threshold_is_compared_in_the_observations_own_type():
    problem = hs.load_problem((Box(0, 1, (1,)), Discrete(2)))
    rules = pd.DataFrame({"state": [">0.1", "*"], "action": [1, 0]})
    assert advised(problem, rules, np.float32([[0.1], [0.1001]])) == [0, 1]


def test_rules_read_text():
    problem = hs.load_problem((Dict({"mood": Text(20), "n": Discrete(2)}), Discrete(3)))
    rules = pd.DataFrame({"mood": ["Calm|glad", "not sure", "*"], "action": [0, 1, 2]})
    moods = "calm", "glad", "angry", "not sure", "sure"
    assert advised(problem, rules, [{"mood": mood, "n": 0} for mood in moods]) == [0, 0, 1, 1, 2]


def test_a_rule_is_passed_over_where_a_mask_forbids_its_action():
    env = Scripted(
        Discrete(1),
        Discrete(3),
        lambda _, action: (0, action, True),
        info=lambda _: {"action_mask": [0, 1, 1]},
    )
    rules = pd.DataFrame({"state": ["*", "*"], "action": [0, 2]})
    assert (
        hs.evaluate(
            hs.load_problem(env), hs.load_advice(rules, hs.load_problem(env), kind="actions"), episodes=20
        ).value
        == 2
    )


def test_a_rule_that_never_applies_is_found_without_a_list_of_states():
    rules = pd.DataFrame({"angle": [">0", ">0.1", "*"], "action": ["right", "left", "left"]})
    assert (hs.load_advice(rules, POLE).coverage()["states"] > 0).tolist() == [True, False, True]


def test_a_log_advises_by_its_nearest_states():
    seen = np.random.default_rng(0).normal(size=(2000, 4)) * [0.1, 0.3, 0.05, 0.3]
    log = pd.DataFrame(seen, columns=POLE.features.columns).assign(action=list(map(balance, seen)))
    assert hs.evaluate(POLE, log, episodes=3).episode_return > 300


class Baselines:
    """Has the shape of a Stable-Baselines3 model."""

    policy = object()

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.array(balance(observation) if deterministic else 0), state


@pytest.mark.parametrize("source", [Baselines(), Baselines().predict], ids=["model", "method"])
def test_what_can_predict_is_advice(source):
    assert hs.evaluate(POLE, source, episodes=2).episode_return == 500


@pytest.mark.parametrize(
    "advice", [lambda _: np.float32([0.37]), pd.DataFrame({"state": ["*"], "action": [0.37]})], ids=type
)
def test_advice_answers_in_continuous_actions_of_its_own(advice):
    env = Scripted(Discrete(1), Box(-1, 1, (1,)), lambda _, action: (0, float(action[0]), True))
    problem = hs.load_problem(env)
    assert hs.evaluate(problem, advice, episodes=2).value == pytest.approx(0.37)
    assert advised(problem, advice, [0])[0] == pytest.approx([0.37])


def test_a_saved_policy_asks_for_its_function_again(tmp_path):
    policy = hs.learn(POLE, hs.QLearning(), advice=balance, steps=300).to_policy()
    policy.save(tmp_path / "policy")
    with pytest.raises(hs.InputError, match="advice function balance"):
        hs.load_policy(tmp_path / "policy")
    observations = np.random.default_rng(0).normal(size=(200, 4)) * [0.1, 0.3, 0.05, 0.3]
    loaded = hs.load_policy(tmp_path / "policy", advice=balance)
    assert list(map(loaded, observations)) == list(map(policy, observations))


def test_a_saved_policy_holds_its_rules(tmp_path):
    rules = pd.DataFrame({"angle": [">0.013", "*"], "action": ["right", "left"]})
    hs.learn(POLE, hs.QLearning(), advice=rules, steps=0).to_policy().save(tmp_path / "policy")
    assert [hs.load_policy(tmp_path / "policy")([0, 0, angle, 0]) for angle in (0.012, 0.014)] == [0, 1]


def test_a_function_in_a_file_is_advice_in_a_study_file(tmp_path):
    (tmp_path / "adv.py").write_text("def rule(seen):\n    return int(seen[2] + 0.5 * seen[3] > 0)\n")
    (tmp_path / "study.toml").write_text(
        'problems = ["CartPole-v1"]\nlearners = ["q-learning"]\nadvice = {rule = "adv.py:rule"}\n'
        "steps = 100\nseeds = 2\ncheckpoints = 1\n"
    )
    for _ in range(2):
        results = hs.run_study_file(tmp_path / "study.toml", out=tmp_path / "out")
        assert results.runs("q-learning + rule").value[:, 0] == pytest.approx((1 - 0.99**500) / 0.01)


def test_a_function_of_the_environment_needs_one():
    with pytest.raises(hs.InputError, match="takes the observation"):
        hs.load_advice(functools.partial(lambda env, seen: 0), hs.load_problem("cliff"))
