import numpy as np
import pandas as pd
import pytest

import headstart as hs
from headstart.advice.dataset import Dataset
from headstart.advice.loading import sources_of

TABLE = pd.DataFrame(
    [
        ("new", "run", "worn", 1, 4),
        ("worn", "run", "broken", 1, 2),
        ("worn", "fix", "new", 1, -1),
        ("broken", "fix", "new", 1, -9),
    ],
    columns=["state", "action", "next_state", "probability", "reward"],
)
MACHINE = hs.load_problem(TABLE)
NAN = np.nan


def load(source, **options):
    return hs.load_advice(source, MACHINE, **options)


@pytest.mark.parametrize(
    "source",
    [
        {"new": "run", "Worn": "fix"},
        {"new": ["run"], "worn": {"fix": 1.0}, "broken": None},
        pd.Series({"new": "run", "worn": "fix", "broken": None}),
        lambda state: {"new": "run", "worn": "fix"}.get(state),
        [0, 1, -1],
        np.array([0, 1, NAN]),
        np.array([[True, False], [False, True], [False, False]]),
        pd.DataFrame({"state": ["new", "worn", "broken"], "action": ["run", "fix", None]}),
        pd.DataFrame({"state": ["new", "worn", "broken"], "action": ["run", "fix", "run"]}),
        [0, 1, 0],
    ],
)
def test_every_form_of_the_same_advice_agrees_and_illegal_actions_are_dropped(source):
    assert load(source).preference.tolist() == [[1, 0], [0, 1], [0, 0]]


def test_numbers_are_told_apart():
    assert load([[1, 0], [0.25, 0.75], [0, 0]]).preference[1].tolist() == [0.25, 0.75]
    np.testing.assert_equal(load([[3, 7], [2, -np.inf], [0, 1]]).q, [[3, NAN], [2, NAN], [NAN, 1]])
    np.testing.assert_equal(load({"worn": np.array([2.0, 5.0])}).q[1], [2, 5])
    np.testing.assert_equal(load([2.5, NAN, 0]).potential, [2.5, NAN, 0])
    np.testing.assert_equal(load({"worn": 1.5}).potential, [NAN, 1.5, NAN])
    np.testing.assert_equal(load(len, kind="potential").potential, [3, 4, 6])
    np.testing.assert_equal(load([0, 1, 1], kind="potential").potential, [0, 1, 1])
    assert load({"worn": "run"}, kind="avoid").action_weights(MACHINE.legal)[1].tolist() == [0, 1]


def test_a_result_or_a_model_is_matched_by_its_labels():
    solution, reordered = hs.solve(MACHINE), hs.load_problem(TABLE[::-1])
    assert list(reordered.states) != list(MACHINE.states)
    for source in (solution, hs.solve(reordered), reordered, TABLE[::-1]):
        advice = load(source)
        assert advice.preference.argmax(axis=1).tolist() == solution.policy.tolist()
        np.testing.assert_allclose(advice.q[MACHINE.legal], solution.q[MACHINE.legal])
        np.testing.assert_allclose(load(source, kind="potential").potential, solution.values)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ({"wron": "fix"}, {}, "unknown state 'wron'; the nearest is 'worn'"),
        ({"worn": "fixx"}, {}, "state 'worn': unknown action 'fixx'; the nearest is 'fix'"),
        ([0, 2, 0], {}, "state 'worn' is 2; an action index is from 0 to 1"),
        ([0, 1], {}, r"shape \(2,\)"),
        (["run", "fix", "fix"], {}, "must hold numbers"),
        ([[1, 0], [0.5, 0.6], [0, 1]], {}, "state 'worn': probabilities must .* not 1.1"),
        ([1.5, np.inf, 0], {}, "not finite"),
        ([0, 1, 1], {"kind": "potentail"}, "the nearest is 'potential'"),
        (3, {}, "not int"),
        ("missing.csv", {}, "missing.csv: no such file"),
        (hs.Advice(preference=np.zeros((2, 2))), {}, "the problem needs"),
        (hs.Advice(experience=Dataset(*[np.array([3])] * 6)), {}, "that the problem lacks"),
    ],
)
def test_faults_are_named(source, options, message):
    with pytest.raises(hs.InputError, match=message):
        load(source, **options)


def test_an_exception_in_a_function_is_the_users_own():
    with pytest.raises(ZeroDivisionError, match="was given 'new'"):
        load(lambda state: 1 / 0)


def test_sources_get_distinct_names():
    def cautious(state):
        return "fix"

    def names(advice):
        return [source.name for source in sources_of(advice, MACHINE)]

    assert names(None) == names([]) == []
    assert names([0, 1, 1]) == names([[1, 0], [0, 1], [0, 1]]) == ["advice"]
    assert names([[0, 1, 1], cautious, cautious]) == ["advice", "cautious", "cautious 2"]


def test_a_log_gives_preferences_and_experience():
    rows = [
        ("new", "run", 4),
        ("worn", "fix", -1),
        ("new", "run", 4),
        ("worn", "run", 2),
        ("worn", "fix", -1),
    ]
    log = pd.DataFrame(rows, columns=["state", "action", "reward"])
    assert load(log).experience is None
    advice = load(log.assign(episode=[1, 1, 1, 1, 2], done=[0, 0, 0, 1, 0]))
    np.testing.assert_allclose(advice.preference, [[1, 0], [1 / 3, 2 / 3], [0, 0]])
    assert {
        name: column.tolist() for name, column in vars(advice.experience).items() if name != "features"
    } == {
        "state": [0, 1, 0, 1],
        "action": [0, 1, 0, 0],
        "reward": [4, -1, 4, 2],
        "next_state": [1, 0, 1, 1],
        "terminated": [False, False, False, True],
        "starts_episode": [True, False, False, False],
    }
    with pytest.raises(hs.InputError, match="row 3: unknown state 'wron'; the nearest is 'worn'"):
        load(log.assign(state=["new", "worn", "new", "wron", "worn"]))


def test_repeated_states_are_demonstrations():
    shown = pd.DataFrame({"state": "worn", "action": ["run", "fix", "fix", "fix"]})
    assert load(shown).preference[1].tolist() == [0.25, 0.75]
    assert load(shown, kind="actions").preference[1].tolist() == [1, 0]


def test_a_log_may_describe_states_by_their_features():
    taxi = hs.load_problem("Taxi-v4")
    log = taxi.states.details.iloc[[7, 123]].assign(action=[1, 2], reward=-1)
    assert np.argwhere(hs.load_advice(log, taxi).preference).tolist() == [[7, 1], [123, 2]]
    with pytest.raises(hs.InputError, match="cannot tell the states apart"):
        hs.load_advice(log.iloc[:, 1:], taxi)


def test_raw_observations_in_a_log_stay_as_they_are(tmp_path):
    pole = hs.load_problem("CartPole-v1")
    raw = np.array([[0.01, -0.2, 0.031, 0.4]] * 3)
    named = pd.DataFrame(raw, columns=pole.features.columns).assign(action=1)
    named.to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False)
    numbered = pd.DataFrame(raw).add_prefix("obs_").assign(action=1)
    for log in (named, tmp_path / "log.csv", numbered, pd.DataFrame({"obs": list(raw), "action": 1})):
        adviser = hs.load_advice(log, pole).adviser
        assert (adviser.states.to_numpy().tolist(), adviser.counts.tolist()) == (raw[:1].tolist(), [[0, 3]])
