from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control
from tables import problem_of

import headstart as hs
from headstart.auditing.mistakes import FALSE_DISCOVERY_RATE, discoveries

EXAMPLES = Path(__file__).parents[2] / "examples"


def spoiled(problem, seed=0):
    """Right advice with a random action in a fifth of the states, and the exact cost of each."""
    solution, random = hs.solve(problem), np.random.default_rng(seed)
    guesses = random.integers(problem.n_actions, size=problem.n_states)
    advice = np.where(random.random(problem.n_states) < 0.2, guesses, solution.policy)
    return advice, solution.q.max(axis=1) - solution.q[np.arange(problem.n_states), advice]


@pytest.fixture(scope="module")
def fork():
    """From 0, action 0 pays 1 and ends, and action 1 leads to 1, whose actions pay 3 and 2. 2 is cut off."""
    rows = [(0, 0, 0, 1, 1, True), (0, 1, 1, 1, 0, False), (1, 0, 0, 1, 3, True), (1, 1, 0, 1, 2, True)]
    return problem_of([*rows, (2, 0, 0, 1, 0, False), (2, 1, 0, 1, 0, False)])


def test_a_small_case_in_full(fork):
    report = hs.audit(hs.learn(fork, advice={0: 0, 1: 1, 2: 0}, steps=2000))
    assert report.trust[["states", "tested", "wrong"]].to_numpy().tolist() == [[3, 2, 2]]
    assert report.mistakes[["state", "advised", "better"]].to_numpy().tolist() == [[0, 0, 1], [1, 1, 0]]
    assert report.mistakes.cost.tolist() == pytest.approx([0.9 * 3 - 1, 1], abs=0.01)
    assert report.mistakes.effect.tolist() == pytest.approx([1.7, 0.9 / 2], abs=0.01)
    assert report.untested[["state", "reason"]].to_numpy().tolist() == [[2, "never reached"]]
    assert report.trust_over_time.iloc[-1].tolist() == ["advice", 2000, report.trust.trust[0]]
    assert "state=0: 1 beats 0 by 1.7" in str(report)


def test_avoiding_the_best_action_is_a_mistake(fork):
    advice = hs.load_advice({1: 0}, fork, kind="avoid")
    mistakes = hs.audit(hs.learn(fork, advice=advice, steps=2000)).mistakes
    assert mistakes[["state", "advised", "better"]].to_numpy().tolist() == [[1, 1, 0]]


@pytest.mark.parametrize("steps", [0, 1])
def test_nothing_is_claimed_without_evidence(fork, steps):
    report = hs.audit(hs.learn(fork, advice={0: 0, 1: 1}, steps=steps))
    assert report.mistakes.empty and len(report.untested) == 2
    assert "tested in none" in str(report)


def test_every_mistake_met_in_a_deterministic_problem_is_found_at_its_true_cost():
    problem = hs.load_problem("Taxi-v4", discount=0.95)
    advice, costs = spoiled(problem)
    report = hs.audit(hs.learn(problem, advice=advice, steps=10_000, checkpoints=1))
    assert set(report.mistakes.state) == set(np.flatnonzero(costs > 1e-6)) - set(report.untested.state)
    np.testing.assert_allclose(report.mistakes.cost, costs[report.mistakes.state], atol=0.05)
    assert report.mistakes.effect.is_monotonic_decreasing
    assert set(report.mistakes.better) <= {"south", "north", "east", "west", "pickup", "dropoff"}
    assert report.trust.trust[0] == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("steps", [10_000, 30_000])
def test_flagged_states_are_really_wrong_in_a_noisy_problem(steps):
    problem, hits = hs.load_problem("Taxi-v4", discount=0.95, is_rainy=True), []
    for seed in range(3):
        advice, costs = spoiled(problem, seed)
        run = hs.learn(problem, advice=advice, steps=steps, seed=seed, checkpoints=1)
        hits.extend(costs[hs.audit(run).mistakes.state.to_numpy(int)] > 1e-6)
    assert len(hits) >= 15 and np.mean(hits) >= 0.9


def test_the_planted_blackjack_rule_is_named():
    problem = hs.load_problem("Blackjack-v1", discount=1)
    run = hs.learn(problem, advice=EXAMPLES / "blackjack_rules.csv", episodes=100_000, checkpoints=1)
    assert "dealer 7..8" in hs.audit(run).by_rule.rule[0]


def test_auditing_changes_nothing(fork):
    run = hs.learn(fork, advice={0: 0}, steps=100)
    assert str(hs.audit(run)) == str(hs.audit(run))
    np.testing.assert_array_equal(run.batch.q()[0], run.q)


def test_the_default_learner_audits_for_any_other(fork, caplog):
    theirs, own = (hs.learn(fork, learner, advice={0: 0}, steps=2000) for learner in ("q-learning", None))
    assert str(theirs.audit()) == str(own.audit())
    assert "ModelBased now takes 2,000 steps of its own" in caplog.text


def test_what_cannot_be_audited_is_refused(fork):
    with pytest.raises(hs.InputError, match="no advice"):
        hs.audit(hs.learn(fork, steps=10))
    with pytest.raises(hs.InputError, match="result of learn"):
        hs.audit(fork)


@given(st.lists(st.floats(0, 1).map(lambda p: p**4), min_size=1))
def test_discoveries_agree_with_scipy(p_values):
    expected = false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE
    np.testing.assert_array_equal(discoveries(np.array(p_values)), expected)
