"""DuckDB databases, through the ADBC driver that ships inside the duckdb package."""

import adbc_driver_duckdb
import adbc_driver_manager as adbc
import duckdb

from arrowdiff_connectors.databases.addresses import DatabaseFileSource
from arrowdiff_connectors.databases.dialect import SelectedColumn, Table, Target, literal
from arrowdiff_connectors.databases.duckdb_types import exact_columns
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.databases.typed import TypedDialect
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.support.scratch import ScratchFolder

_OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
# DuckDB keeps every block that it has read, up to this limit.
_MEMORY_LIMIT = "512MB"
_TAKEN_NAMES = ("", "main", "memory", "system", "temp")
_CATALOGUE = """
    SELECT schema_name, name, schema_name = current_schema() OR database_name = 'temp',
           kind, rows, database_name
    FROM (SELECT *, table_name AS name, if(temporary, '', 'table') AS kind, estimated_size AS rows
          FROM duckdb_tables() UNION ALL BY NAME
          SELECT *, view_name AS name, if(temporary, '', 'view') AS kind FROM duckdb_views())
    WHERE database_name IN (current_database(), 'temp') AND NOT internal"""


class DuckdbFileSource(DatabaseFileSource):
    def connect(self) -> "Duckdb":
        """The file is attached to an empty database, whose settings no other user of it shares."""
        path = self.existing_path()
        database = adbc.AdbcDatabase(
            driver=adbc_driver_duckdb.driver_path(),
            entrypoint="duckdb_adbc_init",
            temp_directory=self.resources.enter_context(ScratchFolder(self.temp_dir)),
            memory_limit=_MEMORY_LIMIT,
            **_OFFLINE,
        )
        dialect = Duckdb(AdbcSession.on(database, self.resources))
        name = path.name.lstrip(".").partition(".")[0]  # as a view in the file may call it
        alias = dialect.quote(f"{name}_db" if name.lower() in _TAKEN_NAMES else name)
        dialect.session.execute(f"ATTACH {literal(str(path))} AS {alias} (READ_ONLY, TYPE duckdb)")
        dialect.session.execute(f"USE {alias}.main")
        return dialect


class Duckdb(TypedDialect[AdbcSession]):
    has_key_order = False

    def begin(self) -> None:
        for name, value in {**_OFFLINE, "enable_progress_bar": "false", "TimeZone": "UTC"}.items():
            self.session.execute(f"SET {name} = '{value}'")
        self.session.execute("BEGIN TRANSACTION READ ONLY")

    def catalogue(self) -> list[Table]:
        return [Table(*row) for row in self.session.rows(_CATALOGUE)]

    def primary_key(self, table: Table) -> list[str]:
        names = ", ".join(map(literal, (table.catalog, table.schema, table.name)))
        found = self.session.rows(f"""
            SELECT unnest(constraint_column_names) FROM duckdb_constraints()
            WHERE constraint_type = 'PRIMARY KEY'
                  AND (database_name, schema_name, table_name) = ({names})""")
        return [name for (name,) in found]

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
