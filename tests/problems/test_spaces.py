import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from small_envs import Plain, Scripted

import headstart as hs

SMALL = st.integers(1, 3)
SPACES = st.recursive(
    st.builds(Discrete, SMALL, start=st.integers(-3, 3))
    | st.builds(MultiBinary, st.integers(1, 2))
    | st.builds(lambda a, b: MultiDiscrete([a, b], start=[-1, 5]), SMALL, SMALL)
    | st.builds(lambda high: Box(-1, high, (1, 2), np.int32), st.integers(0, 1)),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=2).map(Tuple)
        | st.dictionaries(st.sampled_from("ab"), inner, min_size=1).map(Dict)
    ),
    max_leaves=3,
)


def states_of(space, **options):
    return hs.load_problem((space, Discrete(2)), **options).states


@given(SPACES)
def test_every_value_of_a_space_has_one_index(space):
    states = states_of(space)
    observations = states.observations()
    assert all(space.contains(each) for each in observations)
    assert states.find(observations).tolist() == states.find(states).tolist() == list(range(len(states)))
    space.seed(0)
    sample = space.sample()
    assert states.coding.layout.take_apart(observations[states.index(sample)]) == list(
        states.coding.layout.take_apart(sample)
    )


def test_blackjack_has_704_states_whose_labels_round_trip():
    problem = hs.load_problem("Blackjack-v1")
    assert problem.shape == (704, 2)
    assert list(problem.states.features) == ["player", "dealer", "ace"]
    assert [problem.states.index(label) for label in problem.states] == list(range(704))
    assert problem.states.observations()[problem.states.index((20, 10, 1))] == (20, 10, 1)
    assert problem.actions.index("hit") == 1


def test_taxi_keeps_its_indices_and_gains_names():
    problem, taxi = hs.load_problem("Taxi-v4"), gymnasium.make("Taxi-v4").unwrapped
    assert list(problem.states) == list(range(500))
    assert problem.states.features.iloc[taxi.encode(3, 1, 4, 2)].tolist()[1:] == [3, 1, "taxi", "yellow"]
    assert problem.actions.index("dropoff") == 5


@pytest.mark.parametrize("name", ["FrozenLake8x8-v1", "CliffWalking-v1"])
def test_the_names_of_moves_agree_with_rows_and_columns(name):
    options = {"is_slippery": False} if "Lake" in name else {}
    problem, table = hs.load_problem(name, **options), gymnasium.make(name, **options).unwrapped.P
    cells = problem.states.features[["row", "column"]].to_numpy()
    for move, change in {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}.items():
        assert tuple(cells[table[13][problem.actions.index(move)][0][1]] - cells[13]) == change


def test_names_are_dropped_where_a_wrapper_may_change_their_meaning():
    env = gymnasium.wrappers.TransformAction(
        gymnasium.make("Taxi-v4"), lambda action: 5 - action, Discrete(6)
    )
    assert hs.load_problem(env).actions.text(0) == "0"
    assert hs.load_problem(Plain(gymnasium.make("Taxi-v4"))).actions.text(0) == "south"


def test_a_state_in_several_columns_takes_rules_in_its_own_words():
    problem = hs.load_problem(
        (MultiDiscrete([3, 2]), Discrete(2)),
        features={"size": None, "weather": ["sun", "rain"]},
        actions=["walk", "drive"],
    )
    advice = hs.load_advice(
        pd.DataFrame({"size": [">=1"], "weather": ["rain"], "action": ["drive"]}), problem
    )
    advised = [problem.states[state] for state in np.flatnonzero(advice.preference[:, 1] > 0)]
    assert advised == [(1, "rain"), (2, "rain")]


def test_the_features_of_a_dict_are_named_by_key():
    space = Dict({"weather": Discrete(2), "season": Discrete(4)})  # which sorts them
    words = {"weather": ["sun", "rain"], "season": ["spring", "summer", "autumn", "winter"]}
    for names in words, {"weather": words["weather"]}, list(words):
        problem = hs.load_problem((space, Discrete(2)), features=names)
        state = problem.states.index({"weather": 1, "season": 3})
        assert problem.states.features.iloc[state]["weather"] in ("rain", 1)


@pytest.mark.parametrize("bins", [4, [0, 0.175, 0.35, 0.525, 0.7], [0.175, 0.35, 0.525], {"state": 4}])
def test_the_upper_bound_and_beyond_are_in_the_last_bin(bins):
    states = states_of(Box(0, 0.7, (1,)), bins=bins)
    numbers = -np.inf, -3, 0, 0.174, 0.175, 0.35, 0.69, 0.7, 9, np.inf
    assert len(states) == 4
    assert [states.coding.encode(np.float32([each])) for each in numbers] == [0, 0, 0, 0, 1, 2, 3, 3, 3, 3]


@given(st.floats(-1e3, 1e3), st.floats(0.1, 1e3), st.integers(2, 40))
def test_each_bin_holds_its_own_value_and_none_spans_zero(low, width, count):
    states = states_of(Box(low, low + width, (1,), np.float64), bins=count)
    assert len(states) == count
    assert [states.coding.encode(each) for each in states.observations()] == list(range(count))
    assert (0 in states.coding.features[0].cuts) == (low < 0 < low + width)


def test_only_the_largest_numbers_of_a_type_mean_no_bound():
    assert list(states_of(Box(0, 4e9, (1,)), bins=2)) == [1e9, 3e9]
    assert list(states_of(Box(0, np.finfo(np.float32).max, (1,)), bins=2)) == [1.5, 4.5]
    assert list(states_of(Box(0, np.iinfo(np.int64).max, (1,), np.int64), bins=[1, 2])) == [0, 1, 2]


def test_whole_numbers_can_be_binned():
    states = states_of(Discrete(100), features=["stock"], bins={"stock": [1, 10, 99]})
    assert list(states) == [0, 5, 54, 99]
    assert states.find([0, 1, 9, 10, 98, 99]).tolist() == [0, 1, 1, 2, 2, 3]


def test_a_feature_without_bounds_is_binned_over_what_a_copy_shows():
    space = Box(-np.inf, np.inf, (1,))
    env = Scripted(space, Discrete(2), lambda x, _: (x + 100, 0, x[0] > 1700), np.float32([1000]))
    values = list(hs.load_problem(env).states)
    assert len(values) == 20
    assert 1000 < values[0] < values[-1] < 1900
    assert env.received == []


def test_cartpole_needs_no_bins_and_takes_some():
    assert hs.load_problem("CartPole-v1").n_states == 576
    assert hs.load_problem("CartPole-v1", bins={"position": 1}).n_states == 144
    assert hs.load_problem("CartPole-v1", bins=[1, [0], [-0.1, 0, 0.1], 3]).n_states == 24
    assert len(states_of(gymnasium.make("CartPole-v1").observation_space)) == 4096


def test_logged_numbers_find_their_bins():
    states = states_of(Box(-1, 1, (2,)), features=["x", "y"], bins=2)
    logged = pd.DataFrame({"y": [0.3, -7, 0.1], "x": ["-0.2", "1", "?"]})
    assert states.locate(logged).tolist() == [1, 2, -1]


@pytest.mark.parametrize(
    "actions",
    [Discrete(3, start=-1), MultiDiscrete([2, 2]), Dict({"a": Discrete(2), "b": MultiBinary(1)})],
    ids=str,
)
def test_the_environment_receives_every_action_of_its_space(actions):
    env = Scripted(Discrete(1), actions, lambda *_: (0, 0.0, False))
    problem = hs.load_problem(env)
    hs.learn(problem, hs.QLearning(epsilon=1), steps=100)
    assert all(map(actions.contains, env.received))
    for action in problem.actions.observations():
        assert any(data_equivalence(action, each) for each in env.received)
    if isinstance(actions, Discrete):
        assert set(env.received) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        (Discrete(10**9), {}, "cannot be listed"),
        (MultiDiscrete([1000] * 30), {}, "cannot be listed"),
        (Box(0, 255, (210, 160, 3), np.uint8), {}, "100,800 numbers"),
        (Box(0, 1, (4,)), {"bins": 1000}, "cannot be listed"),
        (Box(0, 1, (1,)), {"bins": 10**12}, "bins for state"),
        (Box(0, 1, (2,)), {"bins": 0}, "bins for state_0"),
        (Box(0, 1, (2,)), {"bins": [3, 3, 3]}, "each of state_0, state_1"),
        (Box(0, 1, (2,)), {"bins": [[0.5, 0.2], 3]}, "rising edges"),
        (Box(0, 1, (2,)), {"bins": "many"}, "a count or"),
        (Box(0, 1, (2,)), {"bins": {"stat_1": 3}}, "nearest is 'state_1'"),
        (Box(0, 1, (2,)), {"features": ["x"]}, "2 names"),
        (Box(0, 1, (2,)), {"features": ["x", "x"]}, "'x' twice"),
        (Discrete(2), {"actions": ["only"]}, "2 names"),
        (Text(4), {}, "cannot be listed"),
    ],
)
def test_bad_spaces_and_options_are_refused(space, options, message):
    with pytest.raises(hs.InputError, match=message):
        states_of(space, **options)


def test_continuous_actions_get_a_grid():
    def actions(space, **options):
        return hs.load_problem((Discrete(1), space), **options).actions

    assert list(actions(Box(-2, 2, (1,)))) == [-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2]
    assert list(actions(Box(0, 1, (1,)), action_grid=[0, 0.1, 1])) == [0, 0.1, 1]
    assert [len(actions(Box(-1, 1, (count,)))) for count in (2, 3)] == [25, 27]
    assert actions(Box(-2, 2, (1,))).index(0.7) == 5
    with pytest.raises(hs.InputError, match="has no bounds"):
        actions(Box(-np.inf, np.inf, (1,)))
