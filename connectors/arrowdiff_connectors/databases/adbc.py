"""Any ADBC driver: by URI scheme, name, manifest, library or connection profile."""

import importlib
import inspect
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import adbc_driver_manager as adbc

from arrowdiff_connectors.databases import drivers, registered
from arrowdiff_connectors.databases.addresses import ServerSource
from arrowdiff_connectors.databases.alchemy import connect_to_engine, engine_for
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.databases.session import AdbcSession, Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.locations import scheme_of
from arrowdiff_connectors.messages import Option


class AdbcSource(ServerSource):
    accepts = ServerSource.accepts | {"driver"}

    def connect(self) -> Dialect[Session]:
        scheme, driver = scheme_of(self.address), self.options.driver
        options = self._connection_options(scheme)
        if not scheme and _is_file_driver(driver or "") and not Path(self.address).is_file():
            raise SourceError("there is no such database file.")  # the driver would make one
        if scheme:
            _dialect_of(driver or scheme).check_uri(self.uri())
        drivers.before_loading()
        try:
            opened = adbc.AdbcDatabase(**options, **({"driver": driver} if driver else {}))
        except adbc.Error as error:
            if error.status_code != adbc.AdbcStatusCode.NOT_FOUND or scheme == "profile":
                raise
            lacks_driver = not driver and not _package_of(scheme)
            if lacks_driver and (engine := engine_for(self.address, self.password())):
                return connect_to_engine(engine, self)
            opened = self._from_package(driver or scheme, options)
        if isinstance(opened, adbc.AdbcDatabase):
            drivers.before_connecting(opened)
            session = AdbcSession.on(opened, self.resources)
        else:  # some packages connect at once
            session = AdbcSession(self.resources.enter_context(opened).adbc_connection)
        return drivers.adbc_dialect(session, Path(driver or scheme).name.lower())

    def _from_package(self, driver: str, options: dict[str, str]) -> Any:
        """Connect through the driver's Python package, which the driver manager does not find."""
        if not (package := _package_of(driver)):
            raise SourceError(
                f"no ADBC driver {driver!r} is installed. Install its manifest or its Python "
                "package, or give the path of its library as ",
                Option("driver"),
                ". Or install SQLAlchemy and its dialect for the database.",
            )
        connect = importlib.import_module(package).connect
        if list(inspect.signature(connect).parameters)[:1] != ["db_kwargs"]:
            return connect(options.pop("uri"), **({"db_kwargs": options} if options else {}))
        if scheme_of(self.address):
            options = _dialect_of(package).package_options(self.uri()) or options
        return connect(db_kwargs=options)

    def _connection_options(self, scheme: str) -> dict[str, str]:
        """The address goes to the driver as it is, unless a password must be put into it."""
        uri, password = self.uri() if scheme else None, self.password()
        if password is None:
            return {"uri": self.address}
        if uri and uri.user:
            return {"uri": uri.text()}
        return {"uri": self.address, "password": password}


def _dialect_of(driver: str) -> type[AdbcDialect]:
    """The class that knows what a driver needs before it has connected."""
    database = drivers.database_of_vendor(driver)
    dialect = database.load_class(database.adbc_dialect)
    return dialect if issubclass(dialect, AdbcDialect) else AdbcDialect


def _is_file_driver(driver: str) -> bool:
    names = (database.name for database in registered() if database.is_file)
    return any(name in Path(driver).name for name in names)


def has_driver(name: str) -> bool:
    """Whether an ADBC driver of that name is installed, as a package or with a manifest."""
    if _package_of(name):
        return True
    drivers.before_loading()
    try:
        adbc.AdbcDatabase(driver=name).close()
    except adbc.Error as error:
        return error.status_code != adbc.AdbcStatusCode.NOT_FOUND
    return True


def _package_of(driver: str) -> str | None:
    package = "adbc_driver_" + driver.removeprefix("adbc_driver_")
    return package if package.isidentifier() and find_spec(package) else None
