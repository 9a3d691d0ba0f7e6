"""A pushdown in SQL never loses a row, sends none twice, and does narrow."""

import operator
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pytest

from arrowdiff_connectors import SourceError
from arrowdiff_connectors.databases.mysql.filters import MysqlFilters
from arrowdiff_connectors.metadata import holds
from arrowdiff_connectors.pushdown import Condition, Pushdown
from tests.connectors.databases import scratch

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TEXTS = ["'a'", "'A'", "'a '", "''", "'é'", "'B'", "'10'", "'9'", "'x'' OR ''\"{,}%'", "'NULL'"]
DAYS = ["'2020-02-29'", "'1970-01-02'", "'2037-12-31'"]
MOMENTS = ["'2020-02-29 23:59:59'", "'2020-03-01 00:00:00'", "'1970-01-02 01:00:00'"]
FLOATS = ["0.1", "-0.5", "16777216", "0"]
EVERYWHERE = [
    ("BIGINT", ["-9223372036854775807", "0", "9007199254740993", "9007199254740992"]),
    ("SMALLINT", ["-1", "7", "8"]),
    ("DECIMAL(30, 10)", ["1.5", "-0.0000000001", "12345678901234567890.0000000001"]),
    ("FLOAT4", FLOATS),
    ("FLOAT8", [*FLOATS, "0.30000000000000004"]),
    ("VARCHAR(20)", TEXTS),
    ("CHAR(20)", TEXTS),
    ("DATE", DAYS),
    ("TIME", ["'00:00:00'", "'23:59:59'", "'09:00:00'"]),
    ("BOOLEAN", ["true", "false"]),
]
UUIDS = [f"'{digit * 8}-0000-1000-8000-{other * 12}'" for digit, other in ("0f", "f0", "77")]
MYSQL = [
    ("VARCHAR(20) CHARSET latin1", TEXTS),
    ("VARCHAR(20) CHARSET utf16", [*TEXTS, "'😀'", r"'a\\'"]),
    ("ENUM('z', '1', 'a')", ["'z'", "'1'", "'a'"]),
    ("VARBINARY(9)", ["X'00'", "X'ff'", "''", "X'6120'", "X'61'"]),
    ("YEAR", ["1970", "2005", "0"]),
    ("BIT(64)", ["18446744073709551615", "1", "48"]),
    ("BIGINT UNSIGNED", ["18446744073709551615", "18446744073709551614", "0"]),
    ("DOUBLE(9, 2)", ["0.1", "0.11"]),
    ("DATETIME", MOMENTS),
    ("DATETIME(3)", [*MOMENTS, "'0001-01-01 00:00:00.123'"]),
    ("TIME(3)", ["'00:00:00.001'", "'09:00:00'"]),
    ("TIMESTAMP NULL", MOMENTS),
]
OWN = {
    scratch.Sqlite: [
        ("TEXT COLLATE NOCASE", [*TEXTS, "'😀'"]),
        ("TEXT COLLATE RTRIM", TEXTS),
        ("BLOB", ["x'00'", "x'ff'", "x''"]),
    ],
    scratch.Duckdb: [
        ("TEXT COLLATE NOCASE", [*TEXTS, "'😀'", "chr(0)"]),
        ("ENUM('z', '1', 'a')", ["'z'", "'1'", "'a'"]),
        ("BLOB", [r"'\x00'", r"'\xff'", "''"]),
        ("UBIGINT", ["18446744073709551615", "18446744073709551614", "0"]),
        ("DOUBLE", ["'nan'", "'inf'", "'-inf'", "'-0.0'", "5e-324"]),
        *((kind, MOMENTS) for kind in ("TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_S", "TIMESTAMP_NS")),
        ("UUID", UUIDS),
    ],
    scratch.Postgres: [
        ('TEXT COLLATE "und-x-icu"', [*TEXTS, "'😀'", r"'a\'"]),
        ("mood", ["'z'", "'1'", "'a'"]),
        ("INET", ["'10.0.0.1'", "'9.0.0.1'"]),
        ("BYTEA", [r"'\x00'", r"'\xff'", "''"]),
        ("NUMERIC", ["1.50", "10", "9", "1e40"]),
        ("MONEY", ["1.50", "10"]),
        ("OID", ["4000000000", "1"]),
        ("FLOAT8", ["'nan'", "'inf'", "'-inf'", "'-0'", "5e-324"]),
        *((kind, MOMENTS) for kind in ("TIMESTAMP(0)", "TIMESTAMPTZ")),
        ("UUID", UUIDS),
    ],
    scratch.Mariadb: [*MYSQL, ("UUID", UUIDS), ("INET6", ["'::1'", "'::a'"])],
    scratch.Mysql: MYSQL,
}
# Values that lie between or beyond those that a column can hold.
STRANGERS = {
    pa.string(): ["😀", "2021", "a\0", "\\", "?"],
    pa.date32(): [-719_162, 2_932_896, 3_000_000],
    pa.timestamp("us"): [1_583_020_799_600_000, -(10**16), 4 * 10**17],
    pa.timestamp("us", "UTC"): [1_583_020_799_600_000, -(10**16), 10**16],
    pa.time64("us"): [86_399_600_000, 400_000],
    pa.uint16(): [70, 5, 3000],
    pa.float64(): [0.10000000000000002, 1e300],
}


def ids(source, **pushdown):
    found = source.read_with_pushdown([0], (), Pushdown(**pushdown)).read_all()["id"].to_pylist()
    assert max(Counter(found).values(), default=1) == 1
    return set(found)


def sortable(values, field):
    """Python values in the comparison's order, where NaN is the greatest."""
    if pa.types.is_temporal(field.type):
        values = values.view(pa.int32() if field.type.bit_width == 32 else pa.int64())
    plain = [Decimal(v) if holds(field) == "number" and v else v for v in values.to_pylist()]
    return [None if v is None else (v != v, v if v == v else 0) for v in plain]


@pytest.fixture
def every_type(any_database):
    """An indexed column of each type, ending in NULLs."""
    cases = EVERYWHERE + OWN[type(any_database)]
    if isinstance(any_database, scratch.Sqlite):  # where a decimal would be of mixed classes
        cases = [case for case in cases if not case[0].startswith("DECIMAL")]
    if isinstance(any_database, scratch.Postgres):
        any_database.run("CREATE TYPE mood AS ENUM ('z', '1', 'a')")
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _) in enumerate(cases))
    rows = (
        ", ".join(
            [str(row), *(values[row] if row < len(values) else "NULL" for _, values in cases)]
        )
        for row in range(14)
    )
    any_database.run(
        f"CREATE TABLE t (id INT, {columns})",
        *(f"INSERT INTO t VALUES ({row})" for row in rows),
        *(f"CREATE INDEX i{n} ON t (c{n})" for n in range(len(cases))),
    )
    with any_database.open() as source:
        yield source, source.read().read_all().sort_by("id").combine_chunks(), cases


def test_a_condition_keeps_every_row_that_meets_it(every_type):
    source, table, cases = every_type
    for at, (kind, _) in enumerate(cases, 1):
        field, column = table.field(at), table.column(at).chunk(0)
        strangers = [] if holds(field) else STRANGERS.get(field.type, [])
        probes = column.drop_null()
        probes = (
            pa.concat_arrays([probes, pa.array(strangers, field.type)]) if strangers else probes
        )
        stored = sortable(column, field)
        for n, probe in enumerate(sortable(probes, field)):
            for name, holds_for in {**ORDERS, "in": operator.eq}.items():
                wanted = {row for row, v in enumerate(stored) if v and holds_for(v, probe)}
                found = ids(source, conditions=(Condition(at, name, probes[n : n + 1]),))
                assert wanted <= found, (kind, name, probes[n])
        nulls = {row for row, value in enumerate(stored) if value is None}
        assert ids(source, conditions=(Condition(at, "is null", probes[:0]),)) == nulls, kind
        assert not ids(source, conditions=(Condition(at, "is not null", probes[:0]),)) & nulls
        assert 13 not in ids(source, conditions=(Condition(at, "in", probes[:2]),)), kind


def test_a_list_of_keys_finds_every_row_and_few_others(every_type):
    source, table, cases = every_type
    for at, (kind, _) in enumerate(cases, 1):
        for positions in ((at,), (at, 0), (2, at)):
            for rows in ([0, 2, 4, 13], list(range(14)), [1]):
                keys = table.select(positions).take(rows)
                found = ids(source, key_positions=positions, keys=keys)
                assert set(rows) <= found, (kind, positions)
            assert 13 not in found, (kind, positions)
    assert ids(source, key_positions=(0,), keys=table.select([0])[:0]) == set()


@pytest.mark.parametrize("any_database", ["mariadb", "mysql"], indirect=True)
def test_a_list_that_mysql_makes_a_table_of_finds_every_row(every_type):
    source, table, cases = every_type
    rows = table.take([number % 14 for number in range(1500)])
    for at, (kind, _) in enumerate(cases, 1):
        keys = pa.table({"v": rows.column(at), "id": pa.array(range(1500), pa.int32())})
        assert ids(source, key_positions=(at, 0), keys=keys) == set(range(14)), kind


def test_many_composite_keys_fetch_just_their_rows(any_database):
    any_database.fill(1000)
    count = 20_000
    keys = pa.table({"id": pa.array(range(-count, count, 2), source_type(any_database))})
    keys = keys.append_column("v", pa.array(["x" * 10] * count))
    with any_database.open() as source:
        assert ids(source, key_positions=(0, 1), keys=keys) == set(range(0, 1000, 2))


def source_type(database):
    with database.open() as source:
        return source.schema().field(0).type


def test_a_list_that_is_split_sends_no_row_twice(either_mysql, monkeypatch, statements):
    monkeypatch.setattr(MysqlFilters, "most_bytes", 30)
    names = [*"abcdefgh", *"ABCDEFGH"]
    either_mysql.store(pa.table({"id": range(17), "k": [*names, "z"]}))
    with either_mysql.open() as source:
        assert ids(source, key_positions=(1,), keys=pa.table({"k": names})) == set(range(16))
    assert sum(" IN ('" in sql and "FROM `shop`" in sql for sql in statements) > 2


def test_text_in_another_encoding_is_not_sorted_by_the_database(sqlite):
    with closing(sqlite3.connect(sqlite.path)) as connection:
        connection.executescript(
            "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t AS SELECT 0 AS id, 'Ā' AS v"
        )
    with sqlite.open() as source:
        assert ids(source, conditions=(Condition(1, ">", pa.array(["b"])),)) == {0}


def test_a_character_that_the_server_lacks_is_no_error(postgresql):
    postgresql.run("CREATE DATABASE windows TEMPLATE template0 ENCODING 'WIN1252'")
    windows = scratch.Postgres(postgresql.port, "windows")
    with windows.open(query="SELECT 0 AS id, chr(128) AS v") as source:  # the euro sign
        for name, value in ((">", "é"), ("<", "😀")):
            assert ids(source, conditions=(Condition(1, name, pa.array([value])),)) == {0}


def test_a_view_may_hold_text_under_a_numeric_affinity(sqlite):
    sqlite.run(
        "CREATE TABLE n (id INT, v INT)",
        "CREATE VIEW t AS SELECT * FROM n UNION ALL SELECT 0, 'x' UNION ALL SELECT 1, '5 '",
    )
    with sqlite.open() as source:
        table = source.read().read_all()
        assert ids(source, key_positions=(1,), keys=table.select([1])) == {0, 1}


def test_a_limited_type_check_skips_the_other_rows_and_no_read_trusts_it(postgresql):
    postgresql.run(
        "CREATE TABLE t (id int, day date)", "INSERT INTO t VALUES (1, NULL), (2, 'infinity')"
    )
    first = (Condition(0, "<", pa.array([2], pa.int32())),)
    with postgresql.open() as source:
        declared = source.declared_schema()
        source.limit_type_check(first)
        assert source.schema() == declared
        assert ids(source, conditions=first) == {1}
        with pytest.raises(SourceError, match="changed in kind"):
            source.read().read_all()


def test_a_collation_that_folds_case_sends_no_row_twice(postgresql):
    postgresql.run(
        "CREATE COLLATION folded"
        " (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
        "CREATE TABLE t (id INT, v TEXT COLLATE folded)",
        "INSERT INTO t SELECT n, 'k' || n FROM generate_series(1, 5000) n",
        "CREATE INDEX ON t (v)",
        "ANALYZE t",
    )
    spellings = pa.array(["k1", "K1"])
    with postgresql.open() as source:
        assert ids(source, conditions=(Condition(1, "in", spellings),)) == {1}
        keys = pa.table({"id": pa.array([1, 1], pa.int32()), "v": spellings})
        assert ids(source, key_positions=(0, 1), keys=keys) == {1}
