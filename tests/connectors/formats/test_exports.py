"""What the databases' own clients write, and other files as programs save them."""

import json
import subprocess
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from tests.connectors.checks import changed_cells, one_column, values, warnings
from tests.connectors.formats.text_files import refusal, save
from tests.repair.clients import client

TEXTS = ["a", "tab\there", "line\nend", "back\\slash", 'a "quote"', "\\N", None, "", "é,", "end\\"]


def exported(database, *flags):
    Path("t.tsv").write_bytes(subprocess.check_output(client(database, *flags)))
    return "t.tsv"


def check(database, path, **options):
    assert changed_cells(database.at(), path, **options) == []
    database.run("UPDATE t SET v = NULL WHERE id = 5")
    assert changed_cells(database.at(), path, **options) == [(5, "v")]


def test_copy_in_text_format(postgresql, cli):
    postgresql.store(one_column(*TEXTS))
    path = exported(postgresql, "-c", r"\copy t to stdout with (header)")
    assert "--right-escape postgresql" in " ".join(
        cli(f"{postgresql.at()} {path} -k id").out.split()
    )
    check(postgresql, path, escape="postgresql")


def test_mysql_in_batch_mode(either_mysql, cli):
    either_mysql.store(one_column(*TEXTS))
    flags = ["--batch", "--default-character-set=utf8mb4", "-e", "SELECT * FROM t"]
    check(either_mysql, exported(either_mysql, *flags), escape="mysql", null_values=["NULL"])


def test_into_outfile(mariadb, cli):
    mariadb.store(one_column(*TEXTS))
    path = Path(mariadb.run("SELECT @@datadir")[0][0]).parent / "outfile.tsv"
    mariadb.run(f"SELECT 'id', 'v' UNION ALL SELECT * FROM t INTO OUTFILE '{path}'")
    assert "--right-escape mysql" in " ".join(cli(f"{mariadb.at()} {path} -k id").err.split())
    check(mariadb, path, escape="mysql")


@pytest.mark.parametrize("end", [r"\n", r"\r\n"])
def test_into_outfile_with_enclosed_fields(mariadb, cli, end):
    mariadb.store(one_column(*TEXTS, "a\r\nb"))
    path = Path(mariadb.run("SELECT @@datadir")[0][0]).parent / f"enclosed{len(end)}.csv"
    mariadb.run(
        f"SELECT 'id', 'v' UNION ALL SELECT * FROM t INTO OUTFILE '{path}' "
        f"FIELDS TERMINATED BY ',' ENCLOSED BY '\"' LINES TERMINATED BY '{end}'"
    )
    command = f"{mariadb.at()} {path} -k id"
    assert "ENCLOSED BY, set --right-escape mysql and --right-quotes" in cli(command).err
    assert "ENCLOSED BY, set --right-quotes" in cli(f"{command} --right-escape mysql").err
    check(mariadb, path, escape="mysql", quotes=True)


def test_the_count_of_rows_that_psql_prints(postgresql, cli):
    postgresql.store(one_column(*"abcdefg"))
    path = exported(postgresql, "-A", "-F", "\t", "-c", "TABLE t")
    assert "--right-skip-footer 1" in cli(f"{postgresql.at()} {path} -k id").err
    check(postgresql, path, skip_footer=1)


def test_the_dashes_and_the_count_of_sqlcmd(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(
        b"id,v\r\n--,-\r\n0,a\r\n1,-\r\n\r\n(2 rows affected)\r\n"
    )
    assert values(path, skip_footer=1) == {"id": [0, 1], "v": ["a", "-"]}


def test_the_row_names_of_r(tmp_path):
    (path := tmp_path / "t.tsv").write_text('"id"\t"v"\n"x"\t0\t"a"\n"y"\t1\t"b"\n')
    assert values(path) == {"row_names": ["x", "y"], "id": [0, 1], "v": ["a", "b"]}


@pytest.mark.parametrize("indent", [None, 2])
def test_rows_inside_a_saved_reply(cli, indent):
    rows = one_column('a "]}', "b").to_pylist()
    reply = {"meta": {"items": "[", "n": [2]}, "data": {"items": rows, "next": None}}
    Path("reply.json").write_text(json.dumps(reply, indent=indent))
    Path("rows.json").write_text(json.dumps(rows))
    assert "#data.items" in cli("rows.json reply.json -k id").err
    assert changed_cells(one_column('a "]}', "c"), "reply.json#data.items") == [(1, "v")]
    assert cli("rows.json reply.json#data.rows -k id").code == 2
    Path("reply.json").write_text(json.dumps(reply, indent=indent)[:-1])
    assert cli("rows.json reply.json#data.items -k id").code == 2


def test_a_skipped_footer_is_listed_and_a_row_in_it_is_warned_of(cli):
    Path("rows.csv").write_text("id,v\n1,a\n2,b\n3,c\n")
    Path("counted.csv").write_text("id,v\n1,a\n2,b\n(2 rows)\n")
    report = json.loads(cli("rows.csv counted.csv -k id --skip-footer 1 --format json").out)
    assert len(report["not_compared"]) == 2
    assert report["warnings"] == [
        "Left side: A line of the skipped footer has as many fields as a row: '3,c'."
    ]
    assert "Lower --left-skip-footer" in cli("rows.csv rows.csv --left-skip-footer 9").err


def test_a_sheet_that_ends_in_a_total(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for row in (["id", "v"], [0, 1.5], [1, 2.25], [], ["Total", 3.75], ["Printed today"]):
        book.active.append(row)
    book.save(path)
    assert changed_cells(one_column(1.5, 2.5), path, right_skip_footer=2) == [(1, "v")]
    assert "as a row: 'Total, 3.75'" in warnings(path, skip_footer=2)
    assert "Lower skip_footer" in refusal(path, skip_footer=5)


def test_a_total_is_a_row_until_it_is_skipped(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "v"], [0, 1], ["Total", 1]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    save(tmp_path / "t.csv", "id,v\n0,1\nTotal,1\n")
    for path in tmp_path.iterdir():
        assert values(path)["v"] == [1, 1] and "skip_footer=1" in warnings(path)
        assert not warnings(path, skip_footer=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('```json\n[{"a": 1}]\n```\n', "line 1 is a Markdown code fence"),
        ('// rows\n{"a": 1}\n', "line 1 is a comment"),
        ('{"a": 1}\n{"a": 2, }\n', "line 2 has a comma after"),
    ],
)
def test_json_as_people_edit_it_is_refused_with_the_cause(tmp_path, text, cause):
    assert cause in refusal(save(tmp_path / "t.json", text))


@pytest.mark.parametrize(
    ("written", "options", "number"),
    [
        ("($1,234.50)", {"currency": "$", "thousands": ","}, "-1234.5"),
        ("$(2.00)", {"currency": "$"}, "-2"),
        ("-$5", {"currency": "$"}, "-5"),
        (" $ -  ", {"currency": "$"}, "0"),
        ("1.234,50- EUR", {"currency": "EUR", "thousands": "."}, "-1234.5"),
        ("45.1-", {"accounting": True}, "-45.1"),
        ("\u221245.1", {"accounting": True}, "-45.1"),
        ("(3)", {"accounting": True}, "-3"),
        ("(3)", {"thousands": ","}, None),
        ("(-3)", {"accounting": True}, None),
        ("-", {"currency": "$"}, None),
        ("$5", {"accounting": True}, None),
        ("€5", {"currency": "$"}, None),
        ("1$5", {"currency": "$"}, None),
    ],
)
def test_accounting_numbers(tmp_path, written, options, number):
    book = openpyxl.Workbook()
    for row in (["id", "v"], [0, written]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    save(tmp_path / "t.csv", f'id,v\n0,"{written}"\n')
    save(tmp_path / "t.json", json.dumps([{"id": 0, "v": written}]))
    for path in tmp_path.iterdir():
        assert values(path, **options)["v"] == [Decimal(number) if number else written]


@pytest.mark.parametrize(("written", "option"), [("($5.00)", "currency"), ("5-", "accounting")])
def test_accounting_numbers_are_text_with_advice(tmp_path, written, option):
    assert option in warnings(save(tmp_path / "t.csv", f"id,v\n0,{written}\n1,7\n"))


def test_a_table_in_a_markdown_fence(tmp_path):
    path = save(
        tmp_path / "t.csv", "Here it is:\n```csv\nid,v\n0,a\\b\n1,c\n```\n\nAnything else?\n"
    )
    message = refusal(path)
    assert "Markdown" in message and "skip_rows=2 and skip_footer=2" in message
    assert "escape" not in message
    assert values(path, skip_rows=2, skip_footer=2) == {"id": [0, 1], "v": ["a\\b", "c"]}


@pytest.mark.parametrize("text", ["note\nid,v\n", "id,v\n1,a\n2\n3,c\n", "id,v\n1,a\\b,c\n2,b\n"])
def test_escapes_are_not_advised_for_other_faults(tmp_path, text):
    assert "escape" not in refusal(save(tmp_path / "t.csv", text))


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ('[[1, "a"], [2, "b"]]', ""),
        ('["id", "v"]\n[1, "a"]\n', ""),
        ('{"meta": [{"name": "id"}], "data": [[1], [2]]}', "#data"),
    ],
)
def test_json_rows_that_are_arrays_are_named_so(tmp_path, text, inside):
    path = save(tmp_path / "t.json", text)
    assert "Rows that are arrays" in refusal(f"{path}{inside}")
    if inside:
        assert "array of arrays at #data" in warnings(path) and "#meta" not in warnings(path)
