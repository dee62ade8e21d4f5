import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.caching import CacheImpl, NullCache
from tables import problem_of, random_problem

import headstart as hs
from headstart.engine import loop
from headstart.jit.compiling import kernel
from headstart.learners.temporal_difference import TDAgent, TDLearner
from headstart.training.batch import Batch

LEARNERS = [hs.QLearning(), hs.SarsaLambda(epsilon=hs.Decay(0.5, 0.99), step_size=hs.VisitCount())]


@pytest.mark.parametrize("learner", LEARNERS)
@given(pauses=st.lists(st.integers(0, 3000), max_size=6))
def test_pauses_and_batching_change_nothing(learner, pauses):
    problem = random_problem(0)
    together = Batch(problem, learner, (), [7, 3, 11])
    for pause in [*sorted(pauses), 3000]:
        together.train("steps", pause)
        together.policies()
    alone = hs.learn(problem, learner, steps=3000, seed=3, checkpoints=1)
    assert np.array_equal(together.q()[1], alone.q)
    assert np.array_equal(together.policies()[1], alone.policy)
    assert not np.array_equal(together.q()[0], alone.q)


def test_steps_and_episodes_are_counted():
    endless = problem_of([(0, 0, 0, 1, 1, False)], time_limit=5)
    by_steps = hs.learn(endless, hs.QLearning(), steps=23)
    by_episodes = hs.learn(endless, hs.QLearning(), episodes=7)
    assert (by_steps.steps, by_steps.episodes) == (23, 4)
    assert (by_episodes.steps, by_episodes.episodes) == (35, 7)
    assert by_episodes.history.score[0, -1] == 35


def test_the_loop_counts_no_references():
    fresh = kernel(loop._play_chunk.py_func)
    fresh._cache = NullCache()  # code from the cache cannot be inspected
    batch = Batch(random_problem(0), hs.QLearning(), (), [0])
    assert fresh(batch.environments, batch.agents, batch.cursors, 0, 10, loop.FOREVER, 100)[1] == 10
    (code,) = fresh.inspect_llvm().values()
    assert "_play_chunk" in code
    assert "NRT_incref" not in code


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="only with NUMBA_BOUNDSCHECK=1")
def test_bounds_checks_reach_the_parts_inside_the_loop():
    batch = Batch(random_problem(0), hs.QLearning(), (), [0])
    batch.cursors["state"], batch.cursors["episode_end"] = 6, 10
    with pytest.raises(IndexError):
        batch.train("steps", 1)


def test_a_part_that_is_defined_again_is_compiled_again():
    def learner_worth(value):
        class Fixed(TDAgent):
            def next_value(self, step, key):
                return value

        class FixedLearner(TDLearner):
            def unguided_agent(self, setup, shared):
                return Fixed(**shared)

        return FixedLearner(step_size=1)

    problem = problem_of([(0, 0, 0, 1, 1, False)], discount=0.5)
    assert [hs.learn(problem, learner_worth(value), steps=1).q[0, 0] for value in (2.0, 4.0)] == [2, 3]


def test_a_kernel_works_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert kernel(lambda number: number + 1)(1) == 2
