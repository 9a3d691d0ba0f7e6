"""SQL Server, through its ADBC driver."""

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.catalogue import Target
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.generic import AdbcDialect

DATABASE = Database(
    "sqlserver", vendor=".*(sql ?server|mssql).*", adbc_dialect=f"{__name__}:SqlServer"
)
_MICROSECONDS = (
    "SQL Server's driver gives {!r} in microseconds, so the seventh digit of a DATETIME2 is not "
    "compared. To compare it, convert the column to text in a query."
)


class SqlServer(AdbcDialect):
    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        columns = super().declared_columns(target)
        for field in (column.field for column in columns):
            if pa.types.is_timestamp(field.type) and field.type.unit == "us":
                self.warnings.append(_MICROSECONDS.format(field.name))
        return columns
