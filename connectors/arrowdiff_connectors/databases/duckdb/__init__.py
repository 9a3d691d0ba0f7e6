"""DuckDB's dialect."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import adbc_driver_manager as adbc
import duckdb

from arrowdiff_connectors.databases.duckdb import catalogue
from arrowdiff_connectors.databases.duckdb.filters import DuckdbFilters
from arrowdiff_connectors.databases.duckdb.types import exact_columns
from arrowdiff_connectors.databases.selected import SelectedColumn
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.databases.targets import CatalogueEntry, Target
from arrowdiff_connectors.databases.typed import TypedDialect
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.errors import SourceError

OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}


class Duckdb(TypedDialect[AdbcSession]):
    name = "duckdb"
    has_key_order = False

    def begin(self) -> None:
        for name, value in {**OFFLINE, "enable_progress_bar": "false", "TimeZone": "UTC"}.items():
            self.session.execute(f"SET {name} = '{value}'")
        self.session.execute("BEGIN TRANSACTION READ ONLY")

    def scope(self) -> AbstractContextManager[None]:
        return nullcontext() if self.session.borrowed else self._mending()

    def catalogue(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        return catalogue.tables(self.session, name)

    def primary_key(self, table: CatalogueEntry) -> list[str]:
        return list(table.primary_key or ())

    def definition(self, table: CatalogueEntry) -> TableDefinition:
        return catalogue.definition(self.session, table)

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        rows = self.rows_of(target)
        if isinstance(target, str):
            # The driver would run each statement of a query that closes the bracket around it.
            with duckdb.connect(config=dict(OFFLINE)) as parser:
                if len(parser.extract_statements(f"FROM {rows}")) != 1:
                    raise SourceError("the query must be a single SELECT.")
        names, types, *_ = zip(*self.session.rows(f"DESCRIBE FROM {rows}"), strict=True)
        return exact_columns(
            names,
            types,
            lambda cells: self.session.describe(f"SELECT {cells} FROM {rows} LIMIT 0"),
            list(map(self.reference, names)) if isinstance(target, CatalogueEntry) else None,
        )

    def filters(self) -> DuckdbFilters:
        return DuckdbFilters()

    @contextmanager
    def _mending(self) -> Iterator[None]:
        """A failed statement ends the transaction. The file's lock keeps the next one the same."""
        try:
            yield
        except BaseException:
            with suppress(adbc.Error):
                self.session.execute("ROLLBACK")
                self.begin()
            raise
