"""One cell of each of a database's own types changes by the least that it can.

`test_round_trips` does the same for the types that Arrow shares with the database.
"""

import random

import pytest

from arrowdiff_connectors.databases.duckdb import relation
from tests.connectors.checks import changed_cells
from tests.connectors.databases.scratch import connect_duckdb

ROWS = 2100
NINES = "9" * 37
# The SQL type, a value, and its neighbour.
STEPS = {
    "sqlite": [
        ("INTEGER", f"{2**53 + 1}", f"{2**53}.0"),
        ("NUMERIC", "0.30000000000000004", "0.3"),
        ("REAL", "5e-324", "0"),
        ("TEXT COLLATE NOCASE", "'a'", "'A'"),
        ("TEXT COLLATE RTRIM", "'a '", "'a'"),
        ("BLOB", "x''", "NULL"),
        ("", f"{2**53 + 1}", f"{2**53}.0"),
        ("", "''", "NULL"),
    ],
    "duckdb": [
        ("HUGEINT", f"'{2**127 - 1}'", f"'{2**127 - 2}'"),
        ("UHUGEINT", f"'{2**128 - 1}'", f"'{2**128 - 2}'"),
        ("BIGNUM", f"'{NINES * 3}9'", f"'{NINES * 3}8'"),
        ("UHUGEINT[]", f"['{2**128 - 1}']", f"['{2**128 - 2}']"),
        ("TIMETZ", "'10:00:00+02'", "'10:00:00+02:00:01'"),
        ("BIT", "'01'", "'001'"),
        ("ENUM('a', 'A')", "'a'", "'A'"),
        ("VARIANT", f"{2**53 + 1}", f"{2**53}"),
        ("VARIANT", "0.30000000000000004::DOUBLE", "0.3::DOUBLE"),
        ("VARIANT", "TIMESTAMP_NS '2000-01-01 00:00:00.000000001'", "TIMESTAMP_NS '2000-01-01'"),
        ("UNION(n INT, s TEXT)", "1", "2"),
        ("UNION(n INT, s TEXT)[]", "[1]", "[2]"),
        ("INTERVAL", "'1 month'", "'30 days'"),
        ("INTERVAL", "'1 day 1 microsecond'", "'1 day'"),
        ("DATE", "'infinity'", "'-infinity'"),
        ("TIMESTAMP_MS", "'2000-01-01 00:00:00.001'", "'2000-01-01'"),
        ("TEXT COLLATE NOCASE", "'a'", "'A'"),
        ("GEOMETRY", "'POINT (0.30000000000000004 0)'", "'POINT (0.3 0)'"),
    ],
    "postgresql": [
        ("float4", "'1e-45'", "0"),
        ("numeric", f"0.{NINES * 3}9", f"0.{NINES * 3}8"),
        ("numeric(5, 2)", "'NaN'", "NULL"),
        ("numeric[]", f"'{{0.{NINES * 3}9}}'", f"'{{0.{NINES * 3}8}}'"),
        ("money", "'92233720368547758.07'", "'92233720368547758.06'"),
        ("oid", "4294967295", "4294967294"),
        ("date", "'5874897-12-31'", "'5874897-12-30'"),
        ("timestamp", "'294276-12-31 23:59:59.999999'", "'294276-12-31 23:59:59.999998'"),
        ("timestamptz", "'infinity'", "'-infinity'"),
        ("time", "'24:00'", "'23:59:59.999999'"),
        ("timetz", "'10:00+02'", "'10:00+02:00:01'"),
        ("interval", "'1 mon'", "'30 days'"),
        ("interval", "'3000000 hours 1 us'", "'3000000 hours'"),
        ("jsonb", f"'[0.{NINES}9]'", f"'[0.{NINES}8]'"),
        ("jsonb", "'null'", "NULL"),
        ("char(3)", "''", "NULL"),
        ('"char"', "'a'", "'A'"),
        ("name", "'a'", "'A'"),
        ("mood", "'sad'", "'Sad'"),
        ("entry", "'(,)'", "NULL"),
        ("int[]", "'{1,2}'", "'{{1,2}}'"),
        ("int[]", "'{1,2}'", "'[0:1]={1,2}'"),
        ("inet", "'127.0.0.1/32'", "'127.0.0.1/31'"),
        ("numrange", "'[1,2)'", "'[1,2]'"),
        ("varbit", "'01'", "'001'"),
        ("xml", "'<a/>'", "'<a />'"),
        ("point", "'(0.30000000000000004,0)'", "'(0.3,0)'"),
        ("tsvector", "'a:1'", "'a:2'"),
    ],
    "mariadb": [
        ("FLOAT", "16777215", "16777214"),
        ("DOUBLE", "0.30000000000000004e0", "0.3e0"),
        ("DOUBLE", "5e-324", "0"),
        ("DECIMAL(65, 28)", f"{NINES}.{NINES[:27]}9", f"{NINES}.{NINES[:27]}8"),
        ("BIGINT UNSIGNED", f"{2**64 - 1}", f"{2**64 - 2}"),
        ("BIT(64)", f"{2**64 - 1}", f"{2**64 - 2}"),
        ("YEAR", "0", "NULL"),
        ("DATE", "'0000-00-00'", "NULL"),
        ("TIMESTAMP(6) NULL", "'2000-01-01 00:00:00.000001'", "'2000-01-01'"),
        ("TIME(6)", "'-00:00:00.000001'", "'00:00:00.000001'"),
        ("TIME(6)", "'838:59:59.999999'", "'838:59:59.999998'"),
        ("CHAR(3)", "''", "NULL"),
        ("VARCHAR(3) CHARSET latin1", "'é'", "'e'"),
        ("ENUM('a', 'b')", "'a'", "'b'"),
        ("SET('a', 'b')", "''", "NULL"),
        ("BINARY(2)", "X'0000'", "X'0001'"),
        ("INET6", "'::1'", "'::2'"),
        ("POINT", "POINT(0.30000000000000004e0, 0)", "POINT(0.3e0, 0)"),
    ],
}
SETUP = {
    "postgresql": [
        "CREATE TYPE mood AS ENUM ('sad', 'Sad')",
        "CREATE TYPE entry AS (a int, b text)",
    ]
}


def store_both(database, kind):
    """Make the tables `same` and `changed`. Return the cells in which they differ."""
    types, values, neighbours = zip(*STEPS[kind], strict=True)
    rows = random.Random(0).sample(range(ROWS), len(types))
    columns = ", ".join(f"c{n} {sql}" for n, sql in enumerate(types))
    database.fill(ROWS)
    statements = list(SETUP.get(kind, ()))
    for table in ("same", "changed"):
        statements.append(f"CREATE TABLE {table} (id INT PRIMARY KEY, {columns})")
        statements.append(f"INSERT INTO {table} SELECT id, {', '.join(values)} FROM t")
    for n, (row, neighbour) in enumerate(zip(rows, neighbours, strict=True)):
        # DuckDB skips an update to a value that it takes for the same, as 30 days is a month.
        cells = ", ".join([*values[:n], neighbour, *values[n + 1 :]])
        statements.append(f"DELETE FROM changed WHERE id = {row}")
        statements.append(f"INSERT INTO changed VALUES ({row}, {cells})")
    database.run(*statements)
    return sorted((row, f"c{n}") for n, row in enumerate(rows))


@pytest.mark.parametrize("kind", STEPS)
@pytest.mark.usefixtures("small_batches")
def test_exactly_the_changed_cells_are_found(request, kind):
    database = request.getfixturevalue(kind)
    expected = store_both(database, kind)
    assert len(database.read("changed").to_batches()) > 1
    assert changed_cells(database.at("same"), database.at("changed")) == expected


def test_exactly_the_changed_cells_of_a_relation_are_found(duckdb, monkeypatch):
    monkeypatch.setattr(relation, "_BATCH_ROWS", ROWS // 3)
    expected = store_both(duckdb, "duckdb")
    with connect_duckdb(duckdb.path) as connection:
        assert changed_cells(connection.table("same"), connection.table("changed")) == expected
