"""The structure of DuckDB's tables."""

import re
from collections import defaultdict
from typing import Any

from arrowdiff_connectors.databases.catalogue import CatalogueEntry, parts_of, spelt_as
from arrowdiff_connectors.databases.duckdb.catalogue import in_schema_of
from arrowdiff_connectors.databases.structure import Declared, Structures
from arrowdiff_connectors.quoting import literal, texts_in, unescaped
from arrowdiff_connectors.structure import SequenceState

_NEXTVAL = re.compile(r"""(?:\w+\.)*"?nextval"?\('((?:''|[^'])*)'\)""")
_TIME_DIGITS = {"TIMESTAMP_S": 0, "TIMESTAMP_MS": 3, "TIMESTAMP_NS": 9, "TIME_NS": 9}


class DuckdbStructures(Structures):
    # It forgets the length of a VARCHAR.
    unknown_kinds = frozenset({"length"})

    def read(self, table: CatalogueEntry, whole_schema: bool) -> dict[str, Declared]:
        schema = in_schema_of(table)
        where = schema if whole_schema else f"{schema} AND table_name = {literal(table.name)}"
        tables: dict[str, Declared] = defaultdict(Declared)
        for name, *column in self.session.rows(f"""
                SELECT table_name, column_name, data_type, is_nullable, column_default,
                       generation_expression
                FROM duckdb_columns() WHERE {where} ORDER BY column_index"""):
            _add_column(tables[name], *column)
        # A foreign key keeps its parent's names in the case in which it was declared.
        for name, kind, own, expression, parent, theirs, known in self.session.rows(f"""
                SELECT table_name, constraint_type, constraint_column_names, expression,
                       coalesce(parent, referenced_table), referenced_column_names, names
                FROM duckdb_constraints() LEFT JOIN (
                    SELECT table_name AS parent, list(column_name) AS names
                    FROM duckdb_columns() WHERE {schema} GROUP BY 1
                ) ON lower(parent) = lower(referenced_table)
                WHERE {where} AND constraint_type <> 'NOT NULL' ORDER BY constraint_index"""):
            declared = tables[name]
            own = spelt_as(declared.columns, own)
            if kind == "CHECK":
                declared.add_check(expression)
            elif kind == "FOREIGN KEY":
                declared.add_foreign_key(own, (table.schema, parent), spelt_as(known or (), theirs))
            else:
                declared.add("unique" if kind == "UNIQUE" else "primary_key", own)
        for name, is_unique, keys in self.session.rows(f"""
                SELECT table_name, is_unique, expressions::VARCHAR[] FROM duckdb_indexes()
                WHERE {where} ORDER BY index_name"""):
            declared = tables[name]
            columns = spelt_as(declared.columns, [parts_of(key)[-1] for key in keys])
            is_plain = set(columns) <= set(declared.columns)
            declared.add_index(
                "unique" if is_unique else "index",
                columns if is_plain else keys,
                "" if is_plain else ", ".join(keys),
                is_on_expression=not is_plain,
            )
        return dict(tables)

    def sequence_state(self, table: CatalogueEntry, column: str, sequence: Any) -> SequenceState:
        *_, schema, name = [table.schema, *parts_of(sequence)]
        # Only its statement tells where it goes on, both in a reopened file and after a use.
        found = self.session.rows(f"""
            SELECT regexp_extract(sql, '.* START (-?\\d+)', 1), increment_by,
                   if(increment_by > 0, max_value, min_value)
            FROM duckdb_sequences()
            WHERE database_name = {literal(table.catalog)}
                  AND lower(sequence_name) = lower({literal(name)})
            ORDER BY lower(schema_name) <> lower({literal(schema)}), schema_name <> 'main'""")
        if not found:
            return SequenceState(column, None, None)
        next_value, step, end = found[0]
        last = (
            f"{'max' if step > 0 else 'min'}(TRY_CAST({self.dialect.reference(column)} AS HUGEINT))"
        )
        [(last_used,)] = self.session.rows(
            f"SELECT {last}::VARCHAR FROM {self.dialect.rows_of(table)}"
        )
        return SequenceState(column, int(next_value), last_used and int(last_used), step > 0, end)


def _add_column(
    declared: Declared,
    name: str,
    sql_type: str,
    is_nullable: bool,
    default: str | None,
    expression: str | None,
) -> None:
    declared.add_column(name, not is_nullable)
    if expression:
        declared.add("generated", [name], definition=expression)
    elif sequence := _NEXTVAL.fullmatch(default or ""):
        declared.add("auto_increment", [name])
        declared.sequences[name] = unescaped(sequence[1])
    else:
        declared.add_default(name, sql_type, default)
    if sql_type.startswith("DECIMAL"):
        declared.add_size("precision", name, sql_type, implicit=False)
    elif sql_type.startswith("TIME"):
        declared.add_time_precision(name, sql_type, _TIME_DIGITS.get(sql_type, 6))
    elif sql_type.startswith("ENUM"):
        declared.add_enum(name, texts_in(sql_type))
    elif sql_type in ("BOOLEAN", "JSON") or sql_type.startswith("U"):
        declared.add("check", [name], implicit=True)
