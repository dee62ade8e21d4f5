import datetime

import openpyxl
import pytest

import headstart as hs
from headstart.files.sheet import read_sheet

TABLE = [
    ["state", "action", "next_state", "probability", "reward"],
    ["007", "run", "NA", 1, 1.125],
    ["NA", "run", "007", 1.0, "2,5"],
]


@pytest.fixture
def save(tmp_path):
    def save(merged=(), hidden=(), **worksheets):
        book = openpyxl.Workbook()  # whose first worksheet stays empty
        for name, rows in worksheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_table_below_a_title_and_beside_notes(save):
    rows = [["Machines"], [], *([None, *row] for row in TABLE)]
    problem = hs.load_problem(save(["A1:F1"], about=[["By", "the works"]], table=rows), discount=0.5)
    assert list(problem.states) == ["007", "NA"]
    assert hs.solve(problem).value == pytest.approx((1.125 + 0.5 * 2.5) / 0.75)


def test_cells_are_read_as_they_are_shown(save):
    rows = [["state", "action", "done", "date"], [3, 1, True, datetime.date(2024, 3, 14)], [None, 2]]
    cells = read_sheet(save(["A2:A3"], log=rows)).frame.to_numpy().tolist()
    assert cells == [["3", "1", "True", "2024-03-14"], ["3", "2", "", ""]]


def test_an_error_in_a_cell_is_no_blank(save):
    with pytest.raises(hs.InputError, match=r"book.xlsx, row 5, column 'reward': '#DIV/0!' is not a number"):
        hs.load_problem(save(table=[[], *TABLE, ["NA", "stop", "NA", 1, "#DIV/0!"]]))


def test_only_one_worksheet_may_hold_a_table(save):
    with pytest.raises(hs.InputError, match=r"tables in the worksheets \['old', 'new'\]"):
        read_sheet(save(old=TABLE, new=TABLE[:2]))
    assert len(read_sheet(save(hidden=["old"], old=TABLE, new=TABLE[:2]))) == 1
    with pytest.raises(hs.InputError, match="holds no table"):
        read_sheet(save())
