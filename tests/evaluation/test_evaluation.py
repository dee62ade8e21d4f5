from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from tables import problem_of, random_problem

import headstart as hs
from headstart.evaluation.rollouts import roll_out


def live_lake():
    return hs.load_problem(gymnasium.Wrapper(gymnasium.make("FrozenLake-v1")), discount=0.9)


def test_the_plain_return_keeps_to_the_time_limit():
    found = hs.evaluate(problem_of([(0, 0, 0, 1, 1, False)], time_limit=5), [0])
    assert (found.value, found.episode_return, found.ending_chance) == pytest.approx((10, 5, 0))
    assert found.exact


def test_a_policy_that_never_ends_is_said_to():
    problem = hs.load_problem("CliffWalking-v1", discount=1)
    found = hs.evaluate(problem, np.zeros(48, int))
    assert found.value == -np.inf
    assert "100.0% of episodes never end" in str(found)


def test_a_silent_policy_acts_at_random():
    problem = random_problem(0)
    silent, even = hs.evaluate(problem, np.full(6, -1)), hs.evaluate(problem, np.full((6, 3), 1 / 3))
    assert silent.value == pytest.approx(even.value)


@pytest.mark.parametrize("policy", [np.array([0, 1, 2, 0, 1, 2]), np.tile([0.2, 0.0, 0.8], (6, 1))])
def test_rollouts_agree_with_the_exact_value(policy):
    problem = replace(random_problem(3), time_limit=3)
    sample, exact = roll_out(problem, policy, 100_000, seed=0), hs.evaluate(problem, policy)
    assert sample.discounted.mean() == pytest.approx(exact.value, abs=0.015)
    assert sample.plain.mean() == pytest.approx(exact.episode_return, abs=0.015)


def test_sampled_intervals_cover_the_exact_value():
    best, live = hs.solve(hs.load_problem("FrozenLake-v1", discount=0.9)), live_lake()
    intervals = [hs.evaluate(live, best.policy, episodes=100, seed=seed).interval for seed in range(60)]
    assert sum(low <= best.value <= high for low, high in intervals) >= 52
    assert max(high - low for low, high in intervals) < best.value


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0], r"shape \(1,\)"),
        ([0, 2], "state 1 is not an action index"),
        ([0.5, 1], "state 0 is not an action index"),
        ([np.nan, 1], "state 0 is not an action index"),
        ([0, 0], "state 1 is not a legal action"),
        ([[1, 0], [0.5, 0.5]], "state 1 is not a legal action"),
        ([[0.9, 0], [0, 1]], "state 0 is not a set of probabilities"),
        (["left", "right"], "array of numbers"),
    ],
)
def test_bad_policies_are_refused(policy, message):
    with pytest.raises(hs.InputError, match=message):
        hs.evaluate(problem_of([(0, 0, 1, 1, -1, False), (1, 1, 0, 1, -1, False)]), policy)


def test_a_curve_is_the_value_of_the_policy_at_each_checkpoint():
    problem = hs.load_problem("FrozenLake-v1")
    curve = hs.learn(problem, hs.QLearning(), steps=20_000, checkpoints=5, seed=1).curve
    policies = [hs.learn(problem, hs.QLearning(), steps=steps, seed=1).policy for steps in curve["step"]]
    assert curve["step"].tolist() == [0, 4000, 8000, 12_000, 16_000, 20_000]
    assert curve["value"].tolist() == pytest.approx([hs.evaluate(problem, each).value for each in policies])


@pytest.mark.parametrize("name", ["Taxi-v4", "CliffWalking-v1"])
def test_curves_are_finite_without_a_discount(name):
    problem = hs.load_problem(name, discount=1)
    values = hs.learn(problem, hs.QLearning(step_size=1, epsilon=0.5), steps=500_000).curve["value"]
    assert np.isfinite(values).all()
    assert values.iloc[-1] == pytest.approx(hs.solve(problem).value)


def test_a_sampled_curve_follows_the_exact_one():
    run = hs.learn(live_lake(), hs.QLearning(epsilon=0.5), steps=40_000, checkpoints=2)
    exact = hs.evaluate(hs.load_problem("FrozenLake-v1", discount=0.9), run.policy).value
    assert run.curve["value"].iloc[-1] == pytest.approx(exact, abs=0.015)
    assert exact > 0.03


def test_a_policy_can_be_given_in_labels():
    problem = hs.load_problem("FrozenLake-v1")
    best = hs.solve(problem)
    by_state = dict(enumerate(best.policy.tolist()))
    for policy in (best, best.to_frame(), by_state, by_state.get):
        assert hs.evaluate(problem, policy).value == pytest.approx(best.value)
    with pytest.raises(hs.InputError, match="no actions"):
        hs.evaluate(problem, hs.Advice(potential=best.values))


@pytest.mark.parametrize(
    "call", [hs.learn, hs.solve, partial(hs.evaluate, policy=[0]), partial(hs.compare, advice=[0])]
)
def test_a_name_is_not_a_problem(call):
    with pytest.raises(hs.InputError, match="load_problem"):
        call("FrozenLake-v1")
