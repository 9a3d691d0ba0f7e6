"""ClickHouse and chDB. Each type is fetched so that its export to Arrow keeps its meaning."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.addresses import Uri
from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, candidates
from arrowdiff_connectors.databases.columns import SelectedColumn, cast_column, refused_column
from arrowdiff_connectors.databases.dbapi import DbapiDialect, DbapiSession
from arrowdiff_connectors.databases.dialect import SessionT
from arrowdiff_connectors.databases.filters import Filters
from arrowdiff_connectors.databases.generic import AdbcDialect, DriverDialect
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import number_field
from arrowdiff_connectors.quoting import escaped_identifier

DATABASE = Database(
    "clickhouse",
    catalogue=f"{__name__}:ClickhouseCatalogue",
    filters=f"{__name__}:ClickhouseFilters",
    vendor=".*(chdb|clickhouse).*",
    adbc_dialect=f"{__name__}:Clickhouse",
    drivers=("chdb", "clickhouse_connect", "clickhouse_driver"),
    dbapi_dialect=f"{__name__}:ClickhouseThroughDbapi",
)
_QUOTED = r"'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"
_LONG_INTEGER = r"U?Int(?:128|256)"
# The export gives these as numbers or as private bytes.
_RETYPED = {
    rf"Enum(?:8|16)\((?:{_QUOTED}|[^)])*\)|{_LONG_INTEGER}|IPv[46]": "String",
    rf"DateTime(?:\((?:{_QUOTED})\))?": "DateTime64(0, 'UTC')",
    "Date": "Date32",
    "BFloat16": "Float32",
}
# A quoted name stays as it is. A type, unlike the name of a tuple's member, comes last.
_TYPE = re.compile(rf"{_QUOTED}|\b({'|'.join(_RETYPED)})(?=[,)]|$)")
# The export drops the types of these values, or has no form for them.
_INEXACT = re.compile(r"\b(?:AggregateFunction|Variant)\(|\b(?:Dynamic|Interval\w+)(?=[,()]|$)")
_WRAPPER = re.compile(r"(?:LowCardinality\(|SimpleAggregateFunction\(\w+(?:\(.*?\))?, )(.*)\)")
_TABLES = """
    SELECT database, name, database = currentDatabase(),
           multiIf(startsWith(name, '.inner'), '', engine = 'View', 'view',
                   engine = 'MaterializedView', 'materialized view',
                   engine = 'Dictionary', 'dictionary', 'table'),
           total_rows
    FROM system.tables WHERE """


class ClickhouseCatalogue(Catalogue):
    """It gives no primary keys, since ClickHouse's need not be unique."""

    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        """A server's other databases are no part of the current one."""
        if name is not None:
            test = f"name IN ({', '.join(map(_literal, candidates(name))) or 'NULL'})"
        else:
            test = f"database = {_literal(schema) if schema else 'currentDatabase()'}"
        return [
            CatalogueEntry(database, table, bool(is_current), kind, rows, primary_key=())
            for database, table, is_current, kind, rows in self.session.rows(_TABLES + test)
        ]


class ClickhouseFilters(Filters):
    kinds = frozenset({"integer"})  # a decimal constant is read as a double


class _Clickhouse(DriverDialect[SessionT]):
    def quote(self, name: str) -> str:
        return escaped_identifier(name)

    def hidden_columns(self, table: CatalogueEntry) -> list[str]:
        """MATERIALIZED and ALIAS columns. An EPHEMERAL one holds nothing."""
        relation = self.relation(table)
        shown = {name for name, *_ in self.session.rows(f"DESCRIBE (SELECT * FROM {relation})")}
        return [
            name
            for name, _, default, *_ in self.session.rows(f"DESCRIBE TABLE {relation}")
            if name not in shown and default != "EPHEMERAL"
        ]


class Clickhouse(_Clickhouse[AdbcSession], AdbcDialect):
    @classmethod
    def check_uri(cls, uri: Uri) -> None:
        folder = unquote(uri.hosts + uri.path)
        if uri.scheme == "chdb" and folder and not (Path(folder) / "metadata").is_dir():
            raise SourceError(f"there is no chDB database in {folder}.")

    def described_columns(self, sql: str) -> list[SelectedColumn]:
        described = self.session.rows(f"DESCRIBE ({sql})")
        columns = [self._column(name, sql_type) for name, sql_type, *_ in described]
        readable = [at for at, column in enumerate(columns) if not column.refusal]
        cells = ", ".join(f"{columns[at].expressions[0]} AS _{at}" for at in readable) or "1"
        exported = self.session.describe(f"SELECT {cells} FROM ({sql}) t LIMIT 0")
        for at, field in zip(readable, exported, strict=False):
            if columns[at].field.type == pa.null():
                columns[at] = replace(columns[at], field=columns[at].field.with_type(field.type))
        return columns

    def _column(self, name: str, sql_type: str) -> SelectedColumn:
        """The column. Its type is left null where the export is to tell it."""
        cell = self.reference(name)
        while wrapped := _WRAPPER.fullmatch(sql_type):
            sql_type = wrapped[1]
        if _INEXACT.search(re.sub(_QUOTED, "", sql_type)):
            return refused_column(name, f"it is {sql_type}")
        exact = _TYPE.sub(_retyped, sql_type)
        expression = cell if exact == sql_type else f"CAST({cell} AS {exact})"
        if re.fullmatch(rf"(?:Nullable\()?{_LONG_INTEGER}\)?", sql_type):
            return replace(cast_column(number_field(name), expression), cell=cell)
        if sql_type in ("String", "Nullable(String)"):  # which holds any bytes
            text = cast_column(pa.field(name, pa.string()), cell)
            binary = cast_column(pa.field(name, pa.binary()), cell)
            return replace(text, cell=cell, misfit=f"NOT isValidUTF8({cell})", fallback=binary)
        return SelectedColumn(pa.field(name, pa.null()), [expression], cell=cell)


class ClickhouseThroughDbapi(_Clickhouse[DbapiSession], DbapiDialect):
    lists_every_schema = False


def _retyped(part: re.Match[str]) -> str:
    for pattern, exact in _RETYPED.items():
        if part[1] and re.fullmatch(pattern, part[1]):
            return exact
    return part[0]


def _literal(text: str) -> str:
    return escaped_identifier(text, mark="'")
