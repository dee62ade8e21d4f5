import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import problem_of, random_problem

import headstart as hs
from headstart.engine.contracts import Transition
from headstart.engine.prng import fold_in
from headstart.jit.batching import one_run, rows_of
from headstart.jit.compiling import index, kernel
from headstart.learners.q_table import q_table
from headstart.training.batch import Batch

FAMILIES = [hs.QLearning, hs.Sarsa, hs.ExpectedSarsa, hs.DoubleQLearning, hs.SarsaLambda, hs.QLambda]
SLOWING = hs.VisitCount(1, 0.8)


@kernel
def act_and_learn(agents, states, rewards, ends, actions):
    """Leads an agent through given states and rewards, and notes what it chose."""
    agent = one_run(agents, 0)
    for time in range(len(actions)):
        state, key = index(states[time]), fold_in(np.uint64(0), time)
        if time == 0 or ends[time - 1]:
            agent.begin(state)
        actions[time] = action = index(agent.act(state, key))
        agent.learn(
            Transition(state, action, rewards[time], index(states[time + 1]), ends[time], False),
            fold_in(key, 3),
        )


def textbook(family, q, states, rewards, ends, actions, alpha, gamma, epsilon, lam):
    traces = np.zeros_like(q)
    for time in range(len(actions) - 1):
        state, action, ahead = states[time], actions[time], q[states[time + 1]]
        if family in (hs.Sarsa, hs.SarsaLambda):
            next_value = ahead[actions[time + 1]]
        elif family is hs.ExpectedSarsa:
            next_value = (1 - epsilon) * ahead.max() + epsilon * ahead.mean()
        else:
            next_value = ahead.max()
        explored = family is hs.QLambda and q[state, action] < q[state].max()
        traces *= 0 if explored or ends[time - 1] else gamma * lam
        traces[state, action] = 1
        q += alpha * (rewards[time] + gamma * next_value * (not ends[time]) - q[state, action]) * traces
    return q


@pytest.mark.parametrize("family", [each for each in FAMILIES if each is not hs.DoubleQLearning])
@given(seed=st.integers(0, 1000))
def test_updates_match_the_textbook(family, seed):
    random, problem = np.random.default_rng(seed), random_problem(0)
    states, rewards, ends = random.integers(6, size=26), random.normal(size=25), random.random(25) < 0.15
    traced = {"trace_decay": 0.9} if family in (hs.SarsaLambda, hs.QLambda) else {}
    learner = family(step_size=0.3, epsilon=0.4, initial_q=(0, 1), **traced)
    whole, all_but_last = Batch(problem, learner, (), [seed]), Batch(problem, learner, (), [seed])
    initial, actions = whole.q()[0], np.zeros(25, np.int64)
    act_and_learn(whole.agents, states, rewards, ends, actions)
    act_and_learn(all_but_last.agents, states, rewards, ends, np.zeros(24, np.int64))
    lam = traced.get("trace_decay", 0)
    expected = textbook(family, initial, states, rewards, ends, actions, 0.3, 0.8, 0.4, lam)
    assert all_but_last.q()[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("family", [hs.QLearning, hs.DoubleQLearning, hs.QLambda])
def test_off_policy_learners_converge_to_the_optimum(family):
    problem = random_problem(1)
    run = hs.learn(problem, family(step_size=SLOWING, epsilon=0.8), steps=1_000_000)
    assert run.q == pytest.approx(hs.solve(problem).q, abs=0.04)


@pytest.mark.parametrize("family", [hs.Sarsa, hs.ExpectedSarsa, hs.SarsaLambda])
@pytest.mark.parametrize("softmax", [False, True])
def test_on_policy_learners_converge_to_the_value_of_their_behaviour(family, softmax):
    problem = random_problem(1)
    learner = family(step_size=SLOWING, epsilon=0.6, temperature=1.0 if softmax else None)
    q = hs.learn(problem, learner, steps=1_000_000).q
    behaviour = np.exp(q) if softmax else 0.2 + 0.4 * (q == q.max(axis=1, keepdims=True))
    behaviour /= behaviour.sum(axis=1, keepdims=True)
    assert (behaviour * q).sum(axis=1) == pytest.approx(hs.evaluate(problem, behaviour).values, abs=0.04)


def test_double_q_learning_is_not_fooled_by_noise():
    gambles = [(1, action, 0, 0.5, reward, True) for action in range(10) for reward in (-1, 1)]
    problem = problem_of([(0, 0, 1, 1, 0, False), *gambles], discount=1)

    def bias(family):
        batch = Batch(problem, family(epsilon=1), (), range(200))
        batch.train("steps", 2000)
        return batch.q()[:, 0, 0].mean()

    assert bias(hs.QLearning) > 0.25
    assert abs(bias(hs.DoubleQLearning)) < 0.03


@pytest.mark.parametrize("learner", [*(family() for family in FAMILIES), None])
class TestEveryLearner:
    def test_a_time_limit_is_not_an_ending(self, learner):
        problem = problem_of([(0, 0, 0, 1, 1, False)], time_limit=5)
        assert hs.learn(problem, learner, steps=10_000).q[0, 0] == pytest.approx(10, rel=1e-3)

    def test_no_value_leaks_across_a_reset(self, learner):
        walk = [(0, 0, 1, 1, 0, False), (0, 1, 0, 1, 0, False), (1, 0, 0, 1, 1, True), (1, 1, 0, 1, 0, False)]
        q = hs.learn(problem_of(walk, discount=1), learner, steps=5000).q
        assert 1 - 1e-4 < q.max() < 1 + 1e-6  # the default learner leaves room for outcomes not yet seen

    def test_a_missing_pair_is_never_chosen_nor_bootstrapped_from(self, learner):
        run = hs.learn(problem_of([(0, 0, 1, 1, -1, False), (1, 1, 0, 1, -1, False)]), learner, steps=20_000)
        assert run.policy.tolist() == [0, 1]
        assert run.q == pytest.approx(np.array([[-10, -np.inf], [-np.inf, -10]]), rel=1e-3)


def test_ties_are_broken_at_random():
    problem = problem_of([(0, action, 0, 1, 0, True) for action in range(3)])
    frozen = hs.QLearning(step_size=0, epsilon=0, guidance=hs.QPrior(1))
    batch = Batch(problem, frozen, (hs.Advice(preference=np.array([[1.0, 1.0, 0.0]])),), range(4000))
    actions = np.zeros(4000, np.int64)
    act_and_learn(batch.agents, np.zeros(4001, np.int64), np.zeros(4000), np.ones(4000, bool), actions)
    for chosen in (actions, batch.policies()[:, 0]):
        assert np.bincount(chosen) / 4000 == pytest.approx([0.5, 0.5], abs=0.03)


@kernel
def add_and_look(tables, action, change, key):
    table = one_run(tables, 0)
    table.add(0, action, change)
    return table.best_value(0), table.best_action(0, key)


@given(st.lists(st.tuples(st.sampled_from([0, 1, 3]), st.integers(-2, 2)), max_size=40))
def test_the_table_always_knows_its_best_legal_action(changes):
    legal = np.array([[True, True, False, True]])
    table = q_table(np.array([[[0.0, 0.0, 9.0, 0.0]]]), legal)
    for time, (action, change) in enumerate(changes):
        value, best = add_and_look(table, action, float(change), np.uint64(time))
        row = rows_of(table.q)[0, 0]
        assert value == row[best] == row[legal[0]].max()
        assert legal[0, best]


@pytest.mark.parametrize(
    ("step_size", "sizes"),
    [
        (0.5, [0.5, 0.5, 0.5, 0.5]),
        (hs.VisitCount(), [1, 1 / 2, 1 / 3, 1 / 4]),
        (hs.VisitCount(0.5, 2), [1 / 2, 1 / 8, 1 / 18, 1 / 32]),
        (hs.Decay(0.8, 0.5), [0.8, 0.8, 0.4, 0.4]),
        (hs.Decay(0.8, 0.5, floor=0.3, every="step"), [0.8, 0.4, 0.3, 0.3]),
    ],
)
def test_schedules(step_size, sizes):
    problem = problem_of([(0, 0, 0, 1, 1, False)], discount=0, time_limit=2)
    learner = hs.QLearning(step_size=step_size, initial_q=-1)
    found = [hs.learn(problem, learner, steps=steps).q[0, 0] for steps in range(1, 5)]
    assert found == pytest.approx(1 - 2 * np.cumprod(1 - np.array(sizes)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: hs.QLearning(step_size=2), "step_size must be at most 1"),
        (lambda: hs.Sarsa(epsilon=float("nan")), "epsilon must be a finite number"),
        (lambda: hs.Sarsa(epsilon=hs.Decay(2, 0.5)), "epsilon must be at most 1"),
        (lambda: hs.QLambda(trace_decay=-1), "trace_decay must be at least 0"),
        (lambda: hs.QLearning(initial_q=(1, 0)), "initial_q must be at least 1"),
        (lambda: hs.QLearning(guidance="prior"), "guidance must be"),
        (lambda: hs.Decay(1, 0.5, every="steps"), "the nearest is 'step'"),
        (lambda: hs.learn(random_problem(0), "qlerning"), "the nearest is 'q-learning'"),
        (lambda: hs.learn(random_problem(0), steps=-1), "steps must be from 0"),
        (lambda: hs.learn(random_problem(0), steps=1, episodes=1), "not both"),
        (lambda: hs.learn(random_problem(0), seed=-1), "seed must be from 0"),
    ],
)
def test_bad_settings_are_refused(build, message):
    with pytest.raises(hs.InputError, match=message):
        build()
