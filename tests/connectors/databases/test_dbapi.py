"""DB-API connections and SQLAlchemy engines, with real drivers and servers where those run."""

import ctypes.util
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
import sqlalchemy

import arrowdiff
from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.metadata import holds
from tests.connectors.checks import changed_cells, one_column, read, values
from tests.connectors.databases import scratch


class Connection:
    """A driver that arrowdiff does not know. It gives these rows for any statement."""

    def __init__(self, description, rows):
        self.description, self.rows, self.most_fetched = description, rows, 0

    def cursor(self):
        return self

    def execute(self, sql):
        self.left = [] if "1 = 0" in sql else self.rows

    def fetchmany(self, size):
        batch, self.left = self.left[:size], self.left[size:]
        self.most_fetched = max(self.most_fetched, len(batch))
        return [(value,) for value in batch]

    def close(self):
        pass


def unknown_driver(rows, type_code=None, precision=None, scale=None):
    return Connection([("v", type_code, None, None, precision, scale, True)], rows)


@pytest.mark.parametrize(
    "value",
    [
        True,
        -(2**63),
        5e-324,
        "é\0",
        b"\xff",
        date(1, 1, 1),
        datetime(9999, 12, 31, 23, 59, 59, 999999),
        datetime(2024, 1, 1, tzinfo=UTC),
        time(1, 2, 3, 4),
        timedelta(days=-1, microseconds=1),
        uuid.UUID(int=1),
    ],
    ids=repr,
)
def test_a_value_that_comes_late_gives_its_column_its_type(value):
    rows = [None] * 1000 + [value]
    assert values(unknown_driver(rows), table="t") == {"v": rows}


def test_numbers_keep_every_digit():
    rows = [1, 2**70 + 1, Decimal("0." + "1" * 90), Decimal("-Infinity")]
    table = read(unknown_driver(rows), table="t")
    assert holds(table.field("v")) == "number"
    assert table["v"].to_pylist() == ["1", str(2**70 + 1), "0." + "1" * 90, "-inf"]
    declared = read(unknown_driver([Decimal("1.5")], Decimal, 9, 2), table="t")
    assert declared["v"].type == pa.decimal128(9, 2)


def test_an_integer_beside_a_double_is_not_rounded():
    assert values(unknown_driver([0.5, 2**53 + 1]), table="t")["v"] == [
        {"float": 0.5, "integer": None},
        {"float": None, "integer": 2**53 + 1},
    ]


@pytest.mark.parametrize(
    ("connection", "reason"),
    [
        (unknown_driver([{"a": 0.1}]), "as Python's dict"),
        (unknown_driver([0.1], "DECIMAL(38, 20)"), "rounds decimals"),
        (unknown_driver([datetime(2024, 1, 1)], datetime, 27, 7), "7 digits of a second"),
        (unknown_driver([datetime(2024, 1, 1)], "TIMESTAMP(9)"), "9 digits of a second"),
        (unknown_driver([1] * 100 + [1.5], int), "unforeseen kind"),
        (unknown_driver([Decimal("1.005")], Decimal, 9, 2), "cannot be read"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(connection, reason):
    with pytest.raises(SourceError, match=reason):
        read(connection, table="t")


def test_wide_rows_come_a_few_at_a_time():
    connection = unknown_driver(["x" * 100_000] * 300, str)
    assert read(connection, table="t").num_rows == 300
    assert connection.most_fetched <= 64


@pytest.mark.parametrize("method", ["arrow_reader", "fetch_record_batch", "fetchmany_arrow"])
def test_the_arrow_interface_of_a_driver_is_taken(method):
    table = pa.table({"v": pa.array([1, 2, 3], pa.timestamp("ns"))})
    connection = unknown_driver([1, 2, 3], datetime, 29, 9)

    def arrow(*_):
        rest, connection.left = table[: len(connection.left)], []
        return rest if method == "fetchmany_arrow" else rest.to_reader()

    setattr(connection, method, arrow)
    assert read(connection, table="t") == table
    assert not connection.most_fetched


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_sqlite3_connection_is_read_from_its_own_thread(is_committed, tmp_path):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("CREATE TABLE l (id INT PRIMARY KEY, v); CREATE TABLE r (id, v)")
        connection.execute(f"INSERT INTO l VALUES (0, 0.5), (1, {2**53 + 1})")
        connection.execute(f"INSERT INTO r VALUES (0, 0.5), (1, {2**53})")
        if is_committed:
            connection.commit()
        options = {"left_table": "l", "right_table": "r", "temp_dir": tmp_path}
        assert changed_cells(connection, connection, **options) == [(1, "v")]
        assert connection.in_transaction != is_committed
        assert not list(tmp_path.iterdir())
        with open_source(connection) as whole:
            assert whole.tables()["l"].primary_key() == ["id"]
        connection.execute("CREATE TEMP TABLE L (a)")
        with pytest.raises(SourceError, match="temporary table hides"):
            read(connection, table="l")


def test_a_duckdb_connection_shows_its_temporary_tables():
    with scratch.connect_duckdb() as connection:
        connection.execute(f"CREATE TEMP TABLE t AS SELECT {2**100}::HUGEINT AS v")
        assert values(connection, table="t") == {"v": [str(2**100)]}


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
@pytest.mark.parametrize("autocommit", [False, True])
def test_psycopg_reads_as_exactly_as_the_uri(postgresql, driver, autocommit):
    postgresql.run(
        """CREATE TABLE t AS SELECT * FROM (VALUES
           (0, 1::int2, 0.1::float4, 0.1::float8 + 0.2, 1.50::numeric(5, 2), 1e-40, true,
            'a%'::char(4),
            date 'infinity', timestamptz '2024-01-01 00:00+05', time '24:00', '\\xff'::bytea,
            '{"a": 0.10000000000000000001}'::jsonb, gen_random_uuid())
           ) v(id, a, b, c, d, e, f, g, h, i, j, k, l, m)"""
    )
    with closing(pytest.importorskip(driver).connect(postgresql.uri)) as connection:
        connection.autocommit = autocommit
        cursor = connection.cursor()
        cursor.execute("SET extra_float_digits = 0")
        assert read(connection, table="T") == postgresql.read()
        months = "SELECT interval '1 month' AS a, interval '30 days' AS b"
        assert values(connection, query=months) == {"a": ["1 mon"], "b": ["30 days"]}
        with pytest.raises(SourceError, match="division by zero"):
            read(connection, query="SELECT 1 / (id - id) AS v FROM t")
        cursor.execute("SHOW extra_float_digits")
        assert cursor.fetchall() == [("0",)]


def test_pymysql_reads_as_exactly_as_the_uri_and_keeps_its_settings(either_mysql):
    either_mysql.run(
        "CREATE TABLE t (id INT PRIMARY KEY, a FLOAT, b TIMESTAMP NULL, c TEXT, d INT INVISIBLE)",
        "INSERT INTO t (id, a, b, c, d) VALUES (1, 1.2345678, '2024-01-01', '😀', 5)",
    )
    with either_mysql.connect() as connection, connection.cursor() as cursor:
        connection.set_character_set("latin1")
        cursor.execute("SET time_zone = '+05:00'")
        assert read(connection, table="t") == either_mysql.read()
        cursor.execute("SELECT @@time_zone, 'é', 1")
        assert cursor.fetchall() == (("+05:00", "é", 1),)


def test_two_ibis_tables_of_one_connection():
    backend = pytest.importorskip("ibis").duckdb.connect()
    backend.raw_sql("CREATE TABLE t AS SELECT range AS id, range AS v FROM range(100000)")
    left = backend.table("t")
    right = left.mutate(v=(left.id == 7).ifelse(-1, left.v))
    assert changed_cells(left, right) == [(7, "v")]
    lazy = pytest.importorskip("ibis").polars.connect().create_table("t", one_column("a", "b"))
    assert changed_cells(lazy, one_column("a", "c")) == [(1, "v")]


@pytest.fixture(scope="module")
def firebird(tmp_path_factory):
    """The URL of a database that Firebird's engine opens inside this process."""
    if not ctypes.util.find_library("fbclient"):
        pytest.skip("Firebird is not installed")
    driver = pytest.importorskip("firebird.driver")
    folder = tmp_path_factory.mktemp("firebird")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIREBIRD_LOCK", str(folder))
        path = folder / "shop.fdb"
        with driver.create_database(str(path), user="sysdba", charset="UTF8") as connection:
            for statement in (
                """CREATE TABLE orders (id BIGINT PRIMARY KEY, total NUMERIC(18, 4),
                   small NUMERIC(4, 2), seen TIMESTAMP, note BLOB SUB_TYPE TEXT,
                   code CHAR(2) CHARACTER SET OCTETS, paid BOOLEAN, rate DOUBLE PRECISION)""",
                'CREATE TABLE "Mixed case" ("id" INT, "v" VARCHAR(9))',
                "CREATE VIEW recent AS SELECT id FROM orders",
                """INSERT INTO "Mixed case" SELECT 0, 'a' FROM rdb$database
                   UNION ALL SELECT 1, 'é' FROM rdb$database""",
            ):
                connection.execute_immediate(statement)
                connection.commit()
            connection.cursor().execute("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?)", ORDER)
            connection.commit()
        yield f"firebird+firebird://sysdba@/{path}?charset=UTF8"


ORDER = (
    2**53 + 1,
    Decimal("99999999999999.9999"),
    Decimal("327.67"),  # more than NUMERIC(4, 2) promises
    datetime(2024, 1, 1, 0, 0, 0, 100),
    "é" * 70_000,
    b"\xff\0",
    True,
    0.1 + 0.2,
)


def test_firebird_loses_no_digit_by_any_route(firebird):
    engine = sqlalchemy.create_engine(firebird, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        bare = connection.connection.dbapi_connection
        for source in (firebird, engine.url, engine, connection, bare):
            [row] = read(source, table="orders").to_pylist()
            assert tuple(row.values()) == (*ORDER[:2], "327.67", *ORDER[3:])
        copy = one_column("a", "e")
        assert changed_cells(bare, copy, left_table='"Mixed case"', where="id < 5") == [(1, "v")]


def test_firebird_lists_its_tables_and_keys(firebird):
    with open_source(firebird) as whole:
        tables = whole.tables()
        assert whole.left_out == [("RECENT", "a view")]
        keys = {name: table.primary_key() for name, table in tables.items()}
        for table in tables.values():
            table.close()
    assert keys == {"Mixed case": [], "ORDERS": ["ID"]}
    assert arrowdiff.diff_tables(firebird, firebird).passed


def test_a_url_that_nothing_reads_names_both_ways():
    with pytest.raises(SourceError, match=r"no ADBC driver.*SQLAlchemy"):
        open_source("nonesuch://127.0.0.1/db", ReadOptions(table="t")).schema()
