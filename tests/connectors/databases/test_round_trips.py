"""Whole comparisons, with a database on one side or both."""

import pyarrow as pa
import pytest

import arrowdiff
from tests import flights
from tests.connectors import awkward
from tests.connectors.checks import changed_cells
from tests.connectors.databases import scratch
from tests.repair import clients

NESTED = ["struct", "map", "nested"]
NANOSECONDS = ["time_ns", "timestamp_ns", "timestamp_zoned"]
SPANS = ["duration", "interval"]
LISTS = ["list", "fixed_list"]
FLOATS = ["float16", "float32", "float64"]  # for their NaN and infinities
CANNOT_HOLD = {
    scratch.Sqlite: [*NESTED, *LISTS, *SPANS, "time_ns"],
    scratch.Duckdb: [*SPANS, "float16", "decimal256"],
    scratch.Postgres: [*NESTED, *NANOSECONDS, *SPANS, "nul_string"],
    scratch.Mariadb: [*NESTED, *LISTS, *NANOSECONDS, *SPANS, *FLOATS, "decimal256"],
}


def mismatches(left, right, **options):
    with arrowdiff.diff(left, right, key=["id"], **options) as comparison:
        cells = comparison.cells().read_all()
        summary = comparison.summary()
    assert (summary.n_left_only, summary.n_right_only) == (0, 0)
    return set(zip(cells["id"].to_pylist(), cells["column"].to_pylist(), strict=True))


@pytest.mark.usefixtures("small_batches")
def test_awkward_values_come_back_and_the_smallest_change_is_found(database):
    names = awkward.without(*CANNOT_HOLD[type(database)])
    changed = [name for name in names if name in awkward.CHANGEABLE]
    original = awkward.awkward_table(names)
    database.store(original, "same")
    database.store(awkward.awkward_table(names, changed), "changed")
    expected = {(awkward.changed_row(name), name) for name in changed}
    assert mismatches(original, database.at("same")) == set()
    assert mismatches(original, database.at("changed")) == expected
    assert mismatches(database.at("same"), database.at("changed")) == expected


def test_one_changed_cell_is_found_in_a_late_batch(database):
    database.fill(5000, width=2000)
    with database.open() as source:
        before = source.read().read_all()
    assert len(before.to_batches()) > 1 or isinstance(database, scratch.Duckdb)
    database.run(f"UPDATE t SET v = '{'x' * 1999}y' WHERE id = 4998")
    assert mismatches(before, database.at()) == {(4998, "v")}


def test_infinity_is_the_same_in_postgresql_and_duckdb(postgresql, duckdb):
    for database, last in ((postgresql, "infinity"), (duckdb, "-infinity")):
        database.run(
            "CREATE TABLE t (id INT, v TIMESTAMP)",
            f"INSERT INTO t VALUES (1, 'infinity'), (2, '2000-01-01'), (3, '{last}')",
        )
    assert mismatches(postgresql.at(), duckdb.at()) == {(3, "v")}


def test_both_sides_may_share_a_connection(postgresql):
    postgresql.fill(5000, width=2000)
    changed = "SELECT id, CASE WHEN id <> 4998 THEN v END AS v FROM t"
    with postgresql.connect() as connection:
        found = mismatches(connection, connection, left_table="t", right_query=changed)
    assert found == {(4998, "v")}


def test_two_relations_may_share_a_connection():
    connection = scratch.connect_duckdb()
    rows = "SELECT range AS id, {} AS v FROM range(100_000)"
    left = connection.sql(rows.format("range::HUGEINT"))
    right = connection.sql(rows.format("range + (range = 99_998)::INT"))
    assert mismatches(left, right) == {(99_998, "v")}


def test_a_backend_killed_in_mid_stream_gives_no_verdict(postgresql):
    query = """SELECT n AS id, repeat('x', 999) AS v FROM generate_series(1, 30000) n
               WHERE n <> 20000 OR pg_terminate_backend(pg_backend_pid())"""
    right = pa.table({"id": range(1, 20_000), "v": ["x" * 999] * 19_999})
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"left.*(terminating|closed)"):
        mismatches(postgresql.uri, right, left_query=query)


def test_the_january_flights_in_postgresql_show_their_five_broken_rows(postgresql, tmp_path):
    source = flights.load(tmp_path)
    scenario = flights.migration(source, tmp_path)
    january = source.sql(
        "SELECT * EXCLUDE (n), dep_time IS NULL AS cancelled FROM f WHERE month = 1"
    ).to_arrow_table()
    with postgresql.connect(autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("flights", january)
    postgresql.run(f"ALTER TABLE flights ADD PRIMARY KEY ({', '.join(scenario['key'])})")
    with arrowdiff.diff(postgresql.at("flights"), scenario["right"], key=scenario["key"]) as diff:
        cells, summary = diff.cells().read_all(), diff.summary()
    assert cells["column"].to_pylist() == ["distance"] * 5
    assert (summary.n_different, summary.n_identical, summary.n_total) == (5, 26_999, 27_004)


def test_the_same_bits_are_equal_in_mysql_and_postgresql(postgresql, mariadb, cli):
    for database, last in ((postgresql, "10000001"), (mariadb, "10000000")):
        database.run(
            "CREATE TABLE t (id INT PRIMARY KEY, v BIT(8), w BIT(1))",
            f"INSERT INTO t VALUES (0, b'00000101', b'1'), (1, b'{last}', NULL)",
        )
    assert changed_cells(postgresql.at(), mariadb.at()) == [(1, "v")]
    assert changed_cells(mariadb.at(), postgresql.at(), checksums=True) == [(1, "v")]
    clients.repair(cli, mariadb, f"{postgresql.at()} {mariadb.at()} -k id")
    mariadb.run("UPDATE t SET v = 3")
    clients.repair(cli, postgresql, f"{mariadb.at()} {postgresql.at()} -k id")
    assert cli(f"{mariadb.at()} {postgresql.at()} -k id").code == 0
