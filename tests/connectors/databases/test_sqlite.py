"""SQLite's storage classes, its files, and the ways in which they break."""

import math
import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.databases.sqlite.reading import SqliteSource
from arrowdiff_connectors.metadata import holds
from tests.connectors.databases.scratch import Sqlite

VALUES = st.sampled_from(
    [None, 0, 2**53 + 1, -(2**63), -0.0, 1.0, 5e-324, math.inf, "", "1", "a\0b", "é", b"", b"\xff"]
)


def values_of(table):
    """The rows as Python's sqlite3 gives them."""

    def value(cell):
        members = cell.values() if isinstance(cell, dict) else [cell]
        return next((member for member in members if member is not None), None)

    return [tuple(map(value, row.values())) for row in table.to_pylist()]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(VALUES, VALUES, VALUES, VALUES), max_size=5), st.sampled_from([0, 600]))
def test_values_match_the_standard_library(tmp_path_factory, rows, ordinary):
    sqlite = Sqlite(tmp_path_factory.mktemp("sqlite") / "x.db")
    with closing(sqlite3.connect(sqlite.path)) as connection, connection:
        connection.execute("PRAGMA synchronous = off")
        connection.execute("CREATE TABLE t (a, b INTEGER, c REAL, d TEXT)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", [(1,) * 4] * ordinary + rows)
    expected = repr(sqlite.run("SELECT * FROM t"))
    assert repr(values_of(sqlite.read())) == expected
    assert repr(values_of(sqlite.read(query="SELECT * FROM t"))) == expected


def test_only_a_column_that_mixes_classes_is_mixed(sqlite):
    sqlite.run(
        "CREATE TABLE t (a, b, c VARCHAR(5), d DECIMAL, e AS (a + 1))",
        "INSERT INTO t (a, b) VALUES (1, 1), (2, 'x')",
    )
    schema = sqlite.read().schema
    mixed = pa.struct({"integer": pa.int64(), "text": pa.string()})
    assert schema.types == [pa.int64(), mixed, pa.string(), pa.null(), pa.int64()]
    assert [holds(field) for field in schema] == ["", "mixed", "", "", ""]


@pytest.mark.parametrize("order", [["r", "i"], ["i", "r"]])
def test_a_view_of_mixed_affinities_gives_what_sqlite_gives(sqlite, order):
    union = " UNION ALL ".join(f"SELECT {name} FROM t" for name in order)
    sqlite.run(
        "CREATE TABLE t (r REAL, i INTEGER)",
        f"INSERT INTO t VALUES (0.5, {2**53 - 1})",
        f"CREATE VIEW w AS {union}",
    )
    assert values_of(sqlite.read("w")) == sqlite.run("SELECT * FROM w")


@pytest.mark.parametrize(
    ("query", "is_refused"),
    [
        ("SELECT * FROM w", True),
        ("SELECT r FROM t UNION SELECT -i FROM t", True),
        ("SELECT r FROM t UNION ALL SELECT i FROM t ORDER BY 1", True),
        ("WITH c(r) AS (SELECT r FROM t UNION SELECT i FROM c, t) SELECT r FROM c", True),
        ("SELECT +r AS r FROM t UNION ALL SELECT i FROM t", False),
        ("SELECT r FROM t UNION ALL SELECT i - 2 FROM t UNION ALL SELECT 1e300", False),
        ("SELECT i * 1.0 AS r FROM t", False),
    ],
)
def test_integers_that_a_union_may_have_rounded_are_refused(sqlite, query, is_refused):
    sqlite.run(
        "CREATE TABLE t (r REAL, i INTEGER)",
        f"INSERT INTO t VALUES (0.5, {2**53 + 1}), (NULL, NULL)",
        "CREATE VIEW w AS SELECT r FROM t UNION ALL SELECT i FROM t",
    )
    with pytest.raises(SourceError, match=r"'r'.*2\^53") if is_refused else nullcontext():
        assert sqlite.read(query=query).num_rows


def test_a_class_that_the_type_check_did_not_meet_is_an_error(sqlite):
    from adbc_driver_sqlite import dbapi

    sqlite.run("CREATE TABLE t (v)", "INSERT INTO t VALUES (0.5)")
    with dbapi.connect(sqlite.path, autocommit=True) as connection, open_source(connection) as t:
        t.schema()
        sqlite.run(f"INSERT INTO t VALUES ({2**53 + 1})")
        with pytest.raises(SourceError, match="changed in kind"):
            t.read().read_all()


def test_text_that_is_not_utf_8_is_an_error(sqlite):
    sqlite.run("CREATE TABLE t (v)", "INSERT INTO t VALUES (CAST(x'ff' AS TEXT))")
    with pytest.raises(SourceError, match="column 'v'"):
        sqlite.read()


def test_a_utf_16_database_is_read(sqlite):
    sqlite.run("PRAGMA encoding = 'UTF-16'", "CREATE TABLE t (v)", "INSERT INTO t VALUES ('é😀')")
    assert values_of(sqlite.read()) == [("é😀",)]


def test_a_very_wide_table_is_read(sqlite):
    sqlite.store(pa.table({f"c{n}": [n] for n in range(1500)}))
    assert values_of(sqlite.read(query="SELECT * FROM t")) == [tuple(range(1500))]


def test_rows_that_are_still_in_the_log_are_read(sqlite):
    sql = "PRAGMA journal_mode = WAL; CREATE TABLE t (v); INSERT INTO t VALUES (1)"
    sqlite.run_elsewhere(sql, ending="os._exit(0)")
    before = sqlite.path.read_bytes()
    assert values_of(sqlite.read()) == [(1,)]
    assert sqlite.path.read_bytes() == before


@pytest.mark.parametrize("name", ["a b#c%41é.db", "x[1].sqlite3"])
def test_a_path_is_literal(tmp_path, monkeypatch, name):
    Sqlite(tmp_path / name).fill(2)
    monkeypatch.chdir(tmp_path)
    for location in (name, f"{name}#t", f"sqlite://{name}", f"sqlite://{tmp_path / name}#t"):
        with open_source(location) as source:
            assert source.read().read_all().num_rows == 2
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("start", ["sqlite://", "sqlite:///", ""])
def test_a_windows_path_keeps_its_drive(start):
    assert SqliteSource(rf"{start}C:\data\x.db#t").files() == [Path(r"C:\data\x.db")]


def test_a_missing_file_is_not_made(sqlite):
    with pytest.raises(SourceError, match=r"no database file .*shop\.db"):
        sqlite.read()
    assert not sqlite.path.exists()


@pytest.mark.parametrize("page", [0, 1, 30, -1])
def test_a_damaged_page_is_an_error(sqlite, page):
    sqlite.fill(2000, width=100)
    data = bytearray(sqlite.path.read_bytes())
    start = page * 4096 % len(data)
    data[start : start + 4096] = bytes(4096)
    sqlite.path.write_bytes(data)
    with pytest.raises(SourceError, match=r"malformed|not a database"):
        sqlite.read()


@pytest.mark.parametrize("lost", [1, 100, 4096])
def test_a_file_that_lacks_its_last_bytes_is_an_error(sqlite, lost):
    sqlite.fill(2000, width=100)
    sqlite.path.write_bytes(sqlite.path.read_bytes()[:-lost])
    with pytest.raises(SourceError):
        sqlite.read()


def test_a_plain_read_imports_neither_pandas_nor_duckdb(sqlite):
    sqlite.run("CREATE TABLE t (a, b)", "INSERT INTO t VALUES (1, NULL), ('x', NULL)")
    script = (
        "import sys, arrowdiff_connectors as c; c.open_source(sys.argv[1]).read().read_all();"
        "sys.exit(bool({'pandas', 'duckdb'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script, sqlite.uri], check=True)


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_writer_that_our_locks_cannot_stop_is_noticed(sqlite, mode):
    sqlite.fill(2000)
    sqlite.run(f"PRAGMA journal_mode = {mode}")
    with sqlite.open() as source:
        source.read().read_all()
        sqlite.run("UPDATE t SET v = v || v")
        with pytest.raises(SourceError, match="changed"):
            source.read().read_all()
