import pandas as pd
import pytest
from matplotlib.figure import Figure

import headstart as hs


def write(path, *sections):
    hs.write_report(path, title="A title", verdict="A verdict", sections=sections)


def test_a_picture_can_be_named_by_a_string(tmp_path):
    Figure().savefig(tmp_path / "blank.png")
    write(tmp_path / "page.html", hs.Section("Blank", figure=str(tmp_path / "blank.png")))
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<img") == 1


@pytest.mark.parametrize("name", ["taken.html", "missing/page.html"])
def test_a_path_that_cannot_be_used_is_refused(tmp_path, name):
    (tmp_path / "taken.html").write_text("kept")
    with pytest.raises(hs.InputError, match="cannot write"):
        write(tmp_path / name)
    assert (tmp_path / "taken.html").read_text() == "kept"


def test_escape_codes_are_shown_as_text(tmp_path):
    red = "\x1b[31mred"
    write(tmp_path / "page.html", hs.Section(red, f"{red}\n<b>", table=pd.DataFrame({red: [red]})))
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "\x1b" not in page
    assert "<p>\\x1b[31mred\n&lt;b&gt;</p>" in page
