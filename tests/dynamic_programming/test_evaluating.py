import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from dynamic_programming.oracles import (
    corridor,
    dense_chain,
    dense_values,
    every_policy,
    grid,
    problem_from,
    small_problems,
    well_mixed,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tables import problem_of

import headstart as hs
from headstart.dynamic_programming import policy_evaluation
from headstart.dynamic_programming.policy_values import ending_chance, policy_values, start_values


def uniform(problem):
    return problem.legal / problem.legal.sum(axis=1, keepdims=True)


def random_policies(problem, count):
    return np.random.default_rng(1).integers(problem.n_actions, size=(count, problem.n_states))


@settings(max_examples=200)
@given(small_problems([0, 0.5, 0.9999, 1, 1]), st.sampled_from([None, None, None, 1, 6, 16, 333]))
def test_values_match_dense_algebra(problem, horizon):
    table, discount, policies = problem.table, problem.discount, every_policy(problem)[::7]
    for policy in [*policies, uniform(problem)]:
        expected = dense_values(table, policy, discount, horizon)
        assert_allclose(policy_values(table, policy, discount, horizon), expected, rtol=1e-9, atol=1e-8)
    expected = [dense_values(table, policy, discount, horizon)[0] for policy in policies]
    assert_allclose(start_values(table, policies, discount, horizon), expected, rtol=1e-9, atol=1e-8)


@given(small_problems([1]))
def test_ending_chance_is_what_is_not_left_in_the_long_run(problem):
    for policy in every_policy(problem)[0], uniform(problem):
        left = np.linalg.matrix_power(dense_chain(problem.table, policy)[0], 2**20)[0].sum()
        assert ending_chance(problem.table, policy) == pytest.approx(1 - left, abs=1e-8)


@pytest.mark.parametrize("horizon", [None, 700])
@pytest.mark.parametrize("discount", [0.9, 0.9999, 1])
@pytest.mark.parametrize(
    "make",
    [
        lambda discount: well_mixed(400, discount, ending=0.003),
        lambda discount: well_mixed(400, discount, successors=2, ending=0.01),
        lambda discount: grid(22, 0.6, discount),
        lambda discount: corridor(300, 0.5, discount),
    ],
)
def test_large_components_match_dense_algebra(make, discount, horizon):
    problem = make(discount)
    drifting = np.random.default_rng(0).dirichlet(np.ones(problem.n_actions), problem.n_states)
    for policy in drifting, np.ones(problem.n_states, np.int64):
        transitions, reward = dense_chain(problem.table, policy)
        if horizon or discount < 1:
            expected = dense_values(problem.table, policy, discount, horizon)
        else:
            expected = np.linalg.solve(np.eye(len(reward)) - transitions, reward)
        assert_allclose(
            policy_values(problem.table, policy, discount, horizon), expected, rtol=1e-9, atol=1e-10
        )


@pytest.mark.parametrize(
    ("there", "back", "value"),
    [(0, 0, 5), (-1, 0, -np.inf), (2, -1, np.inf), (1, -2, -np.inf), (1, -1, np.nan)],
)
def test_a_loop_that_never_ends(there, back, value):
    problem = problem_of([(0, 0, 1, 1, 5, False), (1, 0, 2, 1, there, False), (2, 0, 1, 1, back, False)])
    policy = np.zeros(3, np.int64)
    assert_array_equal(policy_values(problem.table, policy, 1.0)[0], value)
    assert ending_chance(problem.table, policy) == 0


def test_a_fair_gamble_for_ever_is_worth_nothing():
    problem = problem_of([(0, 0, 0, 0.7, 0.3, False), (0, 0, 0, 0.1, -2.1, False), (0, 0, 0, 0.2, 0, False)])
    assert policy_values(problem.table, np.zeros(1, np.int64), 1.0)[0] == 0


@pytest.mark.parametrize(("mean", "value"), [(0.01, np.inf), (-0.01, -np.inf), (0, np.nan)])
def test_a_large_loop_is_judged_by_its_average_reward(mean, value):
    random, states = np.random.default_rng(0), 5000
    to = np.stack([random.permutation(states) for _ in range(4)], axis=1)  # so all are visited equally
    reward = random.permutation(states) % 2 * 2 - 1 + mean
    table = problem_from(to[:, None], 0.25, reward[:, None, None], False, 1).table
    assert_array_equal(policy_values(table, np.zeros(states, np.int64), 1.0), np.full(states, value))


def test_a_very_rare_ending_loses_no_digits():
    rows = [(0, 0, 1, 1, -1, False), (1, 0, 0, 1, -1, False), (1, 0, 0, 1e-30, 0, True)]
    assert policy_values(problem_of(rows).table, np.zeros(2, np.int64), 1.0)[0] == pytest.approx(-2e30, 1e-14)


def test_a_random_walk_over_100_000_states():
    problem, steps = corridor(100_000, 0, 1), 99_999
    value = policy_values(problem.table, uniform(problem), 1.0) @ problem.table.start
    assert value == pytest.approx(-steps * (steps + 1), 1e-10)


def test_a_long_horizon_costs_no_more_than_it_needs():
    left, table = np.zeros((1, 100_000), np.int64), corridor(100_000, 0, 1).table
    assert policy_values(table, left[0], 1.0, 10**12).min() == -(10**12)
    assert start_values(table, left + 1, 1.0, 10**12) == -99_999
    assert start_values(grid(5, 0.5, 1).table, left[:, :25], 1.0, 10**12) == pytest.approx(-(10**12), 1e-10)


def test_iteration_goes_on_alone_when_elimination_has_no_room(monkeypatch):
    problem = grid(14, 0.6, 0.999)
    monkeypatch.setattr(policy_evaluation, "_MOST_ROOM", 2500)
    expected = dense_values(problem.table, uniform(problem), 0.999)
    assert_allclose(policy_values(problem.table, uniform(problem), 0.999), expected, rtol=1e-10)


@pytest.mark.parametrize("horizon", [None, 100])
@pytest.mark.parametrize(
    "make",
    [
        lambda: hs.load_problem("Taxi-v4", is_rainy=True),
        lambda: grid(30, 0.6, 1),
        lambda: well_mixed(300, 1, successors=2),
        lambda: well_mixed(2500, 1, ending=0.01),
    ],
)
def test_a_value_depends_on_neither_its_batch_nor_its_thread(make, horizon):
    problem = make()
    policies = random_policies(problem, 24)
    together = start_values(problem.table, policies, 0.999, horizon)
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(
            lambda policy: start_values(problem.table, policy[None], 0.999, horizon)[0], policies
        )
    assert_array_equal(list(alone), together)


@pytest.mark.parametrize(
    ("make", "is_quick"),
    [
        (lambda: well_mixed(2500, 0.99), True),
        (lambda: well_mixed(2500, 0.999, ending=0.02, scale=1e-200), True),
        (lambda: well_mixed(2500, 0.5, successors=2, ending=0.1, scale=1e99), True),
        (lambda: well_mixed(2500, 0.99, scale=0), True),
        (lambda: well_mixed(2500, 0.99, successors=1), False),
        (lambda: grid(50, 0.6, 0.999), False),
    ],
)
def test_a_curve_on_a_large_table_has_eight_digits(monkeypatch, make, is_quick):
    problem = make()
    table, discount, policies = problem.table, problem.discount, random_policies(problem, 4)
    policies[1, 1::50] = -1
    exact = [policy_values(table, policy, discount)[0] for policy in policies]
    assert_allclose(start_values(table, policies, discount), exact, rtol=1e-8)
    monkeypatch.setattr(policy_evaluation.PolicyEvaluation, "run", general_method := Mock())
    start_values(table, policies[:1], discount)
    assert general_method.called != is_quick


def test_an_illegal_action_ends_the_episode_on_a_large_table_too():
    random, states = np.random.default_rng(0), 2500
    rows = [(state, 0, to, 0.25, 1, False) for state in range(states) for to in random.choice(states, 4)]
    table, policy = problem_of([*rows, (0, 1, 0, 1, 0, False)]).table, np.arange(states) % 99 // 98
    assert start_values(table, policy[None], 0.99)[0] == pytest.approx(
        policy_values(table, policy, 0.99)[0], 1e-8
    )


def test_a_policy_of_the_wrong_length_is_refused():
    with pytest.raises(hs.InputError, match="each of the 9 states"):
        start_values(grid(3, 0, 1).table, np.zeros((1, 8), np.int64), 0.9)


def test_tables_of_every_origin_share_one_compiled_evaluation():
    problem = grid(3, 0.2, 1)
    hs.solve(problem)
    ending_chance(pickle.loads(pickle.dumps(problem.table)), uniform(problem))
    assert len(policy_evaluation._evaluate.signatures) == 1
