"""The dialect for a database that only ADBC and standard SQL describe."""

import re
from contextlib import suppress
from typing import Any

import adbc_driver_manager as adbc
import pyarrow as pa

from arrowdiff_connectors.databases.dialect import SelectedColumn, Table, Target
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.databases.typed import TypedDialect
from arrowdiff_connectors.errors import SourceError

_BACKTICK_VENDORS = ("bigquery", "databricks", "hive", "mariadb", "mysql", "spanner", "spark")
_MICROSECONDS = (
    "SQL Server's driver gives {!r} in microseconds, so the seventh digit of a DATETIME2 is not "
    "compared. To compare it, convert the column to text in a query."
)


class Generic(TypedDialect[AdbcSession]):
    """Values are as exact as the driver makes them."""

    has_key_order = False

    def __init__(self, session: AdbcSession, vendor: str) -> None:
        super().__init__(session)
        self._vendor = vendor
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

    def catalogue(self) -> list[Table]:
        default = self._current("db_schema")
        found = self._objects(adbc.GetObjectsDepth.TABLES)
        schemas = {schema for _, schema, table in found if _kind(table) == "table"}
        return [
            Table(
                schema,
                table["table_name"],
                in_default_schema=schema in (default, "") or (not default and schemas == {schema}),
                kind=_kind(table) if schema.lower() != "information_schema" else "",
                catalog=catalog,
            )
            for catalog, schema, table in found
        ]

    def primary_key(self, table: Table) -> list[str]:
        # The filters are patterns, so they may match other tables too.
        matches = self._objects(adbc.GetObjectsDepth.ALL, table.schema or None, table.name)
        for catalog, schema, found in matches:
            if (catalog, schema, found["table_name"]) == (table.catalog, table.schema, table.name):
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
            unit = field.type.unit if pa.types.is_timestamp(field.type) else ""
            if unit == "us" and re.search("sql ?server|mssql", self._vendor):
                self.warnings.append(_MICROSECONDS.format(field.name))
        return [
            SelectedColumn(field.with_nullable(True), [self.reference(field.name)])
            for field in described
        ]

    def quote(self, name: str) -> str:
        return self._mark + name.replace(self._mark, 2 * self._mark) + self._mark

    def _current(self, level: str) -> str | None:
        with suppress(adbc.Error):
            return self.session.connection.get_option(f"adbc.connection.{level}") or None
        return None

    def _objects(
        self, depth: adbc.GetObjectsDepth, schema: str | None = None, name: str | None = None
    ) -> list[tuple[str, str, dict[str, Any]]]:
        """The tables of the current catalogue, each with its catalogue and schema."""
        handle = self.session.connection.get_objects(depth, self._current("catalog"), schema, name)
        return [
            (catalog["catalog_name"] or "", schema["db_schema_name"] or "", table)
            for catalog in pa.RecordBatchReader.from_stream(handle).read_all().to_pylist()
            for schema in catalog["catalog_db_schemas"] or ()
            for table in schema["db_schema_tables"] or ()
        ]


def _kind(table: dict[str, Any]) -> str:
    return table["table_type"].lower().replace("_", " ").removeprefix("base ")
