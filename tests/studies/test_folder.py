import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies.corridor import Corridor

import headstart as hs
from headstart.introspection.digests import digest
from headstart.studies.cells import Cell
from headstart.studies.folders.fingerprints import problem_digest
from headstart.studies.folders.journal import Journal

LAKE = hs.load_problem("FrozenLake-v1")
BEST = hs.solve(LAKE).policy
ARMS = {"plain": hs.Arm(hs.QLearning()), "advised": hs.Arm(hs.QLearning(guidance=hs.QPrior(0.5)), BEST)}


def lake_study(out=None, **changes):
    return hs.study(**{"problem": LAKE, "arms": ARMS, "steps": 1000, "seeds": 6, "out": out, **changes})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


@pytest.fixture
def done(monkeypatch):
    """The arm and seed of every run that is done from now on."""
    runs, run = [], Cell.run

    def noted(cell, seeds, advance):
        runs.extend((cell.key.arm, seed) for seed in seeds)
        return run(cell, seeds, advance)

    monkeypatch.setattr(Cell, "run", noted)
    return runs


def test_the_folder_holds_tidy_tables_and_a_manifest(tmp_path):
    results = lake_study(tmp_path)
    assert contents(tmp_path).keys() == {"manifest.json", "curves.parquet", "history.parquet"}
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "curves.parquet"), lake_study().curves)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "history.parquet"), results.history)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["cells"][0]["seeds"]) == (2, [{"first": 0, "last": 5}])
    assert manifest["versions"]["numpy"] == np.__version__
    assert manifest["cells"][1]["learner"]["guidance"] == {"kind": "QPrior", "strength": 0.5}


def test_the_rows_of_a_history_may_be_put_in_another_order(tmp_path):
    expected, path = lake_study(tmp_path).history, tmp_path / "history.parquet"
    expected.sample(frac=1, random_state=0).to_parquet(path)
    assert lake_study(tmp_path).history.equals(expected)
    expected[6:].to_parquet(path)
    with pytest.raises(hs.InputError, match="differ in their numbers of rows"):
        lake_study(tmp_path)


def test_only_what_is_new_is_run_and_nothing_is_dropped(tmp_path, done):
    expected = lake_study().history
    lake_study(tmp_path, arms={"plain": ARMS["plain"]}, seeds=[4, 1])
    done.clear()
    assert lake_study(tmp_path).history.equals(expected)
    assert sorted(done) == [("advised", seed) for seed in range(6)] + [
        ("plain", seed) for seed in (0, 2, 3, 5)
    ]
    done.clear()
    fewer = lake_study(tmp_path, arms={"advised": ARMS["advised"]}, seeds=[3, 0])
    assert (done, fewer.curves["seed"].unique().tolist()) == ([], [3, 0])
    assert pd.read_parquet(tmp_path / "history.parquet").equals(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problem": replace(LAKE, discount=0.9)}, "the problem has changed"),
        ({"problem": replace(LAKE, time_limit=7), "arms": {"new": hs.Arm()}}, "the problem has changed"),
        ({"problem": {LAKE.name: hs.load_problem(LAKE.name, is_slippery=False)}}, "the problem has changed"),
        ({"problem": {"pond": LAKE}}, "a study of FrozenLake-v1"),
        ({"arms": {"plain": hs.Arm(hs.Sarsa())}}, "the learner has changed"),
        ({"arms": {"plain": hs.Arm(hs.QLearning(epsilon=0.2))}}, "the learner has changed"),
        ({"arms": {"advised": replace(ARMS["advised"], advice=BEST[::-1])}}, "the advice has changed"),
        ({"steps": 2000}, "length of a run"),
        ({"steps": None, "episodes": 1000}, "length of a run"),
        ({"checkpoints": 3}, "checkpoints"),
        ({"evaluate": False}, "evaluate"),
    ],
)
def test_changed_inputs_are_refused(tmp_path, change, message):
    lake_study(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(hs.InputError, match=message):
        lake_study(tmp_path, **change)
    assert contents(tmp_path) == before


SOURCE = """
BONUS = {"goal": 1}
def pay(reward): return reward * BONUS["goal"]
class Mine(Corridor):
    cost, calls = 0.5, 0
    def __init__(self):
        super().__init__(prize=3)
        self.walls = {"north", "south"}
    def step(self, action):
        Mine.calls += 1
        place, reward, *rest = super().step(action)
        return place, pay(reward) - self.cost + 0.25, *rest
"""


def problem_from(source):
    names = {"Corridor": Corridor, "__name__": "__main__"}
    exec(source, names)
    return hs.load_problem(names["Mine"](), time_limit=20)


@pytest.mark.parametrize(
    "edit",
    [('l": 1', 'l": 2'), ("d * B", "d + B"), ("0.5", "0.6"), ("=3", "=4"), ("south", "east"), ("25", "3")],
)
def test_an_edit_to_an_environment_changes_its_digest(edit):
    assert problem_digest(problem_from(SOURCE)) == problem_digest(problem_from(f"# moved\n{SOURCE}"))
    assert problem_digest(problem_from(SOURCE)) != problem_digest(problem_from(SOURCE.replace(*edit)))


SIMULATOR = """
import headstart as hs
from typing import NamedTuple
class Fee(NamedTuple):
    amount: int
    def due(self):
        return self.amount + 7
class Prices(dict):
    def __missing__(self, key):
        return 11
class Mine(hs.Simulator):
    prize: float = 1.0
    def states(self):
        return 2
    def actions(self):
        return 2
    def reset(self, random):
        return 0
    def step(self, state, action, random):
        return action, self.pay(action), True
    def pay(self, action):
        return self.prize * action
"""


def test_an_edit_to_a_simulator_is_not_mixed_with_its_earlier_runs(tmp_path):
    def study_of(source):
        exec(source, names := {"__name__": "__main__"})
        problem = hs.load_problem(names["Mine"]())
        return hs.study(problem, {"a": ARMS["plain"]}, steps=20, seeds=1, evaluate=False, out=tmp_path)

    first, again = study_of(SIMULATOR), study_of(f"# moved\n{SIMULATOR}")
    assert first.problems == again.problems == ["Mine"]
    assert first.history.equals(again.history)
    with pytest.raises(hs.InputError, match="the problem has changed"):
        study_of(SIMULATOR.replace("prize * action", "prize - action"))


@pytest.mark.parametrize(("made", "edit"), [("Fee(1)", ("+ 7", "- 7")), ("Prices()", ("11", "12"))])
def test_the_code_of_a_users_own_container_counts(made, edit):
    def digest_of(source):
        exec(f"{source}\nmade = {made}", names := {"__name__": "__main__"})
        return digest(names["made"])

    assert digest_of(SIMULATOR) == digest_of(SIMULATOR) != digest_of(SIMULATOR.replace(*edit))


@pytest.mark.parametrize("source", ["tetris", "gamble", "Blackjack-v1", Corridor()], ids=str)
def test_use_does_not_change_a_digest(source):
    problem = hs.load_problem(source)
    before = problem_digest(problem)
    hs.learn(problem, hs.QLearning(), steps=50)
    assert problem_digest(problem) == before


def test_a_digest_follows_meaning_and_survives_cycles():
    ring = [1]
    ring.append(ring)
    assert digest(ring) != digest([1, [1]])
    assert digest(hs.QPrior(1)) == digest(hs.QPrior(np.float64(1)))
    assert len({digest(each) for each in (["ab"], ["a", "b"], [["a"], "b"], "1", 1)}) == 5


def test_an_environment_that_counts_its_steps_resumes(tmp_path, done):
    problem = problem_from(SOURCE)
    for seeds in 1, 2, 3:
        hs.study(problem, {"a": ARMS["plain"]}, steps=50, seeds=seeds, checkpoints=1, out=tmp_path, workers=1)
    assert done == [("a", 0), ("a", 1), ("a", 2)]


def test_a_disk_that_fills_while_runs_are_kept(tmp_path, monkeypatch, done):
    expected, append = lake_study(seeds=40).history, Journal.append

    def append_to_a_full_disk(journal, key, runs):
        append(journal, key, runs)
        journal._connection.execute("PRAGMA max_page_count = 1")  # no more pages than it has now

    with monkeypatch.context() as patch, pytest.raises(hs.InputError, match="disk is full"):
        patch.setattr(Journal, "append", append_to_a_full_disk)
        lake_study(tmp_path, seeds=40, workers=1)
    done.clear()
    assert lake_study(tmp_path, seeds=40).history.equals(expected)
    assert {arm for arm, _ in done} == {"advised"}


@pytest.mark.parametrize("good_writes", [0, 1])
def test_a_disk_that_fills_while_tables_are_written(tmp_path, monkeypatch, done, good_writes):
    lake_study(tmp_path / "whole")
    lake_study(tmp_path / "cut", seeds=2)
    room = iter(range(good_writes))

    def flush(descriptor):
        if next(room, None) is None:
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(hs.InputError, match="No space left"):
        patch.setattr(os, "fsync", flush)
        lake_study(tmp_path / "cut")
    done.clear()
    lake_study(tmp_path / "cut")
    assert (done, contents(tmp_path / "cut")) == ([], contents(tmp_path / "whole"))


def test_two_studies_take_turns_in_one_folder(tmp_path, done):
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda first: lake_study(tmp_path, seed=first, seeds=4), [0, 2]))
    assert len(done) == 12
    assert pd.read_parquet(tmp_path / "history.parquet").equals(lake_study().history)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda _: b"[]", "not the manifest"),
        ("manifest.json", lambda old: old.replace(b'version": 2', b'version": 3'), "has format 3"),
        ("manifest.json", lambda old: old.replace(b"plain", b"other"), "does not list"),
        ("manifest.json", lambda old: old.replace(b'"headstart": "', b'"headstart": "9'), "from headstart 9"),
        ("history.parquet", lambda old: old[:-50], "damaged"),
        ("history.parquet", lambda old: old[:1200] + bytes([old[1200] ^ 1]) + old[1201:], "damaged"),
        ("unfinished.sqlite", lambda _: b"no database" * 100, "damaged"),
    ],
)
def test_damaged_files_are_named(tmp_path, name, damage, message):
    lake_study(tmp_path)
    (tmp_path / name).write_bytes(damage(contents(tmp_path).get(name)))
    with pytest.raises(hs.InputError, match=message):
        lake_study(tmp_path, seeds=7)


def test_other_results_are_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(hs.InputError, match=r"already holds report\.html"):
        lake_study(tmp_path)
    with pytest.raises(hs.InputError, match="as a folder"):
        lake_study(tmp_path / "report.html")
    assert contents(tmp_path) == {"report.html": b"mine"}
