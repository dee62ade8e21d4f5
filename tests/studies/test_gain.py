"""`compare` says what its policy gains over the advice, and what that took."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from tables import problem_of

import headstart as hs
from headstart.evaluation.gain import measure_gain
from headstart.intervals import skewed_interval
from headstart.studies.comparing.measures import shares_of_time_ahead


class Stall(gymnasium.Env):
    """Ten days. Each pays the day's trade, which no action changes, and 0.1 for each unit of the action."""

    observation_space, action_space = Discrete(11), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return 0, {}

    def step(self, action):
        self.day += 1
        return self.day, self.np_random.normal() + 0.1 * action, self.day == 10, False, {}


@pytest.fixture
def counted(monkeypatch):
    """Counts the steps of all copies of the stall."""
    calls, step = np.zeros(1, int), Stall.step

    def counting(self, action):
        calls[0] += 1
        return step(self, action)

    monkeypatch.setattr(Stall, "step", counting)
    return calls


def test_paired_episodes_cancel_the_noise_that_policies_share():
    problem = hs.load_problem(Stall(), discount=0.5, time_limit=10)
    gain = measure_gain(problem, np.zeros(11, int), np.full(11, 2), seed=0, most_steps=2000)
    assert gain.episode_return_interval == pytest.approx((2, 2))
    assert gain.interval == pytest.approx([0.4 * (1 - 0.5**10)] * 2)
    assert (gain.episodes, gain.steps) == (100, 2000)


@pytest.mark.parametrize("cap", [None, 3000, 20_000])
def test_every_step_is_counted_and_kept_under_the_cap(counted, cap):
    problem = hs.load_problem(Stall(), time_limit=10)
    counted[0], length = 0, {} if cap else {"steps": 200, "seeds": 2}
    result = hs.compare(problem, lambda _: 0, learner="q-learning", max_env_steps=cap, workers=1, **length)
    assert result.env_steps == counted[0] <= (cap or np.inf)
    assert f"{counted[0]:,} steps of the environment" in str(result)
    assert result.gain.value >= 0


def test_a_cap_that_cannot_be_kept_is_refused_before_any_step(counted):
    problem = hs.load_problem(Stall(), time_limit=10)
    counted[0] = 0
    with pytest.raises(hs.InputError, match="max_env_steps is 900, but 4 runs may need 1,000 steps"):
        hs.compare(problem, lambda _: 0, steps=200, seeds=2, max_env_steps=900)
    assert counted[0] == 0


def test_the_best_run_is_returned_with_its_exact_gain():
    lake = hs.load_problem("FrozenLake-v1")
    result = hs.compare(lake, np.full(16, 2), learner="q-learning", steps=20_000, seeds=8)
    finals = result.results.runs("guided").value[:, -1]
    assert result.evaluation.value >= finals.max() - 1e-9 > finals.min()
    gain = hs.evaluate(lake, result.policy).value - hs.evaluate(lake, np.full(16, 2)).value
    assert result.gain.interval == pytest.approx((gain, gain))
    assert str(result).startswith("Your advice earns 0.03")


def test_a_learner_that_ends_below_the_advice_gives_the_advice_back():
    problem = problem_of([(0, 0, 0, 1, 0, False), (0, 1, 0, 0.999, 1, False), (0, 1, 0, 0.001, -3000, False)])
    learner = hs.QLearning(epsilon=1.0, step_size=1.0, guidance=hs.Guidance())
    result = hs.compare(problem, [0], learner=learner, steps=50, seeds=2)
    assert (result.run.policy.tolist(), result.policy.tolist(), result.gain.value) == ([1], [0], 0)


def test_the_verdict_hangs_neither_on_the_checkpoints_nor_on_the_first_value():
    cliff = hs.load_problem("CliffWalking-v1")
    rule = np.where(np.arange(48) % 12 == 11, 2, 1)  # right, then down; from the start, that is off the cliff
    arms = {"plain": hs.Arm(), "guided": hs.Arm(advice=rule)}
    leads = []
    for checkpoints in 50, 1000:
        results = hs.study(cliff, arms, steps=3000, seeds=20, checkpoints=checkpoints)
        guided, plain = results.runs("guided"), results.runs("plain")
        lead = shares_of_time_ahead(guided, plain, -13, 3000) - shares_of_time_ahead(plain, guided, -13, 3000)
        guided.value[:, 0] = -1e9
        assert (
            lead
            == shares_of_time_ahead(guided, plain, -13, 3000) - shares_of_time_ahead(plain, guided, -13, 3000)
        ).all()
        leads.append(lead.mean())
    assert leads[0] == pytest.approx(leads[1], abs=0.03)


def test_advice_that_is_nearly_optimal_from_the_start_helps():
    taxi = hs.load_problem("Taxi-v4")
    result = hs.compare(taxi, Path(__file__).parents[2] / "examples/taxi_advice.csv", steps=10_000, seeds=5)
    assert (result.verdict, result.time_ahead.without_advice.mean) == ("helps", 0)


def test_a_sample_that_does_not_vary_says_what_it_could_miss():
    class Ruin(Stall):
        def step(self, action):
            return 0, -30_000.0 if self.np_random.random() < 1e-4 else 1.0, True, False, {}

    found = hs.evaluate(hs.load_problem(Ruin()), np.zeros(11, int), episodes=60)
    assert "the same in all 60 episodes, which could miss an outcome as rare as 1 in 20" in str(found)


def test_the_interval_covers_the_mean_of_skewed_returns():
    samples = -np.random.default_rng(0).lognormal(size=(2000, 50))
    intervals = np.array([skewed_interval(each) for each in samples])
    assert ((intervals[:, 0] < -np.exp(0.5)) & (-np.exp(0.5) < intervals[:, 1])).mean() > 0.93
