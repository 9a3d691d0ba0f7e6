"""MySQL and MariaDB."""

from arrowdiff_connectors.connector import Database

DATABASE = Database(
    "mysql",
    f"{__name__}.reading:MysqlSource",
    schemes=("mysql", "mariadb"),
    catalogue=f"{__name__}.catalogue:MysqlCatalogue",
    structure=f"{__name__}.structure:MysqlStructures",
    filters=f"{__name__}.filters:MysqlFilters",
    checksums=f"{__name__}.checksums:MysqlChecksums",
    patching=f"{__name__}.patching:MysqlPatching",
    replication=f"{__name__}.replication:MysqlReplication",
    drivers=("pymysql", "MySQLdb", "mysql", "mariadb"),
    dbapi_dialect=f"{__name__}.reading:MysqlOnConnection",
)
# The abilities above need PyMySQL's session, so an ADBC driver is read without them.
THROUGH_ADBC = Database(
    "mysql", vendor=".*(mysql|mariadb).*", adbc_dialect=f"{__name__}.reading:MysqlThroughAdbc"
)
