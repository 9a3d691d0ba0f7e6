"""SQL Server, whose drivers all drop the seventh digit of a second."""

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.columns import SelectedColumn, or_nanoseconds
from arrowdiff_connectors.databases.dbapi import DbapiDialect, DbapiSession
from arrowdiff_connectors.databases.dialect import SessionT
from arrowdiff_connectors.databases.generic import AdbcDialect, DriverDialect
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.quoting import literal

DATABASE = Database(
    "sqlserver",
    vendor=".*(sql ?server|mssql).*",
    adbc_dialect=f"{__name__}:SqlServerThroughAdbc",
    drivers=("mssql_python", "pymssql"),
    dbapi_dialect=f"{__name__}:SqlServerThroughDbapi",
)


class _SqlServer(DriverDialect[SessionT]):
    def hidden_columns(self, table: CatalogueEntry) -> list[str]:
        """A temporal table's period columns may be HIDDEN."""
        found = self.session.rows(f"""
            SELECT name FROM sys.columns
            WHERE object_id = OBJECT_ID(N{literal(self.relation(table))})
            AND COLUMNPROPERTY(object_id, name, 'IsHidden') = 1 ORDER BY column_id""")
        return [name for (name,) in found]

    def exact_column(self, column: SelectedColumn) -> SelectedColumn:
        kind, cell = column.field.type, column.cell
        if not (pa.types.is_timestamp(kind) or pa.types.is_time(kind)):
            return column
        if pa.types.is_time(kind):  # drivers differ in how many of its digits they give
            return or_nanoseconds(column, "1 = 1", "", f"CONVERT(VARCHAR(16), {cell})")
        step = {"s": 10**9, "ms": 10**6}.get(kind.unit, 1000)
        # A DATETIME counts in 1/300 s, which its text and its drivers round to milliseconds.
        is_finer = f"DATEPART(nanosecond, {cell}) % {step} <> 0 AND LEN({_text(cell)}) > 23"
        in_utc = f"CONVERT(DATETIME2, SWITCHOFFSET({cell}, 0))" if kind.tz else cell
        is_far = f"YEAR({in_utc}) NOT BETWEEN 1678 AND 2261"
        return or_nanoseconds(column, is_finer, is_far, _text(in_utc))


def _text(cell: str) -> str:
    return f"CONVERT(VARCHAR(27), {cell}, 121)"


class SqlServerThroughAdbc(_SqlServer[AdbcSession], AdbcDialect):
    pass


class SqlServerThroughDbapi(_SqlServer[DbapiSession], DbapiDialect):
    pass
