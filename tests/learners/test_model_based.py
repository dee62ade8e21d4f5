import statistics
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import problem_of, random_problem

import headstart as hs
from headstart.jit.batching import per_run_arrays, rows_of
from headstart.training.batch import Batch


def river(length=6, small=5.0, large=10_000.0):
    """A small reward at hand, and a large one at the end of an uncertain swim."""
    rows = []
    for state in range(length):
        back, on = max(state - 1, 0), min(state + 1, length - 1)
        rows += [(state, 0, back, 1, small * (state == 0), False)]
        rows += [(state, 1, on, 0.3, large * (state == length - 1), False)]
        rows += [(state, 1, state, 0.6, 0, False), (state, 1, back, 0.1, 0, False)]
    return problem_of(rows, discount=0.95)


def with_rewards(problem, change):
    return replace(problem, dynamics=replace(problem.table, reward=change(problem.table.reward)))


def endless(seed):
    problem = random_problem(seed, states=12, actions=4)
    return replace(problem, dynamics=replace(problem.table, done=np.zeros_like(problem.table.done)))


def shortfall(problem, policy):
    return hs.solve(problem).value - hs.evaluate(problem, policy).value


def steps_to_reach(problem, value, advice=None, seeds=range(5)):
    """The geometric mean of the step from which the policy stays that good."""
    marks = np.unique(np.geomspace(20, 40_000, 45).astype(int))
    steps = []
    for seed in seeds:
        curve = hs.learn(problem, advice=advice, steps=40_000, checkpoints=marks, seed=seed).curve
        assert curve.value.iloc[-1] >= value
        steps.append(np.max(curve.step[curve.value < value].to_numpy(), initial=20))
    return statistics.geometric_mean(steps)


@pytest.fixture(scope="module")
def taxi():
    return hs.load_problem("Taxi-v4", discount=0.95)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_values_converge_to_the_solvers(seed):
    problem = random_problem(seed)
    run, solution = hs.learn(problem, steps=40_000, seed=seed, checkpoints=1), hs.solve(problem)
    assert shortfall(problem, run.policy) < 0.05
    assert run.q[0].max() == pytest.approx(solution.value, abs=0.15)


def test_a_deterministic_problem_takes_about_two_tries_a_pair(taxi):
    run = hs.learn(taxi, steps=5000, checkpoints=1)
    assert shortfall(taxi, run.policy) < 1e-9


def test_a_time_limit_is_not_an_ending():
    problem = problem_of([(0, 0, 0, 1, 1, False)], time_limit=5)
    assert hs.learn(problem, steps=200).q[0, 0] == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize("steps", [300, 3000, 30_000])
def test_no_value_leaks_past_the_goal(steps):
    lake = hs.load_problem("FrozenLake-v1", discount=1)
    assert hs.learn(lake, steps=steps, checkpoints=1).q.max() <= 1 + 1e-9


@pytest.mark.parametrize("name", ["CliffWalking-v1", "Taxi-v4"])
def test_discount_one(name):
    problem = hs.load_problem(name, discount=1)
    assert shortfall(problem, hs.learn(problem, steps=8000, checkpoints=1).policy) < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_advice_that_goes_in_circles_is_overruled_without_a_discount(seed):
    problem, random = hs.load_problem("Taxi-v4", discount=1), np.random.default_rng(seed)
    advice = np.where(random.random(500) < 0.2, random.integers(6, size=500), hs.solve(problem).policy)
    run = hs.learn(problem, advice=advice, steps=20_000, seed=seed, checkpoints=1)
    assert shortfall(problem, run.policy) < 0.5


def test_discount_zero():
    problem = random_problem(1, discount=0)
    assert shortfall(problem, hs.learn(problem, steps=500, checkpoints=1).policy) == pytest.approx(0)


@pytest.mark.parametrize("advice", [None, np.zeros(6, int)], ids=["alone", "told to stay"])
@pytest.mark.parametrize("seed", range(5))
def test_a_small_reward_at_hand_does_not_hide_a_large_one(seed, advice):
    assert hs.learn(river(), advice=advice, steps=10_000, seed=seed, checkpoints=1).policy.all()


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_the_scale_of_rewards_changes_nothing(scale):
    problem = endless(0)
    plain, scaled = (
        hs.learn(each, steps=3000) for each in (problem, with_rewards(problem, lambda r: r * scale))
    )
    np.testing.assert_array_equal(scaled.history.policies, plain.history.policies)
    np.testing.assert_allclose(scaled.q, plain.q * scale)


@pytest.mark.parametrize("shift", [-1000, 1000])
def test_shifting_rewards_changes_little_where_nothing_ends(shift):
    problem = river(large=100)
    for seed in range(5):
        shifted = with_rewards(problem, lambda reward: reward + shift)
        assert hs.learn(shifted, steps=10_000, seed=seed, checkpoints=1).policy.all()


def test_looking_and_batching_change_nothing(taxi):
    advice = (hs.load_advice(np.arange(500) % 6, taxi),)
    evaluated = hs.learn(taxi, advice=advice[0], steps=3000, seed=1, checkpoints=50)
    together = Batch(taxi, hs.ModelBased(), advice, [0, 1, 2])
    together.train("steps", 3000)
    np.testing.assert_array_equal(together.q()[1], evaluated.q)
    np.testing.assert_array_equal(together.policies()[1], evaluated.policy)


def test_silent_advice_changes_nothing(taxi):
    silent = hs.learn(taxi, advice=np.full(500, -1), steps=2000)
    np.testing.assert_array_equal(silent.q, hs.learn(taxi, steps=2000).q)


def test_illegal_actions_are_never_recommended_even_if_advised():
    problem = problem_of([(0, 1, 1, 1, -1, False), (1, 0, 0, 1, -1, False), (1, 2, 1, 1, -2, True)])
    advice = hs.Advice(preference=1.0 * ~problem.legal)
    for policy in hs.learn(problem, advice=advice, steps=40, checkpoints=40).history.policies[0]:
        assert problem.legal[[0, 1], policy].all()


@pytest.mark.parametrize("name", ["Taxi-v4", "CliffWalking-v1", "FrozenLake8x8-v1", "maze", "river"])
def test_right_advice_does_not_collapse(name):
    problem = river() if name == "river" else hs.load_problem(name)
    solution, aimless = hs.solve(problem), hs.evaluate(problem, np.full(problem.n_states, -1)).value
    runs = [hs.learn(problem, advice=solution.policy, steps=6000, checkpoints=40, seed=n) for n in range(5)]
    shares = (np.array([run.curve.value for run in runs]) - aimless) / (solution.value - aimless)
    assert np.median(shares, axis=0).min() > 0.9


def test_the_worst_advice_is_soon_replaced():
    problem = hs.load_problem("CliffWalkingSlippery-v1", discount=0.97, time_limit=200)
    solution = hs.solve(problem)
    aimless = hs.evaluate(problem, np.full(problem.n_states, -1)).value
    goal = aimless + 0.9 * (solution.value - aimless)
    assert steps_to_reach(problem, goal, solution.q.argmin(axis=1)) < 4000


@pytest.mark.parametrize("seed", range(3))
def test_it_recovers_from_a_route_that_is_second_best(seed):
    maze = hs.load_problem("maze")
    run = hs.learn(maze, advice="RRDDRRRURURRDDLDLLDLDDLLDDRRRURRRD", steps=2000, seed=seed)
    assert run.curve.value.iloc[-1] == pytest.approx(0.0737658, abs=1e-6)


def test_sources_that_conflict_are_told_apart(taxi):
    solution = hs.solve(taxi)
    sources = [solution.q.argmin(axis=1), hs.Advice(q=solution.q), hs.Advice(potential=solution.values)]
    run = hs.learn(taxi, advice=sources, steps=6000, checkpoints=1)
    worst, by_q, by_potential = hs.audit(run).trust.trust
    assert worst < 0.05 and by_q > 0.95 and by_potential > 0.95
    assert shortfall(taxi, run.policy) < 1e-9


def test_a_log_is_experience_to_start_from():
    problem, random = random_problem(3), np.random.default_rng(0)
    table = problem.table
    rows = random.choice(len(table.reward), 30_000, p=table.probability / table.probability.sum())
    state, action = np.divmod(table.pair[rows], problem.n_actions)
    log = pd.DataFrame({"state": state, "action": action, "reward": table.reward[rows]})
    log = log.assign(next_state=table.next_state[rows], done=table.done[rows])
    run = hs.learn(problem, advice=log, steps=0)
    np.testing.assert_allclose(run.q, hs.solve(problem).q, atol=0.1)


def test_memory_follows_the_states_met_and_a_long_chain_is_solved():
    length = 100_000
    cells = np.arange(length)
    on = np.c_[cells, cells % 2, np.minimum(cells + 1, length - 1), np.ones(length), cells == length - 1]
    stay = np.c_[cells, 1 - cells % 2, cells, np.ones(length), np.zeros(length)]
    problem = problem_of(np.r_[np.c_[on, cells == length - 1], np.c_[stay, np.zeros(length)]], discount=1)
    short = hs.learn(problem, steps=1000, checkpoints=1).batch.agents
    assert sum(rows.nbytes for _, rows in per_run_arrays(short)) < 1_000_000
    assert shortfall(problem, hs.learn(problem, steps=400_000, checkpoints=1).policy) == pytest.approx(0)


def test_it_learns_how_random_a_problem_is(taxi):
    def pseudo_count_and_repeats(problem):
        totals = rows_of(hs.learn(problem, steps=8000, checkpoints=1).batch.agents.inner.model.totals)[0]
        return totals["pseudo_count"], totals["second_differed"] / totals["second_visits"]

    assert pseudo_count_and_repeats(taxi) == (0, 0)
    pseudo_count, differed = pseudo_count_and_repeats(hs.load_problem("FrozenLake8x8-v1"))
    assert pseudo_count >= 13 and differed == pytest.approx(2 / 3, abs=0.1)


def test_potentials_lead_the_way_across_a_large_field():
    cells = np.full((60, 60), ".")
    cells[20, 20], cells[40, 40] = "S", "G"
    field = hs.load_problem("\n".join(map("".join, cells)))
    solution = hs.solve(field)
    guided, alone = (
        steps_to_reach(field, solution.value - 1, advice, range(3))
        for advice in (hs.Advice(potential=solution.values), None)
    )
    assert guided < alone / 4
