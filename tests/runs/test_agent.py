import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Discrete
from small_envs import Moody, Plain

import headstart as hs


def drive(agent, env, steps, between=lambda agent: agent):
    observation, info = env.reset(seed=0)
    for _ in range(steps):
        action = agent.act(observation, info)
        agent = between(agent)
        observation, _, terminated, truncated, info = outcome = env.step(action)
        agent.observe(*outcome)
        agent = between(agent)
        if terminated or truncated:
            observation, info = env.reset()
    return agent


@pytest.mark.parametrize("learner", ["default", "q-learning", "sarsa"])
def test_an_agent_learns_just_what_learn_does(learner):
    env = Plain(gymnasium.make("CliffWalking-v1", max_episode_steps=60))
    problem, advice = hs.load_problem(env), {36: "up"}
    agent = drive(hs.Agent(problem, learner, advice, seed=3), env, 3000)
    run = hs.learn(problem, learner, advice=advice, steps=3000, seed=3)
    assert (agent.steps, agent.episodes) == (run.steps, run.episodes)
    np.testing.assert_array_equal(agent.q, run.q)
    np.testing.assert_array_equal(agent.policy, run.policy)


@pytest.mark.parametrize("learner", ["default", "sarsa"])
def test_an_agent_can_be_saved_at_any_moment(learner, tmp_path):
    problem = hs.load_problem(Moody())

    def reloaded(agent):
        agent.save(tmp_path / "agent", overwrite=True)
        return hs.load_agent(tmp_path / "agent", problem)

    steady = drive(hs.Agent(problem, learner, {0: 1}), Moody(), 60)
    np.testing.assert_array_equal(
        drive(hs.Agent(problem, learner, {0: 1}), Moody(), 60, reloaded).q, steady.q
    )


@pytest.mark.parametrize("name", ["Cliff", "Gamble"])
def test_a_built_in_environment_is_spoken_to_in_indices(name):
    env = gymnasium.make(f"headstart/{name}-v0")
    assert drive(hs.Agent(env, "q-learning"), env, 300).episodes > 0


def test_spaces_are_enough():
    spaces = Box(-1, 1, (1,)), Discrete(2, start=-1)
    agent = hs.Agent(hs.load_problem(spaces, bins=2), "q-learning")
    for observation in np.random.default_rng(0).uniform(-1, 1, (300, 1)):
        agent.observe(observation, (agent.act(observation) == -1) == (observation[0] < 0), terminated=True)
    assert [agent.to_policy()([x]) for x in (-0.9, 0.1)] == [-1, 0]
    with pytest.raises(hs.InputError, match="only an Agent"):
        hs.learn(agent.problem, "q-learning")


def test_a_table_is_spoken_to_in_its_labels():
    table = pd.DataFrame({"state": "home", "action": ["go", "stay"], "next_state": ["away", "home"]})
    agent = hs.Agent(table.assign(probability=1, reward=[1, 0]), hs.QLearning(step_size=1, initial_q=5))
    assert agent.act("home") in ("go", "stay")
    agent.observe("away", 2, action="go")  # nothing can be done there, so the episode has ended
    assert (agent.q[0].tolist(), agent.episodes) == ([2, 5], 1)
    with pytest.raises(hs.InputError, match="no action is legal"):
        agent.act("away")


def test_no_step_is_invented_across_an_unannounced_reset():
    agent = hs.Agent((Discrete(3), Discrete(1)), hs.QLearning(step_size=1))
    agent.act(0)
    agent.observe(1, 0)
    agent.act(2)
    agent.observe(0, 7)
    assert agent.q[:, 0].tolist() == [0, 0, 7]


def test_a_mask_given_only_to_act_is_kept_to():
    agent, env = hs.Agent(Moody(), "sarsa"), Moody()
    observation, info = env.reset(seed=0)
    for _ in range(500):
        observation, reward, _, _, info = env.step(agent.act(observation, info))
        agent.observe(observation, reward)
    assert agent.steps == 500


def test_misuse_is_refused_and_changes_nothing():
    agent = hs.Agent((Discrete(2), Discrete(2)), "q-learning")
    with pytest.raises(hs.InputError, match="needs an act"):
        agent.observe(0, 1)
    with pytest.raises(hs.InputError, match="does not fit"):
        agent.act(2)
    assert agent.act(0, {"action_mask": [0, 1]}) == agent.act(0) == 1
    for outcome, action in ((5, 1), None), ((0, np.nan), None), ((0, 1), 0), ((0, 1), 9):
        with pytest.raises(hs.InputError):
            agent.observe(*outcome, action=action)
    assert agent.steps == 0
    with pytest.raises(hs.InputError, match="action_masks"):
        hs.Agent(Moody("action_masks"), "q-learning").act(0)
