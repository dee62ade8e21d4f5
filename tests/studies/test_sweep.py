import gymnasium
import numpy as np
import pandas as pd
import pytest

import headstart as hs

LEARNER = hs.QLearning(step_size=0.3, epsilon=hs.Decay(0.6, 0.99))
BEST, DETOUR = "URRRRRRRRRD", "UURRRRRRRRRDD"


@pytest.fixture(scope="module")
def cliff():
    return hs.load_problem("cliff")


def greedy_episode(cliff, q):
    table, state, route, earned = cliff.table, int(cliff.table.start.argmax()), "", 0
    for _ in range(cliff.time_limit):
        action = q[state].argmax()
        row = table.offsets[state * 4 + action]
        state, route, earned = table.next_state[row], route + "UDLR"[action], earned + table.reward[row]
        if table.done[row]:
            break
    return route, earned


def test_each_rollout_is_that_of_an_unwatched_run_stopped_there(cliff):
    found = hs.sweep(cliff, BEST, [0.5], learner=LEARNER, episodes=150, seeds=[7], ties="first")
    plain = hs.QLearning(step_size=0.3, epsilon=LEARNER.epsilon, guidance=hs.QPrior(0.5))
    advice = hs.load_advice(BEST, cliff)
    tables = (
        hs.learn(cliff, plain, advice=advice, episodes=n, seed=7, checkpoints=1).q for n in range(1, 151)
    )
    routes, returns = zip(*(greedy_episode(cliff, q) for q in tables), strict=True)

    run = found.runs.iloc[0]
    assert found.returns[0, 0].tolist() == list(returns)
    assert (found.target, found.window, run["route"]) == (20, 1, routes[-1])
    assert len(set(routes)) > 5
    assert run["reached"] == returns.index(20) + 1
    assert run["settled"] == max(n for n, route in enumerate(routes, 1) if route != routes[-1]) + 1


def test_a_prior_too_strong_to_unlearn_fails_and_sets_the_route(cliff):
    learner = hs.QLearning(step_size=1e-6, epsilon=hs.Decay(0.6, 0.99))
    found = hs.sweep(cliff, DETOUR, [1000, 0], learner=learner, episodes=3, seeds=4, ties="first")
    strong, none = found.summary.iloc[0], found.summary.iloc[1]
    assert strong[["failure_rate", "route", "settled", "final_return"]].tolist() == [1, DETOUR, 1, 18]
    assert found.shares.loc[1000].tolist() == pytest.approx([2 / 13, 2 / 13, 0, 9 / 13])
    assert none[["reached", "route", "settled"]].isna().all()
    assert len(found.plot().axes) == 4


def test_results_do_not_depend_on_the_workers_or_the_other_seeds(cliff):
    options = {"learner": LEARNER, "episodes": 80}
    together = hs.sweep(cliff, BEST, [0, 1], seeds=6, workers=3, **options).runs
    alone = hs.sweep(cliff, BEST, [1], seeds=[4], workers=1, **options).runs
    pd.testing.assert_frame_equal(together.query("strength == 1 and seed == 4").reset_index(drop=True), alone)


def test_the_tendency_of_a_fixed_bet_is_that_of_the_game():
    gamble = hs.load_problem("gamble")
    learner = hs.QLearning(step_size=0.01, epsilon=hs.Decay(1, 0.999))
    found = hs.sweep(gamble, np.zeros(30, int), [1e6], learner=learner, episodes=5, seeds=200, plays=100)
    wealth, chances = np.array([20]), np.array([1.0])
    for _ in range(10):
        wealth = np.concatenate([wealth + wealth // 10, wealth - wealth // 10])
        chances = np.concatenate([0.62 * chances, 0.38 * chances])
    mean = chances @ wealth
    assert found.summary["final_return"][0] == pytest.approx(mean, rel=0.01)
    assert found.summary["spread"][0] == pytest.approx(np.sqrt(chances @ (wealth - mean) ** 2), rel=0.03)
    assert found.shares.loc[1e6].tolist() == [1, 0, 0, 0]
    assert "route" not in found.runs


def test_a_window_of_rollouts_must_average_the_target(cliff):
    found = hs.sweep(cliff, BEST, [0], learner=LEARNER, episodes=200, seeds=3, target=10, window=7)
    rolling = pd.DataFrame(found.returns[0].T).rolling(7).mean()
    assert found.runs["reached"].tolist() == ((rolling >= 10).idxmax() + 1).tolist()
    assert found.curves.groupby("seed")["return"].mean().tolist() == pytest.approx(
        found.returns[0].mean(axis=1)
    )


@pytest.mark.parametrize(("ties", "shares"), [("first", [1, 0, 0, 0]), ("random", [0.25] * 4)])
def test_ties(cliff, ties, shares):
    frozen = hs.QLearning(step_size=0, epsilon=hs.Decay(1, 1))
    found = hs.sweep(cliff, BEST, [0], learner=frozen, episodes=1, plays=100, ties=ties)
    assert found.shares.loc[0].tolist() == pytest.approx(shares, abs=0.01)


def test_rollouts_do_not_disturb_a_live_environment():
    def lake():
        return hs.load_problem(gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), float))

    advice = np.full(16, 1)
    found = hs.sweep(lake(), advice, [1], episodes=40, seeds=[3], plays=1, target=1)
    run = hs.learn(lake(), hs.QLearning(guidance=hs.QPrior(1)), advice=advice, episodes=40, seed=3)
    taken = found.choices[0] > 0
    assert taken.any()
    assert (run.q == run.q.max(axis=1, keepdims=True))[taken].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"advice": None}, "needs advice"),
        ({"strengths": []}, "different numbers"),
        ({"strengths": 1}, "different numbers"),
        ({"strengths": [1, 1.0]}, "different numbers"),
        ({"episodes": 0}, "episodes must be"),
        ({"episodes": 10**9}, "over 1 GB"),
        ({"window": 1001}, "window must be"),
        ({"ties": "frist"}, "nearest is 'first'"),
    ],
)
def test_bad_arguments_are_refused(cliff, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.sweep(cliff, **{"advice": BEST, **options})


class Tiring(gymnasium.Env):
    """Pays less for every step that it has ever taken."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, float(action - self.steps), True, False, {}


def test_no_run_inherits_an_environment_from_another():
    def last_run(seeds):
        found = hs.sweep(hs.load_problem(Tiring()), {0: 1}, [1], episodes=5, seeds=seeds, target=0, workers=1)
        return found.returns[0, -1].tolist()

    assert last_run([0, 1]) == last_run([1])
