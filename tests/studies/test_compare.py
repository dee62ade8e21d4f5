import json

import numpy as np
import pandas as pd
import pytest
from tables import problem_of, random_problem

import headstart as hs
from headstart.studies.comparing.measures import (
    Measure,
    mean_heights,
    shares_of_time_ahead,
    steps_to_reach,
    verdict_from,
)
from headstart.studies.runs import Runs


@pytest.fixture(scope="module")
def lake():
    return hs.load_problem("FrozenLake-v1")


@pytest.fixture(scope="module")
def helped(lake):
    return hs.compare(lake, hs.solve(lake).policy, learner=hs.QLearning(), steps=20_000, seeds=10)


def test_right_advice_helps(helped):
    assert helped.verdict == "helps"
    assert helped.advice_alone.mean == helped.head_start.guided.mean == pytest.approx(0.542026, abs=1e-6)
    assert helped.steps_to_target.guided.mean == 0
    assert helped.missed_target["without advice"] > helped.missed_target["guided"] == 0
    assert (helped.gain.value, helped.gain.interval) == (0, (0, 0))
    assert str(helped).startswith("Your advice earns 0.74")
    assert "The advice helps learning" in str(helped)


def test_the_worst_advice_hurts_and_silence_changes_nothing(lake):
    settings = {"learner": hs.QLearning(), "steps": 30_000, "seeds": 30}
    assert hs.compare(lake, hs.solve(lake).q.argmin(axis=1), **settings).verdict == "hurts"
    silent = hs.compare(lake, np.full(16, -1), **settings)
    assert (silent.verdict, silent.area.difference) == ("no clear difference", (0, 0, 0))


@pytest.mark.parametrize("seeds", [5, 30])
def test_arms_that_differ_only_in_seeds_seldom_get_a_verdict(lake, seeds):
    trials = 600
    arms = {"plain": hs.Arm(hs.QLearning())}
    runs = hs.study(lake, arms, steps=3000, seeds=trials * 2 * seeds, checkpoints=4).runs("plain")
    arms = [Runs.gathered([runs], runs.seed[half::2]) for half in (0, 1)]
    shares = np.stack(
        [shares_of_time_ahead(*each, 0.5, 3000).reshape(trials, seeds) for each in (arms, arms[::-1])], 1
    )
    false_verdicts = sum(verdict_from(Measure.of(*pair)) != "no clear difference" for pair in shares)
    assert 0 < false_verdicts <= 0.05 * trials + 2 * np.sqrt(0.05 * 0.95 * trials)


def test_the_area_is_a_mean_over_steps():
    steps, values = np.array([[0, 10, 40]]), np.array([[0.0, 1.0, 4.0]])
    assert mean_heights(steps, values, 40) == pytest.approx([2])
    assert mean_heights(steps, values, 20) == pytest.approx([1])


def test_runs_that_never_reach_the_target_are_counted():
    steps = np.tile([0, 10, 20, 30, 40], (4, 1))
    values = np.array([[0, 1, 1, 1, 0], [0, 1, 0, 1, 1], [0, 1, 0, 0, 0], [1, 1, 1, 1, 1.0]])
    taken, missed = steps_to_reach(steps, values, 1)
    assert (taken.tolist(), missed) == ([10, 30, 40, 0], 1)


def test_state_values_alone_are_followed_one_step_ahead():
    problem = random_problem(0)
    best = hs.solve(problem)
    result = hs.compare(problem, hs.Advice(potential=best.values), learner="sarsa", steps=100, seeds=2)
    assert result.advice_alone.mean == pytest.approx(best.value)


def test_the_number_of_workers_changes_nothing(lake, helped):
    alone = hs.compare(lake, hs.solve(lake).policy, learner=hs.QLearning(), steps=20_000, seeds=10, workers=1)
    assert alone.to_dict() == helped.to_dict()


def test_episodes_can_be_the_budget():
    problem = problem_of([(0, 0, 0, 1, 1, True), (0, 1, 0, 1, 0, False)], time_limit=9)
    result = hs.compare(problem, [0], learner="q-learning", episodes=20, seeds=20)
    assert (result.run.episodes, result.steps, result.head_start.guided.mean) == (20, 20, 1)


def test_endless_episodes_get_no_plain_return():
    result = hs.compare(problem_of([(0, 0, 0, 1, 1, False)]), [0], learner="q-learning", steps=10, seeds=2)
    assert str(result).startswith("Your advice earns 10 at discount 0.9.")
    assert np.isnan(result.gain.episode_return)


def test_saving_never_overwrites(helped, lake, tmp_path):
    helped.save(tmp_path)
    assert json.loads((tmp_path / "comparison.json").read_text())["verdict"] == "helps"
    assert pd.read_csv(tmp_path / "curves.csv").columns.tolist() == ["arm", "seed", "step", "value"]
    saved = hs.load_advice(tmp_path / "policy.csv", lake)
    assert hs.evaluate(lake, saved).value == pytest.approx(helped.evaluation.value)
    with pytest.raises(hs.InputError, match="already holds files"):
        helped.save(tmp_path)


def test_one_seed_is_no_comparison(lake):
    with pytest.raises(hs.InputError, match="at least 2 seeds"):
        hs.compare(lake, np.full(16, -1), seeds=1)


def test_sub_agents_steps_do_not_count_against_a_budget_of_episodes(lake):
    learner = hs.QLearning(guidance=hs.Ensemble([hs.QLearning()] * 2))
    assert hs.compare(lake, {0: 1}, learner=learner, episodes=2, seeds=2).steps >= 3
