"""Any ADBC driver: by URI scheme, name, manifest, library or connection profile."""

import importlib
import inspect
import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

import adbc_driver_manager as adbc

from arrowdiff_connectors.databases.addresses import ServerSource, Uri
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.generic import Generic
from arrowdiff_connectors.databases.session import AdbcSession, Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.locations import scheme_of
from arrowdiff_connectors.messages import Option

_DIALECTS = {
    "duckdb": ("duckdb", "Duckdb"),
    "postgresql": ("postgresql", "Postgres"),
    "sqlite": ("sqlite", "Sqlite"),
}
_SNOWFLAKE_PRECISION = "adbc.snowflake.sql.client_option.max_timestamp_precision"
_BIGQUERY = "adbc.bigquery.sql."


class AdbcSource(ServerSource):
    accepts = ServerSource.accepts | {"driver"}

    def connect(self) -> Dialect[Session]:
        scheme, driver = scheme_of(self.address), self.options.driver
        options = self._connection_options(scheme)
        if not scheme and _is_file_driver(driver or "") and not Path(self.address).is_file():
            raise SourceError("there is no such database file.")  # the driver would make one
        # Snowflake's driver would ask three clouds' metadata services where it is running.
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        try:
            database = adbc.AdbcDatabase(**options, **({"driver": driver} if driver else {}))
        except adbc.Error as error:
            if error.status_code != adbc.AdbcStatusCode.NOT_FOUND or scheme == "profile":
                raise
            database = self._from_package(driver or scheme, options)
        precision = _guard_timestamps(database)
        session = AdbcSession.on(database, self.resources)
        return dialect_for(session, Path(driver or scheme).name.lower(), precision)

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
        is_bigquery = package == "adbc_driver_bigquery"
        return connect(db_kwargs=_for_bigquery(self.uri()) if is_bigquery else options)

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


def _for_bigquery(uri: Uri) -> dict[str, str]:
    """The driver on PyPI takes no URI, so `bigquery://project/dataset` becomes its options."""
    names = [unquote(name) for name in f"{uri.hosts}{uri.path}".split("/") if name]
    if not 1 <= len(names) <= 2 or uri.user:
        raise SourceError("write its URI as bigquery://project/dataset#table.")
    options = dict(zip(("project_id", "dataset_id"), names, strict=False))
    for name, value in uri.pairs().items():
        options[{"DatasetId": "dataset_id", "Location": "location"}.get(name, name)] = value
    if kind := options.get("auth_type"):
        options["auth_type"] = f"{_BIGQUERY}auth_type.{kind.rpartition('.')[2]}"
    return {_BIGQUERY + name.removeprefix(_BIGQUERY): value for name, value in options.items()}


def _guard_timestamps(database: adbc.AdbcDatabase) -> str:
    """By default, Snowflake's driver turns the year 9999 into 1816. Give its setting for that."""
    with suppress(adbc.Error):  # no other driver has this option
        if database.get_option(_SNOWFLAKE_PRECISION) == "nanoseconds":
            database.set_options(**{_SNOWFLAKE_PRECISION: "nanoseconds_error_on_overflow"})
        return database.get_option(_SNOWFLAKE_PRECISION)
    return ""


def dialect_for(session: AdbcSession, driver: str = "", precision: str = "") -> Dialect[Session]:
    """The dialect of the database that a driver leads to."""
    vendor = session.vendor()
    if vendor in _DIALECTS:
        module, name = _DIALECTS[vendor]
        return getattr(importlib.import_module(f"{__package__}.{module}"), name)(session)
    return Generic(session, vendor or driver, precision)
