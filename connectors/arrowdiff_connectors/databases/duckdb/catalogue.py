"""What DuckDB's catalogue says about its tables."""

from dataclasses import replace

from arrowdiff_connectors.databases.catalogue import (
    Catalogue,
    CatalogueEntry,
    candidates,
    parts_of,
    spelt_as,
)
from arrowdiff_connectors.definitions import ColumnDefinition, ForeignKey, TableDefinition
from arrowdiff_connectors.quoting import literal, literals

_TABLES = """
    SELECT schema_name, table_name,
           temporary OR (database_name, schema_name) = (current_database(), current_schema()),
           if(temporary, '', kind), estimated_size, database_name, coalesce(key, [])
    FROM (SELECT *, 'table' AS kind FROM duckdb_tables() UNION ALL BY NAME
          SELECT *, view_name AS table_name, 'view' AS kind FROM duckdb_views())
    LEFT JOIN (SELECT database_oid, table_oid, constraint_column_names AS key
               FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY')
    USING (database_oid, table_oid)
    WHERE NOT internal AND database_name IN (current_database(), 'temp'"""


def in_schema_of(table: CatalogueEntry) -> str:
    """A condition on the rows of a catalogue function."""
    return f"database_name = {literal(table.catalog)} AND schema_name = {literal(table.schema)}"


class DuckdbCatalogue(Catalogue):
    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        """Another attached database counts only where the name begins with it."""
        ending = ")"
        if name is not None:
            parts = parts_of(name)
            ending = f", {literal(parts[0])})" if len(parts) == 3 else ")"
            ending += f" AND table_name IN ({literals(candidates(name)) or 'NULL'})"
        return [
            replace(CatalogueEntry(*row[:-1]), primary_key=tuple(row[-1]))
            for row in self.session.rows(_TABLES + ending)
        ]

    def definition(self, table: CatalogueEntry) -> TableDefinition:
        schema = in_schema_of(table)
        where = f"WHERE {schema} AND table_name = {literal(table.name)}"
        columns = self.session.rows(f"""
            SELECT column_name, data_type, is_nullable, column_default IS NOT NULL, is_generated
            FROM duckdb_columns() {where} ORDER BY column_index""")
        keys = self.session.rows(f"""
            SELECT constraint_column_names, referenced_table, referenced_column_names
            FROM duckdb_constraints() {where} AND constraint_type IN ('UNIQUE', 'FOREIGN KEY')""")
        indexes = self.session.rows(
            f"SELECT expressions::VARCHAR[] FROM duckdb_indexes() {where} AND is_unique"
        )
        names = [name for name, *_ in columns]
        unique_keys = [tuple(own) for own, parent, _ in keys if not parent]
        for (expressions,) in indexes:
            key = spelt_as(names, [parts_of(expression)[-1] for expression in expressions])
            if set(key) <= set(names):
                unique_keys.append(key)

        def foreign_key(own: list[str], parent: str, theirs: list[str]) -> ForeignKey:
            """DuckDB keeps the names in the case in which the key was declared."""
            found = self.session.rows(f"""
                SELECT table_name, list(column_name) FROM duckdb_columns()
                WHERE {schema} AND lower(table_name) = lower({literal(parent)}) GROUP BY 1""")
            parent, known = found[0] if found else (parent, [])
            return ForeignKey(spelt_as(names, own), (table.schema, parent), spelt_as(known, theirs))

        return TableDefinition(
            "duckdb",
            (table.schema, table.name),
            tuple(ColumnDefinition(*row) for row in columns),
            tuple(foreign_key(*key) for key in keys if key[1]),
            is_view=table.kind == "view",
            primary_key=table.primary_key or (),
            unique_keys=tuple(unique_keys),
        )
