from dataclasses import replace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import problem_of, random_problem

import headstart as hs
from headstart.problems.labels import Labels

FEATURES = pd.DataFrame({"kind": list("aabbab"), "x": [0, 1, 1, 4, 4, 2], "y": [5, 5, 7, 7, 5, 6]})
PROBLEM = replace(random_problem(0), observations=Labels("state", pd.RangeIndex(6), FEATURES))
KIND, POINT = FEATURES["kind"].to_numpy(), FEATURES[["x", "y"]].to_numpy()


def nearness(one, other):
    return max(0.0, 1 - abs(one - other) / 2)


# Each similarity, and the same written out.
SIMILARITIES = [
    (None, lambda one, other: one == other),
    (hs.Hamming(), lambda one, other: (FEATURES.iloc[one] == FEATURES.iloc[other]).mean()),
    (hs.Hamming(within="kind"), lambda i, j: (KIND[i] == KIND[j]) * (POINT[i] == POINT[j]).mean()),
    (
        hs.Gaussian(0.5, within=["kind"]),
        lambda i, j: (KIND[i] == KIND[j]) * np.exp(-(((POINT[i] - POINT[j]) / [4, 2]) ** 2).sum() / 0.5),
    ),
    (nearness, nearness),
]
ROWS = st.lists(
    st.tuples(st.integers(0, 5), st.integers(0, 2), st.sampled_from([0, 0.1, 0.7, -0.3, 25])),
    min_size=1,
    max_size=40,
)


def cases_of(rows, **settings):
    return hs.Cases.from_log(pd.DataFrame(rows, columns=["state", "action", "reward"]), PROBLEM, **settings)


def equation_3(rows, similarity):
    weights, totals = np.zeros((2, 6, 3))
    for other, action, utility in rows:
        for state in range(6):
            weights[state, action] += similarity(state, other)
            totals[state, action] += similarity(state, other) * utility
    return totals / np.where(weights > 0, weights, np.nan)


@pytest.mark.parametrize(("similarity", "written_out"), SIMILARITIES)
@given(rows=ROWS, memory=st.integers(1, 15))
def test_values_are_equation_3_over_the_latest_cases(similarity, written_out, rows, memory):
    cases = cases_of(rows, similarity=similarity, memory=memory)
    assert cases.records.tolist() == rows[-memory:]
    assert cases.values == pytest.approx(equation_3(rows[-memory:], written_out), nan_ok=True, abs=1e-12)
    sums = cases.chances.sum(axis=1)
    assert (cases.chances >= 0).all() and (np.isclose(sums, 1) | (sums == 0)).all()


def test_chances_are_equation_8_and_the_best_is_preferred():
    cases = cases_of([(0, 0, 1), (0, 1, 3), (1, 0, 0), (2, 0, 0.3), (2, 1, 0.1), (2, 1, 0.5)])
    assert cases.chances[:4] == pytest.approx(np.array([[0.25, 0.75, 0], [0] * 3, [0.5, 0.5, 0], [0] * 3]))
    assert cases.preference[:4].tolist() == [[0, 1, 0], [0, 0, 0], [0.5, 0.5, 0], [0, 0, 0]]


def test_negative_utilities_are_measured_from_the_lowest():
    cases = cases_of([(0, 0, -1), (0, 1, -7), (1, 2, -10), (2, 0, -9)])
    assert cases.chances[:3].tolist() == [[0.75, 0.25, 0], [0, 0, 0], [1, 0, 0]]


def test_forgotten_cases_leave_no_trace():
    assert not cases_of([(0, 0, 0.1), (0, 0, 0.2), *[(0, 0, 0)] * 5], memory=5).chances.any()
    assert cases_of([(0, 0, 1e30), *[(0, 0, 1)] * 5], memory=3).values[0, 0] == 1


def test_by_default_no_given_case_is_forgotten():
    cases = cases_of([(0, 0, 1), *[(1, 1, 2)] * 20_000])
    assert hs.learn(PROBLEM, hs.CaseBased(), advice=cases, steps=0).q[0, 0] == 1
    assert len(hs.Cases.from_play(PROBLEM, 20_001).records) == 20_001


def test_the_utility_may_be_a_function_of_the_reward():
    assert cases_of([(0, 0, -2), (0, 0, 3)], utility=lambda reward: reward**2).values[0, 0] == 6.5


def test_returns_follow_each_episode_of_a_file_however_its_rows_are_mixed(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("episode,step,state,action,reward\na,1,1,0,10\nb,0,2,0,5\na,0,0,0,1\nb,1,3,0,-5\n")
    cases = hs.Cases.from_log(path, PROBLEM, utility="return")
    assert cases.values[:4, 0] == pytest.approx([1 + 0.8 * 10, 10, 5 - 0.8 * 5, -5])
    assert cases.name == "log.csv"


def test_play_fills_the_memory_with_what_happened():
    cases = hs.Cases.from_play(PROBLEM, 500, similarity=hs.Hamming(), memory=64, seed=3)
    rewards = PROBLEM.table.reward[PROBLEM.table.offsets[:-1]].reshape(6, 3)
    assert len(cases.records) == 64
    assert np.array_equal(cases.records["utility"], rewards[cases.records["state"], cases.records["action"]])
    assert cases.values == pytest.approx(equation_3(cases.records.tolist(), SIMILARITIES[1][1]), nan_ok=True)


def test_alone_it_leaves_what_disappoints_and_keeps_what_is_good_enough():
    arms = problem_of([(0, action, 0, 1, reward, True) for action, reward in enumerate([-1, 1, 2])])
    settled = {int(hs.learn(arms, hs.CaseBased(), steps=50, seed=seed).policy[0]) for seed in range(20)}
    assert settled == {1, 2}
    ambitious = hs.CaseBased(utility=lambda reward: reward - 1.5)
    assert {int(hs.learn(arms, ambitious, steps=50, seed=seed).policy[0]) for seed in range(20)} == {2}


def test_alone_it_keeps_to_legal_actions_and_starts_from_advised_cases():
    gaps = problem_of([(0, 1, 0, 1, -1, True), (0, 3, 0, 1, -2, True)])
    assert hs.learn(gaps, hs.CaseBased(), steps=50).q[0].tolist() == [-np.inf, -1, -np.inf, -2]
    cases = cases_of([(0, 2, 4), (1, 1, 3)])
    assert np.array_equal(
        hs.learn(PROBLEM, hs.CaseBased(), advice=cases, steps=0).q, np.nan_to_num(cases.values)
    )


def test_cases_are_gathered_on_a_live_environment():
    live = hs.load_problem(gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda _: 2))
    assert live.table is None
    assert set(hs.Cases.from_play(live, 100).records["utility"]) == {2}


def test_any_learner_follows_cases():
    run = hs.learn(PROBLEM, hs.Sarsa(), advice=cases_of([(state, 2, 1) for state in range(6)]), steps=0)
    assert (run.policy == 2).all()


def test_updated_cases_steer_the_learner_and_leave_the_advice_alone():
    arms = problem_of([(0, action, 0, 1, action == 3, True) for action in range(8)])
    empty = hs.Cases.from_play(arms, 0)
    kinds = {"fixed": hs.FadingPreference(1e9), "updated": hs.CasePreference(1e9)}
    aimless = {name: hs.Arm(hs.QLearning(0, 1, guidance=kind), empty) for name, kind in kinds.items()}
    results = hs.study(arms, aimless, steps=1000, seeds=4)
    assert (results.runs("fixed").score[:, -1] < 200).all()
    assert (results.runs("updated").score[:, -1] > 950).all()
    assert (results.runs("updated").value[:, -1] == 1).all()
    assert len(empty.records) == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"similarity": "hamming"}, "similarity must be"),
        ({"similarity": hs.Hamming}, "similarity must be"),
        ({"similarity": hs.Hamming("knid")}, "nearest is 'kind'"),
        ({"similarity": hs.Gaussian()}, "'kind' has others"),
        ({"similarity": lambda one, other: 2}, "similarity of 0 and 0 must be at most 1"),
        ({"utility": lambda reward: None}, "utility of the reward 1 must be a finite number"),
        ({"utility": "money"}, "utility must be"),
        ({"utility": "return"}, "episode"),
        ({"memory": 0}, "memory must be from 1"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(hs.InputError, match=message):
        cases_of([(0, 0, 1)], **settings)


def test_cases_that_do_not_fit_are_refused():
    cases = cases_of([(5, 2, 1)])
    with pytest.raises(hs.InputError, match="reward"):
        hs.Cases.from_log(pd.DataFrame({"state": [0], "action": [0]}), PROBLEM)
    with pytest.raises(hs.InputError, match="another problem"):
        hs.learn(random_problem(0, states=3), hs.CaseBased(), advice=replace(cases, preference=None))
    with pytest.raises(hs.InputError, match="the utility of these cases is 'reward'"):
        hs.learn(PROBLEM, hs.CaseBased(utility="return"), advice=cases)
    with pytest.raises(hs.InputError, match="give one Cases"):
        hs.learn(PROBLEM, hs.QLearning(guidance=hs.CasePreference()), advice={0: 1})
