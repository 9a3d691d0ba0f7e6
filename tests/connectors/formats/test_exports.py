"""What the databases' own clients write, and other files as programs save them."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.connectors.checks import changed_cells, one_column, values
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
