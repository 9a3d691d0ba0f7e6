"""What SQLite does when a table's rows change: triggers and foreign keys.

Its rowids and AUTOINCREMENT follow the rows by themselves.
"""

import re
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from arrowdiff_connectors.databases.catalogue import CatalogueEntry, parts_of, spelt_as
from arrowdiff_connectors.databases.sqlite.catalogue import SqliteCatalogue
from arrowdiff_connectors.databases.sqlite.reading import Sqlite
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.patching import Effects, Reference, Trigger
from arrowdiff_connectors.patching.effects import equal_columns, none_but
from arrowdiff_connectors.quoting import identifier, literal, unescaped

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|("(?:[^"]|"")*"|'(?:[^']|'')*'|`(?:[^`]|``)*`|\[[^\]]*\]|[\w$]+)""",
    re.DOTALL,
)
_OPERATIONS = ("insert", "update", "delete")
_REFERRING = """(SELECT m.name || group_concat(' ' || quote(k."from") || quote(k."to")) AS signature
  FROM {keys} GROUP BY m.name, k.id) WHERE 1"""
# The shell would go on after either statement failed, so each is followed by a check.
_FAIL_IF = "UPDATE arrowdiff_patch SET passed = -1e18 WHERE {};\n"


def read_effects(dialect: Sqlite, table: CatalogueEntry, definition: TableDefinition) -> Effects:
    schema, name = identifier(table.schema), literal(table.name)
    own = f"{schema}.sqlite_master WHERE type = 'trigger' AND tbl_name = {name} COLLATE NOCASE"
    found = dialect.session.rows(f"SELECT name, sql FROM {own} ORDER BY rowid")
    columns = [column.name for column in definition.columns]
    keys = (
        f"{schema}.sqlite_master m, pragma_foreign_key_list(m.name, {literal(table.schema)}) k"
        " WHERE m.type = 'table'"
    )
    refers = f'k."table" = {name} COLLATE NOCASE'
    references = tuple(
        _references(dialect, table.schema, f"{keys} AND ({refers} OR m.name = {name})")
    )
    referring = _REFERRING.format(keys=f"{keys} AND {refers}")
    known = (
        literal(text) for (text,) in dialect.session.rows(f"SELECT signature FROM {referring}")
    )
    # A trigger that is dropped and made again must be the one that was read.
    texts = [f"'{sql.encode().hex().upper()}'" for _, sql in found]
    guards = [none_but(own, "hex(CAST(sql AS BLOB))", texts)]
    if found:
        guards.append(f"(SELECT count(*) FROM {own}) = {len(found)}")
    return Effects(
        insert_sql=identifier(*definition.name),
        sql=identifier(*definition.name),
        tables=frozenset({definition.name}),
        triggers=tuple(_trigger(table, columns, name, sql) for name, sql in found),
        references=references,
        trigger_guards=tuple(guards),
        reference_guards=(none_but(referring, "signature", known),),
    )


def _trigger(table: CatalogueEntry, columns: list[str], name: str, sql: str) -> Trigger:
    """Read `CREATE TRIGGER name ... UPDATE OF a, b ON table`, in which only keywords are bare."""
    words = [word for word in _TOKEN.findall(sql) if word]
    folded = [word.lower() for word in words]
    at = next(at for at, word in enumerate(folded) if word in _OPERATIONS)
    listed = map(_unquoted, words[at + 2 : folded.index("on", at)])
    label, operations = f"trigger {name} on {table.name}", frozenset({folded[at]})
    watched = spelt_as(columns, listed)
    if not _is_one_statement(sql):
        return Trigger(label, operations, watched)
    exists = (
        f"EXISTS (SELECT 1 FROM {identifier(table.schema)}.sqlite_master"
        f" WHERE type = 'trigger' AND name = {literal(name)})"
    )
    drop = f"DROP TRIGGER {identifier(table.schema, name)};\n{_FAIL_IF.format(exists)}"
    return Trigger(label, operations, watched, drop, f"{sql};\n{_FAIL_IF.format(f'NOT {exists}')}")


def _unquoted(word: str) -> str:
    if word[0] == "'":
        return unescaped(word[1:-1])
    return word[1:-1] if word[0] == "[" else parts_of(word)[0]


def _is_one_statement(sql: str) -> bool:
    """SQLite ignores any text that an edited schema has after a trigger. A shell would run it."""
    ends = [end.end() for end in re.finditer(";", sql)]
    is_cut = any(sqlite3.complete_statement(sql[:end]) for end in ends)
    return not is_cut and sqlite3.complete_statement(f"{sql};")


def _references(dialect: Sqlite, schema: str, keys: str) -> Iterator[Reference]:
    """The catalogue spells each key's names. Only the actions are added here."""
    catalogue = SqliteCatalogue(dialect)
    found = dialect.session.rows(
        f'SELECT m.name, id, "table", on_delete, on_update, "from" FROM {keys} ORDER BY 1, 2, seq'
    )
    for (child, _, parent, on_delete, on_update), rows in groupby(found, key=lambda row: row[:-1]):
        columns = tuple(row[-1] for row in rows)
        declared = catalogue.definition(CatalogueEntry(schema, child, False, "table"))
        for key in declared.foreign_keys:
            is_same = key.columns == columns and key.parent[-1].lower() == parent.lower()
            # A key to a table that is gone has no parent's columns, and no effect.
            if is_same and len(key.parent_columns) == len(columns):
                yield Reference(
                    declared.name,
                    key.columns,
                    key.parent,
                    key.parent_columns,
                    identifier(*declared.name),
                    identifier(*key.parent),
                    equal_columns(identifier, key.columns, key.parent_columns),
                    # The patch defers every key, and with it RESTRICT.
                    on_delete.replace("RESTRICT", "NO ACTION"),
                    on_update.replace("RESTRICT", "NO ACTION"),
                    deferred=True,
                )
