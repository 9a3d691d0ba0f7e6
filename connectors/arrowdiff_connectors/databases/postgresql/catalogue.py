"""What PostgreSQL's catalogue says about its tables."""

from dataclasses import replace
from typing import Any

from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, candidates
from arrowdiff_connectors.definitions import ColumnDefinition, TableDefinition
from arrowdiff_connectors.quoting import identifier, literal, literals


def column_names(table: str, numbers: str) -> str:
    """SQL for the names of a table's columns of these numbers, in their order."""
    return f"""ARRAY(SELECT attname::text FROM unnest({numbers}) WITH ORDINALITY k(number, place)
               JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY place)"""


_TABLES = f"""
    SELECT nspname, relname, pg_table_is_visible(c.oid),
           CASE WHEN relispartition OR nspname ~ '^pg_|^information_schema$' THEN ''
                WHEN relkind = 'v' THEN 'view' WHEN relkind = 'm' THEN 'materialized view'
                WHEN relkind = 'f' THEN 'foreign table' ELSE 'table' END,
           CASE WHEN reltuples > 0 THEN reltuples::int8 END, current_database(),
           {column_names("c.oid", "conkey")},
           CASE WHEN NOT has_table_privilege(c.oid, 'SELECT') THEN ARRAY(
               SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
               AND NOT has_column_privilege(c.oid, attnum, 'SELECT')) ELSE '{{}}' END,
           (SELECT {column_names("p.conrelid", "p.conkey")} FROM pg_inherits
            JOIN pg_constraint p ON p.conrelid = inhparent AND p.contype = 'p'
            WHERE inhrelid = c.oid ORDER BY inhseqno LIMIT 1),
           relhassubclass AND relkind <> 'p'
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_constraint ON conrelid = c.oid AND contype = 'p'
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"""
_INHERITORS = """
    WITH RECURSIVE family AS (
        SELECT inhrelid FROM pg_inherits WHERE inhparent = {table}
        UNION SELECT i.inhrelid FROM pg_inherits i JOIN family f ON i.inhparent = f.inhrelid)
    SELECT nspname::text, relname::text FROM family JOIN pg_class c ON c.oid = inhrelid
    JOIN pg_namespace n ON n.oid = relnamespace"""
_COLUMNS = """
    WITH RECURSIVE typed AS (
        SELECT attnum, attname, attgenerated, attidentity, atttypid AS type, atttypmod AS size,
               attnotnull AS required, atthasdef AS filled
        FROM pg_attribute WHERE attrelid = {table} AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, attname, attgenerated, attidentity, typbasetype, typtypmod,
               required OR typnotnull, filled OR typdefault IS NOT NULL
        FROM typed JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
    SELECT attname, format_type(type, size), NOT required, filled OR attidentity <> '',
           attgenerated <> '', attidentity = 'a',
           ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid IN (type, typelem)
                 ORDER BY enumsortorder)
    FROM typed JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' ORDER BY attnum"""
_UNIQUE_KEYS = f"""
    SELECT {column_names("indrelid", "(indkey::int2[])[:indnkeyatts - 1]")} FROM pg_index
    WHERE indrelid = {{table}} AND indisunique AND indisvalid AND NOT indisprimary
          AND indpred IS NULL AND indexprs IS NULL"""


class PostgresCatalogue(Catalogue):
    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        sql = _TABLES
        if name is not None:
            sql += f" AND relname IN ({literals(candidates(name)) or 'NULL'})"
        return [CatalogueEntry(*map(_frozen, row)) for row in self.session.rows(sql)]

    def definition(self, table: CatalogueEntry) -> TableDefinition:
        relation = _regclass(table)
        columns = self.session.rows(_COLUMNS.format(table=relation))
        unique_keys = self.session.rows(_UNIQUE_KEYS.format(table=relation))
        return TableDefinition(
            "postgresql",
            (table.schema, table.name),
            tuple(replace(ColumnDefinition(*row[:-1]), labels=tuple(row[-1])) for row in columns),
            is_view=table.kind.endswith("view"),
            primary_key=table.primary_key or (),
            unique_keys=tuple(tuple(key) for (key,) in unique_keys),
        )

    def inheritors(self, table: CatalogueEntry) -> list[tuple[str, ...]]:
        return self.session.rows(_INHERITORS.format(table=_regclass(table)))


def _regclass(table: CatalogueEntry) -> str:
    return f"{literal(identifier(table.schema, table.name))}::regclass"


def _frozen(fact: Any) -> Any:
    return tuple(fact) if isinstance(fact, list) else fact
