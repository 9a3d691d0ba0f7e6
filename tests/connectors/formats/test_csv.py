"""CSV files as people save them, and damaged ones."""

import csv
import gzip
import io
import os
import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.formats.csv import CsvSource
from arrowdiff_connectors.formats.text import stream
from tests.connectors.checks import read, values, warnings
from tests.connectors.formats.text_files import (
    TEXT_STEPS,
    check_smallest_steps,
    refusal,
    save,
    small_blocks,  # noqa: F401
)

CLEAN = "id,tree,height\n1,oak,20\n2,élm,\n3,ash,7\n"
TABLE = {"id": [1, 2, 3], "tree": ["oak", "élm", "ash"], "height": [20, None, 7]}


@pytest.fixture
def file(tmp_path):
    return lambda content, name="t.csv": save(tmp_path / name, content)


def written(rows, delimiter=",", line_end="\n"):
    def field(value):
        if isinstance(value, str):
            return '"' + value.replace('"', '""') + '"'
        return "" if value is None else str(value)

    return "".join(delimiter.join(map(field, row)) + line_end for row in rows)


class TestConformance(SourceConformance):
    detects_truncation = False

    def write(self, table, folder):
        rows = [table.column_names, *(row.values() for row in table.to_pylist())]
        return save(folder / "t.csv", written(rows))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN, ""),
        (CLEAN.replace(",", ";"), ""),
        (CLEAN.replace(",", "\t"), ""),
        (CLEAN.replace(",", "|"), ""),
        ("\ufeff" + CLEAN, ""),
        (CLEAN.replace("\n", "\r\n"), ""),
        (CLEAN.replace("\n", "\r"), ""),
        (CLEAN.replace("\n", "\r\n", 1).replace("20\n", "20\r"), ""),
        (CLEAN.rstrip(), ""),
        (gzip.compress(CLEAN.encode(), mtime=0), ""),
        (pa.compress(CLEAN.encode(), "zstd", asbytes=True), ""),
        (b"P*M\x18\0\0\0\0" + pa.compress(CLEAN.encode(), "zstd", asbytes=True), ""),
        ('"id","tree","height"\n"1","oak","20"\n"2","élm",""\n"3","ash","7"\n', ""),
        (CLEAN.replace("20\n", "20\n\n \t\n"), "Skipped lines 3, 4: blank."),
        ("\n,,\n" + CLEAN, "Skipped lines 1, 2: blank, above the header."),
        (CLEAN + ",,\n,\n\n", "Skipped lines 5, 6, 7: blank or bare delimiters"),
        (CLEAN.replace("\n", ",\n"), "delimiters that end every line"),
        (CLEAN.replace("\n", ",\n").replace("height,", "height"), "ends every row"),
        (CLEAN.replace("height", "height,"), "ends the header"),
        (CLEAN.replace(",", ", ").replace("oak", '"oak"'), "Stripped the space"),
        ('id, tree, height\n1,"oak", 20\n2, élm,\n3, ash, 7\n', "Stripped the space"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "Skipped line 1: it only names the delimiter."),
    ],
)
def test_a_habit_gives_the_clean_table(file, content, warning):
    path = file(content)
    assert values(path) == TABLE
    assert warning in warnings(path) if warning else not warnings(path)


@pytest.mark.parametrize(
    ("content", "advice", "options"),
    [
        ("Trees\n\n" + CLEAN, "skip_rows=2", {"skip_rows": 2}),
        ("Trees, 2024\n" + CLEAN.replace(",", ";"), "skip_rows=1", {"skip_rows": 1}),
        ("Trees,,\nBy,me,\n,,\n" + CLEAN, "skip_rows=3", {"skip_rows": 3}),
        ('"Tall" trees\r\n' + CLEAN, "skip_rows", {"skip_rows": 1}),
        (CLEAN.encode("cp1252"), "line 3 is not UTF-8", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-be"), "encoding", {"encoding": "utf-16-be"}),
    ],
)
def test_a_refusal_names_the_option_that_gives_the_clean_table(file, content, advice, options):
    path = file(content)
    assert advice in refusal(path)
    assert values(path, **options) == TABLE


def test_a_first_row_of_data_is_no_header(file):
    path = file(CLEAN.partition("\n")[2])
    assert "header=False" in refusal(path)
    assert values(path, header=False) == {
        f"column{n}": column for n, column in enumerate(TABLE.values(), 1)
    }
    assert read(path, header=True).column_names == ["1", "oak", "20"]


@pytest.mark.parametrize("header", ["land,2023,2024", ",a,b", "a,a,A", " a,b ,c"])
def test_names_stay_as_they_are(file, header):
    assert read(file(f"{header}\nx,1,2\ny,3,4\n")).column_names == header.split(",")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("v\na\n\n \nb;c\n\n", {"v": ["a", None, " ", "b;c", None]}),
        ("a,b\n1,2\n,\n3,4\n", {"a": [1, None, 3], "b": [2, None, 4]}),
        ("a,b\nx, y\nz , w\n", {"a": ["x", "z "], "b": [" y", " w"]}),
        ('a,b\n5" nail,"x,""y"\n#1,\'z\'\n', {"a": ['5" nail', "#1"], "b": ['x,"y', "'z'"]}),
        ("a,b\n\ufeffx,\0\n", {"a": ["\ufeffx"], "b": ["\0"]}),
        ('a,b\n1,""\n2,3\n', {"a": [1, 2], "b": ["", "3"]}),
        ("a;b\n1;x,y\n2;z\n", {"a": [1, 2], "b": ["x,y", "z"]}),
        ('"a;b;c",d\n"1;2;3",4\n', {"a;b;c": ["1;2;3"], "d": [4]}),
        ("a,b", {"a": [], "b": []}),
    ],
)
def test_values_that_look_like_habits_are_kept(file, content, expected):
    assert values(file(content)) == expected


def test_the_extension_settles_the_delimiter_of_one_column(file):
    assert values(file("name\nDoe, J\nRoe, R\n", "t.TSV")) == {"name": ["Doe, J", "Roe, R"]}


def test_two_delimiters_that_fit_get_a_warning(file):
    path = file("id;price, net\n1;2,5\n")
    assert "delimiter" in warnings(path)
    assert read(path, delimiter=",").column_names == ["id;price", " net"]


def test_empty_text_in_a_file_that_quotes_everything_gets_a_warning(file):
    path = file('"id","v"\n"1",""\n"2","x"\n')
    assert values(path)["v"] == ["", "x"]
    assert "null_equals_empty" in warnings(path)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("secret\n", "line 1003 has 1 field(s) where 2"),
        ("1,secret,\n2,x\n", "line 1003 has 3 field(s) where 2"),
        ('1,"secret\n""2,x\n', "opens on line 1003 never closes"),
        ('1,"secret\n2,"x"\n', "opens on line 1003 never closes, or text follows"),
        ('1,"secret"b\n', "text follows its close on line 1003"),
        ("1,secret\udcff\n", "line 1003 is not UTF-8"),
    ],
)
def test_damage_is_refused_with_its_line_and_no_value(file, last, message):
    content = "id,v\n\n" + '1,"two\r\nlines"\r\n' * 500 + last
    found = refusal(file(content.encode(errors="surrogateescape")))
    assert message in found
    assert "secret" not in found


@pytest.mark.usefixtures("small_blocks")
def test_a_value_after_the_usual_trailing_delimiter_is_refused(file):
    assert "line 602 has 3" in refusal(file("a,b\n" + "1,2,\n" * 600 + "1,2,3\n"))


@pytest.mark.usefixtures("small_blocks")
def test_warnings_stay_short(file):
    path = file("a,b\n" + "1,2\n\n" * 1000 + "1,2\n" + ",\n" * 3000)
    assert read(path).num_rows == 1001
    assert "and 992 more: blank" in warnings(path)
    assert "and 2,992 more" in warnings(path)


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
@pytest.mark.parametrize("lost", [1, 500])
def test_cut_off_compression_is_refused(file, codec, lost):
    content = "a,b\n" + "".join(f"{n},{n * n}\n" for n in range(5000))
    packed = pa.compress(content.encode(), codec, asbytes=True)
    assert "cut off or damaged" in refusal(file(packed[:-lost]))


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_every_member_of_a_compressed_file_is_read(file, codec):
    parts = [pa.compress(line.encode(), codec, asbytes=True) for line in CLEAN.splitlines(True)]
    assert values(file(b"".join(parts))) == TABLE


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "it is empty"),
        ("\n \n", {}, "it is empty"),
        (CLEAN, {"skip_rows": 9}, "nothing is left"),
        (CLEAN, {"skip_rows": -1}, "negative"),
        (CLEAN, {"encoding": "zlib"}, "no known text encoding"),
        (CLEAN, {"delimiter": "::"}, "delimiter must"),
        (CLEAN, {"decimal": ";"}, "decimal must"),
        (CLEAN, {"decimal": ",", "thousands": ","}, "thousands must"),
        (CLEAN, {"date_format": "DD/MM/YYYY"}, "date_format must"),
        (CLEAN, {"date_format": "%Y-%W"}, "a week without its day"),
        ("a," * 10_000 + "a\n", {}, "limit of 10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused(file, content, options, message):
    assert message in refusal(file(content), **options)


def test_a_cell_of_ten_megabytes_is_read(file):
    cell = "line\r\n" * 1_700_000
    assert values(file(f'id,v\n1,"{cell}"\n2,x\n'))["v"] == [cell, "x"]


def test_a_row_past_the_limit_is_refused(file):
    content = b'id,v\n1,x\n2,"' + b"x" * stream.MOST_ROW_BYTES + b'"\n'
    assert "line 3 is longer than the limit of 64 MiB" in refusal(file(gzip.compress(content, 1)))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("interrupt", "message"),
    [
        (CsvSource.cancel, "cancelled"),
        (lambda source: source.close(), "cancelled"),
        (lambda source: os.utime(source.path, (0, 0)), "it changed"),
    ],
)
def test_an_interrupted_scan_is_an_error_and_leaves_no_file(file, tmp_path, interrupt, message):
    class Interrupted(CsvSource):
        def scan(self):
            scan = super().scan()
            yield next(scan)
            interrupt(self)
            return (yield from scan)

    path = file("a,b\n" + "1,2\n" * 2000)
    with pytest.raises(SourceError, match=message):
        Interrupted(path, temp_dir=tmp_path).schema()
    assert list(tmp_path.iterdir()) == [path]


def test_a_closed_source_reads_again_with_the_same_warnings(file):
    with open_source(file(CLEAN + "\n"), ReadOptions()) as source:
        source.schema()
        source.close()
        assert source.read().read_all().to_pydict() == TABLE
        assert len(source.warnings) == 1


def test_reading_imports_no_pandas(file):
    script = (
        "import sys; from arrowdiff_connectors import *\n"
        "for path in sys.argv[1:]:\n"
        "    with open_source(path, ReadOptions(null_values=['NA'])) as s: s.read().read_all()\n"
        "sys.exit('pandas' in sys.modules)"
    )
    paths = file(CLEAN + "\n4,NA,1e3\n"), file('{"a":"\\n","b":1.5,"c":[1]}\n{}', "t.json")
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


@pytest.mark.usefixtures("small_blocks")
def test_the_smallest_step_in_one_cell_is_found(file):
    def store(rows, side):
        return file(written([rows[0], *(row.values() for row in rows)]), f"{side}.csv")

    check_smallest_steps(store, TEXT_STEPS)


@pytest.mark.usefixtures("small_blocks")
def test_the_smallest_step_in_a_local_spelling_is_found(file):
    def store(rows, side):
        path = file(written([rows[0], *(row.values() for row in rows)]), f"{side}.csv")
        return CsvSource(path, ReadOptions(thousands=".", date_format="%d/%m/%Y"))

    steps = {
        "number": (lambda n: f"1.000,{n:020}1", lambda v: v[:-1] + "2"),
        "day": (lambda n: "01/02/2024", lambda v: "02/02/2024"),
        "instant": (lambda n: "01/02/2024 10:00:00.000001", lambda v: v[:-1] + "2"),
    }
    check_smallest_steps(store, steps)


def read_in_blocks(folder, content, block_bytes, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "BLOCK_BYTES", block_bytes)
        table = read(save(folder / "t.csv", content), header=True, text_columns="a", **options)
    return list(zip(*table.to_pydict().values(), strict=True))


CELLS = st.none() | st.text('a,;" \r\n\té\ufeff', max_size=5)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(10, 40),
)
def test_any_cells_come_back_at_any_block_size(tmp_path_factory, rows, delimiter, end, block):
    rows.append(("last", None))
    content = f"a{delimiter}b{end}" + written(rows, delimiter, end)
    found = read_in_blocks(tmp_path_factory.getbasetemp(), content, block, delimiter=delimiter)
    assert found == rows


def test_a_first_block_that_ends_inside_quotes_shows_no_row_there(tmp_path):
    rows = [(";;;;;", ";\r;"), ("last", None)]
    for block in range(10, 30):
        assert read_in_blocks(tmp_path, "a;b\n" + written(rows, ";"), block, delimiter=";") == rows


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.sampled_from([*'x,"\n\r', '""', "\nx,", '\n"x",']), max_size=14), st.integers(9, 30)
)
def test_any_text_is_read_or_refused_as_a_strict_parser_would(tmp_path_factory, parts, block):
    content = "a,b\nx,x\n" + "".join(parts) + "\nx,x\n"
    try:
        expected = [tuple(r) for r in csv.reader(io.StringIO(content, ""), strict=True) if r][1:]
    except csv.Error:
        expected = [()]
    try:
        found = read_in_blocks(tmp_path_factory.getbasetemp(), content, block, delimiter=",")
    except SourceError:
        assert any(len(row) != 2 for row in expected)
    else:
        assert [tuple(cell or "" for cell in row) for row in found] == expected


def test_quotes_can_be_plain_text(file):
    path = file('id\t"said"\n1\t"Hi" she said\n2\t"open\n3\t""\n4\t\n', "t.tsv")
    assert "quotes=False" in refusal(path)
    assert read(path, quotes=False).to_pydict() == {
        "id": [1, 2, 3, 4],
        '"said"': ['"Hi" she said', '"open', '""', None],
    }


@pytest.mark.parametrize("strays", [[0], [2], [6], [5, 6], [1, 2]])
def test_a_row_with_a_stray_comma_is_no_header(file, strays):
    towns = ["Washington, DC" if n in strays else "Leeds" for n in range(7)]
    found = refusal(file("name,town\n" + "".join(f"w{n},{t}\n" for n, t in enumerate(towns))))
    assert f"line {strays[0] + 2} has 3 field(s)" in found
    assert "skip_rows" not in found


def test_an_option_that_fails_on_the_file_is_not_advised(file):
    assert "quotes" not in refusal(file('a,b\n1,"x,y"\n2,"open\n'))
    assert "skip_rows" not in refusal(file("Trees\n" + CLEAN + '4,"x"y,"1,2"\n'))


def test_an_option_is_advised_though_a_fault_lies_far_below(file):
    assert "skip_rows=1" in refusal(file("Trees\n" + CLEAN + "4,yew,1\n" * 100 + "5\n"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_the_encoding_that_is_advised_reads_the_file(file, encoding):
    assert f"encoding={encoding!r}" in refusal(file(CLEAN.encode(encoding)))
