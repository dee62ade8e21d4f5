"""Problems whose states cannot be listed, or need not be."""

import tracemalloc

import gymnasium
import minigrid  # noqa: F401
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Text
from small_envs import Scripted

import headstart as hs

GREEDY = hs.QLearning(step_size=1, epsilon=0.5)


def corridor(space, show, length=6):
    """Action 1 moves on, and the far end pays. `show` gives the observation of a place."""

    class Corridor(gymnasium.Env):
        observation_space, action_space = space, Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.place = 0
            return show(0), {}

        def step(self, action):
            self.place = max(self.place + 2 * action - 1, 0) if self.np_random.random() < 0.9 else self.place
            return show(self.place), float(self.place == length), self.place == length, False, {}

    return gymnasium.wrappers.TimeLimit(Corridor(), 20 * length)


SPACES = {
    "a million million": (MultiDiscrete([1000] * 4), lambda place: np.array([place, 999, 0, place * 7])),
    "512 features": (Box(-1, 1, (512,)), lambda place: np.where(np.arange(512) == place, 1, -1).astype("f4")),
    "text": (Text(20), lambda place: f"room {place}"),
    "anything hashable": (gymnasium.Space(), lambda place: (frozenset(range(place)), None)),
}


@pytest.mark.parametrize("kind", SPACES)
def test_cost_follows_the_states_met(kind, tmp_path):
    space, show = SPACES[kind]
    hs.learn(hs.load_problem(corridor(space, show)), GREEDY, steps=1)  # compiles
    tracemalloc.start()
    problem = hs.load_problem(corridor(space, show), discount=0.9)
    run = hs.learn(problem, hs.QLearning(0.3, 0.5), steps=600)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
    run.to_policy().save(tmp_path / "policy")
    assert [hs.load_policy(tmp_path / "policy")(show(place)) for place in range(6)] == [1] * 6
    assert hs.evaluate(problem, run.policy, episodes=20).episode_return == 1


def test_a_shop_with_many_features_loads():
    numbers = {name: Box(0, 9, ()) for name in ("price", "trend")}
    space = Dict(stock=Discrete(301), a=Discrete(101), b=Discrete(101), weekday=Discrete(7), **numbers)
    problem = hs.load_problem((space, Discrete(3)))
    assert not problem.can_be_listed
    assert "6 features" in repr(problem)


@pytest.mark.parametrize(
    ("learner", "advice"),
    [
        (hs.SarsaLambda(epsilon=hs.VisitCount(), initial_q=0.3), None),
        (hs.DoubleQLearning(guidance=hs.QPrior(0.5)), lambda place: int(place % 3 > 0)),
        (hs.CaseBased(utility="return"), None),
    ],
    ids=lambda each: type(each).__name__,
)
def test_rows_that_are_handed_out_learn_what_listed_ones_do(learner, advice):
    """The corridor meets its states in their order, and is long enough to make the arrays grow."""
    advice = advice or (lambda _: 1)
    listed, unlisted = (
        hs.learn(hs.load_problem(corridor(Discrete(count), int, 400)), learner, advice=advice, steps=6000)
        for count in (401, 10**9)
    )
    rows = unlisted.batch.q()[0, 1:]
    assert len(rows) > 256
    np.testing.assert_allclose(rows, listed.q[: len(rows)], rtol=1e-12)


@pytest.mark.parametrize(
    "learner",
    ["model-based", hs.QLearning(guidance=hs.Ensemble([hs.QLearning()]))],
    ids=["model-based", "ensemble"],
)
def test_a_run_that_grows_goes_on_as_if_it_had_not_stopped(learner, tmp_path):
    def rule(seen):
        return int(seen[2] > 0.01)

    problem = hs.load_problem("CartPole-v1", bins=30)
    whole, part = (hs.learn(problem, learner, advice=rule, steps=steps) for steps in (4000, 1234))
    part.save(tmp_path / "run")
    with pytest.raises(hs.InputError, match="same `advice`"):
        hs.load_run(tmp_path / "run", problem)
    for run in part, hs.load_run(tmp_path / "run", problem, advice=rule):
        resumed = run.resume(steps=2766)
        np.testing.assert_array_equal(resumed.batch.q(), whole.batch.q())
    assert whole.batch.states.count > 256
    assert len(resumed.curve) == 41


def test_an_agent_learns_what_a_run_does():
    problem = hs.load_problem(corridor(Discrete(10**9), int, 400))
    agent, place = hs.Agent(problem, hs.QLearning(initial_q=1), advice=lambda _: 1), 0
    for _ in range(399):
        place += 2 * agent.act(place) - 1
        agent.observe(place, 0.0)
    assert place == 399
    assert agent.batch.q()[0, 1:400, 1] == pytest.approx(0.999)


def test_minigrid_works_as_it_comes():
    problem = hs.load_problem("MiniGrid-Empty-5x5-v0")
    run = hs.learn(problem, steps=1500, checkpoints=1)
    assert hs.evaluate(problem, run.policy, episodes=2).episode_return > 0.9


def test_a_function_picks_the_features(tmp_path):
    env = gymnasium.make("MiniGrid-Empty-5x5-v0")

    def position(seen):
        return {"x": env.unwrapped.agent_pos[0], "y": env.unwrapped.agent_pos[1], "facing": seen["direction"]}

    problem = hs.load_problem(env, state=position)
    rules = pd.DataFrame({"x": ["3", "*"], "facing": ["0", "*"], "action": [1, 2]})
    assert hs.evaluate(problem, rules, episodes=2).episode_return > 0.9
    arms = {"advised": hs.Arm(hs.QLearning(), rules)}
    assert (hs.study(problem, arms, steps=10, seeds=2, checkpoints=1).curves["value"] > 0.9).all()
    hs.learn(problem, hs.QLearning(), advice=rules, steps=10).to_policy().save(tmp_path / "policy")
    with pytest.raises(hs.InputError, match="state function position"):
        hs.load_policy(tmp_path / "policy")
    assert hs.evaluate(problem, hs.load_policy(tmp_path / "policy", state=position), episodes=2).value > 0.9


def test_a_picked_feature_that_turns_out_to_be_continuous_is_named():
    env = Scripted(Discrete(9), Discrete(1), lambda seen, _: (seen + 1, 0, False))
    with pytest.raises(hs.InputError, match="must be a float from the start"):
        hs.learn(hs.load_problem(env, state=lambda seen: seen and seen / 2), GREEDY, steps=3)


def test_a_log_is_experience_without_a_list_of_states():
    problem = hs.load_problem(corridor(Text(20), lambda place: f"room {place}"), discount=0.5)
    log = pd.DataFrame({"state": [f"room {place}" for place in range(6)], "action": 1, "episode": 0})
    log = pd.concat([log.assign(reward=[0] * 5 + [1], episode=number) for number in range(200)])
    assert hs.learn(problem, advice=log, steps=0).batch.q()[0, 1, 1] == pytest.approx(0.5**5, rel=0.05)


def test_a_simulator_that_cannot_be_listed_runs_as_python():
    class Counters(hs.Simulator):
        def states(self):
            return {"a": 10**6, "b": 10**6, "shift": ["day", "night"]}

        def actions(self):
            return ["wait", "add"]

        def is_legal(self, state, action):
            return action == 0 or state[2] == 0

        def reset(self, random):
            return 0, 0, 0

        def step(self, state, action, random):
            return (state[0] + action, state[1], 1 - state[2]), float(action), state[0] + action == 3

    problem = hs.load_problem(Counters(), discount=1, time_limit=5)
    rules = pd.DataFrame({"shift": ["day"], "action": ["add"]})
    assert (problem.name, hs.evaluate(problem, rules, episodes=2).value) == ("Counters", 3)


def test_a_sweep_takes_a_function_on_bins():
    problem = hs.load_problem("CartPole-v1", time_limit=50)
    found = hs.sweep(problem, lambda seen: int(seen[2] + seen[3] > 0), [100], episodes=3, seeds=2, target=50)
    assert (found.returns == 50).all()
    assert found.choices.sum() == 2 * 10 * 50
