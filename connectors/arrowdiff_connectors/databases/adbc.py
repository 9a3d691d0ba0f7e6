"""Any ADBC driver: by URI scheme, name, manifest, library or connection profile."""

import importlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import adbc_driver_manager as adbc

from arrowdiff_connectors.databases.addresses import ServerSource
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.generic import Generic
from arrowdiff_connectors.databases.session import AdbcSession, Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.locations import scheme_of
from arrowdiff_connectors.messages import Option

_DIALECTS = {
    "duckdb": ("duckdb_file", "Duckdb"),
    "postgresql": ("postgresql", "Postgres"),
    "sqlite": ("sqlite", "Sqlite"),
}
_SNOWFLAKE_PRECISION = "adbc.snowflake.sql.client_option.max_timestamp_precision"


class AdbcSource(ServerSource):
    accepts = ServerSource.accepts | {"driver"}

    def connect(self) -> Dialect[Session]:
        scheme, driver = scheme_of(self.address), self.options.driver
        options = self._connection_options(scheme)
        if not scheme and _is_file_driver(driver or "") and not Path(self.address).is_file():
            raise SourceError("there is no such database file.")  # the driver would make one
        try:
            database = adbc.AdbcDatabase(**options, **({"driver": driver} if driver else {}))
        except adbc.Error as error:
            if error.status_code != adbc.AdbcStatusCode.NOT_FOUND or scheme == "profile":
                raise
            database = _from_package(driver or scheme, options)
        with suppress(adbc.Error):  # no other driver has this option
            # By default, Snowflake's driver turns the year 9999 into 1816 without a word.
            if database.get_option(_SNOWFLAKE_PRECISION) == "nanoseconds":
                database.set_options(**{_SNOWFLAKE_PRECISION: "nanoseconds_error_on_overflow"})
        return dialect_for(AdbcSession.on(database, self.resources))

    def _connection_options(self, scheme: str) -> dict[str, str]:
        """The address goes to the driver as it is, unless a password must be put into it."""
        uri, password = self.uri() if scheme else None, self.password()
        if password is None:
            return {"uri": self.address}
        if uri and uri.user:
            return {"uri": uri.text()}
        return {"uri": self.address, "password": password}


def _is_file_driver(driver: str) -> bool:
    return any(name in Path(driver).name for name in ("sqlite", "duckdb"))


def _from_package(driver: str, options: dict[str, str]) -> adbc.AdbcDatabase:
    """The driver manager does not find a driver that pip installed."""
    package = "adbc_driver_" + driver.removeprefix("adbc_driver_")
    if not package.isidentifier() or not find_spec(package):
        raise SourceError(
            f"no ADBC driver {driver!r} is installed. Install its manifest or its Python package, "
            "or give the path of its library as ",
            Option("driver"),
            ".",
        )
    uri = options.pop("uri")
    return importlib.import_module(package).connect(
        uri, **({"db_kwargs": options} if options else {})
    )


def dialect_for(session: AdbcSession) -> Dialect[Session]:
    """The dialect of the database that a driver leads to."""
    vendor = session.vendor()
    if vendor in _DIALECTS:
        module, name = _DIALECTS[vendor]
        return getattr(importlib.import_module(f"{__package__}.{module}"), name)(session)
    return Generic(session, vendor)
