import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import psutil
import pytest
from studies import corridor
from studies.corridor import Corridor

import headstart as hs
from headstart.parallel.dask import dask_executor
from headstart.studies.folders.journal import Journal

ARMS = {"a": hs.Arm(hs.QLearning())}
SETTINGS = {"steps": 300, "seeds": 60, "checkpoints": 1}
SCRIPT = f"""{Path(corridor.__file__).read_text()}
import sys
import headstart as hs

problem = hs.load_problem(Corridor(), time_limit=20)
hs.study(problem, {{"a": hs.Arm(hs.QLearning())}}, out=sys.argv[1], workers=2, **{SETTINGS})
"""


def portable(kind):
    """The class as a notebook would define it, so that it travels by value."""
    names = {"__name__": "__main__"}
    exec(Path(corridor.__file__).read_text() + kind, names)
    return names.get("Changed", names["Corridor"])


def corridor_study(env, **options):
    return hs.study(hs.load_problem(env, time_limit=20), ARMS, **{**SETTINGS, **options}).curves


@pytest.fixture(scope="module")
def serial():
    return corridor_study(Corridor(), workers=1)


@pytest.fixture
def pids(tmp_path, monkeypatch, serial):
    """The processes that have stepped a corridor. It is slow until two have."""
    (tmp_path / "pids").mkdir()
    monkeypatch.setenv("CORRIDOR_PIDS", str(tmp_path / "pids"))
    monkeypatch.setenv("CORRIDOR_CROWD", "2")
    return lambda: {int(path.name) for path in (tmp_path / "pids").iterdir()}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([sys.executable, *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_plain_script_is_interrupted_and_goes_on(tmp_path, pids, serial, interruption, monkeypatch):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [tmp_path / "script.py", tmp_path / "out"]
    monkeypatch.setenv("CORRIDOR_CROWD", "3")
    log = tmp_path / "out" / "unfinished.sqlite-wal"
    with started(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as script:
        wait_until(
            lambda: script.poll() or (len(pids()) == 2 and log.exists() and log.stat().st_size > 120_000)
        )
        children = psutil.Process(script.pid).children(recursive=True)
        script.send_signal(interruption)
        assert script.wait(60) == -interruption
    wait_until(lambda: all(is_gone(child.pid) for child in children))
    shutil.copytree(tmp_path / "out", tmp_path / "copy")  # reading would tidy the original
    with closing(Journal(tmp_path / "copy" / "unfinished.sqlite")) as journal:
        assert 0 < len(list(journal.read())) < SETTINGS["seeds"]

    monkeypatch.delenv("CORRIDOR_PIDS")
    with started(*command) as script:
        assert script.wait(120) == 0
    assert pd.read_parquet(tmp_path / "out" / "curves.parquet").equals(serial)


def test_a_worker_that_dies_loses_nothing(pids, serial, caplog):
    dying = portable(f"""
class Changed(Corridor):
    def step(self, action):
        outcome = super().step(action)
        return outcome if os.getpid() == {os.getpid()} else os._exit(1)
""")
    assert corridor_study(dying(), workers=2).equals(serial)
    assert len(pids()) == 2 and "has died" in caplog.text


def test_an_error_in_a_worker_keeps_its_traceback(pids):
    faulty = portable(f"""
class Changed(Corridor):
    def step(self, action):
        return super().step(action) if os.getpid() == {os.getpid()} else self.users_own_line()
    def users_own_line(self):
        return 1 / 0
""")
    with pytest.raises(ZeroDivisionError) as caught:
        corridor_study(faulty(), workers=2)
    assert "in users_own_line" in "".join(traceback.format_exception(caught.value))
    assert not [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]


def test_what_cannot_be_pickled_runs_in_turn(serial, caplog):
    env = Corridor()
    env.lock = threading.Lock()
    for kind in ProcessPoolExecutor, ThreadPoolExecutor:
        with kind(2) as executor:
            assert corridor_study(env, executor=executor).equals(serial)
    assert "cannot be pickled" in caplog.text


def test_threads_step_a_copy_each(serial):
    with ThreadPoolExecutor(3) as threads:
        assert corridor_study(Corridor(), executor=threads).equals(serial)


def test_an_executor_that_drops_its_jobs_is_reported():
    class Dropping(Executor):
        def submit(self, *_):
            future = Future()
            future.cancel()
            return future

    with pytest.raises(hs.InputError, match="dropped its jobs"):
        corridor_study(Corridor(), executor=Dropping())


def test_jobs_that_kill_dasks_workers_are_done_here(serial, caplog):
    from distributed import KilledWorker

    class Killing(Executor):
        def submit(self, *_):
            future = Future()
            future.set_exception(KilledWorker("job", None, 3))
            return future

    assert corridor_study(Corridor(), executor=Killing()).equals(serial)
    assert "has died" in caplog.text


def test_the_neural_learner_gives_the_same_in_another_process(caplog):
    pole, options = hs.load_problem("CartPole-v1"), {"steps": 80, "seeds": 2, "checkpoints": 2}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        here, there = (
            hs.study(pole, {"a": hs.Arm()}, workers=1, executor=each, **options) for each in (None, pool)
        )
    assert here.history.equals(there.history)
    assert "in one process" not in caplog.text


def test_a_process_pool_takes_classes_from_a_notebook(serial):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert corridor_study(portable("")(), executor=pool).equals(serial)


def test_dask_survives_the_loss_of_a_worker(tmp_path, pids, serial, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setenv("CORRIDOR_CROWD", "3")  # slow until the test says otherwise
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=0, processes=True, **local) as cluster:
        worker = ["-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--host", "127.0.0.1"]
        worker += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        worker += ["--local-directory", tmp_path]
        with started(*worker) as victim, started(*worker) as survivor, ThreadPoolExecutor(1) as killer:

            def kill_midway():
                wait_until(lambda: pids() == {victim.pid, survivor.pid})
                victim.kill()
                (tmp_path / "pids" / "0").touch()

            killing = killer.submit(kill_midway)
            with dask_executor(cluster.scheduler_address) as executor:
                assert corridor_study(portable("")(), executor=executor).equals(serial)
                lake = hs.load_problem("FrozenLake-v1")
                here, there = (hs.study(lake, ARMS, executor=each, **SETTINGS) for each in (None, executor))
            killing.result()
    assert here.history.equals(there.history)
