"""The dialects for a database that only its driver and standard SQL describe."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace
from typing import Any

import adbc_driver_manager as adbc
import pyarrow as pa

from arrowdiff_connectors.databases.addresses import Uri
from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, Target, parts_of
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.dialect import Dialect, Fetch, SessionT
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.source import Batches


class AdbcCatalogue(Catalogue):
    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        try:
            return self._named(name) if name else self._tables(self._current("catalog"))
        except adbc.NotSupportedError:
            return super().tables(name, schema)

    def primary_key(self, table: CatalogueEntry) -> list[str]:
        # The filters are patterns, so they may match other tables too.
        filters = (table.catalog or None, table.schema or None, table.name)
        wanted = table.catalog, table.schema, table.name
        with suppress(adbc.NotSupportedError):
            for catalog, schema, found in self._objects(adbc.GetObjectsDepth.ALL, *filters):
                if (catalog, schema, found["table_name"]) == wanted:
                    for constraint in found["table_constraints"] or ():
                        if constraint["constraint_type"] == "PRIMARY KEY":
                            return constraint["constraint_column_names"]
        return []

    def _current(self, level: str) -> str | None:
        with suppress(adbc.Error):
            return self.session.connection.get_option(f"adbc.connection.{level}") or None
        return None

    def _named(self, name: str) -> list[CatalogueEntry]:
        """A warehouse takes long to list all its tables, so it is asked for this one."""
        *scope, table = parts_of(name)
        catalog = scope[0] if len(scope) == 2 else None
        for spell in (str, str.upper, str.lower):
            within = spell(catalog) if catalog else self._current("catalog")
            if found := self._tables(within, spell(table)):
                return found
        return []

    def _tables(self, catalog: str | None, name: str | None = None) -> list[CatalogueEntry]:
        default, current = self._current("db_schema"), self._current("catalog")
        found = self._objects(adbc.GetObjectsDepth.TABLES, catalog, None, name)
        schemas = {schema for _, schema, table in found if name or _kind(schema, table) == "table"}
        return [
            CatalogueEntry(
                schema,
                table["table_name"],
                in_default_schema=current in (None, catalog)
                and (schema in (default, "") or (not default and schemas == {schema})),
                kind=_kind(schema, table),
                catalog=catalog,
            )
            for catalog, schema, table in found
        ]

    def _objects(
        self, depth: adbc.GetObjectsDepth, *filters: Any
    ) -> list[tuple[str, str, dict[str, Any]]]:
        """The tables of a catalogue, schema and name, each with its catalogue and schema."""
        handle = self.session.connection.get_objects(depth, *filters)
        return [
            (catalog["catalog_name"] or "", schema["db_schema_name"] or "", table)
            for catalog in pa.RecordBatchReader.from_stream(handle).read_all().to_pylist()
            for schema in catalog["catalog_db_schemas"] or ()
            for table in schema["db_schema_tables"] or ()
        ]


class DriverDialect(Dialect[SessionT]):
    """Reads in standard SQL, with no promise of a snapshot. A database overrides the exceptions."""

    has_key_order = False

    @abstractmethod
    def described_columns(self, sql: str) -> list[SelectedColumn]:
        """The columns of a statement, as the driver gives them."""

    def exact_column(self, column: SelectedColumn) -> SelectedColumn:
        """The column as it must be fetched, where the driver would alter some of its values."""
        return column

    def hidden_columns(self, table: CatalogueEntry) -> list[str]:
        """The columns that `SELECT *` leaves out."""
        return []

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        cells = ["t.*"]
        if isinstance(target, CatalogueEntry):
            cells += map(self.reference, self.hidden_columns(target))
        elif ";" in target:
            # Only the database knows its quoting rules, so it may start a second statement.
            raise SourceError("with this driver, the query must be one SELECT with no ; inside.")
        columns = self.described_columns(f"SELECT {', '.join(cells)} FROM {self.rows_of(target)}")
        return [self.exact_column(column) for column in columns]

    def fetch(self, request: Fetch) -> Batches:
        for column in request.columns:
            if column.refusal:
                raise SourceError(
                    f"column {column.field.name!r} cannot be read exactly: {column.refusal}. "
                    "Cast it to text in a query, or set ",
                    Option("ignore", column.field.name),
                    ".",
                )
        return super().fetch(replace(request, steady=False))


class AdbcDialect(DriverDialect[AdbcSession]):
    """Values are as exact as the driver makes them."""

    default_catalogue = AdbcCatalogue

    @classmethod
    def before_loading(cls) -> None:
        """Called before any driver is loaded, since a profile does not say which it will be."""

    @classmethod
    def before_connecting(cls, handle: adbc.AdbcDatabase) -> None:
        """Change the driver's settings. It is called for the drivers of other databases too."""

    @classmethod
    def package_options(cls, uri: Uri) -> dict[str, str] | None:
        """The options that the URI stands for, if the driver's Python package takes no URI."""
        return None

    @classmethod
    def check_uri(cls, uri: Uri) -> None:
        """Refuse a location at which the driver would make a new database."""

    def begin(self) -> None:
        """Ask for a read-only snapshot, as far as the driver can. It is never committed."""
        for option, value in (
            ("autocommit", "false"),
            ("readonly", "true"),
            ("transaction.isolation_level", "adbc.connection.transaction.isolation.snapshot"),
        ):
            with suppress(adbc.Error):
                self.session.connection.set_options(**{f"adbc.connection.{option}": value})

    def described_columns(self, sql: str) -> list[SelectedColumn]:
        described = self.session.describe(f"{sql} WHERE 1 = 0")
        return [
            SelectedColumn(field.with_nullable(True), [cell])
            for field, cell in zip(described, map(self.reference, described.names), strict=True)
        ]


def _kind(schema: str, table: dict[str, Any]) -> str:
    kind = table["table_type"].lower().replace("_", " ").removeprefix("base ")
    return "" if schema.lower() == "information_schema" or kind.startswith("system") else kind
