"""The warehouses' drivers from PyPI, as far as a stand-in on loopback lets them go."""

from datetime import datetime

import adbc_driver_bigquery
import duckdb as duckdb_module
import pytest
import sqlalchemy

from arrowdiff_connectors import SourceError
from tests.connectors.checks import changed_cells, one_column, read, values
from tests.connectors.databases import warehouses


def from_snowflake(seconds):
    with warehouses.snowflake(seconds) as (port, _):
        uri = f"snowflake://ada:pw@127.0.0.1:{port}/db?account=a&protocol=http"
        return values(uri, query="SELECT at FROM t")["AT"]


def test_snowflake_gives_a_time_or_an_error_but_never_another_year():
    assert from_snowflake(86400) == [datetime(1970, 1, 2)]
    with pytest.raises(SourceError, match="max_timestamp_precision"):
        from_snowflake(253402214400)  # 9999-12-31


def test_a_driver_with_no_catalogue_reads_a_table_by_its_name():
    connection = duckdb_module.connect()
    connection.from_arrow(one_column("a", "b")).create("t")
    with warehouses.FlightSql(connection) as server:
        uri = f"grpc://127.0.0.1:{server.port}#t"
        assert changed_cells(one_column("a", "c"), uri, right_driver="flightsql") == [(1, "v")]


def test_bigquery_takes_the_options_that_its_uri_becomes(monkeypatch):
    """The driver has no endpoint to set, so it is stopped before it would log in."""
    connect, taken = adbc_driver_bigquery.connect, {}

    def stopped(db_kwargs):
        with connect(db_kwargs) as database:
            taken.update({name: database.get_option(name) for name in db_kwargs})
        raise SourceError("stopped")

    monkeypatch.setattr(adbc_driver_bigquery, "connect", stopped)
    with pytest.raises(SourceError, match="stopped"):
        read("bigquery://acme/shop#orders")
    prefix = "adbc.bigquery.sql"
    assert taken == {f"{prefix}.project_id": "acme", f"{prefix}.dataset_id": "shop"}


def test_a_sqlalchemy_engine_or_url_is_a_source(sqlite, postgresql, mariadb):
    for database in (sqlite, postgresql, mariadb):
        database.store(one_column("a", "b"))
    for source in (
        sqlalchemy.create_engine(f"sqlite:///{sqlite.path}"),
        sqlalchemy.make_url(postgresql.uri.replace("://", "+psycopg2://")),
        sqlalchemy.create_engine(mariadb.uri.replace("://", "+pymysql://")),
    ):
        assert changed_cells(one_column("a", "c"), source, right_table="t") == [(1, "v")]
    with pytest.raises(SourceError, match="in memory"):
        read(sqlalchemy.create_engine("sqlite://"))
