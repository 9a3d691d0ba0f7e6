"""DuckDB."""

from arrowdiff_connectors.connector import Database

DATABASE = Database(
    "duckdb",
    f"{__name__}.reading:DuckdbSource",
    suffixes=(".duckdb",),
    schemes=("duckdb",),
    catalogue=f"{__name__}.catalogue:DuckdbCatalogue",
    structure=f"{__name__}.structure:DuckdbStructures",
    filters=f"{__name__}.filters:DuckdbFilters",
    patching=f"{__name__}.patching:DuckdbPatching",
    vendor="duckdb",
    adbc_dialect=f"{__name__}.reading:Duckdb",
    objects={"duckdb:DuckDBPyRelation": f"{__name__}.relation:RelationSource"},
    magic=rb".{8}DUCK..\0",
    views_read_files=True,
    drivers=("duckdb", "_duckdb"),
    dbapi_dialect=f"{__name__}.reading:DuckdbOnConnection",
)
