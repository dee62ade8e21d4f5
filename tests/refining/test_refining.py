from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st

import headstart as hs

EXAMPLES = Path(__file__).parents[2] / "examples"


def machine(discount=0.95):
    """It wears by 0 or 1 a day, earns 20 less its wear, and costs 30 to repair."""
    rows = [(wear, "repair", 0, 1, -30) for wear in range(20)]
    rows += [(wear, "run", min(wear + more, 19), 0.5, 20 - wear) for wear in range(20) for more in (0, 1)]
    table = pd.DataFrame(rows, columns=["wear", "action", "next_wear", "probability", "reward"])
    return hs.load_problem(table, discount=discount)


def repairing(condition):
    return pd.DataFrame({"Note": ["ask Ops", ""], "Wear": [condition, "*"], "Action": ["repair", "run"]})


def best_threshold(problem):
    return max(range(1, 20), key=lambda wear: hs.evaluate(problem, repairing(f">={wear}")).value)


class Stall(gymnasium.Env):
    """Opening pays where the temperature is above 18. Humidity means nothing."""

    observation_space = Dict(temperature=Box(0, 40, ()), humidity=Box(0, 1, ()))
    action_space = Discrete(2)

    def __init__(self):
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._draw(), {}

    def step(self, action):
        self.steps += 1
        reward = action * (float(self.seen["temperature"]) - 18 + self.np_random.normal())
        return self._draw(), reward, False, False, {}

    def _draw(self):
        numbers = self.np_random.uniform(0, [40, 1]).astype(np.float32)
        self.seen = dict(zip(("temperature", "humidity"), map(np.asarray, numbers), strict=True))
        return self.seen


def test_a_threshold_moves_to_the_best_and_all_else_stays_as_typed():
    problem = machine()
    refined = hs.refine(problem, repairing(">=17"))
    assert refined.rules.to_dict() == repairing(f">={best_threshold(problem)}").to_dict()
    exact = hs.solve(problem).value - hs.evaluate(problem, repairing(">=17")).value
    assert refined.gain.interval == pytest.approx((exact, exact))
    assert refined.edits[["kind", "share"]].to_numpy().tolist() == [["move a threshold", 1]]


def test_an_optimal_sheet_is_left_alone():
    sheet = repairing(f">={best_threshold(machine())}")
    refined = hs.refine(machine(), sheet)
    assert (len(refined.edits), refined.gain.value, refined.rules.to_dict()) == (0, 0, sheet.to_dict())


def test_a_sheet_is_written_afresh():
    refined = hs.refine(machine(), max_rules=2)
    assert len(refined.rules) == 2
    assert hs.evaluate(machine(), refined.rules).value == pytest.approx(hs.solve(machine()).value)


def test_the_mistake_in_taxi_comes_first_and_the_saved_sheet_is_the_policy(tmp_path):
    taxi = hs.load_problem("Taxi-v4")
    refined = hs.refine(taxi, EXAMPLES / "taxi_advice.csv", out=tmp_path / "taxi")
    assert refined.edits["line"][0].endswith("line 17")
    assert refined.edits["share"].sum() == pytest.approx(1)
    for saved in tmp_path / "taxi" / "rules.csv", hs.load_policy(tmp_path / "taxi" / "policy.npz"):
        assert hs.evaluate(taxi, saved).value == pytest.approx(refined.gain.after.value)


CONDITIONS = st.sampled_from(["*", "<4", ">=12", "3..9", "not 5", "0|7", ">2 and <=15", "19"])
ACTIONS = st.sampled_from(["run", "repair", "avoid repair", "run|repair"])


@settings(max_examples=25)
@given(st.lists(st.tuples(CONDITIONS, ACTIONS), min_size=1, max_size=4), st.integers(4, 6))
def test_any_sheet_comes_back_no_worse_and_within_its_length(lines, most):
    problem, sheet = machine(), pd.DataFrame(lines, columns=["wear", "action"])
    refined = hs.refine(problem, sheet, max_rules=most)
    before, after = (hs.evaluate(problem, each).value for each in (sheet, refined.rules))
    assert refined.gain.value == pytest.approx(after - before, abs=1e-6)
    assert after >= before - 1e-9
    assert len(refined.rules) <= most


def test_on_a_simulator_every_step_counts_and_the_interval_holds_the_truth(tmp_path):
    env, sheet = Stall(), pd.DataFrame({"temperature": [">30", "*"], "action": ["open", "close"]})
    stall = hs.load_problem(env, actions=["close", "open"], time_limit=10, discount=0.5)
    refined = hs.refine(stall, sheet, steps=4000, out=tmp_path / "stall")
    assert env.steps == refined.env_steps <= 4000
    assert list(refined.rules) == list(sheet)
    cut = float(refined.rules["temperature"][0][1:])
    assert cut == pytest.approx(18, abs=2)
    low, high = refined.gain.episode_return_interval
    assert low < 10 * (12**2 - (cut - 18) ** 2) / 2 / 40 < high
    assert hs.load_policy(tmp_path / "stall" / "policy.npz")({"temperature": 25.0, "humidity": 0.5}) == 1


def test_a_log_of_labelled_states_is_refined():
    rng = np.random.default_rng(0)
    wear, repairs = rng.integers(10, size=6000), rng.random(6000) < 0.5
    log = pd.DataFrame({"wear": wear, "action": np.where(repairs, "repair", "run")})
    log["reward"] = repairs * (wear - 4.5) + rng.normal(size=6000)
    refined = hs.refine(hs.load_log(log, 0), repairing(">=9"))
    assert refined.rules["Wear"].tolist() == [">=5", "*"]
    assert refined.gain.value == pytest.approx(0.8, abs=0.15)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("Taxi-v4", {}, "what load_problem or load_log gave"),
        (machine(), {"max_rules": 0}, "max_rules"),
        (hs.load_problem("CartPole-v1"), {"steps": 100}, "steps must be at least"),
    ],
)
def test_bad_input(problem, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.refine(problem, **options)
