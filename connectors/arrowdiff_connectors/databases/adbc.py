"""Any ADBC driver: by URI scheme, name, manifest, library or profile, or the user's connection."""

import importlib
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import adbc_driver_manager as adbc

from arrowdiff_connectors import registry
from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases import bigquery, clickhouse, mysql, snowflake, spark, sqlserver
from arrowdiff_connectors.databases.addresses import ServerSource
from arrowdiff_connectors.databases.base import DatabaseSource
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.databases.session import AdbcSession, Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.locations import scheme_of
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.options import ReadOptions

# Databases that claim no location, and are recognised by their driver.
_BY_DRIVER = (
    bigquery.DATABASE,
    clickhouse.DATABASE,
    mysql.THROUGH_ADBC,
    snowflake.DATABASE,
    spark.DATABASE,
    sqlserver.DATABASE,
)
_in_use: set[int] = set()


class AdbcSource(ServerSource):
    accepts = ServerSource.accepts | {"driver"}

    def connect(self) -> Dialect[Session]:
        scheme, driver = scheme_of(self.address), self.options.driver
        options = self._connection_options(scheme)
        if not scheme and _is_file_driver(driver or "") and not Path(self.address).is_file():
            raise SourceError("there is no such database file.")  # the driver would make one
        dialects = list(_adbc_dialects())
        for dialect in dialects:
            dialect.before_loading()
        try:
            database = adbc.AdbcDatabase(**options, **({"driver": driver} if driver else {}))
        except adbc.Error as error:
            if error.status_code != adbc.AdbcStatusCode.NOT_FOUND or scheme == "profile":
                raise
            database = self._from_package(driver or scheme, options)
        for dialect in dialects:
            dialect.before_connecting(database)
        session = AdbcSession.on(database, self.resources)
        return _dialect_for(session, Path(driver or scheme).name.lower())

    def _from_package(self, driver: str, options: dict[str, str]) -> adbc.AdbcDatabase:
        """The driver manager does not find a driver that pip installed."""
        package = "adbc_driver_" + driver.removeprefix("adbc_driver_")
        if not package.isidentifier() or not find_spec(package):
            raise SourceError(
                f"no ADBC driver {driver!r} is installed. Install its manifest or its Python "
                "package, or give the path of its library as ",
                Option("driver"),
                ".",
            )
        connect = importlib.import_module(package).connect
        if list(inspect.signature(connect).parameters)[:1] != ["db_kwargs"]:
            return connect(options.pop("uri"), **({"db_kwargs": options} if options else {}))
        known = _database_of(package)
        dialect = known.load_class(known.adbc_dialect)
        if issubclass(dialect, AdbcDialect) and scheme_of(self.address):
            options = dialect.package_options(self.uri()) or options
        return connect(db_kwargs=options)

    def _connection_options(self, scheme: str) -> dict[str, str]:
        """The address goes to the driver as it is, unless a password must be put into it."""
        uri, password = self.uri() if scheme else None, self.password()
        if password is None:
            return {"uri": self.address}
        if uri and uri.user:
            return {"uri": uri.text()}
        return {"uri": self.address, "password": password}


class ConnectionSource(DatabaseSource):
    """The user's own connection, which is never committed, rolled back or closed."""

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self.shared_connection = location

    def _default_name(self) -> str:
        return "ADBC connection"

    def split_location(self) -> tuple[Any, str]:
        return self.location, ""

    @contextmanager
    def using(self) -> Iterator[Dialect[Session]]:
        """A second statement on a connection takes over the rows of the first."""
        if id(self.location) in _in_use:
            raise SourceError("its connection is in use by another read. Close that one first.")
        _in_use.add(id(self.location))
        try:
            with super().using() as dialect:
                yield dialect
        finally:
            _in_use.discard(id(self.location))

    def connect(self) -> Dialect[Session]:
        return _dialect_for(AdbcSession(self.location.adbc_connection, borrowed=True))


def _is_file_driver(driver: str) -> bool:
    names = (database.name for database in registry.databases() if database.is_file)
    return any(name in Path(driver).name for name in names)


def _adbc_dialects() -> Iterator[type[AdbcDialect]]:
    for database in _BY_DRIVER:
        yield database.load_class(database.adbc_dialect)


def _database_of(vendor: str) -> Database:
    for database in chain(_BY_DRIVER, registry.databases()):
        if database.vendor and re.fullmatch(database.vendor, vendor):
            return database
    return Database("adbc")


def _dialect_for(session: AdbcSession, driver: str = "") -> Dialect[Session]:
    """The dialect of the database that a driver leads to."""
    database = _database_of(session.vendor() or driver)
    return database.load_class(database.adbc_dialect)(session, database)
