"""Every example runs: the scripts, the Python in the docs, and the doctests."""

import doctest
import importlib
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import headstart as hs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE = Path(hs.__file__).parent


def python_in(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))


def form_of(line):
    return re.sub(r"-?\d[\d,.]*\d|\d|\w+ edits?", "#", line)


@pytest.fixture
def printed_by(tmp_path, monkeypatch, capsys):
    """Runs a script beside the examples. In this process, it need not compile what other tests have."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(script):
        monkeypatch.syspath_prepend(Path(script).resolve().parent)
        monkeypatch.setattr(sys, "argv", [script])
        runpy.run_path(script, run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_runs(script, printed_by):
    assert printed_by(f"examples/{script.name}").strip()


@pytest.mark.parametrize("page", [page for page in PAGES if python_in(page)], ids=lambda path: path.name)
def test_python_in_page_runs(page, printed_by):
    Path("page.py").write_text(python_in(page), encoding="utf-8")
    printed = printed_by("page.py")

    for varies, shown in re.findall(r"^```output( varies)?\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if varies:  # networks round differently on each processor, so only the sentences can be checked
            sentences = {form_of(line) for line in shown.splitlines() if not line.startswith(" ")}
            assert sentences <= set(map(form_of, printed.splitlines()))
        else:
            assert shown in printed
    numbers = [float(each) for each in re.findall(r"-?\d+\.?\d*", printed)]
    for stated, decimals in re.findall(r"print\(.*  # (-?\d+\.(\d+))", python_in(page)):
        assert any(abs(each - float(stated)) < 10 ** -len(decimals) for each in numbers), stated


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(SOURCE.rglob("*.py")) if ">>> " in path.read_text(encoding="utf-8")],
    ids=lambda path: path.name,
)
def test_doctests(path):
    module = importlib.import_module(".".join(path.relative_to(SOURCE.parent).with_suffix("").parts))
    assert doctest.testmod(module).failed == 0


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in hs.__all__ if not re.search(rf"`{name}\b", page)] == []
