import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from headstart.cli import main

MACHINE = """state,action,next_state,probability,reward
새것,=run,새것,0.8,10
새것,=run,<script>worn</script>,0.2,10
<script>worn</script>,=run,<script>worn</script>,1,2
<script>worn</script>,repair,새것,1,-5
"""
RULES = "state,action\n<script>worn</script>,repair\n"
STUDY = 'steps = 200\n[problems."machine.csv"]\n[learners.q-learning]\n[learners.sarsa]\n'
BEST = 9.1 / 0.118  # V = 10 + 0.9 (0.8 V + 0.2 (-5 + 0.9 V))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds a table and advice, and gives its status and output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "machine.csv").write_text(MACHINE, encoding="utf-8")
    (tmp_path / "rules.csv").write_text(RULES, encoding="utf-8")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["headstart", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return command


def test_solve(run, tmp_path):
    status, out, _ = run("solve machine.csv --discount 0.9 --json")
    assert (status, json.loads(out)["value"]) == (0, pytest.approx(BEST))
    assert not (tmp_path / "results").exists()
    assert "0.74419" in run("solve FrozenLake-v1 --discount 1 --horizon 100")[1]
    assert "2.2476" in run("solve Taxi-v4 --option is_rainy=True")[1]
    worn = json.loads(run("solve machine.csv --discount 0.9 --start <script>worn</script> --json")[1])
    assert worn["value"] == pytest.approx(-5 + 0.9 * BEST)


@pytest.mark.parametrize("learner", ["", "--learner sarsa --set epsilon=0.3 --set guidance=q-prior"])
def test_learn(run, tmp_path, learner):
    status, out, _ = run(f"learn machine.csv --advice rules.csv --discount 0.9 --json --out here {learner}")
    assert (status, json.loads(out)["value"]) == (0, pytest.approx(BEST))
    policy = pd.read_csv(tmp_path / "here" / "policy.csv")
    assert dict(policy.to_numpy()) == {"새것": "'=run", "<script>worn</script>": "repair"}


@pytest.mark.filterwarnings("ignore:Glyph")  # a machine may have no Korean font
def test_compare_saves_a_page_in_which_labels_stay_text(run, tmp_path):
    line = "compare machine.csv --advice rules.csv --discount 0.9 --steps 500 --learner q-learning --json"
    first, second = (json.loads(run(line)[1]) for _ in range(2))
    assert first["verdict"] == "helps"
    folder = second.pop("out")
    assert first.pop("out") != folder
    assert first == second
    page = (tmp_path / folder / "report.html").read_text(encoding="utf-8")
    assert "The advice helps" in page
    assert f"headstart {line}" in page
    assert "<script" not in page
    assert "http" not in page.replace("http-equiv", "").partition("base64")[0]


def test_advice_can_be_a_function(run, tmp_path):
    (tmp_path / "thumb.py").write_text("def rule(state):\n    return 'repair' if 'worn' in state else None")
    out = run("learn machine.csv --advice thumb.py:rule --discount 0.9 --steps 0 --learner sarsa --json")[1]
    assert json.loads(out)["value"] == pytest.approx(BEST)


def test_improve(run, tmp_path):
    rows = [
        f"s,{action},s,{reward + step % 2},1" for step in range(50) for action, reward in (("a", 0), ("b", 3))
    ]
    (tmp_path / "log.csv").write_text("\n".join(["where,action,next_state,reward,done", *rows]))
    status, out, _ = run("improve log.csv --column state=where --out better")
    assert (status, "a gain of 1.49" in out) == (0, True)
    assert pd.read_csv(tmp_path / "better" / "policy.csv").to_numpy().tolist() == [["s", "b", 1.0]]


def test_evaluate_tells_a_table_from_a_log(run, tmp_path):
    (tmp_path / "all.csv").write_text(RULES + "*,=run\n", encoding="utf-8")
    found = json.loads(run("evaluate machine.csv --advice all.csv --discount 0.9 --json")[1])
    assert found["interval"] == pytest.approx([BEST, BEST])
    (tmp_path / "log.csv").write_text("state,action,reward\n" + "s,a,0\ns,b,3\ns,b,4\n" * 50)
    (tmp_path / "b.csv").write_text("state,action\n*,b\n")
    found = json.loads(run("evaluate log.csv --advice b.csv --discount 0 --json")[1])
    assert 3.3 < found["interval"][0] < 3.5 < found["interval"][1] < 3.7
    assert "is a log" in run("evaluate log.csv --advice b.csv --discount 0 --start s")[2]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_refine_saves_a_sheet_that_loads_again(run, tmp_path):
    (tmp_path / "idle.csv").write_text("state,action\n*,=run\n")
    status, out, _ = run("refine machine.csv --advice idle.csv --discount 0.9 --out new")
    assert (status, "With one edit" in out) == (0, True)
    assert "<script" not in (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    found = json.loads(run("evaluate machine.csv --advice new/rules.csv --discount 0.9 --json")[1])
    assert found["value"] == pytest.approx(BEST)


def test_study(run, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    status, out, _ = run("study study.toml --seeds 3 --out found --json")
    assert (status, len(json.loads(out)["summary"])) == (0, 2)
    assert (tmp_path / "found" / "report.html").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve missing.csv", "missing.csv"),
        ("solve Taxy-v4", "Taxi-v4"),
        ("solve Blackjack-v1", "table"),
        ("solve rules.csv", "next_state"),
        ("solve machine.csv --discount 2", "discount must be at most 1"),
        ("solve machine.csv --discont 1", "--discount"),
        ("solve machine.csv --start new", "unknown state 'new'"),
        ("solve machine.csv --option slip=1", "unknown option 'slip'"),
        ("solve maze --option slipp=0.1", "the nearest is 'slip'"),
        ("solve maze --option slip", "KEY=VALUE"),
        ("learn machine.csv --learner sarsaa", "the nearest is"),
        ("learn machine.csv --learner sarsa --set epsilom=1", "the nearest is 'epsilon'"),
        ("learn machine.csv --steps -1", "steps must be from 0"),
        ("learn machine.csv --out .", "already holds files"),
        ("compare machine.csv", "--advice"),
        ("compare Taxi-v4 --advice rules.csv", "rules.csv, line 2"),
        ("improve missing.csv", "missing.csv"),
        ("refine missing.csv", "missing.csv"),
        ("evaluate machine.csv", "--advice"),
        ("study missing.toml", "missing.toml"),
        ("reproduce another", "rls-cbdt"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing_behind(run, tmp_path, line, message):
    status, out, error = run(line)
    assert (status, out) == (2, "")
    assert message in error
    assert list(tmp_path.glob("results/*")) == []


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env={**os.environ, **environment}
    )
    assert done.returncode == 0, done.stderr
    return done


def test_help_imports_nothing_heavy():
    code = """
import atexit, sys
atexit.register(lambda: print([name for name in ("numba", "pandas", "gymnasium") if name in sys.modules]))
sys.argv = ["headstart", "compare", "--help"]
import headstart.__main__
"""
    out = python(code).stdout
    assert "--advice" in out
    assert out.endswith("[]\n")


LEARN = "import headstart as hs; print(hs.learn(hs.load_problem('cliff'), 'sarsa', steps=999).q.sum())"


def test_a_command_on_a_table_does_without_jax(run):
    line = "learn machine.csv --advice rules.csv --steps 100"
    run(line)  # so that it is compiled
    imports = [sys.executable, "-X", "importtime", "-m", "headstart", *line.split()]
    imported = subprocess.run(imports, capture_output=True, text=True, check=True).stderr.split()
    assert "numba" in imported
    assert "jax" not in imported


def test_two_first_starts_at_once_agree_and_a_later_one_compiles_nothing(tmp_path):
    def start(_):
        return python(LEARN, NUMBA_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(2) as pool:
        firsts = list(pool.map(start, range(2)))
    later = start(2)
    assert any("Compiling" in first.stderr for first in firsts)
    assert later.stderr == ""
    assert firsts[0].stdout == firsts[1].stdout == later.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("command", ["learn", "compare --advice rules.csv --workers 2"])
def test_ctrl_c_stops_endless_work(run, command):
    line = f"{sys.executable} -m headstart {command} machine.csv --learner q-learning --steps {10**13}"
    path = os.pathsep.join(sys.path)
    with subprocess.Popen(
        line.split(), stderr=subprocess.PIPE, text=True, env={**os.environ, "PYTHONPATH": path}
    ) as process:
        try:
            assert any("%" in shown for shown in process.stderr)  # progress shows
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_counts_columns_and_cells_as_people_type_them(run, tmp_path):
    (tmp_path / "log.csv").write_text("wear,job\n새것,=run\n", encoding="utf-8")
    learn = "learn machine.csv --learner q-learning --json --steps"
    status, out, _ = run(f"{learn} 1e3 --advice log.csv --column state=wear --column action=job")
    assert (status, json.loads(out)["steps"]) == (0, 1000)
    assert run(f"{learn} many")[::2] == (2, "error: steps must be a whole number, not 'many'\n")
    (tmp_path / "map.txt").write_text("S..G")
    assert json.loads(run("solve map.txt --start 0,2 --json")[1])["value"] == pytest.approx(30)


def test_an_encoding_holds_for_every_file(run, tmp_path):
    table = "state,action,next_state,probability,reward\næble,£,æble,1,1\n"
    (tmp_path / "a.csv").write_text(table, encoding="cp1252")
    assert "æble" in run("solve a.csv --encoding cp1252")[1]
    assert run("improve a.csv --encoding cp1252 --out better")[0] == 0
    assert "æble,£" in (tmp_path / "better" / "policy.csv").read_text(encoding="utf-8")
    assert "Name its encoding" in run("learn FrozenLake-v1 --advice a.csv --encoding utf-8")[2]
