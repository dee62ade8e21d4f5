import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart import InputError
from headstart.files.labelling import number_labels
from headstart.files.numbers import read_number
from headstart.files.sheet import read_sheet

PLAIN = "state,action,reward\nneuf,réparer,0.5\nusé,attendre,-1250.25\n"
SEMICOLONS = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")

    def read(content, name="sheet.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(folder / name, **options)

    return read


def labels(sheet, role="state"):
    keys, (index,) = number_labels(sheet, role, [sheet.required(role)])
    return keys[index].tolist()


SAVED_AS = {
    "plain": PLAIN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": PLAIN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": PLAIN.encode("utf-16-be"),
    "Windows code page": SEMICOLONS.encode("cp1252"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "header case and spaces": PLAIN.replace("state,action,reward", " State , ACTION,Reward "),
    "spaces and quotes": PLAIN.replace(",réparer,", ', "réparer", '),
    "blank rows": PLAIN.replace("\n", "\n\n,,\n  \n"),
    "title": "Rewards by state, action and year\nExported: 2024; draft\n\n" + PLAIN,
    "title in cells": "Machines;;\n;;\n" + SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "comments": PLAIN.replace("\n", "\n# checked, twice\n"),
    "trailing separators": PLAIN.replace("5\n", "5,,\n"),
    "index column": ",state,action,reward\n0,neuf,réparer,0.5\n1,usé,attendre,-1250.25\n",
    "formatted numbers": PLAIN.replace("0.5", "50%").replace("-1250.25", '"−1,250.25 €"'),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_cells(read, way):
    sheet = read(SAVED_AS[way])
    assert labels(sheet) == ["neuf", "usé"]
    assert labels(sheet, "action") == ["réparer", "attendre"]
    assert sheet.numbers(sheet.required("reward")).tolist() == [0.5, -1250.25]


def test_gzip_parquet_and_frames_agree(read):
    frame = pd.DataFrame({"state": ["neuf", "usé"], "reward": [0.5, -1250.25]})
    sheets = read(gzip.compress(PLAIN.encode()), "a.csv.gz"), read(frame.to_parquet(), "a.parquet")
    for sheet in (*sheets, read_sheet(frame), read_sheet(frame.set_index("state"))):
        assert (labels(sheet), sheet.numbers("reward").tolist()) == (["neuf", "usé"], [0.5, -1250.25])


@pytest.mark.parametrize(
    ("words", "encoding"),
    [(["정상", "고장"], "cp949"), (["низкий", "высокий"], "cp1251"), (["待つ", "故障", "修理する"], "cp932")],
)
def test_spreadsheets_code_pages(read, words, encoding):
    text = "state;action\r\n" + "".join(f"{state};{action}\r\n" for state in words for action in words)
    assert labels(read(text.encode(encoding)))[:: len(words)] == words


@given(st.text(st.characters(categories=["L"]), min_size=1, max_size=4))
def test_short_unicode_files_are_never_misread(read, word):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert read(f"state,action\n{word},a\n".encode(encoding)).frame["state"].tolist() == [word]


def test_utf8_that_shows_only_late_in_a_long_file(read):
    assert labels(read("state,action\n" + "a,b\n" * 400_000 + "é,b\n"))[-1] == "é"


def test_labels_that_look_like_other_things_stay_as_they_are(read):
    words = ["NA", "null", "007", "7", "1e3", "1000", "1.0", "1", "None", "nan", "true", "2024-01-02"]
    assert labels(read("state,action\n" + "".join(f"{word},a\n" for word in words))) == words


def test_labels_that_look_like_headings_do_not_hide_the_header(read):
    assert read("x,y,action,reward\nS,A,R,1\nstart,done,move,2\n").headings == ["x", "y", "action", "reward"]


def test_whole_numbers_become_sorted_ints(read):
    keys, (index,) = number_labels(read("state,action\n10,a\n-1,a\n2,a\n"), "state", ["state"])
    assert (keys.tolist(), index.tolist()) == ([-1, 2, 10], [2, 0, 1])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_message_names_the_line_that_an_editor_shows(read, ending, encoding):
    text = 'A "title\n\nstate,note,reward\na,"two\nlines",1\n\n \nb,,2,\nc,,oops\n'.replace("\n", ending)
    with pytest.raises(InputError, match=r"sheet.csv, line 9, column 'reward': 'oops' is not a number"):
        read(text.encode(encoding)).numbers("reward")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("state,reward\n", "no rows below its header"),
        ("state,reward", "no rows below its header"),
        (b"PK\x03\x04\x00\x00\x08\x00", "not a text file"),
        ("state reward\na 1\n", "line 1: the header must name columns"),
        ("state,reward\na,1\nb,0,5\n", "line 3: 3 cells under 2 headings"),
        ('state,reward,note\na,1,"open\nb,2,\n', "line 2: a quotation mark is not closed"),
        ("state,reward,reward\na,1,2\n", "two columns are called 'reward'"),
        ("state,reward\na,1\nb,\n", "line 3: the reward is blank"),
        ("state,reward\na,inf\n", "line 2: the reward is inf"),
        ('state,reward\na,"1,250"\n', "'1,250' could be 1250 or a decimal"),
        ("state\treward\na\t1,250\n", "'1,250' could be 1250 or a decimal"),
        ("state;reward\na;0,5\nb;1.250\n", "'1.250' could be 1250 or a decimal"),
    ],
)
def test_faulty_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("reward")


def test_unreadable_files_are_refused(read, tmp_path):
    for attempt, message in [
        (lambda: read_sheet(tmp_path / "gone.csv"), "no such file"),
        (lambda: read_sheet(tmp_path), "is a folder"),
        (lambda: read(gzip.compress(PLAIN.encode())[:-12], "cut.csv.gz"), "cannot read"),
        (lambda: read(PLAIN, "text.parquet"), "cannot read"),
        (lambda: read(b"state,action\n" + b"a,b\n" * 400_000 + b"\xe9,b\n"), "UTF-8"),
        (lambda: read("state;action\n낮음;높음\n낮음;낮음\n".encode("cp949")), "encoding is unclear"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()


def test_columns_can_be_given_their_roles(read):
    content = "Stock,Order,state\n3,1,x\n"
    assert read(content, columns={"state": "stock"}).required("state") == "Stock"
    with pytest.raises(InputError, match="unknown column 'stok'; the nearest is 'Stock'"):
        read(content, columns={"state": "stok"})
    with pytest.raises(InputError, match="unknown role 'stat'; the nearest is 'state'"):
        read(content, columns={"stat": "stock"})


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_are_read_exactly_with_either_mark(number):
    assert read_number(repr(number)) == read_number(repr(number).replace(".", ","), ",") == number


@given(st.text('ab1,;\t"\n\r .é', max_size=40))
def test_any_body_is_read_or_refused(read, body):
    try:
        sheet = read("state,reward\n" + body)
        assert sheet.where(len(sheet) - 1).split()[-2] == "line"
        assert np.isfinite(sheet.numbers("reward")).all()
    except InputError as error:
        assert "sheet.csv" in str(error)
