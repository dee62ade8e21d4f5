"""The environment in a study is the one that was given."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import scipy.stats
from gymnasium.spaces import Discrete
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TransformObservation

import headstart as hs
from headstart.errors import CannotCopyError
from headstart.introspection.copying import faithful_copy, pack, unpack

ARMS = {"a": hs.Arm(hs.QLearning(0.5, 0.5))}
PRIZE = 1.0


class Walk(gymnasium.Env, EzPickle):
    """Shows nothing. Action `good` moves on, and the third move pays."""

    observation_space, action_space = Discrete(4), Discrete(2)

    def __init__(self):
        EzPickle.__init__(self)
        self.good, self.memory = 1, np.zeros(2, int)
        self.place = self.memory[:1].copy()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place[0] = 0
        return 0, {}

    def step(self, action):
        self.place[0] = self.place[0] + 1 if action == self.good else 0
        return 0, PRIZE * (self.place[0] == 3), bool(self.place[0] == 3), False, {}


def by_closure():
    base = Walk()
    return TransformObservation(base, lambda _: int(base.place[0]), Discrete(4))


def by_an_array():
    base = Walk()
    return TransformObservation(base, lambda _, place=base.place: int(place[0]), Discrete(4))


def by_a_view():
    base = Walk()
    base.place = base.memory[:1]
    return base


def curves(env, arms=ARMS, **options):
    problem = hs.load_problem(env, discount=0.5, time_limit=10)
    return hs.study(problem, arms, **{"steps": 300, "seeds": 3, "checkpoints": 1} | options).curves


@pytest.mark.parametrize("make", [by_closure, by_an_array, by_a_view])
def test_a_copy_that_shares_less_than_its_original_is_refused(make):
    with pytest.raises(CannotCopyError, match="faithfully"):
        faithful_copy(make())


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(3)], ids=["here", "threads"])
def test_a_wrapper_that_reads_the_original_is_stepped_as_it_is(executor):
    assert curves(by_closure(), executor=executor)["value"].tolist()[1::2] == [0.25] * 3


def test_advice_that_reads_the_environment_reads_the_one_that_is_stepped():
    env = Walk()
    env.good = None

    def step(action):  # the good action alternates, and only the environment knows which it is
        env.good = int(env.place[0] % 2)
        return Walk.step(env, action)

    env.step = step
    problem = hs.load_problem(env, state=lambda _: 0, discount=0.5, time_limit=10)
    arms = {"a": hs.Arm(hs.QLearning(), lambda _: int(env.place[0] % 2))}
    assert (hs.study(problem, arms, steps=0, seeds=2).curves["value"] == 0.25).all()


def test_a_change_to_an_ezpickle_environment_is_kept():
    env = gymnasium.Wrapper(Walk())
    env.set_wrapper_attr("good", 0)
    assert faithful_copy(env).unwrapped.good == unpack(pack(env, env)).unwrapped.good == 0
    assert (curves(env, {"a": hs.Arm(hs.QLearning(), {0: 0})})["value"] == 0.25).all()


def test_a_lander_is_copied_with_its_changes_and_can_have_a_folder(tmp_path):
    env = gymnasium.make("LunarLander-v3")
    env.reset(seed=1)
    env.set_wrapper_attr("gravity", -3.0)
    twin = faithful_copy(env)
    assert twin.reset(seed=0)[0].tolist() == env.reset(seed=0)[0].tolist()
    assert twin.step(0)[0].tolist() == env.step(0)[0].tolist()
    assert curves(env, steps=20, out=tmp_path).equals(curves(env, steps=20, out=tmp_path))


def test_a_worker_refuses_a_module_whose_global_has_changed(monkeypatch):
    env = Walk()
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "PRIZE", 2.0)
        parcel = pack(env, env)
    with pytest.raises(CannotCopyError, match="differs"):
        unpack(parcel)


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.random.default_rng(0).random,
        lambda: np.random.RandomState(0).rand,
        lambda: __import__("random").Random(0).random,
        lambda: scipy.stats.uniform().rvs,
    ],
    ids=["Generator", "RandomState", "Random", "SciPy"],
)
def test_a_generator_of_its_own_gives_each_seed_other_draws(make):
    class Lottery(Walk):
        def step(self, action):
            return 0, float(self.draw()), True, False, {}

    env = Lottery()
    env.draw = make()
    assert curves(env, steps=1, seeds=4)["value"].nunique() == 8


def test_threads_that_learn_on_one_environment_get_the_serial_results():
    problem = hs.load_problem("CartPole-v1")

    def learnt(seed):
        return hs.learn(problem, "q-learning", steps=3000, seed=seed).q

    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_array_equal(list(threads.map(learnt, range(4))), list(map(learnt, range(4))))


def test_a_simulator_whose_global_has_changed_is_loaded_again(monkeypatch):
    class Paying(hs.Simulator):
        def states(self):
            return 1

        def actions(self):
            return 1

        def reset(self, random):
            return 0

        def step(self, state, action, random):
            return 0, PRIZE, True

    problem = hs.load_problem(Paying())
    monkeypatch.setitem(globals(), "PRIZE", 2.0)
    with pytest.raises(hs.InputError, match="call load_problem again"):
        hs.evaluate(problem, [0])
    assert hs.evaluate(hs.load_problem(Paying()), [0]).value == 2


def test_a_daemon_starts_no_processes(monkeypatch):
    monkeypatch.setattr("headstart.parallel.processes._SECONDS_TO_START", 0)
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert curves(Walk(), workers=2).equals(curves(Walk(), workers=1))


def test_numba_cannot_be_switched_off():
    command = [sys.executable, "-m", "headstart", "solve", "cliff"]
    done = subprocess.run(
        command, env={**os.environ, "NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert (done.returncode, "NUMBA_DISABLE_JIT" in done.stderr) == (2, True)
