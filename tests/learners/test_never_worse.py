"""The default learner and its audit, on problems that tempt them away from right advice."""

import gymnasium
import numpy as np
import pytest
from tables import problem_of

import headstart as hs

CHECKPOINTS = np.geomspace(100, 10_000, 15).astype(int)


def ring(states, usual, rare, chance=0.01):
    """Action 0 pays nothing. Action 1 pays `usual`, or else `rare`."""
    outcomes = [(0, 1, 0), (1, 1 - chance, usual), (1, chance, rare)]
    rows = [(s, a, (s + 1) % states, p, reward, False) for s in range(states) for a, p, reward in outcomes]
    return problem_of(rows, discount=0.99)


def far_sighted(discount):
    random = np.random.default_rng(0)
    rows = [
        (state, action, to, chance, reward, False)
        for (state, action), reward in np.ndenumerate(random.random((50, 4)))
        for to, chance in zip(random.choice(50, 4, replace=False), random.dirichlet(np.ones(4)), strict=True)
    ]
    return problem_of(rows, discount=discount)


def runs_with_right_advice(problem, seeds=20):
    advice = hs.solve(problem).policy
    return [
        hs.learn(problem, advice=advice, steps=10_000, checkpoints=CHECKPOINTS, seed=n) for n in range(seeds)
    ]


@pytest.mark.parametrize(
    "make",
    [lambda: ring(100, 1, -300), lambda: ring(20, -1, 300), lambda: far_sighted(0.99999)],
    ids=["rare disaster", "rare jackpot", "discount near 1"],
)
def test_right_advice_stays_and_is_not_accused(make):
    problem = make()
    runs, best = runs_with_right_advice(problem), hs.solve(problem).value
    aimless = hs.evaluate(problem, np.full(problem.n_states, -1)).value
    is_below = np.array([run.curve.value for run in runs]) < best - 0.05 * (best - aimless)
    assert is_below.mean(axis=0).max() <= 0.05
    assert np.mean([len(run.audit().mistakes) > 0 for run in runs]) <= 0.05


def test_equal_actions_that_seldom_pay_are_not_accused():
    outcomes = [(0.01, 1), (0.99, 0)]
    rows = [(s, a, (s + 1) % 5, p, reward, False) for s, a in np.ndindex(5, 3) for p, reward in outcomes]
    runs = runs_with_right_advice(problem_of(rows, discount=0.99), 40)
    assert np.mean([len(run.audit().mistakes) > 0 for run in runs]) <= 0.05


def test_a_longer_route_is_no_mistake_without_a_discount():
    rows = [(0, 0, 0, 1, 1, True), (0, 1, 1, 1, 0, False), (1, 0, 2, 1, 0, False), (2, 0, 0, 1, 1, True)]
    run = hs.learn(problem_of(rows, discount=1, time_limit=10), advice={0: 1}, steps=3000, checkpoints=1)
    assert run.policy[0] == 1 and run.audit().mistakes.empty


@pytest.mark.parametrize("discount", [0.9, 0.999, 0.99999, 1 - 1e-7])
def test_planning_converges_at_any_discount(discount):
    problem = far_sighted(discount)
    run = hs.learn(problem, steps=30_000, checkpoints=1)
    assert run.q[0].max() == pytest.approx(hs.solve(problem).value, rel=0.02)


def test_binned_states_do_not_lead_away_from_good_advice():
    def balance(seen):
        return int(seen[2] + 0.5 * seen[3] > 0)

    run = hs.learn(hs.load_problem("CartPole-v1"), hs.ModelBased(), advice=balance, steps=8000, checkpoints=1)
    observations = np.random.default_rng(0).normal(size=(200, 4)) * 0.05
    assert list(map(run.to_policy(), observations)) == list(map(balance, observations))


def test_late_in_a_long_run_it_earns_nearly_what_its_policy_would():
    problem = hs.load_problem("CliffWalkingSlippery-v1", discount=0.97, time_limit=200)
    batch = hs.learn(problem, steps=300_000, checkpoints=1).batch
    before = batch.cursors["score"][0]
    batch.train("steps", 350_000)
    assert (batch.cursors["score"][0] - before) / 50_000 > -1.3  # -1 without a fall, and -26 at random


def test_max_loss_holds_in_the_users_loop():
    env, rule = gymnasium.make("CliffWalking-v1"), {36: 0, 24: 0, 12: 0, 11: 2, 23: 2, 35: 2}
    rule |= dict.fromkeys(range(11), 1)  # along the top row, in 17 steps
    agent, returns = hs.Agent("CliffWalking-v1", hs.ModelBased(max_loss=0.5), advice=rule), []
    for _ in range(600):
        (observation, _), terminated, total = env.reset(), False, 0
        while not terminated:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            agent.observe(observation, reward, terminated, truncated)
            total += reward
        returns.append(total)
    means = np.cumsum(returns) / np.arange(1, 601)
    assert means[20:].min() >= -17 * 1.5 and max(returns) > -17


@pytest.mark.parametrize(
    ("max_loss", "advice", "message"), [(0.05, None, "needs advice"), (-1, {0: 0}, "at least 0")]
)
def test_max_loss_is_checked(max_loss, advice, message):
    with pytest.raises(hs.InputError, match=message):
        hs.learn(ring(3, 1, 1), hs.ModelBased(max_loss), advice=advice, steps=1)
