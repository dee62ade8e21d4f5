import _thread
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from dynamic_programming.oracles import (
    corridor,
    dense,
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
from headstart.dynamic_programming.policy_values import policy_values
from headstart.problems.labels import Labels
from headstart.progress import Progress


def assert_optimal(problem, solution, share=1e-9):
    """The policy attains the values, and no action beats them."""
    table, values = problem.table, solution.values
    close = share * np.abs(values).max()
    later = table.reward + problem.discount * np.where(table.done, 0, values[table.next_state])
    q = np.bincount(table.pair, table.probability * later, table.legal.size).reshape(problem.shape)
    assert_allclose(solution.q, q, rtol=0, atol=close / 1000)
    assert_allclose(q.max(axis=1), values, rtol=0, atol=close * max(1 - problem.discount, 1e-4))
    attained = policy_values(table, solution.policy, problem.discount)
    assert_allclose(attained, values, rtol=0, atol=min(close, solution.error_bound))


@pytest.mark.parametrize(
    ("name", "options", "discounted", "plain", "within_limit"),
    [
        ("FrozenLake-v1", {}, 0.542026, 0.823529, 0.744190),
        ("FrozenLake8x8-v1", {}, 0.414640, 1, 0.913220),
        ("CliffWalking-v1", {}, -12.247898, -13, -13),
        ("CliffWalkingSlippery-v1", {}, -46.352672, -64.709176, -64.709176),
        ("Taxi-v4", {}, 6.327464, 7.93, 7.93),
        ("Taxi-v4", {"is_rainy": True}, 2.247629, 3.954575, 3.954575),
    ],
)
def test_gymnasium_optima(name, options, discounted, plain, within_limit):
    problem = hs.load_problem(name, discount=1, **options)
    for each, value in (replace(problem, discount=0.99), discounted), (problem, plain):
        assert hs.solve(each).value == pytest.approx(value, abs=1e-6)
        assert_optimal(each, hs.solve(each))
    assert hs.solve(problem, horizon=problem.time_limit).value == pytest.approx(within_limit, abs=1e-6)


@settings(max_examples=150)
@given(small_problems([0, 0.5, 0.99, 0.9999]), st.sampled_from([0, 1e-10, 1e-2]))
def test_discounted_values_match_the_best_of_all_policies(problem, tolerance):
    table, solution = problem.table, hs.solve(problem, tolerance=tolerance)
    best = np.max([dense_values(table, policy, problem.discount) for policy in every_policy(problem)], axis=0)
    close = solution.error_bound + 1e-13 / (1 - problem.discount)
    assert_allclose(solution.values, best, rtol=0, atol=close)
    assert_allclose(
        dense_values(table, solution.policy, problem.discount), solution.values, rtol=0, atol=close
    )
    assert_array_equal(solution.q > -np.inf, problem.legal)
    assert solution.error_bound <= max(tolerance, 1e-9) * np.abs(best).max()


@settings(max_examples=400)
@given(
    st.sampled_from([(-2, -1, 0, 0, 0, 1), (-1, 0, 0), (-3, -1, -1, 1), (0, 0, 0, 0, 0, 1)]).flatmap(
        lambda rewards: small_problems([1], rewards, most_states=4)
    )
)
def test_undiscounted_values_match_the_best_of_all_policies(problem):
    values = np.array([dense_values(problem.table, policy, 1) for policy in every_policy(problem)])
    best = np.where(np.isnan(values), -np.inf, values).max(axis=0)
    if (best == np.inf).any():
        with pytest.raises(hs.InputError, match="gain without limit"):
            hs.solve(problem)
    elif np.isnan(values[:, best == -np.inf]).any():
        with pytest.raises(hs.InputError, match="has no value"):
            hs.solve(problem)
    else:
        solution = hs.solve(problem)
        close = solution.error_bound + 1e-12
        assert close < 1e-8
        assert_allclose(solution.values, best, rtol=0, atol=close)
        assert_allclose(dense_values(problem.table, solution.policy, 1), best, rtol=0, atol=close)
        assert_allclose(solution.q.max(axis=1), best, rtol=0, atol=close)


@pytest.mark.parametrize("discount", [0.95, 1])
@pytest.mark.parametrize(
    "make",
    [
        lambda discount: well_mixed(150, discount, ending=0.01),
        lambda discount: grid(12, 0.4, discount, holes=0.1),
    ],
)
def test_values_match_the_linear_programme(make, discount):
    problem = make(discount)
    transitions, reward = dense(problem.table)
    rows = (discount * transitions - np.eye(problem.n_states)[:, None]).reshape(reward.size, -1)
    least = scipy.optimize.linprog(np.ones(problem.n_states), rows, -reward.ravel(), bounds=(None, None)).x
    assert_allclose(hs.solve(problem).values, least, atol=1e-6)


@pytest.mark.parametrize("tolerance", [0.1, 1e-3, 1e-6])
@pytest.mark.parametrize("make", [lambda: well_mixed(3000, 0.99), lambda: grid(50, 0.6, 0.99)])
def test_the_error_bound_holds_and_meets_the_tolerance(make, tolerance):
    problem = make()
    exact, rough = hs.solve(problem, tolerance=0), hs.solve(problem, tolerance=tolerance)
    assert rough.error_bound <= tolerance * np.abs(exact.values).max()
    close = rough.error_bound + exact.error_bound
    assert_allclose(rough.values, exact.values, rtol=0, atol=close)
    assert_allclose(rough.q, exact.q, rtol=0, atol=close)
    assert_allclose(policy_values(problem.table, rough.policy, 0.99), rough.values, rtol=0, atol=close)


@pytest.mark.parametrize("discount", [0, 0.9, 0.9999, 1])
@pytest.mark.parametrize(
    "make",
    [
        lambda discount: well_mixed(3000, discount, ending=0.001),
        lambda discount: well_mixed(3000, discount, successors=1, ending=0.01 + (discount == 1) / 2),
        lambda discount: well_mixed(3000, discount, ending=0.1, scale=1e99),
        lambda discount: well_mixed(300, discount, ending=0.1, scale=1e-200),
        lambda discount: grid(50, 0.2, discount),
        lambda discount: grid(50, 2 / 3, discount, step=0, prize=1, holes=0.03),
        lambda discount: grid(50, 2 / 3, discount, step=0, prize=1, holes=0.15),
    ],
)
def test_large_tables_are_solved(make, discount):
    problem = make(discount)
    assert_optimal(problem, hs.solve(problem))


@pytest.mark.parametrize(
    ("settings", "value"),
    [
        ({"slip": 0, "discount": 1}, -99_999),
        ({"slip": 0, "discount": 1, "step": 0, "prize": 1}, 1),
        ({"slip": 0, "discount": 0.9999, "step": 0, "prize": 1}, 0.9999**99_998),
        ({"slip": 0.2, "discount": 1}, -(99_999 - 1 / 3) / 0.6),
        ({"slip": 0.2, "discount": 1, "prize": 1e5, "back_door": True}, 1e5 - 49_999 / 0.6),
    ],
)
def test_a_corridor_of_100_000_states(settings, value):
    solution = hs.solve(corridor(100_000, **settings))
    assert solution.value == pytest.approx(value, 1e-9)


@pytest.mark.parametrize("stages", [50, 2000])
def test_a_first_policy_that_all_but_never_ends_is_left_behind(stages):
    """Each stage is five sure steps, or a gamble that looks shorter, but more often goes back."""
    end = 5 * stages
    rows = [(state, 0, min(state + 1, end - 1), 1, -1, state + 1 == end) for state in range(end)]
    for state in range(0, end, 5):
        rows += [(state, 1, min(state + 5, end - 1), 0.3, -1, state + 5 == end)]
        rows += [(state, 1, max(state - 5, 0), 0.7, -1, False)]
    solution = hs.solve(problem_of(rows, discount=1))
    assert solution.value == pytest.approx(-(end - 5) - 1 / 0.3)


def test_the_policy_finds_a_prize_that_the_discount_all_but_hides():
    problem = grid(60, 0.1, 0.7, step=0, prize=1)
    solution = hs.solve(problem)
    assert 0 < solution.value < 1e-18
    assert policy_values(grid(60, 0.1, 1).table, solution.policy, 1.0)[0] > -140


def test_a_long_walk_that_may_end_in_a_trap_is_a_dead_end():
    place = np.arange(50_000)
    walk = np.stack([np.where(place, place - 1, 0), np.where(place, place + 1, 0).clip(max=place[-1])], 1)
    to = np.stack([walk, np.stack([place, place], 1)], 1)
    done = (to == place[-1]) & (np.arange(2) == 0)[:, None]
    solution = hs.solve(problem_from(to, 0.5, -1.0, done, 1, start=100))
    assert (solution.values == -np.inf).all()
    assert (solution.policy >= 0).all()


@settings(max_examples=60)
@given(small_problems([0.5, 1]), st.sampled_from([1, 2, 7, 150]))
def test_a_horizon_matches_backward_induction(problem, horizon):
    solution, (transitions, reward) = hs.solve(problem, horizon=horizon), dense(problem.table)
    best = attained = np.zeros(problem.n_states)
    for policy in solution.schedule()[::-1]:
        q = np.where(problem.legal, reward + problem.discount * transitions @ best, -np.inf)
        best = q.max(axis=1)
        attained = (reward + problem.discount * transitions @ attained)[np.arange(len(best)), policy]
    close = solution.error_bound + 1e-14 * horizon
    assert_allclose(solution.q, q, rtol=0, atol=close)
    assert_allclose([solution.values, attained], [best, best], rtol=0, atol=close)
    assert_array_equal(solution.policy, solution.schedule()[0])


def test_a_schedule_of_many_steps_is_filled_in_parts():
    problem = grid(40, 0.3, 1)
    schedule = hs.solve(problem, horizon=1200).schedule()
    for left in 1, 60, 700, 1200:
        assert_array_equal(schedule[-left], hs.solve(problem, horizon=left).policy)


def test_a_huge_horizon_stops_once_the_values_do():
    solution = hs.solve(hs.load_problem("FrozenLake-v1", discount=1), horizon=10**12)
    assert solution.value == pytest.approx(14 / 17)
    with pytest.raises(hs.InputError, match="too large"):
        solution.schedule()


def test_the_time_limit_is_not_an_ending():
    assert hs.solve(problem_of([(0, 0, 0, 1, 1, False)], time_limit=5)).value == pytest.approx(10)


@pytest.mark.parametrize("options", [{}, {"horizon": 3}])
@pytest.mark.parametrize("discount", [0.5, 1])
def test_missing_pairs_and_labels(discount, options):
    problem = problem_of([(0, 1, 1, 1, -2, False), (1, 0, 2, 1, -4, False)], discount=discount)
    labels = Labels("state", pd.Index(["NA", "007", "end"])), Labels("action", pd.Index(["rest", "go"]))
    solution = hs.solve(replace(problem, observations=labels[0], actions=labels[1]), **options)
    value = -2 - 4 * discount
    assert_array_equal(solution.policy, np.array([1, 0, -1]), strict=True)
    assert_array_equal(solution.q, [[-np.inf, value], [-4, -np.inf], [-np.inf, -np.inf]])
    assert solution.to_frame().to_dict("list") == {
        "state": ["NA", "007"],
        "action": ["go", "rest"],
        "value": [value, -4],
    }
    assert f"value {value:g} ±" in repr(solution)


@pytest.mark.parametrize(
    "options", [{"horizon": 0}, {"horizon": 2.5}, {"horizon": "9"}, {"tolerance": -1}, {"tolerance": np.nan}]
)
def test_bad_options_are_named(options):
    with pytest.raises(hs.InputError, match=next(iter(options))):
        hs.solve(grid(2, 0, 1), **options)


def test_what_cannot_be_solved_is_refused():
    with pytest.raises(hs.InputError, match="no transition table"):
        hs.solve(hs.load_problem("Taxi-v4", fickle_passenger=True))
    with pytest.raises(hs.InputError, match="load_problem"):
        hs.solve("Taxi-v4")
    with pytest.raises(hs.InputError, match="horizon"):
        hs.solve(grid(2, 0, 1)).schedule()


@pytest.mark.parametrize("options", [{}, {"horizon": 10**9}])
def test_an_interrupt_reaches_the_caller_from_inside_a_kernel(monkeypatch, options):
    def interrupt_at_a_check(_progress, amount):
        if amount < 1e-3:  # rounds of policy iteration report more than this
            _thread.interrupt_main()

    monkeypatch.setattr(Progress, "advance", interrupt_at_a_check)
    with pytest.raises(KeyboardInterrupt):
        hs.solve(grid(120, 0.6, 1), **options)
