"""DuckDB databases, through the ADBC driver that ships inside the duckdb package."""

from collections.abc import Sequence
from pathlib import Path

import adbc_driver_duckdb
import adbc_driver_manager as adbc
import duckdb

from arrowdiff_connectors.databases.addresses import DatabaseFileSource
from arrowdiff_connectors.databases.dialect import SelectedColumn, Table, Target, literal
from arrowdiff_connectors.databases.duckdb_types import exact_columns
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.databases.typed import TypedDialect
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.scratch import ScratchFolder

_OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
# DuckDB keeps every block that it has read, up to this limit.
_MEMORY_LIMIT = "512MB"
_TAKEN_NAMES = ("", "main", "memory", "system", "temp")
_CATALOGUE = """
    SELECT table_schema, table_name, table_schema = current_schema() OR table_catalog = 'temp',
           table_type = 'BASE TABLE', table_catalog
    FROM information_schema.tables WHERE table_catalog IN (current_database(), 'temp')"""


class DuckdbFileSource(DatabaseFileSource):
    def connect(self) -> "Duckdb":
        path = self.existing_path()
        spill = ScratchFolder(self.temp_dir)
        database = adbc.AdbcDatabase(
            driver=adbc_driver_duckdb.driver_path(),
            entrypoint="duckdb_adbc_init",
            temp_directory=self.resources.enter_context(spill),
            memory_limit=_MEMORY_LIMIT,
        )
        return _AttachedDuckdb(AdbcSession.on(database), path)


class Duckdb(TypedDialect[AdbcSession]):
    def begin(self) -> None:
        for name, value in {**_OFFLINE, "enable_progress_bar": "false", "TimeZone": "UTC"}.items():
            self.session.execute(f"SET {name} = '{value}'")
        self._choose_database()
        self.session.execute("BEGIN TRANSACTION READ ONLY")

    def _choose_database(self) -> None:
        """The connection's own, unless a file is to be attached."""

    def catalogue(self) -> list[Table]:
        return [Table(*row) for row in self.session.rows(_CATALOGUE)]

    def primary_key(self, table: Table) -> list[str]:
        found = self.session.rows(
            "SELECT unnest(constraint_column_names) FROM duckdb_constraints()"
            f" WHERE constraint_type = 'PRIMARY KEY' AND {_is_table(table)}"
        )
        return [name for (name,) in found]

    def estimated_rows(self, table: Table) -> int | None:
        sql = f"SELECT max(estimated_size) FROM duckdb_tables() WHERE {_is_table(table)}"
        return self.session.rows(sql)[0][0]

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        rows = self.rows_of(target)
        # The driver would run each statement of a query that closes the bracket around it.
        with duckdb.connect(config=dict(_OFFLINE)) as parser:
            if len(parser.extract_statements(f"FROM {rows}")) != 1:
                raise SourceError("the query must be a single SELECT.")
        names, types, *_ = zip(*self.session.rows(f"DESCRIBE FROM {rows}"), strict=True)
        return exact_columns(
            names, types, lambda cells: self.session.describe(f"SELECT {cells} FROM {rows} LIMIT 0")
        )

    def fetch(
        self, target: Target, columns: Sequence[SelectedColumn], order: Sequence[str]
    ) -> Batches:
        return super().fetch(target, columns, ())  # DuckDB sorts, even by a primary key


class _AttachedDuckdb(Duckdb):
    """A file attached to an empty database, whose settings no other user of the file shares."""

    def __init__(self, session: AdbcSession, path: Path) -> None:
        super().__init__(session)
        self._path = path

    def _choose_database(self) -> None:
        name = self._path.name.lstrip(".").partition(".")[0]  # as a view in the file may call it
        alias = self.quote(f"{name}_db" if name.lower() in _TAKEN_NAMES else name)
        path = literal(str(self._path))
        self.session.execute(f"ATTACH {path} AS {alias} (READ_ONLY, TYPE duckdb)")
        self.session.execute(f"USE {alias}.main")


def _is_table(table: Table) -> str:
    names = ", ".join(map(literal, (table.catalog, table.schema, table.name)))
    return f"(database_name, schema_name, table_name) = ({names})"
