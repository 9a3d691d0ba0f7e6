"""Which database a driver leads to, and so which dialect reads through it."""

import re
from collections.abc import Iterator
from typing import Any

import adbc_driver_manager as adbc

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases import (
    bigquery,
    clickhouse,
    firebird,
    mysql,
    oracle,
    postgresql,
    registered,
    snowflake,
    spark,
    sqlserver,
    trino,
)
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.session import AdbcSession, Session

# These claim no location. They are recognised by their drivers.
_BY_DRIVER = (
    bigquery.DATABASE,
    clickhouse.DATABASE,
    firebird.DATABASE,
    mysql.THROUGH_ADBC,
    oracle.DATABASE,
    postgresql.THROUGH_DBAPI,
    snowflake.DATABASE,
    spark.DATABASE,
    sqlserver.DATABASE,
    trino.DATABASE,
)
_SQL_DBMS_NAME = 17
_UNKNOWN = Database("unknown")


def before_loading() -> None:
    """Run every database's hook, since a profile does not say which driver it will load."""
    for database in _BY_DRIVER:
        database.load_class(database.adbc_dialect).before_loading()


def before_connecting(handle: adbc.AdbcDatabase) -> None:
    for database in _BY_DRIVER:
        database.load_class(database.adbc_dialect).before_connecting(handle)


def database_of_vendor(vendor: str) -> Database:
    for database in _databases():
        if database.vendor and re.fullmatch(database.vendor, vendor):
            return database
    return _UNKNOWN


def adbc_dialect(session: AdbcSession, driver: str = "") -> Dialect[Session]:
    database = database_of_vendor(session.vendor() or driver)
    return database.load_class(database.adbc_dialect)(session, database)


def dbapi_dialect(connection: Any, borrowed: bool, vendor: str = "") -> Dialect[Session]:
    if hasattr(connection, "adbc_connection"):
        return adbc_dialect(AdbcSession(connection.adbc_connection, borrowed))
    packages = {parent.__module__.partition(".")[0] for parent in type(connection).__mro__}
    database = next((known for known in _databases() if packages & set(known.drivers)), None)
    if database is None:
        if hasattr(connection, "getinfo"):  # ODBC leads to any database
            vendor = connection.getinfo(_SQL_DBMS_NAME).lower()
        database = database_of_vendor(vendor)
        if database not in _BY_DRIVER:  # its abilities need its own driver
            database = _UNKNOWN
    return database.load_class(database.dbapi_dialect).through(connection, database, borrowed)


def _databases() -> Iterator[Database]:
    yield from _BY_DRIVER
    yield from registered()
