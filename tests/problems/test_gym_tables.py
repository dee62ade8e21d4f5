import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs import toy_text
from gymnasium.spaces import Discrete
from small_envs import Plain

import headstart as hs


class Corridor(gymnasium.Env):
    """A user's own class, whose `P` and `step` are written apart. Moving right may fail."""

    observation_space, action_space = Discrete(12), Discrete(2)

    def __init__(self):
        self.initial_state_distrib = np.eye(12)[:2].mean(axis=0)
        self.P = [
            [
                [(1.0, max(at - 1, 0), -0.1, False)],
                [(0.8, min(at + 1, 11), -1, at == 10), (0.2, at, -1, False)],
            ]
            for at in range(12)
        ]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.age = self.start(), 0
        return self.at, {}

    def step(self, action):
        moves = action and self.np_random.random() < self.chance()
        self.at, self.age = max(self.at + moves - (action == 0), 0), self.age + 1
        return self.at, self.reward(action), self.at == 11, self.is_cut(), self.info()

    def start(self):
        return int(self.np_random.integers(2))

    def chance(self):
        return 0.8

    def reward(self, action):
        return np.float32(-1 if action else -0.1)

    def is_cut(self):
        return False

    def info(self):
        return {}


def corridor_with(**methods):
    return type("Changed", (Corridor,), methods)()


@pytest.mark.parametrize(
    ("name", "options", "optimum"),
    [
        ("FrozenLake-v1", {}, 0.542026),
        ("FrozenLake8x8-v1", {}, 0.414640),
        ("CliffWalking-v1", {}, -12.247898),
        ("CliffWalkingSlippery-v1", {}, -46.352672),
        ("Taxi-v4", {}, 6.327464),
        ("Taxi-v4", {"is_rainy": True}, 2.247629),
    ],
)
def test_a_subclass_with_its_own_step_passes_the_check(name, options, optimum):
    assert hs.solve(hs.load_problem(name, **options)).value == pytest.approx(optimum, abs=1e-6)
    env = gymnasium.make(name, **options).unwrapped
    base = type(env)
    env.__class__ = type("Own", (base,), {"step": lambda self, action: base.step(self, action)})
    assert hs.solve(hs.load_problem(env)).value == pytest.approx(optimum, abs=1e-6)


def test_a_users_true_table_is_read_and_their_instance_left_alone():
    env = Corridor()
    assert hs.solve(hs.load_problem(env, discount=1)).value == pytest.approx(-10.5 / 0.8)
    assert not hasattr(env, "at")
    assert hs.load_problem(env, table=False).table is None


@pytest.mark.parametrize(
    "lie",
    [
        {"chance": lambda self: 0.77},
        {"chance": lambda self: 0.7 if self.at == 9 else 0.8},
        {"reward": lambda self, action: -2 if self.at == 11 else Corridor.reward(self, action)},
        {"reward": lambda self, action: Corridor.reward(self, action) - (self.age > 300)},
        {"reward": lambda self, action: Corridor.reward(self, action) - (self.np_random.random() < 0.001)},
        {"start": lambda self: 0},
        {"start": lambda self: int(self.np_random.integers(3))},
        {"is_cut": lambda self: self.np_random.random() < 0.01},
        {"info": lambda self: {"action_mask": [self.at != 7, 1]}},
    ],
    ids=lambda lie: next(iter(lie)),
)
def test_a_lying_table_is_not_used(lie, caplog):
    assert hs.load_problem(corridor_with(**lie)).table is None
    assert "P is not used" in caplog.text
    with pytest.raises(hs.InputError, match="P cannot be used"):
        hs.load_problem(corridor_with(**lie), table=True)


def test_a_time_limit_inside_the_environment_is_kept():
    problem = hs.load_problem(corridor_with(is_cut=lambda self: self.age >= 50))
    assert (problem.table is not None, problem.time_limit) == (True, 50)


@pytest.mark.parametrize(
    "table", [None, 7, {0: {0: [(1.0, 0)]}}, {0: {0: [(0.5, 0, 0, False)]}}, {}], ids=str
)
def test_a_malformed_table_is_not_used(table):
    env = Corridor()
    env.P = table
    assert hs.load_problem(env).table is None


def test_a_table_that_cannot_be_checked_needs_vouching_for():
    env = corridor_with(chance=lambda self: 1e-9 if self.at == 5 else 0.8)
    env.P[5][1] = [(1e-9, 6, -1, False), (1 - 1e-9, 5, -1, False)]
    assert hs.load_problem(env).table is None
    assert hs.load_problem(env, table=True).table is not None


@pytest.mark.parametrize(
    "wrap",
    [
        Plain,
        wrappers.Autoreset,
        lambda env: wrappers.TransformReward(env, abs),
        lambda env: wrappers.StickyAction(env, 0.5),
        lambda env: type("Own", (wrappers.TimeLimit,), {})(env, 10),
    ],
)
def test_the_table_is_not_used_under_a_wrapper_that_may_change_things(wrap):
    assert hs.load_problem(wrap(gymnasium.make("FrozenLake-v1"))).table is None


def test_the_table_is_used_under_wrappers_that_only_watch():
    env = wrappers.RecordEpisodeStatistics(gymnasium.make("Taxi-v4", render_mode="ansi"))
    assert hs.load_problem(wrappers.RenderCollection(env)).table is not None


def test_a_fickle_passenger_is_stepped():
    assert hs.load_problem("Taxi-v4", fickle_passenger=True).table is None


@pytest.mark.parametrize("layer", [lambda env: env, lambda env: env.unwrapped])
def test_a_replaced_step_is_stepped(layer):
    env = wrappers.TimeLimit(toy_text.FrozenLakeEnv(), 10)
    layer(env).step = lambda action: (0, 1.0, True, False, {})
    assert hs.load_problem(env).table is None


def test_a_built_in_problem_is_not_stepped_through_gymnasium():
    assert hs.load_problem(gymnasium.make("headstart/Cliff-v0")).table is not None


def test_an_id_loads_beside_a_results_folder_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "FrozenLake-v1").mkdir()
    assert hs.load_problem("FrozenLake-v1").n_states == 16
