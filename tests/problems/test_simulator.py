import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from scipy import stats

import headstart as hs
from headstart.jit.batching import memo, one_run
from headstart.jit.compiling import kernel
from headstart.problems.simulators.draws import Draws

LEARNER = hs.QLearning(step_size=hs.VisitCount(), epsilon=0.5)


class Ferry(hs.Simulator):
    """Cross from -2 to 2. Rowing always works; sailing is cheaper, but needs wind."""

    costs: list[float]
    wind: float = 0.5
    weathers: tuple[str, ...] = ("calm", "windy")
    fault: int = 0

    def states(self):
        return {"place": range(-2, 3), "weather": self.weathers}

    def actions(self):
        return ["row", "sail"]

    def is_legal(self, state, action):
        return state[0] < 2 and (action == 0 or state[1] == 1)

    def reset(self, random):
        return -2 + 4 * (self.fault == 1), self.weather(random)

    def step(self, state, action, random):
        place, _ = state
        fault = self.fault if random.random() < 0.001 else 0  # too rare to show when the problem is loaded
        cost = np.nan if fault == 2 else self.costs[action + 5 * (fault == 3)]
        return (place + 1 + 9 * (fault == 4), self.weather(random)), -cost, False

    def weather(self, random):
        return random.random() < self.wind


def test_a_simulator_is_learnt_in_its_own_words():
    problem = hs.load_problem(Ferry([3.0, 1.0]), discount=1)
    run = hs.learn(problem, LEARNER, steps=50_000)
    assert run.episodes == 12_500  # a state without legal actions ends the episode
    assert run.q[problem.states.index((1, "calm"))].tolist() == [-3, -np.inf]
    assert problem.actions[run.policy[problem.states.index((-1, "windy"))]] == "sail"
    assert hs.evaluate(problem, run).value == pytest.approx(-8, abs=0.1)


def test_results_do_not_depend_on_workers_or_on_pickling():
    problem, arms = hs.load_problem(Ferry([3.0, 1.0])), {"plain": hs.Arm(LEARNER)}
    alone = hs.study(problem, arms, steps=500, seeds=4, workers=1).curves
    copied = cloudpickle.loads(cloudpickle.dumps(problem))
    assert alone.equals(hs.study(copied, arms, steps=500, seeds=4, workers=2).curves)


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (1, hs.InputError, "Ferry.reset returned the state .* where no action is legal"),
        (2, hs.InputError, r"Ferry.step\(\(-?\d, \d\), \d\) returned the reward nan"),
        (3, IndexError, "out of bounds"),
        (4, hs.InputError, "place must be a whole number from -2 to 2"),
    ],
)
def test_a_fault_stops_the_run(fault, error, message):
    with pytest.raises(error, match=message):
        hs.learn(hs.load_problem(Ferry([3.0, 1.0], fault=fault)), LEARNER, steps=50_000)


class Bare(hs.Simulator):
    states, actions = 3, 2

    def reset(self, random):
        return 0


def helper(state):
    return state


def calls_python(self, state, action, random):
    return helper(state), 0.0, False


def makes_a_list(self, state, action, random):
    return state, sum([1.0] * action), False


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "needs a method `step`"),
        (
            {"step": calls_python},
            r"(?s)step does not compile.*'helper'.*test_simulator.py, line \d+: return helper",
        ),
        ({"step": makes_a_list}, "step does not compile"),
        ({"step": lambda self, state, action, random: (state, 0.0)}, "must return"),
        ({"step": lambda self, state, action, random: (0.5, 0.0, False)}, "whole number"),
        ({"step": lambda self, state, action, random: (0, np.random.rand(), False)}, "`random` argument"),  # noqa: NPY002
        ({"step": lambda self, state, action: (0, 0.0, False)}, "step does not compile"),
        ({"step": calls_python, "actions": [0, 5]}, "a count, a range"),
    ],
)
def test_a_faulty_simulator_is_refused_when_loaded(body, message):
    with pytest.raises(hs.InputError, match=message):
        hs.load_problem(type(Bare)("Faulty", (Bare,), body)())


def test_a_simulator_can_be_defined_and_redefined_in_a_script(tmp_path):
    script = """
import sys, cloudpickle, headstart as hs
for pay in 1, 2:
    class Slot(hs.Simulator):
        states, actions = 1, 1
        def reset(self, random): return 0
        def step(self, state, action, random): return 0, pay, True
    print(hs.evaluate(hs.load_problem(Slot()), [0]).value)
open(sys.argv[1], "wb").write(cloudpickle.dumps(hs.load_problem(Slot())))
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "sent"], capture_output=True, text=True)
    assert done.stdout.split() == ["1.0", "2.0"], done.stderr
    assert hs.evaluate(cloudpickle.loads((tmp_path / "sent").read_bytes()), [0]).value == 2


@kernel
def draw_all(batch, rows):
    random = one_run(batch, 0)
    for row in rows:
        row[0], row[1], row[2] = random.uniform(2, 5), random.normal(1, 3), random.exponential(2)
        row[3], row[4], row[5] = random.integers(-2, 3), random.poisson(2.5), random.poisson(1200)
        row[6], row[7], row[8] = random.binomial(9, 0.3), random.choice(2, p=(0.2, 0.8)), random.integers(4)


def test_draws_follow_their_distributions():
    rows = np.empty((20_000, 9))
    draw_all(Draws(memo(1, key=np.uint64(7), taken=0)), rows)
    laws = [
        stats.uniform(2, 3),
        stats.norm(1, 3),
        stats.expon(scale=2),
        stats.randint(-2, 3),
        stats.poisson(2.5),
    ]
    laws += [stats.poisson(1200), stats.binom(9, 0.3), stats.bernoulli(0.8), stats.randint(0, 4)]
    for column, law in zip(rows.T, laws, strict=True):
        points = np.quantile(column, np.linspace(0, 1, 50), method="nearest")
        assert np.abs((column[:, None] <= points).mean(axis=0) - law.cdf(points)).max() < 0.015
    assert np.abs(np.corrcoef(rows.T) - np.eye(9)).max() < 0.03
