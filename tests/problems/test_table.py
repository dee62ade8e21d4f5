import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from tables import problem_of

import headstart as hs
from headstart.engine.prng import fold_in
from headstart.jit.compiling import kernel
from headstart.problems.tables.sampling import (
    CertainSampler,
    FairSampler,
    PaddedSampler,
    RaggedSampler,
    sampler,
)

FOREST = (
    np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]]),
    np.array([[0, 0], [0, 1], [4, 2]]),
)


def sampler_of(rows, cost=1.0):
    """Each outcome leads to its own place in its row, and the odd ones are done.

    The reward is the row's number, less `cost` for each place.
    """
    chances = np.concatenate([np.array(row) / sum(row) for row in rows])
    places = np.concatenate([np.arange(len(row)) for row in rows]).astype(np.uint32)
    rewards = np.repeat(np.arange(len(rows)), list(map(len, rows))) - cost * places
    return sampler(np.cumsum([0, *map(len, rows)]), chances, places, rewards, places % 2 == 1)


@kernel
def fill_with_draws(built, row, draws):
    for step in range(len(draws)):
        draws[step, 0], draws[step, 1], draws[step, 2] = built.draw(row, fold_in(np.uint64(0), step))


@given(st.lists(st.lists(st.floats(1e-6, 1), min_size=2, max_size=9), min_size=1, max_size=4))
def test_alias_slots_add_up_to_the_probabilities(rows):
    built = sampler_of([*rows, [1, 1000]])
    for row, weights in enumerate(rows):
        slots = built.slots[row * built.width :][: built.width]
        kept, sides = slots["keep"] / 2**32, np.column_stack([slots["own"], slots["alias"]]).ravel()
        found = np.bincount(sides, np.column_stack([kept, 1 - kept]).ravel())
        assert found / len(slots) == pytest.approx(np.array(weights) / sum(weights), abs=1e-8)


@pytest.mark.parametrize(
    ("others", "weights", "kind"),
    [
        ([[1]], [1], CertainSampler),
        ([[1]], [1, 1, 1], FairSampler),
        ([[1] * 5], [1, 6, 3], PaddedSampler),
        ([[1]] * 1000 + [[1] * 1000], [1, 6, 3], RaggedSampler),
    ],
)
@pytest.mark.parametrize("cost", [0.0, 1.0])
def test_each_layout_draws_by_the_probabilities(others, weights, kind, cost):
    built, draws = sampler_of([*others, weights], cost), np.zeros((200_000, 3))
    fill_with_draws(built, len(others), draws)
    places, rewards, done = draws.T
    assert type(built) is kind
    shares = np.bincount(places.astype(int)) / len(places)
    assert shares == pytest.approx(np.array(weights) / sum(weights), abs=0.005)
    assert (rewards == len(others) - cost * places).all()
    assert (done == places % 2).all()


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, scipy.sparse.csr_matrix])
def test_arrays_in_pymdptoolbox_layout(convert):
    problem = hs.Problem.from_arrays([convert(each) for each in FOREST[0]], FOREST[1], discount=0.9)
    waiting = np.linalg.solve(np.eye(3) - 0.9 * FOREST[0][0], FOREST[1][:, 0])
    assert hs.solve(problem).values == pytest.approx(waiting)


def test_rewards_by_state_and_by_transition():
    by_state = np.array([0.0, 1.0, 4.0])
    forms = by_state, np.tile(by_state[:, None], 2), np.tile(by_state[:, None], (2, 1, 3))
    values = [hs.solve(hs.Problem.from_arrays(FOREST[0], form, discount=0.9)).value for form in forms]
    assert values == pytest.approx([values[0]] * 3)


def test_a_long_chain_stays_sparse():
    size = 100_000
    onwards = scipy.sparse.eye_array(size, k=1)
    problem = hs.Problem.from_arrays([onwards], -np.ones((size, 1)), discount=1)
    assert hs.solve(problem).value == pytest.approx(1 - size)
    assert hs.learn(problem, hs.QLearning(), steps=size).episodes == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": FOREST[0] * [[[1.075]], [[1]]]}, "state 0, action 0: .* sum to 1.075"),
        ({"transitions": -FOREST[0]}, "probability is -0.1"),
        ({"transitions": FOREST[0] * np.nan}, "probability is nan"),
        ({"transitions": FOREST[0][:, :2]}, "states x states"),
        ({"transitions": FOREST[0][0]}, "states x states"),
        ({"transitions": 3}, "one matrix of numbers"),
        ({"rewards": FOREST[1].T}, r"states x actions, \(3, 2\)"),
        ({"rewards": FOREST[1] * np.nan}, "reward is nan"),
        ({"start": 3}, "start must be from 0 to 2"),
        ({"start": [0.5, 0.2, 0]}, "sum to 1"),
        ({"discount": 1.5}, "discount must be at most 1"),
        ({"discount": float("nan")}, "discount must be a finite number"),
        ({"time_limit": 0}, "time_limit must be from 1"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    with pytest.raises(hs.InputError, match=message):
        hs.Problem.from_arrays(**{"transitions": FOREST[0], "rewards": FOREST[1], **change})


def test_a_billion_states_are_refused():
    with pytest.raises(hs.InputError, match="1,000,000,000 states"):
        hs.Problem.from_arrays([scipy.sparse.coo_array((10**9, 10**9))], [0])


def test_an_absorbing_state_that_pays_nothing_ends_the_episode():
    problem = problem_of([(0, 0, 1, 1, 5, False), (1, 0, 1, 1, 0, False)])
    assert hs.learn(problem, hs.QLearning(), steps=10).episodes == 10


@pytest.mark.parametrize("name", ["offsets", "next_state", "probability", "reward", "done", "start"])
def test_a_table_cannot_be_written_to(name):
    table = problem_of([(0, 0, 1, 1, -1, False), (1, 0, 0, 1, 2, True)]).table
    replaced = replace(table, **{name: getattr(table, name).copy()})
    for each in table, replaced, copy.deepcopy(table), pickle.loads(pickle.dumps(table)):
        with pytest.raises(ValueError, match="read-only"):
            getattr(each, name)[0] = 1
