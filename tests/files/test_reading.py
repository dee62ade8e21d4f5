import gzip
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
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
    "a comma within a heading": SEMICOLONS.replace("reward", "reward (EUR, net)"),
    "a heading of two lines": PLAIN.replace("reward", '"reward\n(EUR)"'),
    "a space before a quoted comma": PLAIN.replace("-1250.25", ' "-1,250.25"'),
    "short rows": PLAIN.replace("reward", "reward,note"),
    "a code fence": f"```csv\n{PLAIN}```\n",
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


@pytest.mark.parametrize(
    ("word", "encoding"), [("año", "cp1252"), ("æble", "cp1252"), ("£", "cp1252"), ("낮음", "cp949")]
)
def test_a_guessed_encoding_is_named_and_can_be_overruled(read, caplog, word, encoding):
    content = f"state,action\n{word},go\n".encode(encoding)
    assert labels(read(content, encoding=encoding)) == labels(read(content.decode(encoding))) == [word]
    assert not caplog.text
    (guessed,) = labels(read(content))
    assert guessed == word.encode(encoding).decode(re.search(r"guessed to be (\w+)", caplog.text)[1])


def test_colour_codes_do_not_make_a_file_binary(read):
    assert labels(read("state,action\n\x1b[31mred\x1b[0m,go\n")) == ["\x1b[31mred\x1b[0m"]


@pytest.mark.parametrize(
    "text",
    [
        ",state,action,next_state,probability,reward\n0,s1,move,s2,1.0,5\n1,s2,stay,s1,1.0,2\n",
        ",episode,state,action,reward\n0,1,start,move,5\n1,1,mid,stop,2\n",
        ",left,down\n0,0.3,0.1\n1,0.1,0.3\n",
        "player,2,3,4\n17,S,S,S\nAA,P,R,S\n",
        "x,action\n1|2|3,left|up\n4|5|6,left|down\n",
        "now;gain (EUR, net)\na;1,5\nb;2,5\n",
    ],
)
def test_the_first_line_is_the_header_of_a_file_without_a_title(read, text):
    sheet = read(text)
    assert (len(sheet), sheet.where(0)[-6:]) == (2, "line 2")
    assert len(sheet.headings) > 1 and all(heading in text.split("\n")[0] for heading in sheet.headings)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ('state,reward\na,"1,250.5"\nb,"-5,000"\nc,1.125\n', [1250.5, -5000, 1.125]),
        ('state,reward\na,"$2,000,000"\nb,"($5,000)"\n', [2e6, -5000]),
        ('prob,reward\n0.5,"-5,000"\n', [-5000]),
        ("state;reward\na;0,5\nb;1.250\nc;1,125\n", [0.5, 1250, 1.125]),
    ],
)
def test_other_amounts_show_which_mark_groups_thousands(read, text, numbers):
    assert read(text).numbers("reward").tolist() == numbers


def test_parquet_columns_of_any_type_are_labels(read):
    words = pa.array(["low", None, "high"]).dictionary_encode()
    table = pa.table({"note": words, "state": words.fill_null("low"), "action": pa.array([2**60 + 1, 1, 1])})
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    for sheet in read(file.getvalue(), "a.parquet"), read(frame.to_parquet(), "b.parquet"), read_sheet(frame):
        assert (labels(sheet), labels(sheet, "action")) == (["low", "low", "high"], [2**60 + 1, 1, 1])


def test_a_heading_is_spelt_out_once_however_many_there_are(monkeypatch):
    sheet, calls = read_sheet(pd.DataFrame(1, [0], [f"c{number}" for number in range(400)])), []
    monkeypatch.setattr("headstart.files.sheet.spelling", lambda heading: calls.append(heading) or heading)
    assert [sheet.named(heading) for heading in sheet.headings] == sheet.headings
    assert len(calls) <= 400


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
        ("state;reward\n1,2;1.250\n", "'1.250' could be 1250 or a decimal"),
        ('state,reward\n1.5,"1,250"\n', "'1,250' could be 1250 or a decimal"),
        ('state,reward,note\na,1,"open\nb,2,\nc,3,"shut"\nd,4,\n', "line 2: a quotation mark is not closed"),
        ("discount: 0.9\nvalues: reward\nstates: dry wet\n", "in Cassandra's format; write a row for each"),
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
        (lambda: read(PLAIN.encode("cp1252"), encoding="utf-8"), "Name its encoding"),
        (lambda: read(PLAIN, encoding="latin-99"), "unknown encoding 'latin-99'"),
        (lambda: read('state,action\na,"b\n' + "a,b\n" * 600_000), "line 2: a quotation mark is not closed"),
        (lambda: read(PLAIN, "text.xlsx"), "as a workbook"),
        (lambda: read("", "tiny.mdp"), "Cassandra's format"),
        (lambda: read("", "table.pkl"), "a pickle"),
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
