import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import headstart as hs

MOVES = np.array([[[0.8, 0.2, 0], [0, 0.7, 0.3], [0, 0, 1]], [[1, 0, 0]] * 3])  # run, repair
REWARDS = np.array([[10.0, -2], [6, -2], [0, -8]])
MACHINE = hs.Problem.from_arrays(MOVES, REWARDS, discount=0.8, start=np.array([1.0, 0, 0]))
HABIT = np.array([0.1, 0.3, 0.8])  # the chance of a repair


def machine_log(rng, episodes=150, length=30):
    state, steps = np.zeros(episodes, int), []
    for step in range(length):
        action = 1 * (rng.random(episodes) < HABIT[state])
        after = (MOVES[action, state].cumsum(axis=1) < rng.random((episodes, 1))).sum(axis=1)
        row = {
            "episode": range(episodes),
            "step": step,
            "state": state,
            "action": action,
            "next_state": after,
        }
        row["propensity"] = np.where(action, HABIT[state], 1 - HABIT[state])
        steps.append(pd.DataFrame(row | {"reward": REWARDS[state, action] + rng.normal(size=episodes)}))
        state = after
    return pd.concat(steps)


def offers(rows=4000):
    """An offer gains 1, but goes mostly to those who spend least, so in the raw figures it loses."""
    rng = np.random.default_rng(0)
    usage = rng.normal(size=rows)
    offered = rng.random(rows) < expit(-1.5 * usage)
    reward = 2 * usage + offered + rng.normal(size=rows)
    return pd.DataFrame({"usage": usage, "action": np.where(offered, "offer", "wait"), "reward": reward})


@pytest.mark.parametrize("dropped", [[], ["propensity"]])
def test_intervals_cover_the_exact_value_and_are_as_wide_as_the_scatter(dropped):
    policy, found = [0, 1, 1], []
    for rng in map(np.random.default_rng, range(100)):
        found.append(hs.evaluate(hs.load_log(machine_log(rng).drop(columns=dropped), 0.8), policy))
    truth, (lows, highs) = hs.evaluate(MACHINE, policy).value, np.array([each.interval for each in found]).T
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.9
    assert np.mean(highs - lows) == pytest.approx(3.92 * np.std([each.value for each in found]), rel=0.2)


def test_the_gain_of_an_improvement_is_the_exact_one():
    better = hs.improve(machine_log(np.random.default_rng(0), 600), discount=0.8)
    logged = hs.evaluate(MACHINE, np.c_[1 - HABIT, HABIT]).value
    low, high = better.gain.interval
    assert 0 < low < hs.evaluate(MACHINE, better.probabilities).value - logged < high


def test_where_a_policy_is_silent_the_logged_behaviour_stands_in():
    log = hs.load_log(machine_log(np.random.default_rng(0), 2000), 0.8)
    truth = hs.evaluate(MACHINE, np.array([[0.9, 0.1], [0, 1], [0.2, 0.8]])).value
    assert hs.evaluate(log, {1: 1}).value == pytest.approx(truth, abs=0.3)


def test_confounding_by_a_logged_feature_is_removed():
    frame = offers()
    raw = frame.groupby("action")["reward"].mean()
    assert raw["offer"] < raw["wait"]
    log = hs.load_log(frame, 0)
    for action, truth in ("offer", 1), ("wait", 0):
        low, high = hs.evaluate(log, lambda _, action=action: action).interval
        assert low < truth < high < low + 0.6


def test_a_policy_that_leaves_the_log_is_refused_and_the_region_named():
    frame = offers()
    log = hs.load_log(frame.assign(action=frame["action"].where(frame["usage"] < -0.5, "wait")), 0)
    with pytest.raises(hs.InputError, match=r"action offer where usage is -0\.\d+ or more"):
        hs.evaluate(log, lambda _: "offer")


def test_a_small_step_off_the_log_widens_the_interval():
    frame = pd.DataFrame({"state": ["a"] * 400 + ["b"] * 40, "action": ["x", "y"] * 200 + ["x"] * 40})
    log = hs.load_log(frame.assign(reward=np.resize([0, 1, 2], 440)), 0)
    within, beyond = hs.evaluate(log, {"a": "y", "b": "x"}), hs.evaluate(log, {"a": "y", "b": "y"})
    assert not within.caveat
    assert "the action y in the state b" in beyond.caveat
    assert np.ptp(beyond.interval) - np.ptp(within.interval) == pytest.approx(2 * 2 * 40 / 440, abs=0.03)


def test_a_disaster_that_was_met_elsewhere_is_allowed_for():
    """In b, 150 tries met none, as happens 1 time in 5 if it is as risky as a."""
    frame = pd.DataFrame({"state": ["a"] * 2000 + ["b"] * 300, "action": ["safe", "risky"] * 1150})
    frame["reward"] = (frame["action"] == "risky") * np.where(frame.index.isin(range(1, 2000, 200)), -199, 1)
    low, _ = hs.evaluate(hs.load_log(frame, 0), {"a": "safe", "b": "risky"}).interval
    assert low < -1 * 300 / 2300


def test_an_action_that_the_log_lacks_is_named():
    log = hs.load_log(machine_log(np.random.default_rng(0)), 0.8)
    with pytest.raises(hs.InputError, match="The log tells only of the actions in it"):
        hs.evaluate(log, lambda _: 7)
