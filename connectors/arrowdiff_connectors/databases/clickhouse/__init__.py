"""ClickHouse, and chDB, which is ClickHouse inside the process."""

from arrowdiff_connectors.connector import Database

DATABASE = Database(
    "clickhouse",
    catalogue=f"{__name__}.catalogue:ClickhouseCatalogue",
    filters=f"{__name__}.reading:ClickhouseFilters",
    vendor=".*(chdb|clickhouse).*",
    adbc_dialect=f"{__name__}.reading:Clickhouse",
    drivers=("chdb", "clickhouse_connect", "clickhouse_driver"),
    dbapi_dialect=f"{__name__}.reading:ClickhouseThroughDbapi",
)
