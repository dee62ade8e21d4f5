import io
from types import SimpleNamespace

import numpy as np
import pytest

from headstart.approximation.agent import FittedAgent
from headstart.approximation.encoding import FeatureKind, fit_encoding
from headstart.approximation.model_fitting import fit_model
from headstart.approximation.regression import sparse_regression
from headstart.approximation.replay import ReplayBuffer
from headstart.approximation.simulation import simulate_step
from headstart.approximation.value_fitting import familiar_range, fit_values

FEATURES = [FeatureKind("whole", 0, 4), FeatureKind("categorical", count=2), FeatureKind()]


def transition(step):
    """Four days, each with a coin. Action 1 pays 2 on heads, action 0 pays 1, and 2 is legal on day 2."""
    day, rngs = step % 4, [np.random.default_rng(n) for n in (step, step + 1)]
    x, next_x = (np.array([day + n, rng.integers(2), 1e6 * rng.normal()]) for n, rng in enumerate(rngs))
    return x, next_x, np.array([True, True, day == 2]), np.array([True, True, day == 1]), [1, 2 * x[1], 5]


def play(agent, steps, peek=False):
    for step in steps:
        x, next_x, legal, next_legal, rewards = transition(step)
        if x[0] == 0:
            agent.begin()
        action = agent.act(x, legal)
        assert legal[action]
        agent.learn(x, action, rewards[action], next_x, next_legal, x[0] == 3, False)
        if peek:
            agent.policy().q(x[None])
    return agent


def log(rows):
    data, rng = ReplayBuffer(3, 3), np.random.default_rng(0)
    for step in range(rows):
        x, next_x, legal, next_legal, rewards = transition(step)
        action = rng.choice(np.flatnonzero(legal))
        data.append(
            x=x,
            action=action,
            reward=rewards[action],
            next_x=next_x,
            terminated=x[0] == 3,
            truncated=False,
            legal=legal,
            next_legal=next_legal,
        )
    return data


@pytest.fixture(scope="module")
def fitted():
    data = log(2000)
    return data, fit_model(data, FEATURES, np.random.default_rng(0), 2000)


@pytest.mark.parametrize("stop", [0, 10, 62])
def test_resumes_exactly_and_looking_changes_nothing(stop):
    whole = play(FittedAgent(FEATURES, 3, 1.0, 5), range(85)).to_arrays()
    file, resumed = io.BytesIO(), FittedAgent(FEATURES, 3, 1.0, 5)
    np.savez(file, **play(FittedAgent(FEATURES, 3, 1.0, 5), range(stop), peek=True).to_arrays())
    file.seek(0)
    resumed.restore(dict(np.load(file, allow_pickle=False)))
    np.testing.assert_equal(play(resumed, range(stop, 85), peek=True).to_arrays(), whole)


def test_optimal_values_respect_masks_at_discount_one(fitted):
    data, model = fitted
    policy = fit_values(data, model, 1.0, np.random.default_rng(0), 150)
    q = policy.q(np.array([[0, 0, 0.0], [0, 1, 0.0]]), np.array([True, True, False]))
    np.testing.assert_allclose(q[:, :2], [[9, 8], [9, 10]], atol=0.2)


def test_a_simulated_step_is_in_the_users_units(fitted):
    encoding = fitted[1].encoding
    z = encoding.encode(np.tile([1, 1, 0.0], (500, 1)))
    noise = np.random.default_rng(0).standard_normal(z.shape, np.float32)
    after = simulate_step(fitted[1], z, np.ones(500, int), noise)
    next_x = encoding.decode(after.next_z)
    np.testing.assert_allclose(next_x[:, 0], 2, atol=1e-5)
    assert next_x[:, 1].mean() == pytest.approx(0.5, abs=0.1)
    assert next_x[:, 2].std() == pytest.approx(1e6, rel=0.2)
    assert after.reward.mean() == pytest.approx(2, abs=0.1)
    assert after.next_legal.all()


def test_a_tail_is_unfamiliar_but_a_limit_at_which_rows_pile_up_is_not():
    z = np.maximum(np.arange(10_000.0) - 500, 0)[:, np.newaxis]
    model = SimpleNamespace(support=SimpleNamespace(spacing=np.zeros(1), binary=np.zeros(1, bool)))
    assert familiar_range(z, model, True).ravel() == pytest.approx([-np.inf, 9499 - 50], abs=0.01)
    assert familiar_range(z, model, False).ravel().tolist() == [-np.inf, np.inf]


def test_a_log_is_enough_to_act_on():
    agent = FittedAgent(FEATURES, 3, 1.0, 0)
    agent.remember(log(400))
    q = agent.policy().q(np.array([[1, 0, 0.0], [1, 1, 0.0]]), np.array([True, True, False]))
    assert q.argmax(1).tolist() == [0, 1]


def test_decoding_undoes_encoding():
    data = log(50)
    encoding, _ = fit_encoding(FEATURES, data)
    np.testing.assert_allclose(encoding.decode(encoding.encode(data.x)), data.x, rtol=1e-4, atol=1e-5)


def test_regression_takes_no_stand_in_for_a_curve():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=2000)
    inputs = np.c_[cause, abs(cause) + rng.normal(size=2000)]
    layer = sparse_regression(inputs, (3 * cause + abs(cause) + 0.1 * rng.normal(size=2000))[:, None])
    assert layer[0, 0] == pytest.approx(3, abs=0.1)
    assert layer[1, 0] == 0
