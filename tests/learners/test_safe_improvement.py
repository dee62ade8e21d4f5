"""The wrapper, run as plain Python around scripted policies, so that its statistics are tested alone."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_parts import first_run, plain

from headstart.engine.contracts import Transition
from headstart.learners.safe_improvement.agent import safe_agent
from headstart.learners.safe_improvement.contest import EXPOSURE, new_contest
from headstart.learners.safe_improvement.evidence import (
    ADVICE,
    CHALLENGER,
    DISCOUNTED,
    EXPLORER,
    INCUMBENT,
    no_evidence,
)
from headstart.learners.safe_improvement.moments import MOMENTS, add, with_pseudo_observation

KEY = np.uint64(0)


class Scripted:
    """A learner whose policies are constant actions: 0 is the advice, 1 explores, and it learns `learnt`."""

    def __init__(self, learnt=lambda steps: 2):
        self.learnt, self.steps, self.actions = learnt, 0, {ADVICE: 0}

    def learn(self, transition, key):
        self.steps += 1

    def freeze_challenger(self, rival, key):
        self.actions[CHALLENGER] = self.learnt(self.steps)
        return self.actions[CHALLENGER] != self.actions[rival]

    def worst_simulated_trial(self):
        return -math.inf

    def promote_challenger(self):
        self.actions[INCUMBENT] = self.actions[CHALLENGER]

    def action_of(self, policy, state, key):
        return self.actions[policy]

    def policy(self, state, key):
        return self.learnt(self.steps)

    def act(self, state, key):
        return 1

    def value_range(self):
        return 0.0, 0.0

    begin = is_advised = wants_to_explore = is_like_a_start = lambda *_: True


def play(
    step, steps, *, inner=None, discount=1.0, time_limit=20, max_loss=None, overrule=lambda action: action
):
    """`step(action, time)` gives a reward and whether the episode ends. Returns a row for each step."""
    problem = SimpleNamespace(time_limit=time_limit)
    setup = SimpleNamespace(runs=1, problem=problem, has_advice_on_actions=True)
    agent, time, rows = first_run(safe_agent(inner or Scripted(), setup, discount, max_loss)), 0, []
    for _ in range(steps):
        if not time:
            agent.begin(0)
        action = overrule(agent.act(0, KEY))
        reward, terminated = step(action, time)
        truncated = time + 1 == time_limit and not terminated
        agent.learn(Transition(0, action, reward, 0, terminated, truncated), KEY)
        time = 0 if terminated or truncated else time + 1
        rows.append((action, reward, not time, agent.policy(0, KEY)))
    return np.rec.fromrecords(rows, names="action,reward,ended,returned")


def paying(*means, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    return lambda action, time: (means[action] + noise * random.normal(), False)


def sample_of(values, weights):
    sample = plain(np.zeros(1, MOMENTS)[0])
    for value, weight in zip(values, weights, strict=True):
        add(sample, value, weight)
    return sample


@given(st.lists(st.floats(-100, 100), min_size=1), st.floats(-100, 100), st.floats(0.1, 2))
def test_a_pseudo_observation_is_one_more_weighted_value(values, extra, weight):
    weights = [1.0] * len(values)
    mean, variance = with_pseudo_observation(sample_of(values, weights), extra, weight)
    values, weights = np.array([*values, extra]), [*weights, weight]
    assert mean == pytest.approx(np.average(values, weights=weights), abs=1e-9)
    assert variance == pytest.approx(
        np.average((values - mean) ** 2, weights=weights) / sum(weights), abs=1e-7
    )


def evidence_of(trials, discount=0.5, time_limit=2, terminated=False):
    evidence = first_run(no_evidence(1, discount, time_limit))
    for policy, rewards in trials:
        evidence.begin()
        for at, reward in enumerate(rewards, 1):
            transition = Transition(0, 0, reward, 0, terminated and at == len(rewards), False)
            evidence.observe(transition, (0.0, 0.0))
            evidence.extend(policy, transition)
        evidence.end(policy, not terminated)
    return evidence


def test_the_extreme_cases_take_in_what_exploring_met():
    evidence = evidence_of([(ADVICE, [2, 2]), (CHALLENGER, [4, 4]), (EXPLORER, [-50, 30])])
    assert evidence.worst_case(CHALLENGER) == 6 + (-50 - 4)
    assert evidence.best_case() == 3 + (30 - 2)


def test_an_episode_may_end_at_once_or_never():
    alive = evidence_of([(CHALLENGER, [1] * 9)], 1, 100, terminated=True)
    assert alive.worst_case(CHALLENGER) == 1
    costly = evidence_of([(CHALLENGER, [-1] * 9), (EXPLORER, [-1] * 100)], 1, 100, terminated=True)
    assert costly.worst_case(CHALLENGER) == -100


@pytest.mark.parametrize(
    ("simulated", "disaster", "worst"), [(7, 1, 7), (20, 1, 9), (-5, 1, 1), (7, -3, 9 - 3 - 1)]
)
def test_a_model_rules_out_an_early_end_but_not_the_least_reward(simulated, disaster, worst):
    evidence = evidence_of([(CHALLENGER, [1] * 9), (EXPLORER, [disaster])], 1, 100, terminated=True)
    evidence.worst_simulated[CHALLENGER] = simulated
    assert evidence.worst_case(CHALLENGER) == worst


def test_a_cut_trial_goes_on_at_its_mean_reward():
    assert (
        evidence_of([(ADVICE, [3, 1])], 0.5, math.inf).returns[ADVICE, DISCOUNTED].mean == 3 + 0.5 + 2 * 0.5
    )


@pytest.mark.parametrize(("discount", "time_limit"), [(1, 20), (0.9, 100), (0.9, None), (0, 5), (1, None)])
def test_a_clearly_better_policy_is_returned_soon_after_the_exposure(discount, time_limit):
    soon = 12_000 if (discount, time_limit) == (1, None) else 2000
    run = play(paying(-2, -3, -1, noise=0.1), soon, discount=discount, time_limit=time_limit)
    assert not run.returned[:EXPOSURE].any() and run.returned[-1] == 2


def test_a_slightly_worse_policy_is_seldom_returned():
    returned = [play(paying(0, -1, -0.1, noise=1, seed=seed), 2500).returned > 0 for seed in range(100)]
    assert np.mean(returned, axis=0).max() <= 0.05


def test_a_disaster_that_only_exploring_met_holds_a_challenger_back():
    def step(action, time):
        return (0, -1000 * (time == 0), 1)[action], False

    assert not play(step, 2500).returned.any()


def test_the_advice_comes_back_when_later_evidence_demands_it():
    inner = Scripted()
    run = play(lambda action, time: (-1e5 if inner.steps == 2000 else action, False), 2100, inner=inner)
    assert run.returned[1999] == 2 and not run.returned[2000:].any()


def test_the_best_so_far_is_kept_when_the_learner_gets_worse():
    run = play(paying(0, 0, 5, 3, noise=0.5), 4000, inner=Scripted(lambda steps: 2 if steps < 1500 else 3))
    assert (run.action == 3).any() and (run.returned[1500:] == 2).all()


def test_a_learner_that_keeps_winning_is_trusted_with_its_latest_policy():
    def newest(steps):
        return 2 + steps // 10

    run = play(lambda action, time: (action, False), 6000, inner=Scripted(newest))
    assert run.returned[3000:].tolist() == [newest(steps) for steps in range(3001, 6001)]
    assert np.mean(run.action[3000:] != 1) < 0.2


def test_a_challenger_inherits_trials_at_the_ratio_of_the_steps():
    evidence = evidence_of([(CHALLENGER, [4, 4])] * 10)
    contest = first_run(new_contest(1, no_evidence(1, 0.5, 2)))._replace(evidence=evidence)
    contest.status.frozen_at = 15
    contest.enter(True, -math.inf)
    assert (evidence.trials(CHALLENGER), contest.status.trials) == (10 * 15 / 20, 0)


def test_where_nothing_ends_the_steps_that_the_discount_hides_count_as_evidence():
    random = np.random.default_rng(0)
    trials = [(who, 0.5 * (who == CHALLENGER) + random.normal(size=50)) for who in (ADVICE, CHALLENGER) * 20]
    evidence = evidence_of(trials, 0.5, 50)
    assert evidence.lead_over_advice(CHALLENGER) > 6  # in theory 11; and 2.7 by discounted returns alone


def test_an_episode_that_the_user_overruled_is_no_evidence():
    run = play(paying(0, 0, -1, 9), 3000, overrule=lambda action: 3 if action == 2 else action)
    assert (run.action == 3).any() and not run.returned.any()


@pytest.mark.parametrize("time_limit", [20, None])
@pytest.mark.parametrize("level", [10, -10])
def test_max_loss_holds_at_every_step_and_the_agent_gets_ahead(level, time_limit):
    step = paying(level, level - 20, level + 3, noise=0.1)
    run = play(step, 12_000, discount=0.9, time_limit=time_limit, max_loss=0.05)
    lead = run.reward.cumsum() / np.arange(1, len(run) + 1) - level
    assert lead.min() > -0.5 and lead[-1] > 0 and (run.action == 1).any()


def test_max_loss_counts_episodes_that_end_early():
    run = play(lambda action, time: (1, action > 0 or time == 9), 4000, max_loss=0.1)
    by_episode = run.reward.cumsum()[run.ended] / np.arange(1, run.ended.sum() + 1)
    assert by_episode.min() >= 9 and run.action.any()
