"""A DuckDB file, through the ADBC driver that ships inside the duckdb package."""

import adbc_driver_duckdb
import adbc_driver_manager as adbc

from arrowdiff_connectors.databases.addresses import DatabaseFileSource
from arrowdiff_connectors.databases.dialect import literal
from arrowdiff_connectors.databases.duckdb import OFFLINE, Duckdb
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.support.scratch import ScratchFolder

# DuckDB keeps every block that it has read, up to this limit.
_MEMORY_LIMIT = "512MB"
_TAKEN_NAMES = ("", "main", "memory", "system", "temp")


class DuckdbFileSource(DatabaseFileSource):
    def connect(self) -> Duckdb:
        """The file is attached to an empty database, whose settings no other user of it shares."""
        path = self.existing_path()
        database = adbc.AdbcDatabase(
            driver=adbc_driver_duckdb.driver_path(),
            entrypoint="duckdb_adbc_init",
            temp_directory=self.resources.enter_context(ScratchFolder(self.temp_dir)),
            memory_limit=_MEMORY_LIMIT,
            **OFFLINE,
        )
        dialect = Duckdb(AdbcSession.on(database, self.resources))
        name = path.name.lstrip(".").partition(".")[0]  # as a view in the file may call it
        alias = dialect.quote(f"{name}_db" if name.lower() in _TAKEN_NAMES else name)
        dialect.session.execute(f"ATTACH {literal(str(path))} AS {alias} (READ_ONLY, TYPE duckdb)")
        dialect.session.execute(f"USE {alias}.main")
        return dialect
