"""ClickHouse, through its ADBC driver."""

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.quoting import escaped_identifier

DATABASE = Database(
    "clickhouse", vendor=".*(chdb|clickhouse).*", adbc_dialect=f"{__name__}:Clickhouse"
)


class Clickhouse(AdbcDialect):
    def quote(self, name: str) -> str:
        return escaped_identifier(name)
