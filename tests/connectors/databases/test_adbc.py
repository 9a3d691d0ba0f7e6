"""Drivers by manifest, profile, library and package, and the user's own connection."""

import importlib
import json
import re
from contextlib import contextmanager

import adbc_driver_duckdb
import pyarrow as pa
import pytest

from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.metadata import holds
from tests.connectors.checks import changed_cells, one_column

MOST = str(2**128 - 1)
LONG = f"""WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3000)
           SELECT '{"x" * 4000}' AS v FROM r"""


def read(location, **options):
    with open_source(location, ReadOptions(**options)) as source:
        return source.read().read_all()


@pytest.fixture
def installed(duckdb, tmp_path, monkeypatch):
    """DuckDB's driver as `mallard`, and the profile `pond` for a file with one table."""
    duckdb.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v UHUGEINT)", f"INSERT INTO t VALUES (1, {MOST})"
    )
    (tmp_path / "mallard.toml").write_text(
        "manifest_version = 1\n[Driver]\nentrypoint = 'duckdb_adbc_init'\n"
        f"shared = {json.dumps(adbc_driver_duckdb.driver_path())}\n"
    )
    (tmp_path / "pond.toml").write_text(
        "profile_version = 1\ndriver = 'mallard'\n[Options]\npath = '{{ env_var(POND) }}'\n"
    )
    monkeypatch.setenv("ADBC_DRIVER_PATH", str(tmp_path))
    monkeypatch.setenv("ADBC_PROFILE_PATH", str(tmp_path))
    monkeypatch.setenv("POND", str(duckdb.path))
    return duckdb


def test_a_driver_is_found_by_name_manifest_and_profile(installed, tmp_path):
    expected = [{"id": 1, "v": MOST}]
    for driver in ("mallard", str(tmp_path / "mallard.toml")):
        assert read(f"{installed.path}#t", driver=driver).to_pylist() == expected
    assert read("profile://pond#t").to_pylist() == expected
    assert read("profile://pond", query="FROM t").to_pylist() == expected


def test_a_driver_is_found_in_its_python_package(sqlite, postgresql):
    for database, location in ((sqlite, f"{sqlite.path}#t"), (postgresql, postgresql.at())):
        database.fill(2)
        assert read(location, driver=database.uri.partition(":")[0]).num_rows == 2


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(SourceError, match="no ADBC driver 'nonesuch'"):
        read("nonesuch://127.0.0.1/db#t")
    with pytest.raises(SourceError, match="nonesuch"):
        read("profile://nonesuch#t")
    with pytest.raises(SourceError, match="no such database file"):
        read(f"{tmp_path / 'absent.db'}#t", driver="sqlite")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgresql"])
def test_an_unknown_database_is_read_through_adbc_alone(request, kind, monkeypatch):
    database = request.getfixturevalue(kind)
    database.run(
        'CREATE TABLE p_k ("a b" INT, c INT, b INT, PRIMARY KEY (b, c))',
        "CREATE TABLE pxk (d INT PRIMARY KEY)",
        "INSERT INTO p_k VALUES (1, 2, 3)",
    )
    monkeypatch.setattr(AdbcSession, "vendor", lambda _: "unheard of")
    address = str(getattr(database, "path", database.uri))
    with open_source(address, ReadOptions(driver=kind)) as whole:
        tables = whole.tables()
    assert list(tables) == ["p_k", "pxk"]
    with tables["p_k"] as source:
        assert source.primary_key() == ["b", "c"]
        assert source.read([0]).read_all().to_pydict() == {"a b": [1]}
    assert read(address, driver=kind, query="SELECT c FROM p_k;").to_pydict() == {"c": [2]}
    with pytest.raises(SourceError, match="one SELECT"):
        read(address, driver=kind, query="SELECT 1) t; DROP TABLE pxk; SELECT * FROM (SELECT 1")


@pytest.mark.parametrize("vendor", ["microsoft sql server", "snowflake"])
def test_a_digit_that_a_driver_drops_is_still_compared(duckdb, monkeypatch, vendor):
    """DuckDB stands in. It has the vendor's functions rewritten, and gives microseconds."""
    duckdb.run(
        "CREATE TABLE t (id INT, v TIMESTAMP_NS)",
        "INSERT INTO t VALUES (0, '2024-01-01 10:00:00.000001')",
        "INSERT INTO t VALUES (1, '2024-01-01 10:00:00.0000011')",
    )
    result = AdbcSession.result

    @contextmanager
    def translated(session, sql, options):
        sql = re.sub(r"DATE_?PART\(nanosecond, ", "nanosecond(", sql)
        sql = re.sub(r"CONVERT\(VARCHAR\(27\), ([^,]*), 121\)", r"\1::VARCHAR", sql)
        sql = re.sub(r"TO_VARCHAR\(([^,]*), '.*?'\)", r"\1::VARCHAR", sql)
        if "sys.columns" in sql:
            sql = "SELECT '' WHERE false"
        with result(session, sql, options) as reader:
            table = reader.read_all()
        fields = [
            field.with_type(pa.timestamp("us")) if field.type == pa.timestamp("ns") else field
            for field in table.schema
        ]
        yield table.cast(pa.schema(fields), safe=False).to_reader()

    monkeypatch.setattr(AdbcSession, "vendor", lambda _: vendor)
    monkeypatch.setattr(AdbcSession, "result", translated)
    start = 1_704_103_200 * 10**9
    for nanoseconds, changed in ((1100, []), (1000, [(1, "v")])):
        copy = one_column(start + 1000, start + nanoseconds, kind=pa.timestamp("ns"))
        assert changed_cells(f"{duckdb.path}#t", copy, left_driver="duckdb") == changed


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def connection(request):
    """A connection in the middle of a transaction that has made the table `t`."""
    database = request.getfixturevalue(request.param)
    dbapi = importlib.import_module(f"adbc_driver_{request.param}.dbapi")
    with dbapi.connect(str(getattr(database, "path", database.uri))) as connection:
        run(connection, "CREATE TABLE t (id INT PRIMARY KEY, day DATE)")
        run(connection, "INSERT INTO t VALUES (1, 'infinity'), (2, NULL)")
        yield connection


def run(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if sql.startswith("SELECT") else None


def test_a_connection_is_read_exactly_and_its_transaction_goes_on(connection):
    assert "infinity" in str(read(connection, table="t")["day"][0].as_py())
    assert read(connection, query="SELECT id FROM t").to_pydict() == {"id": [1, 2]}
    with open_source(connection, ReadOptions(query=LONG)) as abandoned:
        abandoned.read().read_next_batch()
        abandoned.cancel()
    run(connection, "INSERT INTO t VALUES (3, NULL)")
    assert run(connection, "SELECT count(*) FROM t") == [(3,)]
    connection.rollback()
    with pytest.raises(SourceError, match="no table"):
        read(connection, table="t")


def test_a_connection_lists_its_tables(connection):
    [(name, source)] = open_source(connection).tables().items()
    assert (name, source.primary_key(), source.shared_connection) == ("t", ["id"], connection)


def test_a_connection_serves_one_read_at_a_time(connection):
    with open_source(connection, ReadOptions(table="t")) as source:
        reader = source.read()
        reader.read_next_batch()
        with pytest.raises(SourceError, match="in use"):
            read(connection, table="t")
    assert read(connection, table="t").num_rows == 2


def test_a_statement_of_the_user_in_mid_stream_shortens_no_read(connection):
    with open_source(connection, ReadOptions(query=LONG)) as source:
        reader = source.read()
        rows = reader.read_next_batch().num_rows
        with connection.cursor() as cursor:
            cursor.execute("SELECT 'y' AS v")
            try:
                assert rows + reader.read_all().num_rows == 3000
            except SourceError:
                assert rows < 3000


@pytest.mark.parametrize("autocommit", [False, True])
def test_a_postgresql_connection_keeps_its_settings_and_cannot_be_written(postgresql, autocommit):
    postgresql.run("CREATE SEQUENCE s")
    with postgresql.connect(autocommit=autocommit) as connection:
        run(connection, "SET TimeZone = 'Asia/Tokyo'")
        run(connection, "CREATE TYPE late AS ENUM ('a')")
        if not autocommit:
            connection.commit()
        table = read(connection, query="SELECT 12.34::money AS m, 'a'::late AS e")
        assert table.to_pylist() == [{"m": "12.34", "e": "a"}]
        assert (holds(table.field("m")), table.field("e").type) == ("number", pa.string())
        with pytest.raises(SourceError, match="read-only"):
            read(connection, query="SELECT nextval('s')")
        assert run(connection, "SELECT current_setting('TimeZone'), nextval('s')") == [
            ("Asia/Tokyo", 1)
        ]
