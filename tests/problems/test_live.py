import sys
import textwrap
import threading
from dataclasses import replace
from importlib.util import find_spec

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Tuple
from gymnasium.wrappers import TimeLimit
from small_envs import Moody, Plain, Scripted

import headstart as hs

FACTORY = """
    import gymnasium

    def make(slippery=True):
        return gymnasium.make("FrozenLake-v1", is_slippery=slippery)

    def broken():
        return 1 / 0
"""


def learnt(env, steps=2000, discount=0.9, **options):
    problem = hs.load_problem(env, discount=discount, **options)
    return hs.learn(problem, hs.QLearning(step_size=0.5, epsilon=0.5), steps=steps)


def test_a_time_limit_is_not_an_ending():
    env = TimeLimit(Scripted(Discrete(1), Discrete(1), lambda *_: (0, 1, False)), 5)
    run = learnt(env)
    assert run.q[0, 0] == pytest.approx(10)
    assert run.episodes == 400
    assert len(env.unwrapped.received) == 2000  # the user's own instance


def test_termination_wins_over_truncation():
    assert learnt(TimeLimit(Scripted(Discrete(1), Discrete(1), lambda *_: (0, 1, True)), 1)).q[0, 0] == 1


def test_no_value_leaks_across_a_reset():
    lake = Plain(gymnasium.make("FrozenLake-v1", is_slippery=False))
    assert 0.99 < learnt(lake, 20_000, discount=1).q.max() <= 1


def test_terminal_potentials_count_as_zero():
    env = Scripted(Discrete(3), Discrete(2), lambda _, action: (1 + action, 1 - action, True))
    problem, advice = hs.load_problem(env), hs.Advice(potential=np.array([0.0, 0, 10]))
    assert hs.learn(problem, hs.QLearning(guidance=hs.Shaping()), advice=advice, steps=1000).policy[0] == 0


def test_the_smallest_of_nested_time_limits_holds():
    assert hs.load_problem(TimeLimit(gymnasium.make("CartPole-v1"), 900)).time_limit == 500
    assert hs.load_problem(gymnasium.make("CartPole-v1"), time_limit=900).time_limit == 500


def test_a_larger_time_limit_replaces_that_of_an_id():
    assert learnt("MountainCar-v0", 1000, time_limit=250).episodes == 4
    assert hs.load_problem(gymnasium.make("Taxi-v4"), time_limit=900).time_limit == 900


def test_a_seed_repeats_a_live_run():
    problem = hs.load_problem("Blackjack-v1")
    first, again, other = (hs.learn(problem, "q-learning", steps=3000, seed=seed).q for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_blackjack_is_learnt_nearly_to_its_optimum():
    problem = hs.load_problem("Blackjack-v1", discount=1)
    run = hs.learn(problem, hs.QLearning(step_size=0.02, epsilon=0.3), steps=60_000)
    assert -0.11 < hs.evaluate(problem, run, episodes=15_000).value < -0.043113 + 0.03


@pytest.mark.parametrize("way", ["action_mask", "admissible_actions", "action_masks"])
@pytest.mark.parametrize("learner", ["default", "q-learning", "sarsa"])
def test_no_illegal_action_is_sent_though_masks_vary(way, learner):
    problem = hs.load_problem(Plain(Moody(way)))
    run = hs.learn(problem, learner, advice=np.array([3, 0, -1]), steps=2000)
    assert hs.evaluate(problem, run, episodes=50).value > 0
    with pytest.raises(AssertionError, match="illegal"):
        learnt(Moody(way), masks=False)


def test_a_masked_action_is_never_bootstrapped_from():
    env = Scripted(
        Discrete(1), Discrete(2), lambda *_: (0, -1, False), info=lambda _: {"action_mask": [0, 1]}
    )
    assert learnt(env).q[0].tolist() == [-np.inf, pytest.approx(-10)]


def test_a_state_without_legal_actions_ends_the_episode():
    masks = [{"admissible_actions": [0]}, {"admissible_actions": []}]
    run = learnt(Scripted(Discrete(2), Discrete(2), lambda *_: (1, 1, False), info=masks.__getitem__))
    assert (run.q[0, 0], run.episodes) == (1, 2000)
    with pytest.raises(hs.InputError, match="no action is legal"):
        learnt(Scripted(Discrete(2), Discrete(2), None, start=1, info=masks.__getitem__))


@pytest.mark.parametrize("mask", [[1, 0, 0, 1, 1], ([1, 0], [0, 1, 1]), np.array([[0, 1, 1], [0, 0, 0]])])
def test_masks_of_actions_in_parts(mask):
    env = Scripted(
        Discrete(1), MultiDiscrete([2, 3]), lambda *_: (0, 0, False), info=lambda _: {"action_mask": mask}
    )
    learnt(env)
    assert {tuple(action) for action in env.received} == {(0, 1), (0, 2)}


def test_the_masks_of_taxi_count_only_if_asked_for():
    assert np.isfinite(learnt(Plain(gymnasium.make("Taxi-v4"))).q).all()
    assert np.isinf(learnt("Taxi-v4", masks=True).q).any()


def test_icu_sepsis_loads_by_its_id_and_is_sent_only_admissible_actions():
    if not find_spec("icu_sepsis"):
        pytest.skip("icu-sepsis is not installed")
    run = learnt("Sepsis/ICU-Sepsis-v2", inadmissible_action_strategy="raise_exception")
    assert run.q.shape == (716, 25)


def test_an_exception_keeps_its_traceback():
    def the_users_move(*_):
        raise KeyError("no such shelf")

    with pytest.raises(KeyError, match="no such shelf") as caught:
        learnt(Scripted(Discrete(1), Discrete(1), the_users_move))
    assert caught.traceback[-1].name == "the_users_move"


@pytest.mark.parametrize(
    ("space", "start", "wrong"),
    [
        *((Discrete(3), 0, wrong) for wrong in (3, -1, 0.5, None, "1", np.nan, np.inf, [0], np.zeros(2))),
        *((Tuple([Discrete(2)] * 2), (0, 0), wrong) for wrong in ((0, 2), (0,), (0, 0, 0), 0)),
        *((Box(0, 1, (2,)), [0, 0], wrong) for wrong in ([0, np.nan], [0], [0, 0, 0], ["a", "b"], None)),
    ],
    ids=str,
)
def test_an_observation_outside_the_space_is_refused(space, start, wrong):
    with pytest.raises(hs.InputError, match="does not fit the observation space"):
        learnt(Scripted(space, Discrete(2), lambda *_: (wrong, 0, False), start))


@pytest.mark.parametrize("reward", [np.nan, np.inf, -1e200, 10**400, None, "1", np.ones(2), 1j], ids=type)
def test_a_reward_that_is_no_finite_number_is_refused(reward):
    with pytest.raises(hs.InputError, match="returned the reward"):
        learnt(Scripted(Discrete(1), Discrete(1), lambda *_: (0, reward, False)))


@pytest.mark.parametrize("reward", [1, True, np.float32(1), np.int8(1), np.ones(1), np.True_], ids=type)
def test_a_reward_may_be_any_kind_of_number(reward):
    assert learnt(Scripted(Discrete(1), Discrete(1), lambda *_: (np.array(0), reward, True))).q[0, 0] == 1


@pytest.mark.parametrize(
    "info", [{"action_mask": [1]}, {"action_mask": [1, np.nan]}, {"admissible_actions": [2]}, "text"], ids=str
)
def test_a_wrong_mask_is_refused(info):
    with pytest.raises(hs.InputError, match=r"mask|admissible_actions|info"):
        learnt(
            Scripted(Discrete(2), Discrete(2), lambda *_: (1, 0, False), info=lambda now: info if now else {})
        )


def test_the_old_gym_interface_is_named():
    env = Scripted(Discrete(1), Discrete(1), None)
    env.step = lambda _: (0, 0.0, False, {})
    with pytest.raises(hs.InputError, match="terminated, truncated"):
        learnt(env)
    env.reset = lambda seed: 0
    with pytest.raises(hs.InputError, match=r"\(observation, info\)"):
        learnt(env)


def test_a_live_problem_can_be_copied_if_its_environment_can():
    problem = hs.load_problem("CartPole-v1")
    first = hs.learn(problem, "q-learning", steps=500).q
    assert (hs.learn(cloudpickle.loads(cloudpickle.dumps(problem)), "q-learning", steps=500).q == first).all()
    problem.dynamics.env.lock = threading.Lock()
    with pytest.raises(hs.InputError, match="cannot be copied"):
        problem.dynamics.independent()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_lake.py").write_text(textwrap.dedent(FACTORY))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("my_lake", None)


@pytest.mark.parametrize("source", ["my_lake:make", "my_lake.py:make", "{}/my_lake.py:make"])
def test_a_factory_takes_options(folder, source):
    problem = hs.load_problem(source.format(folder), slippery=False, discount=1)
    assert hs.solve(problem).value == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "earlier"), [("Taxi-v4", "Taxi-v3"), ("CliffWalking-v1", "CliffWalking-v0")]
)
def test_an_older_gymnasiums_id_stands_in_only_without_options(name, earlier, monkeypatch, caplog):
    if name in gymnasium.registry:
        monkeypatch.setitem(gymnasium.registry, earlier, replace(gymnasium.spec(name), id=earlier))
        monkeypatch.delitem(gymnasium.registry, name)
    assert hs.load_problem(name, time_limit=50).name == earlier
    assert f"has no {name}; using {earlier}" in caplog.text
    with pytest.raises(hs.InputError, match=f"{earlier} differs from it with is_rainy"):
        hs.load_problem(name, is_rainy=True)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("Taxi-v2", {}, "nearest is 'Taxi-v"),
        ("frozenlake-v1", {}, "nearest is 'FrozenLake-v1'"),
        ("FrozenLake-v1", {"is_slipery": False}, "nearest is 'is_slippery'"),
        ("CartPole-v1", {"bin": 3}, "nearest is 'bins'"),
        ("FrozenLake-v1", {"map_name": "9x9"}, "9x9"),
        ("Taxi-v4", {"masks": "no"}, "True or False"),
        ("my_lak:make", {}, "nearest is 'my_lake'"),
        ("my_lake:mak", {}, "nearest is 'make'"),
        ("my_lake:make", {"slipery": 1}, "nearest is 'slippery'"),
        ("gone.py:make", {}, "no such file"),
        ("os:getcwd", {}, "gymnasium.Env"),
        (gymnasium.Env, {}, "needs an observation_space"),
        (42, {}, "gymnasium.Env"),
    ],
)
def test_a_wrong_source_is_named(folder, source, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.load_problem(source, **options)


def test_an_exception_in_a_factory_is_the_users_own(folder):
    with pytest.raises(ZeroDivisionError):
        hs.load_problem("my_lake:broken")
