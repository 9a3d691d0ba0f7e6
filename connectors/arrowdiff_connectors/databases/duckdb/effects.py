"""What DuckDB does when a table's rows change: triggers, foreign keys and sequences."""

import re
from collections.abc import Collection, Iterator
from functools import partial

from arrowdiff_connectors.databases.catalogue import CatalogueEntry, parts_of, spelt_as
from arrowdiff_connectors.databases.duckdb.catalogue import DuckdbCatalogue, in_schema_of
from arrowdiff_connectors.databases.duckdb.reading import Duckdb
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.patching import Effects, Reference, Trigger
from arrowdiff_connectors.patching.effects import equal_columns, none_but
from arrowdiff_connectors.patching.routines import Routines
from arrowdiff_connectors.patching.sequences import Default, Numbering, plan_moves
from arrowdiff_connectors.quoting import identifier, literal, literals

# A sequence's definition starts at the number that it will give next.
_ADVANCE = """SET VARIABLE arrowdiff = (
  SELECT setval({name}, (upcoming + (furthest - upcoming) // increment_by * increment_by)::BIGINT)
  FROM (SELECT *, regexp_extract(sql, '.* START (-?[0-9]+)', 1)::HUGEINT AS upcoming
        FROM duckdb_sequences() WHERE {sought}) s,
       (SELECT if(s.increment_by > 0, max(n), min(n)) AS furthest
        FROM (SELECT {number} AS n FROM {table} t) WHERE n BETWEEN s.min_value AND s.max_value - 1)
  WHERE (furthest - upcoming) * increment_by >= 0);
"""
_HOLDS_LISTS = re.compile(r"\[|\bMAP\(|\bVARIANT\b|\bGEOMETRY\b")


def read_effects(dialect: Duckdb, table: CatalogueEntry, definition: TableDefinition) -> Effects:
    schema = in_schema_of(table)
    is_own = f"lower(table_name) = lower({literal(table.name)})"
    found = dialect.session.rows(f"""
        SELECT trigger_name, event_manipulation, columns, sql FROM duckdb_triggers()
        WHERE {schema} AND {is_own} ORDER BY 1""")
    name, columns = identifier(*definition.name), [column.name for column in definition.columns]
    triggers = (
        Trigger(
            f"trigger {trigger} on {table.name}",
            frozenset({event.lower()}),
            spelt_as(columns, watched or ()),
            f"DROP TRIGGER {identifier(trigger)} ON {name};\n",
            f"{sql}\n",
        )
        for trigger, event, watched, sql in found
    )
    here = f"database_name = current_database() AND schema_name = {literal(table.schema)}"
    known = (literal(sql) for *_, sql in found)
    defaults = _defaults(dialect, f"{schema} AND {is_own}")
    sequences, unmovable = plan_moves(defaults, partial(_advance, dialect, table))
    return Effects(
        insert_sql=name,
        sql=name,
        tables=frozenset({definition.name}),
        triggers=tuple(triggers),
        references=tuple(_references(dialect, table, schema)),
        sequences=sequences,
        unmovable_sequences=unmovable,
        trigger_guards=(none_but(f"duckdb_triggers() WHERE {here} AND {is_own}", "sql", known),),
        rewriting_columns=_rewriting_columns(dialect, f"{schema} AND {is_own}", definition),
    )


def _references(dialect: Duckdb, table: CatalogueEntry, schema: str) -> Iterator[Reference]:
    """A foreign key stays inside its schema, and has no actions."""
    children = dialect.session.rows(f"""
        SELECT DISTINCT table_name FROM duckdb_constraints()
        WHERE {schema} AND constraint_type = 'FOREIGN KEY'
        AND lower({literal(table.name)}) IN (lower(table_name), lower(referenced_table))""")
    for (child,) in sorted(children):
        entry = CatalogueEntry(table.schema, child, False, "table", catalog=table.catalog)
        for key in DuckdbCatalogue(dialect).definition(entry).foreign_keys:
            if table.name in (child, key.parent[-1]):
                yield Reference(
                    (table.schema, child),
                    key.columns,
                    key.parent,
                    key.parent_columns,
                    identifier(table.schema, child),
                    identifier(*key.parent),
                    equal_columns(identifier, key.columns, key.parent_columns),
                )


def _rewriting_columns(dialect: Duckdb, is_own: str, table: TableDefinition) -> frozenset[str]:
    """DuckDB updates in place only what is in no index, and holds no list."""
    indexes = dialect.session.rows(f"SELECT expressions FROM duckdb_indexes() WHERE {is_own}")
    indexed = " ".join(str(expressions) for (expressions,) in indexes)
    keys = (table.primary_key, *table.unique_keys, *(key.columns for key in table.foreign_keys))
    return frozenset(
        column.name
        for column in table.columns
        if any(column.name in key for key in keys)
        or _HOLDS_LISTS.search(column.type)
        or re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", indexed, re.IGNORECASE)
    )


def _defaults(dialect: Duckdb, is_own: str) -> Iterator[Default]:
    def look_up(names: Collection[str]) -> list[tuple[str, str]]:
        return dialect.session.rows(f"""
            SELECT function_name, 'SELECT ' || macro_definition FROM duckdb_functions()
            WHERE NOT internal AND macro_definition IS NOT NULL
            AND lower(function_name) IN ({literals(names)})""")

    macros = Routines(look_up)
    defaults = dialect.session.rows(f"""
        SELECT column_name, column_default, numeric_scale IS NOT NULL
        FROM duckdb_columns() WHERE {is_own} AND column_default IS NOT NULL AND NOT is_generated""")
    for column, sql, is_number in defaults:
        yield macros.default(column, sql, is_number)


def _advance(
    dialect: Duckdb, table: CatalogueEntry, default: Default, numbering: Numbering
) -> str | None:
    """None if the sequence is not in the table's database."""
    value = f"t.{identifier(default.column)}"
    if not default.is_number:
        value = f"regexp_extract({value}::VARCHAR, {literal(numbering.pattern)}, 1)"
    *places, name = parts_of(numbering.sequence.lower())
    sequences = dialect.session.rows(f"""
        SELECT schema_name, sequence_name FROM duckdb_sequences()
        WHERE database_name = {literal(table.catalog)}
        ORDER BY schema_name <> {literal(table.schema)}, schema_name <> 'main'""")
    for schema, sequence in sequences:
        is_there = places[-1:] in ([], [schema.lower()], [table.catalog.lower()])
        if is_there and sequence.lower() == name:
            return _ADVANCE.format(
                name=literal(identifier(schema, sequence)),
                sought="database_name = current_database() AND (schema_name, sequence_name) ="
                f" ({literal(schema)}, {literal(sequence)})",
                table=identifier(table.schema, table.name),
                number=numbering.undone(f"TRY_CAST({value} AS HUGEINT)", "//"),
            )
    return None
