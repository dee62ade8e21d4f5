import csv
import errno
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart import InputError
from headstart.files.sheet import read_sheet
from headstart.files.writing import atomic, filling, new_folder, printable, write_csv


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    labels = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-1", "plain"]
    write_csv(pd.DataFrame({"=state": labels, "value": -1.5}), tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=state", "value"]
    assert [row[0] for row in rows] == ["'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "'\t=1", "-1", "plain"]
    assert {row[1] for row in rows} == {"-1.5"}


@given(st.lists(st.text("a1=+-@'\",;\n 한", max_size=6).map(str.strip).filter(bool), min_size=1, unique=True))
def test_labels_are_read_back(tmp_path_factory, labels):
    path = tmp_path_factory.mktemp("written") / "out.csv"
    write_csv(pd.DataFrame({"state": labels, "action": 0}), path)
    codes, values = read_sheet(path).distinct("state")
    assert [values[code] for code in codes] == labels


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "kept") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]
    with pytest.raises(InputError, match="cannot write"):
        write_csv(pd.DataFrame({"state": [1]}), tmp_path / "missing" / "out.csv")


def test_a_folder_gets_all_of_its_files_or_none(tmp_path):
    with pytest.raises(InputError, match="No space left"), filling(tmp_path) as draft:
        (draft / "half.html").write_text("<html>")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not list(tmp_path.iterdir())
    with filling(tmp_path) as draft:
        (draft / "whole.html").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["whole.html"]


def test_results_never_share_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [new_folder(None, stem) for stem in ("taxi", "taxi", "../Sepsis/ICU")]
    assert folders == [Path("results/taxi"), Path("results/taxi-2"), Path("results/Sepsis-ICU")]
    assert new_folder(folders[0], "taxi") == folders[0]
    (folders[0] / "policy.csv").touch()
    with pytest.raises(InputError, match="already holds files"):
        new_folder(folders[0], "taxi")
    with pytest.raises(InputError, match="cannot make the folder"):
        new_folder(folders[0] / "policy.csv", "taxi")


def test_control_characters_are_spelt_out():
    assert printable("a\x1b[2J\r\n\u202eb 한") == r"a\x1b[2J\r\n\u202eb 한"
