"""PostgreSQL."""

from arrowdiff_connectors.connector import Database

DATABASE = Database(
    "postgresql",
    f"{__name__}.reading:PostgresSource",
    schemes=("postgresql", "postgres"),
    catalogue=f"{__name__}.catalogue:PostgresCatalogue",
    structure=f"{__name__}.structure:PostgresStructures",
    filters=f"{__name__}.filters:PostgresFilters",
    checksums=f"{__name__}.checksums:PostgresChecksums",
    patching=f"{__name__}.patching:PostgresPatching",
    replication=f"{__name__}.replication:PostgresReplication",
    vendor="postgresql",
    adbc_dialect=f"{__name__}.reading:Postgres",
)
# The abilities above need the ADBC driver, so psycopg is read without them.
THROUGH_DBAPI = Database(
    "postgresql", drivers=("psycopg", "psycopg2"), dbapi_dialect=f"{__name__}.connection:Psycopg"
)
