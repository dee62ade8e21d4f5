import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import problem_of, random_problem

import headstart as hs
from headstart.arrays import Floats, Record
from headstart.engine.tabular import TabularAgent
from headstart.jit.batching import memo, per_run, per_run_arrays, rows_of
from headstart.training.batch import Batch

PAIR = [hs.QLearning(), hs.QLearning()]
MIXED = [hs.QLearning(0.5), hs.Sarsa(initial_q=(0, 1)), hs.QLearning(0.5)]


def base(learners, **settings):
    return hs.QLearning(0.25, guidance=hs.Ensemble(learners, **settings))


def arrays(batch, ending):
    return [rows[0].copy() for path, rows in per_run_arrays(batch.agents.potential) if path.endswith(ending)]


def sub_agents_q(batch):
    return np.concatenate(arrays(batch, ".table.q"))


def base_q(batch):
    return rows_of(batch.agents.inner.table.q)[0].copy()


def equations_6_and_7(q, chances, normalise=True):
    votes = (q == q.max(axis=2, keepdims=True)).sum(axis=0)
    votes = votes / votes.sum(axis=1, keepdims=True)
    chances = np.where(chances.any(axis=1, keepdims=True), chances, 1)
    theta = votes * chances / chances.sum(axis=1, keepdims=True)
    if normalise:
        theta = np.where(theta.any(axis=1, keepdims=True), theta, votes)
        theta /= theta.sum(axis=1, keepdims=True)
    return (q.mean(axis=0) * theta).sum(axis=1)


def potential(batch):
    return (batch.q()[0] - base_q(batch))[:, 0]


@pytest.mark.parametrize("learners", [PAIR, MIXED])
@given(seed=st.integers(0, 1000), steps=st.integers(0, 300), normalise=st.booleans())
def test_the_potential_is_equations_6_and_7(learners, seed, steps, normalise):
    random = np.random.default_rng(seed)
    chances = random.random((6, 3)) * (random.random((6, 3)) < 0.4)
    batch = Batch(
        random_problem(seed), base(learners, normalise=normalise), (hs.Advice(preference=chances),), [seed]
    )
    batch.train("steps", steps)
    assert potential(batch) == pytest.approx(equations_6_and_7(sub_agents_q(batch), chances, normalise))


def test_each_update_is_shaped_by_the_potential_of_its_moment_and_by_none_after_an_ending():
    problem = problem_of([(0, 0, 1, 1, 1, False), (1, 0, 2, 1, -3, False), (2, 0, 0, 1, 5, True)])
    batch = Batch(problem, base(PAIR), (), [0])
    for step in range(30):
        state, q, phi = step % 3, base_q(batch)[:, 0], potential(batch)
        ahead = 0 if state == 2 else phi[state + 1] + q[state + 1]
        q[state] += 0.25 * ([1, -3, 5][state] + 0.9 * ahead - phi[state] - q[state])
        batch.train("steps", 3 * (step + 1))
        assert base_q(batch)[:, 0] == pytest.approx(q)
    assert phi.all()


@pytest.mark.parametrize("shared_steps", [False, True])
def test_it_converges_to_the_optimum_against_a_wrong_expert(shared_steps):
    problem, solution = random_problem(1), hs.solve(random_problem(1))
    settings = {"step_size": hs.VisitCount(1, 0.7), "epsilon": 0.5}
    ensemble = hs.Ensemble([hs.QLearning(**settings)] * 2, shared_steps=shared_steps)
    run = hs.learn(
        problem, hs.QLearning(**settings, guidance=ensemble), advice=solution.q.argmin(axis=1), steps=2e6
    )
    assert run.q == pytest.approx(solution.q, abs=0.08)


def test_the_steps_of_sub_agents_count():
    batch = Batch(random_problem(0), base(MIXED), (), [0])
    batch.train("steps", 1000)
    assert batch.cursors["steps"] == 250
    assert np.concatenate(arrays(batch, ".cursors"))["steps"].tolist() == [250] * 3
    assert base(MIXED, shared_steps=True).step_cost == 1
    assert base([base(PAIR), hs.Sarsa()]).step_cost == 5
    assert base([base(PAIR), hs.Sarsa()], shared_steps=True).step_cost == 3


def test_sub_agents_differ_on_their_own_copies_and_agree_on_shared_steps():
    for shared_steps in (False, True):
        batch = Batch(random_problem(0), base(PAIR, shared_steps=shared_steps), (), [0])
        batch.train("steps", 900)
        first, second = sub_agents_q(batch)
        assert first.any() and np.array_equal(first, second) == shared_steps


def test_a_shared_step_reaches_the_sub_agents_first():
    batch = Batch(problem_of([(0, 0, 0, 1, 10, True)]), base(PAIR, shared_steps=True), (), [0])
    batch.train("steps", 1)
    assert base_q(batch)[0, 0] == 0.25 * (10 - 0.1 * 10)


def test_a_run_depends_neither_on_its_batch_nor_on_pauses():
    alone, among = (Batch(random_problem(0), base(MIXED), (), seeds) for seeds in ([7], [3, 7, 9]))
    for steps in range(0, 2001, 50):
        alone.train("steps", steps)
    among.train("steps", 2000)
    assert np.array_equal(alone.q()[0], among.q()[1])


def test_sub_agents_vote_only_for_legal_actions():
    problem = problem_of([(0, 1, 0, 1, -1, True), (0, 2, 0, 1, -1, True)])
    batch = Batch(problem, base([hs.QLearning(1, 1)] * 2), (), [0])
    batch.train("steps", 300)
    assert (batch.q()[0] - base_q(batch))[0, 1] == -1


@pytest.mark.parametrize("update_cases", [False, True])
def test_cases_give_their_chances_fixed_or_updated(update_cases):
    problem = random_problem(2)
    cases = hs.Cases.from_play(problem, 10)
    batch = Batch(problem, base(PAIR, update_cases=update_cases, normalise=False), (cases,), [0])
    batch.train("steps", 3000)
    chances = cases.chances
    if update_cases:
        held = arrays(batch, ".cases")[0][:1010]
        assert np.array_equal(held[:10], cases.records) and held["utility"].all()
        chances = np.zeros((6, 3))
        chances[held["state"], held["action"]] = held["utility"] - held["utility"].min()
    assert potential(batch) == pytest.approx(equations_6_and_7(sub_agents_q(batch), chances, False))


def test_state_values_reach_the_base_agent_through_the_sub_agents():
    values = np.arange(6.0)
    run = hs.learn(random_problem(0), base(PAIR), advice=hs.Advice(potential=values), steps=0)
    assert run.q[:, 0] == pytest.approx(values)


def test_each_sub_agent_steps_its_own_copy_of_a_live_environment():
    class Counting(gymnasium.Wrapper):
        steps = 0

        def step(self, action):
            self.steps += 1
            Counting.steps += 1
            return super().step(action)

    env = Counting(gymnasium.make("CliffWalking-v1"))
    batch = Batch(hs.load_problem(env), base(PAIR), (), [0])
    before = Counting.steps
    batch.train("steps", 600)
    assert Counting.steps - before == 600
    assert env.steps <= 200 + before
    assert all(q.any() for q in sub_agents_q(batch))


class Diarist(TabularAgent):
    """Notes each reward in an array that has to grow, and values all actions by the number of notes."""

    diary: Floats
    now: Record

    def act(self, state, key):
        return 0

    def learn(self, step, key):
        self.diary[self.now.length] = step.reward
        self.now.length += 1

    def q_value(self, state, action):
        return float(self.now.length)

    def has_room(self):
        return self.now.length < len(self.diary)

    def grown(self):
        return self._replace(diary=per_run(np.pad(rows_of(self.diary), ((0, 0), (0, 3)))))


class Diary(hs.Learner):
    def agent(self, setup):
        return Diarist(per_run(np.zeros((setup.runs, 1))), memo(setup.runs, length=0))


def test_a_users_own_sub_agents_may_grow_and_may_be_ensembles_themselves():
    inner = base([Diary()] * 2)
    batch = Batch(problem_of([(0, 0, 0, 1, 2, True)]), base([inner] * 3), (), [0, 1])
    batch.train("episodes", 10)
    (diaries,) = (rows for path, rows in per_run_arrays(batch.agents) if path.endswith(".diary"))
    assert diaries.shape == (2, 3, 2, 10) and (diaries == 2).all()


@pytest.mark.parametrize("learners", [[], 2, hs.QLearning(), ["sarsa"], [hs.QLearning], PAIR * 1000])
def test_anything_but_a_list_of_learners_is_refused(learners):
    with pytest.raises(hs.InputError, match=r"list of learners|number of sub-agents"):
        hs.Ensemble(learners)
