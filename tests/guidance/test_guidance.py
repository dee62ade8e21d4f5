import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import problem_of, random_problem

import headstart as hs

KINDS = [hs.FadingPreference(), hs.QPrior(2), hs.Shaping()]


def mean_curve(problem, advice, steps):
    results = hs.study(problem, {"it": hs.Arm(hs.QLearning(), advice)}, steps=steps, seeds=10, checkpoints=50)
    return results.runs("it").value.mean(axis=0)


@pytest.mark.parametrize("guidance", KINDS)
def test_empty_advice_changes_nothing(guidance):
    problem = random_problem(0)
    silent = hs.learn(problem, hs.QLearning(guidance=guidance), advice=np.full(6, -1), steps=2000)
    assert np.array_equal(silent.q, hs.learn(problem, hs.QLearning(), steps=2000).q)


def test_a_prior_adds_its_strength_to_advised_actions_and_takes_it_from_avoided_ones():
    problem, preference = random_problem(0), np.zeros((6, 3))
    preference[0, 2], preference[1, :2], preference[2, 0] = 1, 1, -1
    learner = hs.QLearning(initial_q=1, guidance=hs.QPrior(0.5))
    q = hs.learn(problem, learner, advice=hs.Advice(preference=preference), steps=0).q
    assert q[:4].tolist() == [[1, 1, 1.5], [1.5, 1.5, 1], [0.5, 1, 1], [1, 1, 1]]


@pytest.mark.parametrize("family", [hs.QLearning, hs.SarsaLambda])
@given(seed=st.integers(0, 1000))
def test_static_shaping_equals_the_matching_prior(family, seed):
    problem = random_problem(seed)
    advice = hs.Advice(potential=np.random.default_rng(seed).normal(size=6))
    shaped, primed = (
        hs.learn(problem, family(initial_q=(0, 1), guidance=guidance), advice=advice, steps=500, seed=seed)
        for guidance in (hs.Shaping(3), hs.QPrior(3))
    )
    assert shaped.q == pytest.approx(primed.q, abs=1e-9)


def test_terminal_potentials_count_as_zero():
    exits = problem_of([(0, 0, 1, 1, 1, True), (0, 1, 2, 1, 0, True)])
    advice = hs.Advice(potential=np.array([0.0, 0.0, 10.0]))
    run = hs.learn(exits, hs.QLearning(epsilon=0.5, guidance=hs.Shaping()), advice=advice, steps=1000)
    assert run.policy[0] == 0
    assert run.q[0] == pytest.approx([1, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("guidance", "kind"),
    [
        (hs.FadingPreference(), "actions"),
        (hs.Shaping(), "potential"),
        (hs.Shaping(hs.Decay(1, 0.99)), "potential"),
        (hs.Shaping(), "actions"),
    ],
)
def test_the_worst_advice_leaves_the_optimal_policy_in_the_end(guidance, kind):
    problem = random_problem(2)
    best = hs.solve(problem)
    advice = hs.load_advice(best.q.argmin(axis=1) if kind == "actions" else -best.values, problem, kind=kind)
    learner = hs.QLearning(step_size=hs.VisitCount(1, 0.7), epsilon=0.5, guidance=guidance)
    run = hs.learn(problem, learner, advice=advice, steps=1_000_000)
    assert hs.evaluate(problem, run.policy).value == pytest.approx(best.value, abs=0.01)
    if guidance != hs.Shaping() or kind != "actions":  # a learnt potential never settles, nor do values
        assert run.q == pytest.approx(best.q, abs=0.06)


@pytest.mark.parametrize(
    "name", ["FrozenLake8x8-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1", "Taxi-v4"]
)
def test_optimal_advice_does_not_collapse(name):
    problem = hs.load_problem(name)
    best = hs.solve(problem)
    curve = mean_curve(problem, best.policy, 100_000)
    assert curve[0] == pytest.approx(best.value)
    assert curve.min() > best.value - 0.15 * abs(best.value)


def test_the_preference_gives_way_on_taxi():
    problem = hs.load_problem("Taxi-v4")
    best = hs.solve(problem)
    assert mean_curve(problem, best.q.argmin(axis=1), 400_000)[-1] == pytest.approx(best.value, abs=0.05)


def test_the_pull_halves_with_each_patience_of_visits():
    bandit = problem_of([(0, 0, 0, 1, 0, True), (0, 1, 0, 1, 1, True)])
    prefers_first = hs.QLearning(step_size=0, epsilon=1, guidance=hs.FadingPreference(patience=100))
    runs = hs.study(bandit, {"it": hs.Arm(prefers_first, [0])}, steps=300, seeds=2000, checkpoints=3).runs(
        "it"
    )
    unadvised = 0.5 * (1 - 0.5 ** (np.arange(300) / 100))
    assert np.diff(runs.score.mean(axis=0)) == pytest.approx(unadvised.reshape(3, 100).sum(axis=1), abs=0.4)
