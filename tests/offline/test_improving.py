import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import headstart as hs
from headstart.offline.tabular.model import LogModel

COLUMNS = ["state", "action", "reward", "next_state", "done"]


def log_of(*groups):
    """Each group is a state, an action, the rewards that it brought, and the next state or None."""
    rows = [(s, a, r, after, after is None) for s, a, rewards, after in groups for r in rewards]
    return pd.DataFrame(rows, columns=COLUMNS)


def policy(log, **options):
    return hs.improve(log, **options).to_frame().set_index(["state", "action"])["probability"].to_dict()


def noisy(mean, count):
    return mean + np.resize([-1.0, 1.0], count)


def random_play(problem, episodes, rng):
    table, rows = problem.table, []
    for state in rng.choice(problem.n_states, episodes, p=table.start):
        for _ in range(100):
            action = rng.integers(problem.n_actions)
            outcome = rng.integers(
                *table.offsets[state * problem.n_actions + action :][:2]
            )  # all equally likely
            rows.append(
                (state, action, table.reward[outcome], int(table.next_state[outcome]), table.done[outcome])
            )
            state = rows[-1][3]
            if table.done[outcome]:
                break
    return pd.DataFrame(rows, columns=COLUMNS)


def test_a_clear_lead_is_taken_and_its_support_shown():
    result = hs.improve(log_of(("s", "usual", noisy(0, 300), None), ("s", "better", noisy(1, 100), None)))
    assert result.to_frame().to_numpy().tolist() == [["s", "better", 1.0]]
    change = result.changes.iloc[0]
    assert change[:5].tolist() == ["s", "better", "usual", 100, 400]
    assert change["lead"] == pytest.approx(0.75)
    assert change["standard_error"] == pytest.approx(0.75 * np.sqrt(1 / 100 + 1 / 300), rel=0.02)
    assert 0.6 < change["expected_gain"] < 0.75


@pytest.mark.parametrize("lucky", [[100], [100] * 4, [-1] * 9 + [30]])
def test_a_few_lucky_tries_change_nothing(lucky):
    log = log_of(("s", "usual", noisy(1, 200), None), ("s", "rare", lucky, None))
    assert policy(log)["s", "usual"] == pytest.approx(200 / len(log))


def test_luck_further_on_is_no_reason_to_go_there():
    def chooses(rewards):
        ways = ("s", "stay", [1] * 100, None), ("s", "go", [0] * 100, "t")
        return policy(log_of(*ways, ("t", "take", rewards, None))).get(("s", "go"))

    assert chooses([-10, 14, -9, 13]) == 0.5
    assert chooses(noisy(2, 100)) == 1


def test_a_state_where_the_log_stops_is_not_taken_for_an_ending():
    known = ("s", "walk", [-1] * 50, "t"), ("t", "walk", [-1] * 50, None)
    assert ("s", "walk") in policy(log_of(*known, ("s", "jump", [-1] * 6, "unseen")), discount=1)


def test_the_discount_decides_between_sooner_and_later():
    log = log_of(("s", "now", [1] * 50, None), ("s", "wait", [0] * 50, "t"), ("t", "take", [2] * 50, None))
    assert policy(log, discount=0.9)["s", "wait"] == policy(log, discount=0.1)["s", "now"] == 1


def test_standing_still_is_not_mistaken_for_a_safe_gain():
    log = log_of(
        ("s", "idle", [0] * 500, "s"), ("s", "win", noisy(1, 60), None), ("s", "lose", [-3] * 60, None)
    )
    assert policy(log, discount=1) == {("s", "win"): 1}


def test_when_actions_make_no_difference_hardly_a_state_changes():
    changed = 0
    for rng in map(np.random.default_rng, range(5)):
        state, action, after = rng.integers([200, 4, 200], size=(16_000, 3)).T
        log = pd.DataFrame({"state": state, "action": action, "next_state": after})
        changed += len(hs.improve(log.assign(reward=rng.normal(size=len(log))), discount=0.9).changes)
    assert changed <= 0.02 * 5 * 200


def test_standard_errors_match_the_scatter_of_leads():
    rng, advantages, errors = np.random.default_rng(0), [], []
    for _ in range(150):
        ways = ("s", "a", rng.normal(size=40), "t"), ("s", "b", rng.normal(size=60), "u")
        log = log_of(*ways, ("t", "a", rng.normal(0, 2, 40), None), ("u", "a", rng.normal(0, 2, 60), None))
        model = LogModel(hs.load_log(log, 0.9))
        found = model.advantages(model.behaviour)
        advantages.append(found.estimate[0, 0])
        errors.append(found.error[0, 0])
    assert np.mean(errors) == pytest.approx(np.std(advantages), rel=0.15)


def test_random_play_on_a_lake_gives_a_nearly_optimal_policy():
    lake = hs.load_problem("FrozenLake-v1")
    better = hs.improve(random_play(lake, 10_000, np.random.default_rng(0)))
    weights = hs.load_advice(better, lake).action_weights(lake.legal)
    weights[~weights.any(axis=1)] = 0.25
    assert hs.evaluate(lake, weights).value > 0.9 * hs.solve(lake).value


def test_long_certain_routes_are_found_from_random_play():
    taxi = hs.load_problem("Taxi-v4")
    advice = hs.load_advice(hs.improve(random_play(taxi, 4000, np.random.default_rng(0))), taxi)
    assert hs.evaluate(taxi, advice.preference.argmax(axis=1)).value == pytest.approx(6.327464)


STEPS = st.tuples(
    st.integers(1, 4), st.sampled_from("abc"), st.integers(-3, 3), st.integers(1, 5), st.booleans()
)


@given(st.lists(STEPS, min_size=1, max_size=12), st.integers(1, 20), st.sampled_from([0, 0.9]))
def test_only_logged_actions_are_recommended_whatever_the_unit_of_reward(steps, copies, discount):
    log = pd.DataFrame(steps * copies, columns=COLUMNS)
    frame = hs.improve(log, discount=discount).to_frame()
    assert set(zip(frame.state, frame.action, strict=True)) <= {step[:2] for step in steps}
    sums = frame.groupby("state")["probability"].sum().to_dict()
    assert sums == pytest.approx({step[0]: 1 for step in steps})
    assert frame.equals(hs.improve(log.assign(reward=log.reward / 1024), discount=discount).to_frame())


def test_states_in_several_columns_keep_their_labels():
    log = pd.DataFrame({"size": 3, "sky": "007", "do": ["a", "b"] * 30, "gain": [0, 1] * 30})
    frame = hs.improve(log, discount=0, columns={"action": "do", "reward": "gain"}).to_frame()
    assert frame.to_dict("records") == [{"size": 3, "sky": "007", "action": "b", "probability": 1}]


def test_logs_that_cannot_answer_are_refused():
    log = log_of(("s", "a", [1, 2], "s"))
    for faulty, discount, message in [
        (log.drop(columns="reward"), 0.9, "no column for the reward"),
        (log[["state", "action", "reward"]], 0.9, "does not show where episodes end"),
        (log, 1, "use a discount below 1"),
        (log, 1.5, "discount must be at most 1"),
    ]:
        with pytest.raises(hs.InputError, match=message):
            hs.improve(faulty, discount=discount)
