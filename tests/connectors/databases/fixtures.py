"""Servers that last for the test session, and an empty database on each for every test."""

import pytest

from arrowdiff_connectors.databases.postgresql import Postgres
from tests.connectors.databases import scratch, servers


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


@pytest.fixture
def postgresql(postgresql_port):
    database = scratch.Postgres(postgresql_port, "postgres")
    database.run("DROP SCHEMA IF EXISTS public, other CASCADE", "CREATE SCHEMA public")
    return database


@pytest.fixture
def mariadb(mariadb_port):
    scratch.Mariadb(mariadb_port, "mysql").run(
        "DROP DATABASE IF EXISTS other", "CREATE OR REPLACE DATABASE shop CHARSET utf8mb4"
    )
    return scratch.Mariadb(mariadb_port, "shop")


@pytest.fixture
def sqlite(tmp_path):
    return scratch.Sqlite(tmp_path / "shop.db")


@pytest.fixture
def duckdb(tmp_path):
    return scratch.Duckdb(tmp_path / "shop.duckdb")


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgresql", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def small_batches(monkeypatch):
    """MariaDB's first batches are small anyway, and DuckDB's hold 2,048 rows."""
    monkeypatch.setattr("arrowdiff_connectors.databases.sqlite._MOST_BATCH_ROWS", 40)
    monkeypatch.setattr(Postgres, "read_options", dict.fromkeys(Postgres.read_options, "16384"))
