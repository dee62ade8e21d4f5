"""The neural learner, as users meet it. One small problem serves throughout, so JAX compiles once."""

import subprocess
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text

import headstart as hs
from headstart.advice.loading import sources_of
from headstart.approximation.action_values import zero_values
from headstart.auditing.regions import best_region
from headstart.learners.catalogue import learner_for
from headstart.policies.network_policy import NetworkPolicy
from headstart.policies.states import StateReader
from headstart.problems.spaces.features import Feature
from headstart.studies.comparing.compare import _advice_first


class Auction(gymnasium.Env):
    """Five lots. Buying one pays what it is worth over 4,000, whatever the weather."""

    observation_space = Dict(lot=Discrete(6), weather=Discrete(2), worth=Box(0, 1e4, (), np.float64))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._next(0), {}

    def step(self, action):
        reward = action * (self.seen["worth"] - 4000)
        return self._next(self.seen["lot"] + 1), float(reward), self.seen["lot"] == 5, False, {}

    def _next(self, lot):
        self.seen = {
            "lot": lot,
            "weather": int(self.np_random.integers(2)),
            "worth": self.np_random.uniform(0, 1e4),
        }
        return self.seen


def sheet(threshold):
    return pd.DataFrame({"worth": [f">={threshold}", "*"], "action": ["buy", "pass"]})


def choices(policy, worths=(500, 3000, 5000, 7000, 9500)):
    return [policy({"lot": 2, "weather": 1, "worth": float(worth)}) for worth in worths]


@pytest.fixture(scope="module")
def auction():
    features = {"lot": None, "weather": ["sun", "rain"], "worth": None}
    return hs.load_problem(Auction(), features=features, actions=["pass", "buy"], time_limit=5)


@pytest.fixture(scope="module")
def corrected(auction):
    return hs.learn(auction, advice=sheet(8000), steps=2500)


@pytest.mark.parametrize(
    ("space", "options", "kind"),
    [
        (Box(0, 1, (2,)), {}, hs.NeuralModelBased),
        (Box(0, 1, (2,)), {"bins": 5}, hs.ModelBased),
        (Dict(a=Discrete(100), b=Discrete(100)), {}, hs.ModelBased),
        (Dict(a=Discrete(101), b=Discrete(100)), {}, hs.NeuralModelBased),
        (Discrete(10**6), {}, hs.ModelBased),
        (Dict(a=Box(0, 1, ()), b=Text(5)), {}, hs.ModelBased),
    ],
)
def test_the_default_depends_on_the_states(space, options, kind):
    assert type(learner_for(hs.load_problem((space, Discrete(2)), **options), None)) is kind


@pytest.mark.parametrize(
    ("space", "message"), [(Text(5), "cannot read the text"), (Box(0, 1, (40, 40)), "at most 1,000")]
)
def test_what_it_cannot_read_is_refused(space, message):
    with pytest.raises(hs.InputError, match=message):
        hs.Agent((space, Discrete(2)), "neural")


def test_it_learns_the_optimum_without_advice(auction):
    assert choices(hs.learn(auction, steps=100).to_policy()) == [0, 0, 1, 1, 1]


def test_the_policy_is_the_advice_until_a_better_one_is_shown(corrected):
    assert choices(corrected.history.policies[0, 1]) == [0, 0, 0, 0, 1]
    assert choices(corrected.policy) == [0, 0, 1, 1, 1]


def test_the_audit_names_the_rule_and_the_range(corrected):
    worst = corrected.audit().mistakes.iloc[0]
    assert (worst.advised, worst.better) == ("pass", "buy")
    threshold = int(worst["where"].removeprefix("row 1, where worth is ").removesuffix(" or more"))
    assert threshold == pytest.approx(4000, abs=400)
    assert worst.cost == pytest.approx(2000, rel=0.2)
    assert worst.effect == pytest.approx(5 * 0.4 * 2000, rel=0.2)


def test_compare_falls_back_on_advice_that_is_an_array():
    problem = hs.load_problem((Dict(a=Discrete(2), b=Discrete(2)), Discrete(2)))
    advice = sources_of(np.array([1, 1, 1, -1]), problem)
    untaught = NetworkPolicy.from_values(zero_values(2, 2), StateReader.of(problem, ()), False, False)
    policy = _advice_first(problem, None, advice, untaught)
    assert [policy({"a": a, "b": b}) for a in (0, 1) for b in (0, 1)] == [1, 1, 1, 0]


def test_right_advice_is_kept_and_not_accused(auction):
    run = hs.learn(auction, advice=sheet(4000), steps=2500)
    assert choices(run.policy, (3999, 4000)) == [0, 1]
    assert run.audit().mistakes.empty
    assert run.audit().trust.trust[0] > 0.95


def test_a_saved_run_goes_on_exactly(auction, tmp_path):
    whole = hs.learn(auction, advice=sheet(8000), steps=85)
    hs.learn(auction, advice=sheet(8000), steps=62).save(tmp_path / "run")
    resumed = hs.load_run(tmp_path / "run", auction).resume(steps=23)
    np.testing.assert_equal(resumed.batch.to_arrays(), whole.batch.to_arrays())


def test_a_saved_policy_acts_without_jax_or_the_advice(corrected, tmp_path):
    corrected.to_policy().save(tmp_path / "policy")
    code = """
import sys, headstart as hs
print(hs.load_policy(sys.argv[1])({"lot": 0, "weather": 0, "worth": 6000.0}), "jax" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "policy"], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "False"], done.stderr


def test_a_log_is_experience(auction):
    random = np.random.default_rng(0)
    worth, buys = random.uniform(0, 1e4, 300), random.integers(2, size=300)
    log = pd.DataFrame(
        {"episode": np.arange(300) // 5, "lot": np.arange(300) % 5, "weather": "sun", "worth": worth}
    )
    log = log.assign(action=np.array(["pass", "buy"])[buys], reward=buys * (worth - 4000), done=log.lot == 4)
    learnt = hs.learn(auction, advice=log, steps=0).policy.fallback
    assert [learnt({"lot": 1, "weather": 0, "worth": each}) for each in (2000.0, 6000.0)] == [0, 1]


def test_advice_on_values_is_one_more_input(auction):
    values = hs.load_advice(lambda seen: 1800.0 * (5 - seen["lot"]), auction, kind="potential")
    run = hs.learn(auction, advice=values, steps=60)
    inputs = run.batch.bridge.agent.fitted.data.x
    assert (inputs[:, -1] == 1800 * (5 - inputs[:, 0])).all()
    assert choices(run.policy, (500, 9500)) == [0, 1]


def test_an_agent_in_the_users_loop_keeps_to_changing_masks():
    env = Auction()
    agent = hs.Agent((env.observation_space, env.action_space), advice=lambda _: 1)
    seen, _ = env.reset(seed=0)
    info = {"action_mask": np.array([1, 1])}
    for step in range(70):
        action = agent.act(seen, info)
        assert info["action_mask"][action]
        seen, reward, terminated, truncated, _ = env.step(action)
        info = {"action_mask": np.array([1, step % 3 > 0])}
        agent.observe(seen, reward, terminated, truncated, info)
        seen = env.reset()[0] if terminated else seen


def test_a_region_is_the_box_of_the_largest_gain():
    features = [
        Feature("stock", "whole"),
        Feature("day", "whole", 0, 2, words=("mon", "tue", "wed")),
        Feature("x", "continuous"),
    ]
    random = np.random.default_rng(0)
    values = np.c_[random.integers(100, size=5000), random.integers(3, size=5000), random.normal(size=5000)]
    inside = (values[:, 0] >= 50) & (values[:, 0] <= 70) & (values[:, 1] != 1)
    region = best_region(features, values, np.where(inside, 3.0, -1.0), np.ones(5000, bool))
    assert region.conditions == ("stock is 50 to 70", "day is mon or wed")
    assert (region.rows == inside).all()
