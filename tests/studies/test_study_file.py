import json
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import headstart as hs
from headstart.studies.study_files.layout import read_study_file
from headstart.studies.study_files.running import run_study_file

START = 'problems = "FrozenLake-v1"\nsteps = 500\nseeds = 3\n'
GRID = """
advice.down = "down.csv"

[learners.plain]
kind = "q-learning"
advice = ["none"]

[learners."=q"]
kind = "q-learning"
guidance = "QPrior"
advice = ["down"]
grid.step_size = [0.1, 0.5]
grid.guidance.strength = [0.5, 2]
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inputs").mkdir()
    (tmp_path / "inputs" / "down.csv").write_text("state,action\n0,1\n4,1\n")

    def write(text):
        (tmp_path / "inputs" / "lake.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "inputs" / "lake.toml"

    return write


def test_a_file_gives_the_runs_that_python_does(write, tmp_path):
    results = run_study_file(write(START + GRID), seeds=4)
    assert len(results.arms) == 5
    arm = hs.Arm(hs.QLearning(step_size=0.5, guidance=hs.QPrior(2)), {0: 1, 4: 1})
    name = "=q + down (step_size=0.5, strength=2)"
    expected = hs.study(hs.load_problem("FrozenLake-v1"), {name: arm}, steps=500, seeds=4)
    assert (results.runs(name).value == expected.runs(name).value).all()
    folder = tmp_path / "results" / "lake"
    assert "lake.toml --seeds 4" in (folder / "report.html").read_text()
    assert "'=q + down" in (folder / "comparison.csv").read_text()
    assert run_study_file(write(START + GRID), seeds=4).history.equals(results.history)


def test_each_advised_arm_is_compared_with_its_own_learner(write):
    text = f"{START}[advice]\ndown = 'down.csv'\n[learners.q-learning]\n[learners.sarsa]\n"
    effects = pd.read_csv(run_study_file(write(text)).folder / "advice_effects.csv")
    assert effects["arm"].tolist() == ["q-learning + down", "sarsa + down"]
    assert effects["baseline"].tolist() == ["q-learning", "sarsa"]


def test_the_best_of_each_grid_is_reported_on_fresh_seeds(write):
    results = run_study_file(write(f"pick_best = true\n{START}{GRID}"))
    tried = results.tuning.summary().set_index("arm")["area"]
    assert results.arms == ["plain", tried.drop("plain").idxmax()]
    assert set(results.curves["seed"]).isdisjoint(results.tuning.curves["seed"])
    assert "Settings tried" in (results.folder / "report.html").read_text()


def test_problems_have_settings_and_advice_of_their_own(write):
    text = """\ufeffsteps = 100\r\nseeds = [5, 9]\r\nout = "here"\r\nlearners = ["q-learning"]
        problems.FrozenLake-v1.discount = 0.5
        problems.firm = { source = "FrozenLake-v1", options = { is_slippery = false } }
        advice.down.source = { FrozenLake-v1 = [], firm = "down.csv" }"""
    path = write(text)
    assert run_study_file(path).arms == ["q-learning", "q-learning + down"]
    cells = json.loads((path.parent / "here" / "manifest.json").read_text())["cells"]
    assert [(cell["discount"], len(cell["advice"])) for cell in cells] == [
        (0.5, 0),
        (0.5, 0),
        (0.99, 0),
        (0.99, 1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "problems: field required"),
        ("steps = ", "Invalid value"),
        (START.encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 5000, "nested|recursion"),
        ("#" * 2_000_000, "up to 1,000,000 bytes"),
        (START + "epsiodes = 3", "unknown key 'epsiodes'; the nearest is 'episodes'"),
        (START + "episodes = 3", "steps or episodes"),
        (START + "evaluate = 1", "evaluate: input should be a valid boolean"),
        ("problems.Taxi-v4.dicsount = 1", "problems.Taxi-v4: .* nearest is 'discount'"),
        ("problems.Taxi-v4.discount = 2", "problems.Taxi-v4: discount must be at most 1"),
        ("problems.Taxi-v4.options.discount = 1", "beside `options`"),
        (START + "learners = ['sarsaa']", "nearest is 'sarsa'"),
        (START + "learners.sarsa.epsilom = 1", "learners.sarsa: .* nearest is 'epsilon'"),
        (START + "learners.sarsa.epsilon = [0.1, 0.2]", "grid.epsilon"),
        (START + "learners.sarsa.gird.epsilon = [1]", "nearest is 'grid'"),
        (START + "learners.sarsa.grid.stepsize = [1]", "nearest is 'step_size'"),
        (START + "learners.sarsa.grid.epsilon = 1", "learners.sarsa.*must be a list"),
        (START + "learners.sarsa.grid.epsilon = [1, 1]", "twice"),
        (START + "learners.sarsa.grid.guidance.strength = [1]", "`kind` of its guidance"),
        (START + "learners.sarsa.advice = ['nome']", "nearest is 'none'"),
        (START + "advice.a = 'missing.csv'", "advice.a: .*missing.csv"),
        (START + "advice.a.source.FrozenLake = 'down.csv'", "nearest is 'FrozenLake-v1'"),
        (START + "advice.a = 3", "must be a file"),
        (START + "".join(f"learners.sarsa.grid.k{n} = [1, 2]\n" for n in range(60)), "problems x arms"),
        ("problems = 'Taxi-v4'\nseeds = 1_000_000_000", "seeds must be from"),
    ],
    ids=lambda given: ascii(given)[-30:],
)
def test_faults_are_named_with_their_place(write, tmp_path, text, message):
    with pytest.raises(hs.InputError, match=rf"lake\.toml: .*({message})"):
        run_study_file(write(text))
    assert not (tmp_path / "results").exists()


WORDS = st.sampled_from(
    [
        "kind",
        "grid",
        "advice",
        "guidance",
        "strength",
        "step_size",
        "epsilon",
        "initial_q",
        "start",
        "factor",
        "every",
        "source",
        "discount",
        "sarsa",
        "default",
        "QPrior",
        "shaping",
        "decay",
        "ensemble",
        "model-based",
        "none",
    ]
)
VALUES = st.recursive(
    WORDS.map(repr)
    | st.floats().map(repr)
    | st.integers().map(str)
    | st.sampled_from(["true", "2020-01-01"]),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda each: f"[{', '.join(each)}]")
        | st.dictionaries(WORDS, inner, max_size=3).map(
            lambda each: f"{{{', '.join(map('='.join, each.items()))}}}"
        )
    ),
    max_leaves=6,
)
HEADS = st.sampled_from(["learners", "learners.sarsa", "learners.sarsa.grid", "learners.default", "advice"])
LINES = st.builds(
    lambda head, keys, value: f"{'.'.join([head, *keys])} = {value}",
    HEADS,
    st.lists(WORDS, max_size=2),
    VALUES,
)


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(LINES, max_size=3).map(lambda lines: START + "\n".join(lines)) | st.binary())
def test_any_file_is_read_or_refused(write, text):
    with suppress(hs.InputError):
        file = read_study_file(write(text))
        learners = [each for name, table in file.learners.items() for _, each in table.settings(name)]
        assert all(isinstance(each, hs.Learner) for each in learners)
        assert file.count_cells() >= len(learners) > 0


def test_advice_may_be_a_list_of_files(write):
    results = run_study_file(write(START + 'learners = "q-learning"\nadvice = ["down.csv"]'))
    assert list(results.arms) == ["q-learning", "q-learning + down.csv"]


def test_a_factory_is_found_beside_the_study_file(write, tmp_path):
    factory = "import gymnasium\ndef make():\n    return gymnasium.make('FrozenLake-v1')\n"
    (tmp_path / "inputs" / "pond.py").write_text(factory)
    text = 'problems.pond = "pond.py:make"\nlearners = "q-learning"\nsteps = 50\nseeds = 2\n'
    assert run_study_file(write(text)).problems == ["pond"]
