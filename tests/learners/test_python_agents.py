from collections import defaultdict
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from small_envs import Moody, Scripted

import headstart as hs


class Counting(hs.PythonAgent):
    """Q-learning in a dict, which takes any advice in a state's first visit."""

    def __init__(self, problem, seed, epsilon=0.3):
        super().__init__(problem, seed)
        self.epsilon, self.q = epsilon, defaultdict(lambda: np.zeros(problem.n_actions))

    def act(self, state):
        if self.random.random() < self.epsilon:
            return self.random.choice(np.flatnonzero(state.legal))
        return self.policy(state)

    def learn(self, experience):
        state, action, reward, reached, terminated, _ = experience
        ahead = 0 if terminated else self.q[tuple(reached.features)][reached.legal].max()
        self.q[tuple(state.features)][action] = reward + self.problem.discount * ahead

    def policy(self, state):
        values = self.q.get(tuple(state.features), state.advice)
        return np.where(state.legal, values, -np.inf).argmax()

    def to_arrays(self):
        return {"states": list(self.q), "values": list(self.q.values())}

    def from_arrays(self, arrays):
        self.q.update(zip(map(tuple, arrays["states"].tolist()), arrays["values"], strict=True))


CLIFF = hs.load_problem("CliffWalking-v1")


def test_it_finds_the_optimum_of_a_table_and_is_scored_exactly():
    run = hs.learn(CLIFF, Counting, steps=5000)
    assert run.curve["value"].iloc[-1] == pytest.approx(hs.solve(CLIFF).value)
    assert run.curve["value"].iloc[0] < -90
    assert run.to_policy()(36) == 0


def test_it_is_an_arm_in_a_study():
    arms = {"ours": hs.Arm(hs.QLearning()), "yours": hs.Arm(partial(Counting, epsilon=0.2), hs.solve(CLIFF))}
    results = hs.study(CLIFF, arms, steps=500, seeds=2, checkpoints=1)
    run = hs.learn(
        CLIFF, partial(Counting, epsilon=0.2), advice=hs.solve(CLIFF), steps=500, seed=1, checkpoints=1
    )
    assert results.runs("yours").value[1].tolist() == run.curve["value"].tolist()
    assert run.curve["value"][0] == pytest.approx(hs.solve(CLIFF).value)


def test_each_checkpoint_keeps_the_policy_of_its_time():
    env = Scripted(Discrete(1), Discrete(2), lambda _, action: (0, action, True))
    assert hs.learn(hs.load_problem(env), Counting, steps=100, checkpoints=1).curve["value"].tolist() == [
        0,
        1,
    ]


def test_it_is_told_raw_observations_though_the_environment_reuses_its_array():
    class Noting(Counting):
        def learn(self, experience):
            notes.append((experience.state.observation[0], experience.next_state.observation[0]))

    notes = []
    env = Scripted(Box(0, 9, (1,)), Discrete(1), lambda seen, _: (seen.__iadd__(0.25), 0, False), np.zeros(1))
    hs.learn(hs.load_problem(env), Noting, steps=2)
    assert notes == [(0, 0.25), (0.25, 0.5)]


def test_it_resumes_and_saves_under_masks(tmp_path):
    problem = hs.load_problem(Moody())
    whole, part = (hs.learn(problem, Counting, steps=steps, checkpoints=2) for steps in (400, 123))
    part.save(tmp_path / "run")
    with pytest.raises(hs.InputError, match="your own Counting"):
        hs.load_run(tmp_path / "run", problem)
    loaded = hs.load_run(tmp_path / "run", problem, learner=Counting)
    assert loaded.curve.equals(part.curve)
    for run in part, loaded:
        np.testing.assert_equal(
            dict(run.resume(steps=277).batch.bridge.agent.q), dict(whole.batch.bridge.agent.q)
        )


def test_it_runs_in_the_users_own_loop_and_is_saved_within_a_step(tmp_path):
    env = gymnasium.make("Blackjack-v1")
    agent = hs.Agent(env, Counting)
    action = agent.act((20, 1, 0))
    agent.save(tmp_path / "agent")
    agent = hs.load_agent(tmp_path / "agent", env, learner=Counting)
    agent.observe((20, 1, 0), 7.0, True)
    assert agent.batch.bridge.agent.q[20, 1, 0][action] == 7


@pytest.mark.parametrize("action", [4, -1, 0.0, None, "up"])
def test_a_wrong_action_is_refused(action):
    class Wrong(Counting):
        def act(self, state):
            return action

    with pytest.raises(hs.InputError, match="index of a legal action"):
        hs.learn(CLIFF, Wrong, steps=1)
