"""Each formula of docs/default-learner.md, on a case small enough to work out by hand."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from plain_parts import first_run, plain
from tables import problem_of

import headstart as hs
from headstart.engine.contracts import Transition
from headstart.learners.model_based.estimates import ESTIMATE, greedy_action, write_likelihoods
from headstart.training.batch import Batch

END = None


def agent_after(steps, advice=None):
    """Of three states with two actions each, at discount 0.5. It has planned nothing, so V is 0."""
    problem = problem_of(
        [(state, action, 0, 1, 0, False) for state, action in np.ndindex(3, 2)], discount=0.5
    )
    sources = () if advice is None else (hs.load_advice(advice, problem),)
    agent = first_run(Batch(problem, hs.ModelBased(), sources, [0]).agents.inner)
    for state, action, reward, to in steps:
        agent.remember(Transition(state, action, reward, to or 0, to is END, False))
    agent.values.v[:] = 0
    return agent


def estimates_of(*rows):
    return plain(np.array([(q, error, 0, prior) for q, error, prior in rows], ESTIMATE))


def test_missing_mass_is_how_often_such_pairs_did_something_new():
    model = agent_after([(0, 0, 0, 1), (0, 0, 0, 2), (0, 1, 0, 1), (0, 1, 0, 1), (1, 0, 0, 1)]).model
    assert model.missing_mass(model.pairs[2, 0]) == (1 + 1 / 2) / (2 + 2)
    assert model.randomness() == (1 + 0.5) / (2 + 1)


@pytest.mark.parametrize(("targets", "pseudo_count"), [([1, 2] * 5, 121), ([2] + [1] * 9, 0)])
def test_the_pseudo_count_is_large_where_outcomes_are_even(targets, pseudo_count):
    assert agent_after([(0, 0, 0, to) for to in targets]).model.totals.pseudo_count == pseudo_count


def test_outcomes_are_weighted_by_count_and_pseudo_count():
    model = agent_after([(0, 0, 6, 1)] * 3 + [(0, 0, 0, END)]).model
    model.totals.pseudo_count, v = 1.0, np.array([0, 0, 6.0])
    assert model.backed_up(model.pairs[1, 0], v) == pytest.approx(4 / 6 * 9)
    assert model.moments(model.pairs[1, 0], v) == pytest.approx((6, 4 / 6 * 2 / 6 * 81))


def test_reward_noise_is_pooled_with_the_problems():
    model = agent_after([(0, 0, 1, 1), (0, 0, 3, 1), (0, 1, 5, 1), (0, 1, 5, 1)]).model
    assert model.reward_variance(model.pairs[1, 0]) == (2 + 4 * 1) / (1 + 4) / 2
    assert model.reward_variance(model.pairs[1, 1]) == (0 + 4 * 1) / (1 + 4) / 2
    assert model.totals.largest_noise == 2


def test_q_and_its_error():
    agent = agent_after([(0, 0, 8, END), (0, 1, 0, END)])
    assert agent.values.back_up(agent.model, 1) == (32, 1.5)
    first, second = agent.values.estimates[1]
    assert (first.q, second.q, agent.values.v[1]) == (7, 1, 7)  # μ is 1/4, and the state's mean is 4
    assert first.error**2 == pytest.approx(2 * 0.25 * 32 / (1.5 + 0.25))


@pytest.mark.parametrize(("gap", "greedy"), [(3.4, 1), (3.6, 0)])
def test_advice_settles_a_close_call(gap, greedy):
    assert greedy_action(estimates_of((gap, 3, math.exp(-2)), (0, 4, 1))) == greedy  # 0.35 x 5 x 2


def test_the_likelihood_of_being_best_has_heavy_tails():
    likelihoods, tried = np.zeros(3), [SimpleNamespace(visits=visits) for visits in (1, 1, 0)]
    write_likelihoods(tried, estimates_of((2.5, 3, 1), (0, 4, 1), (0, 9, 1)), likelihoods)
    assert likelihoods == pytest.approx([4 / 3, 2 / 3, 1])  # t with 2 degrees of freedom: odds of 1/2 at 0.5


def test_prior_odds_and_a_step_of_trust():
    agent = agent_after([(0, 0, 0, 1)], {0: 1})
    assert [each.prior for each in agent.values.estimates[1]] == pytest.approx([0.3 / 1.7, 1])
    prior = agent.values.advice_prior
    prior.add_evidence(agent.model, 0, np.array([0, 2.0]))
    assert prior.update_trust() == 1
    assert prior.sources[0].trust == pytest.approx(0.7 + (1 / 1.7) / (1 / 1.7**2 + 3 / 0.7 + 3 / 0.3))


def test_v_max():
    agent = agent_after([(0, 0, 1, 1)] * 3 + [(0, 1, 6, 1)])
    agent.values.summary.highest, agent.values.summary.dispersion = 10, 4
    agent.optimism.update_v_max(agent.model, agent.values)
    assert agent.optimism.levels.v_max == pytest.approx(10 + 3 * 2 + 0.08 * 5 * 2 * (4 / 2) ** 2 / (1 + 1))


@pytest.mark.parametrize(("advice", "kept"), [(None, 1), ({0: 1}, 1 - 7 / 3 / (1 + 0.3 * 2 + 7 / 3))])
def test_the_upper_bound_and_its_damping(advice, kept):
    agent = agent_after([(0, 0, 2, END), (0, 1, 3, END)], advice)
    optimism, estimate = agent.optimism, agent.values.estimates[1, 0]
    estimate.q, estimate.error, estimate.missing_mass, agent.values.states[1].greedy = 2, 4, 0.5, 1
    optimism.levels.v_max = optimism.levels.plain_v_max = 22
    optimism.levels.bonus = optimism.levels.damping = 1
    excess = 0.15 * 0.5 * 20 + 0.75 * 2**0.3 * 4 - 0.7
    assert optimism.upper_bound(agent.model, agent.values, 1, 0) == pytest.approx(2 + kept * excess)


@pytest.mark.parametrize(("explored", "wants"), [(40_000, True), (40_001, False)])
def test_exploring_grows_with_the_root_of_the_steps(explored, wants):
    agent = agent_after([(0, 0, 0, 1)])
    agent.clock.steps, agent.clock.explored = 80_000, explored
    assert agent.wants_to_explore() == wants
