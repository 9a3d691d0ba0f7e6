"""SQLite."""

from arrowdiff_connectors.connector import Database

DATABASE = Database(
    "sqlite",
    f"{__name__}.reading:SqliteSource",
    suffixes=(".db", ".sqlite", ".sqlite3"),
    schemes=("sqlite",),
    catalogue=f"{__name__}.catalogue:SqliteCatalogue",
    structure=f"{__name__}.structure:SqliteStructures",
    filters=f"{__name__}.filters:SqliteFilters",
    patching=f"{__name__}.patching:SqlitePatching",
    vendor="sqlite",
    adbc_dialect=f"{__name__}.reading:Sqlite",
    objects={"sqlite3:Connection": f"{__name__}.connection:CopiedSource"},
    magic=rb"SQLite format 3\0",
)
