"""The dialect for a database that only ADBC and standard SQL describe."""

import re
from contextlib import suppress
from typing import Any

import adbc_driver_manager as adbc
import pyarrow as pa

from arrowdiff_connectors.databases.naming import parts_of
from arrowdiff_connectors.databases.selected import SelectedColumn
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.databases.targets import CatalogueEntry, Target
from arrowdiff_connectors.databases.typed import TypedDialect
from arrowdiff_connectors.errors import SourceError

_BACKTICK_VENDORS = ("bigquery", "databricks", "hive", "mariadb", "mysql", "spanner", "spark")
_BACKSLASH_VENDORS = ("bigquery", "chdb", "clickhouse", "spanner")
_SQL_SERVER = (
    "SQL Server's driver gives {!r} in microseconds, so the seventh digit of a DATETIME2 is not "
    "compared. To compare it, convert the column to text in a query."
)
# By the driver's max_timestamp_precision, which the user's own connection does not tell.
_SNOWFLAKE = {
    ("microseconds", "us"): (
        "Snowflake's driver is set to give {!r} in microseconds, so no finer digit is compared."
    ),
    ("", "ns"): (
        "Snowflake's driver gives a wrong date in {!r} for a year before 1678 or after 2261, "
        "unless the connection sets max_timestamp_precision=nanoseconds_error_on_overflow."
    ),
}


class Generic(TypedDialect[AdbcSession]):
    """Values are as exact as the driver makes them."""

    has_key_order = False

    def __init__(self, session: AdbcSession, vendor: str, precision: str = "") -> None:
        super().__init__(session)
        self._vendor, self._precision = vendor, precision
        self._mark = "`" if any(name in vendor for name in _BACKTICK_VENDORS) else '"'

    def begin(self) -> None:
        """Each is optional for a driver. The transaction is never committed."""
        for option, value in (
            ("autocommit", "false"),
            ("readonly", "true"),
            ("transaction.isolation_level", "adbc.connection.transaction.isolation.snapshot"),
        ):
            with suppress(adbc.Error):
                self.session.connection.set_options(**{f"adbc.connection.{option}": value})

    def catalogue(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        try:
            return self._named(name) if name else self._tables(self._current("catalog"))
        except adbc.NotSupportedError:
            if name is None:
                raise SourceError(
                    "its driver cannot list tables. Name one after a #, or give a query."
                ) from None
        # The name is taken at its word, and the database says whether there is such a table.
        *_, catalog, named_schema, table = ["", "", *parts_of(name)]
        named_schema = named_schema or schema or ""
        return [
            CatalogueEntry(named_schema, table, not named_schema, "", None, catalog, primary_key=())
        ]

    def primary_key(self, table: CatalogueEntry) -> list[str]:
        # The filters are patterns, so they may match other tables too.
        filters = (table.catalog or None, table.schema or None, table.name)
        with suppress(adbc.NotSupportedError):
            for catalog, schema, found in self._objects(adbc.GetObjectsDepth.ALL, *filters):
                if (catalog, schema, found["table_name"]) == (
                    table.catalog,
                    table.schema,
                    table.name,
                ):
                    for constraint in found["table_constraints"] or ():
                        if constraint["constraint_type"] == "PRIMARY KEY":
                            return constraint["constraint_column_names"]
        return []

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        # Only the database knows its quoting rules, so any semicolon may start a second statement.
        if isinstance(target, str) and ";" in target:
            raise SourceError("with this driver, the query must be one SELECT with no ; inside.")
        described = self.session.describe(f"SELECT * FROM {self.rows_of(target)} WHERE 1 = 0")
        for field in described:
            if pa.types.is_timestamp(field.type) and (warning := self._loss(field.type.unit)):
                self.warnings.append(warning.format(field.name))
        return [
            SelectedColumn(field.with_nullable(True), [cell], cell=cell)
            for field, cell in zip(described, map(self.reference, described.names), strict=True)
        ]

    def quote(self, name: str) -> str:
        escape = self._mark
        if any(vendor in self._vendor for vendor in _BACKSLASH_VENDORS):
            name, escape = name.replace("\\", "\\\\"), "\\"
        return self._mark + name.replace(self._mark, escape + self._mark) + self._mark

    def _loss(self, unit: str) -> str | None:
        """The warning for timestamps that the driver gives in this unit, if it may alter them."""
        if "snowflake" in self._vendor:
            return _SNOWFLAKE.get((self._precision, unit))
        return (
            _SQL_SERVER if unit == "us" and re.search("sql ?server|mssql", self._vendor) else None
        )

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


def _kind(schema: str, table: dict[str, Any]) -> str:
    kind = table["table_type"].lower().replace("_", " ").removeprefix("base ")
    return "" if schema.lower() == "information_schema" or kind.startswith("system") else kind
