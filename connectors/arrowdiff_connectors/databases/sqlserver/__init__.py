"""SQL Server, through its ADBC driver."""

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.columns import SelectedColumn, or_text
from arrowdiff_connectors.databases.generic import AdbcDialect

DATABASE = Database(
    "sqlserver", vendor=".*(sql ?server|mssql).*", adbc_dialect=f"{__name__}:SqlServer"
)


class SqlServer(AdbcDialect):
    def exact_column(self, column: SelectedColumn) -> SelectedColumn:
        """The driver gives microseconds, so a time with a seventh digit is read as its text."""
        kind, cell = column.field.type, column.cell
        if not (pa.types.is_timestamp(kind) or pa.types.is_time(kind)) or kind.unit != "us":
            return column
        style = 127 if getattr(kind, "tz", None) else 121  # ISO 8601, in UTC or with no zone
        misfit = f"DATEPART(nanosecond, {cell}) % 1000 <> 0"
        return or_text(column, misfit, f"CONVERT(VARCHAR(40), {cell}, {style})")
