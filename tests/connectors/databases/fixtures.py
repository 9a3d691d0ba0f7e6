"""Servers that last for the test session, and an empty database on each for every test."""

import signal

import pytest

from arrowdiff_connectors.databases.postgresql.reading import Postgres
from arrowdiff_connectors.databases.session import Session
from tests.connectors.databases import scratch, servers


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def postgresql_port():
    pytest.importorskip("adbc_driver_postgresql")
    if not servers.find_program("initdb"):
        pytest.skip("PostgreSQL is not installed")
    with servers.postgresql_server() as port:
        yield port


@pytest.fixture(scope="session")
def mariadb_port():
    pytest.importorskip("pymysql")
    if not servers.find_program("mariadbd"):
        pytest.skip("MariaDB is not installed")
    with servers.mariadb_server() as port:
        yield port


@pytest.fixture(scope="session")
def mysql_port():
    pytest.importorskip("pymysql")
    if not servers.find_mysqld():
        pytest.skip("MySQL is not installed. Put its mysqld on PATH, or in ARROWDIFF_MYSQLD")
    with servers.mysql_server() as port:
        yield port


@pytest.fixture
def postgresql(postgresql_port):
    database = scratch.Postgres(postgresql_port, "postgres")
    is_ours = "nspname !~ '^(pg_|information_schema$)'"
    schemas = database.run(f"SELECT quote_ident(nspname) FROM pg_namespace WHERE {is_ours}")
    database.run(*(f"DROP SCHEMA {name} CASCADE" for (name,) in schemas), "CREATE SCHEMA public")
    return database


@pytest.fixture
def mariadb(mariadb_port):
    return _empty_shop(scratch.Mariadb, mariadb_port)


@pytest.fixture
def mysql(mysql_port):
    return _empty_shop(scratch.Mysql, mysql_port)


@pytest.fixture(params=["mariadb", "mysql"])
def either_mysql(request):
    return request.getfixturevalue(request.param)


def _empty_shop(kind, port):
    drops = (f"DROP DATABASE IF EXISTS {name}" for name in ("other", "shop"))
    kind(port, "mysql").run(
        *drops,
        "DROP USER IF EXISTS reader, reader@'127.0.0.1'",
        "CREATE DATABASE shop CHARSET utf8mb4",
    )
    return kind(port, "shop")


@pytest.fixture
def sqlite(tmp_path):
    return scratch.Sqlite(tmp_path / "shop.db")


@pytest.fixture
def duckdb(tmp_path):
    return scratch.Duckdb(tmp_path / "shop.duckdb")


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "mariadb", "mysql"])
def any_database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def statements(monkeypatch):
    """The SQL of each statement that gives rows, as the sources run them."""
    seen, stream = [], Session.stream

    def recorded(session, sql, options):
        seen.append(sql)
        return stream(session, sql, options)

    monkeypatch.setattr(Session, "stream", recorded)
    return seen


@pytest.fixture(params=["postgresql", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def small_batches(monkeypatch):
    """MariaDB's first batches are small anyway, and DuckDB's hold 2,048 rows."""
    monkeypatch.setattr("arrowdiff_connectors.databases.sqlite.reading._MOST_BATCH_ROWS", 40)
    monkeypatch.setattr(Postgres, "read_options", dict.fromkeys(Postgres.read_options, "16384"))
