"""What holds for a table or a query in any database."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from tests.connectors.databases import scratch

# Billions of rows, which no test waits for.
ENDLESS = "SELECT a.id, a.v FROM t a, t b, t c, t d"
# SQLite checks the types of every row before it gives the first.
LONG = "SELECT a.id, a.v FROM t a, t b"


class TestConformance(SourceConformance):
    @pytest.fixture(autouse=True)
    def _database(self, database):
        self.database = database

    def write(self, table, folder):
        self.database.store(table)
        return self.database.at()


def test_the_only_table_needs_no_name(database):
    database.fill(3)
    database.run("CREATE VIEW w AS SELECT id FROM t")
    with open_source(database.uri) as source:
        assert source.schema().names == ["id", "v"]
    assert database.read("w").to_pydict() == {"id": [0, 1, 2]}


def test_a_table_that_is_missing_or_not_named_is_refused_with_the_choices(database):
    database.run("CREATE TABLE orders (a INT)", "CREATE TABLE items (a INT)")
    with pytest.raises(SourceError, match=r"no table 'order'. Its tables: orders, items"):
        database.read("order")
    with pytest.raises(SourceError, match=r"2 tables.*items, orders"):
        database.read("")
    with pytest.raises(SourceError, match="only one of"):
        open_source(database.at("orders"), ReadOptions(table="items")).schema()


def test_any_name_is_only_a_name(database):
    table, column = "a.b\"; -- %s '#`", "select\"'`%?"
    quoted = ['"' + name.replace('"', '""') + '"' for name in (table, column)]
    database.run(
        f"CREATE TABLE {quoted[0]} ({quoted[1]} INT PRIMARY KEY, t DATE)",
        f"INSERT INTO {quoted[0]} VALUES (7, NULL)",
    )
    with database.open(table) as source:
        assert source.primary_key() == [column]
        assert source.read(order_by=[0]).read_all().to_pydict() == {column: [7], "t": [None]}


def test_a_table_is_found_in_another_case(database):
    database.fill(2)
    assert database.read("T").num_rows == 2


def test_tables_are_listed_without_views_and_read_like_named_ones(database):
    database.fill(3)
    database.run("CREATE TABLE u (a INT)", "CREATE VIEW w AS SELECT 1 AS a")
    with open_source(database.uri) as whole:
        tables = whole.tables()
    assert (list(tables), whole.left_out) == (["t", "u"], [("w", "a view")])
    with tables["t"] as source:
        assert source.name == database.at("t")
        assert (source.primary_key(), source.read().read_all().num_rows) == (["id"], 3)


def test_the_primary_key_comes_in_its_own_order_and_sorts_the_rows(database):
    database.run(
        "CREATE TABLE t (a INT, v INT, b INT, PRIMARY KEY (b, a))",
        "INSERT INTO t VALUES (1, 3, 2), (2, 2, 1), (1, 1, 1)",
    )
    with database.open() as source:
        assert source.primary_key() == ["b", "a"]
        values = source.read([1], order_by=[2, 0]).read_all()["v"].to_pylist()
    assert values == ([3, 2, 1] if isinstance(database, scratch.Duckdb) else [1, 2, 3])


@pytest.mark.parametrize("ending", ["", ";", " -- why", " ;\n-- why\n"])
def test_a_query_may_end_as_people_type_it(database, ending):
    database.fill(5)
    query = f"WITH c AS (SELECT * FROM t) SELECT id, ';%' AS s FROM c WHERE id > 3{ending}"
    assert database.read(query=query).to_pydict() == {"id": [4], "s": [";%"]}


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "DELETE FROM t RETURNING id",
        "WITH d AS (DELETE FROM t RETURNING id) SELECT * FROM d",
        "SELECT 1; DELETE FROM t",
        "SELECT 1) x; COMMIT; DELETE FROM t; SELECT * FROM (SELECT 1",
        "SELECT 1) x; COPY t TO '{file}'; SELECT * FROM (SELECT 1",
        "SELECT 1) x; VACUUM INTO '{file}'; SELECT * FROM (SELECT 1",
        "SELECT * FROM t INTO OUTFILE '{file}'",
    ],
)
def test_a_query_cannot_write(database, query, tmp_path):
    database.fill(3)
    with pytest.raises(SourceError):
        database.read(query=query.format(file=tmp_path / "written"))
    assert database.run("SELECT count(*) FROM t") == [(3,)]
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb"])
def test_both_reads_see_one_snapshot_even_if_the_first_is_abandoned(request, kind):
    database = request.getfixturevalue(kind)
    database.fill(3000, width=4000)
    if kind == "sqlite":
        database.run("PRAGMA journal_mode = WAL")
    with database.open() as source:
        source.read().read_next_batch()
        getattr(database, "run_elsewhere", database.run)("DELETE FROM t WHERE id < 10")
        assert source.read([0]).read_all().num_rows == 3000
    assert database.read().num_rows == 2990


def test_batches_of_long_values_are_short(database):
    database.fill(300, width=60_000)
    with database.open() as source:
        sizes = [batch.nbytes for batch in source.read()]
    assert sum(sizes) > 18e6
    assert max(sizes) < 9e6 or isinstance(database, scratch.Duckdb)


def test_the_memory_of_a_read_levels_off(database):
    """A driver's batches lie outside Arrow's pool, so each counts on top of it."""
    database.fill(3000, width=1000)
    peaks = []
    for copies in (3, 12):
        query = f"SELECT a.id, a.v FROM t a, t b WHERE b.id < {copies}"
        with database.open(query=query) as source:
            before = pa.total_allocated_bytes()
            held = (pa.total_allocated_bytes() - before + batch.nbytes for batch in source.read())
            peaks.append(max(held))
    assert peaks[1] < 1.2 * peaks[0] < 12e6


def test_a_read_that_another_overtakes_fails_rather_than_ends(database):
    database.fill(3000, width=4000)
    with database.open() as source:
        first = source.read()
        first.read_next_batch()
        assert source.read().read_all().num_rows == 3000
        with pytest.raises(SourceError, match="cut short"):
            first.read_all()


def test_a_closed_source_takes_no_new_snapshot(database):
    database.fill(400, width=300)
    with database.open(query=LONG) as source:
        reader = source.read()
        reader.read_next_batch()
    for stale in (reader, source.read()):
        with pytest.raises(SourceError, match="closed"):
            stale.read_next_batch()


def test_closing_leaves_the_connection_to_a_thread_that_is_inside_the_driver(postgresql):
    def connections(condition):
        ours = "FROM pg_stat_activity WHERE application_name = 'arrowdiff'"
        return postgresql.run(f"SELECT pid {ours} AND {condition}")

    with postgresql.open(query="SELECT pg_sleep(60)") as source, ThreadPoolExecutor(1) as thread:
        read = thread.submit(source.read().read_all)
        while not (sleeping := connections("wait_event = 'PgSleep'")):
            assert not read.done()
        source.close()
        source.cancel()
        assert isinstance(read.exception(), SourceError)
        assert any(not connections(f"pid = {sleeping[0][0]}") for _ in range(200))


def test_cancel_ends_a_read_in_another_thread(database):
    database.fill(1000, width=300)
    with database.open(query=ENDLESS) as source, ThreadPoolExecutor(1) as thread:
        read = thread.submit(lambda: sum(1 for _ in source.read()))
        while not read.done():
            time.sleep(0.2)
            source.cancel()
        assert isinstance(read.exception(), SourceError)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_ends_the_type_check(database):
    database.fill(1000)
    day = "DATE '2000-01-01' + INTERVAL '1' DAY * id"
    day = {scratch.Sqlite: "id", scratch.Mariadb: "FROM_DAYS(730000 + id)"}.get(type(database), day)
    threads = set(threading.enumerate())
    ctrl_c = threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    with database.open(query=f"SELECT {day} AS day FROM ({ENDLESS}) e") as source:
        ctrl_c.start()
        with pytest.raises(KeyboardInterrupt):
            source.schema()
    ctrl_c.join()
    assert set(threading.enumerate()) <= threads


def test_a_server_that_drops_the_connection_in_mid_stream_is_an_error(server):
    server.fill(1000, width=300)
    with server.open(query=ENDLESS) as source:
        reader = source.read()
        reader.read_next_batch()
        if isinstance(server, scratch.Postgres):
            server.run(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE application_name = 'arrowdiff'"
            )
        else:
            [(number,)] = server.run(
                "SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT t.%'"
            )
            server.run(f"KILL {number}")
        with pytest.raises(SourceError, match="cannot be read"):
            reader.read_all()
        with pytest.raises(SourceError):
            source.read().read_all()


def test_another_schema_is_a_prefix(server):
    server.run("CREATE SCHEMA other", "CREATE TABLE other.t (b INT)", "CREATE TABLE t (a INT)")
    default = "public" if isinstance(server, scratch.Postgres) else "shop"
    assert server.read("other.t").schema.names == server.read('"other"."t"').schema.names == ["b"]
    assert server.read("t").schema.names == server.read(f"{default}.t").schema.names == ["a"]


def test_an_empty_table_has_its_types(database):
    database.run("CREATE TABLE t (a BIGINT, b TEXT, c DOUBLE PRECISION)")
    assert database.read().schema.types == [pa.int64(), pa.string(), pa.float64()]
