"""The structure of SQLite's tables. What no pragma tells is read from their CREATE statements."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from arrowdiff_connectors.databases.catalogue import CatalogueEntry, spelt_as
from arrowdiff_connectors.databases.structure import Declared, Structures
from arrowdiff_connectors.quoting import identifier, literal
from arrowdiff_connectors.structure import ConstraintKind, tokens

_HIDDEN, _STORED = 1, 3
_BRACKETED = re.compile(
    r"""('(?:''|[^'])*+'|"(?:""|[^"])*+"|`[^`]*`|--[^\n]*|/\*.*?\*/)|\[([^\]]*)\]""", re.DOTALL
)


class SqliteStructures(Structures):
    unknown_kinds = frozenset()
    not_read = (
        "ON CONFLICT clauses",
        "whether SQLite's clients turn foreign keys on or rely on a rowid to fill a key",
    )

    def read(self, table: CatalogueEntry, whole_schema: bool) -> dict[str, Declared]:
        schema, master = literal(table.schema), f"{identifier(table.schema)}.sqlite_master"
        # A virtual table cannot be described without its module.
        chosen = "m.rootpage > 0" if whole_schema else f"m.name = {literal(table.name)}"

        def by_table(columns: str, joined: str, order: str) -> dict[str, list[tuple[Any, ...]]]:
            found = defaultdict(list)
            for name, *row in self.session.rows(f"""
                    SELECT m.name, {columns} FROM {master} m, {joined}
                    AND m.type = 'table' AND {chosen} ORDER BY m.name, {order}"""):
                found[name].append(tuple(row))
            return found

        columns = by_table(
            "m.sql, c.name, c.type, c.\"notnull\", ifnull(c.dflt_value, ''), c.hidden, c.pk",
            f"pragma_table_xinfo(m.name, {schema}) c WHERE c.hidden <> {_HIDDEN}",
            "c.cid",
        )
        indexes = by_table(
            f'i.name, origin, "unique", partial, ifnull((SELECT sql FROM {master} x'
            " WHERE x.type = 'index' AND x.name = i.name), ''), ifnull(c.name, ''), c.desc, c.coll",
            f"pragma_index_list(m.name, {schema}) i, pragma_index_xinfo(i.name, {schema}) c"
            " WHERE c.key",
            "i.name, seqno",
        )
        parent = f'pragma_table_info(k."table", {schema})'
        keys = by_table(
            f"""k.id, on_delete, on_update,
                ifnull((SELECT name FROM {master} WHERE type = 'table'
                        AND name = k."table" COLLATE NOCASE), k."table"), k."from",
                coalesce((SELECT name FROM {parent} WHERE name = k."to" COLLATE NOCASE
                          OR k."to" IS NULL AND pk = k.seq + 1), k."to", '')""",
            f"pragma_foreign_key_list(m.name, {schema}) k WHERE true",
            "k.id DESC, k.seq",
        )
        triggers = by_table(
            "t.sql",
            f"{master} t WHERE t.type = 'trigger' AND t.tbl_name = m.name COLLATE NOCASE",
            "2",
        )
        tables = {}
        for name, rows in columns.items():
            declared = tables[name] = Declared()
            clauses = _clauses(_tokens(rows[0][0]))
            _add_columns(declared, rows, clauses, any(row[1] == "pk" for row in indexes[name]))
            _add_indexes(declared, indexes[name])
            _add_foreign_keys(declared, table.schema, keys[name], clauses)
            for (sql,) in triggers[name]:
                for assignments in re.findall(r"(?is)\bSET\b(.*?)(?:\bWHERE\b|;)", sql):
                    declared.add_update_trigger(assignments)
        return tables


def _add_columns(
    declared: Declared, rows: list[tuple[Any, ...]], clauses: list[list[str]], has_key_index: bool
) -> None:
    key = [name for _, name in sorted((row[-1], row[1]) for row in rows if row[-1])]
    # A primary key with no index is the rowid, which fills itself and is never NULL.
    rowid = [] if has_key_index else key
    for place, (_, name, sql_type, is_required, default, hidden, _) in enumerate(rows):
        declared.add_column(name, is_required or name in rowid)
        declared.add_default(name, sql_type, default)
        # SQLite keeps a declared size, and does not enforce it.
        kind: ConstraintKind = "length" if "CHAR" in sql_type.upper() else "precision"
        declared.add_size(kind, name, sql_type, implicit=True)
        if hidden:
            storage = "STORED" if hidden == _STORED else "VIRTUAL"
            expression = next(_after("AS", clauses[place]), "")
            declared.add("generated", [name], definition=f"{expression} {storage}")
    if rowid:
        declared.add("primary_key", rowid)
        is_asked = any(word.upper() == "AUTOINCREMENT" for clause in clauses for word in clause)
        definition = "AUTOINCREMENT" if is_asked else "rowid"
        declared.add("auto_increment", rowid, definition=definition, implicit=not is_asked)
    for clause in clauses:
        for expression in _after("CHECK", clause):
            declared.add_check(expression)


def _add_indexes(declared: Declared, rows: list[tuple[Any, ...]]) -> None:
    for (_, origin, is_unique, is_partial, sql), parts in groupby(rows, key=lambda row: row[:5]):
        *_, columns, descending, collations = zip(*parts, strict=True)
        kind: ConstraintKind = "unique" if is_unique else "index"
        words = _tokens(sql)
        is_on_expression = not all(columns)
        definition = ""
        if is_partial or is_on_expression:
            definition = _text(words[words.index("(") :])
        elif any(descending) or {collation.upper() for collation in collations} != {"BINARY"}:
            definition = ", ".join(
                f"{identifier(column)} COLLATE {collation}{' DESC' if is_descending else ''}"
                for column, is_descending, collation in zip(
                    columns, descending, collations, strict=True
                )
            )
        declared.add_index(
            "primary_key" if origin == "pk" else kind,
            list(map(_text, _clauses(words))) if is_on_expression else columns,
            definition,
            is_partial=bool(is_partial),
            is_on_expression=is_on_expression,
        )


def _add_foreign_keys(
    declared: Declared, schema: str, rows: list[tuple[Any, ...]], clauses: list[list[str]]
) -> None:
    """Add the keys in the order of the CREATE statement, which alone tells which are deferred."""
    texts = (" ".join(clause).upper().split(" REFERENCES ")[1:] for clause in clauses)
    deferred = (
        bool(re.search(r"(?<!NOT) DEFERRABLE INITIALLY DEFERRED", text))
        for of_clause in texts
        for text in of_clause
    )
    for (_, *actions, parent), parts in groupby(rows, key=lambda row: row[:4]):
        *_, own, theirs = zip(*parts, strict=True)
        events = zip(("DELETE", "UPDATE"), actions, strict=True)
        options = [f"ON {event} RESTRICT" for event, action in events if action == "RESTRICT"]
        if next(deferred, False):
            options.append("INITIALLY DEFERRED")
        own = spelt_as(declared.columns, own)
        declared.add_foreign_key(own, (schema, parent), theirs, actions, (), " ".join(options))


def _tokens(sql: str) -> list[str]:
    return tokens(_BRACKETED.sub(lambda found: found[1] or identifier(found[2]), sql))


def _clauses(words: Sequence[str]) -> list[list[str]]:
    """What the first parentheses hold, split at their commas."""
    clauses: list[list[str]] = [[]]
    depth = 0
    for word in words[words.index("(") + 1 :] if "(" in words else ():
        depth += {"(": 1, ")": -1}.get(word, 0)
        if depth < 0:
            break
        if word == "," and depth == 0:
            clauses.append([])
        else:
            clauses[-1].append(word)
    return clauses


def _after(keyword: str, words: Sequence[str]) -> Iterator[str]:
    """The expression in parentheses after each use of a keyword."""
    for place, word in enumerate(words[:-1]):
        if word.upper() == keyword and words[place + 1] == "(":
            yield _text(_clauses(words[place:])[0])


def _text(words: Sequence[str]) -> str:
    """Tokens as SQL again, with a space only where one is usual."""
    text = ""
    for before, word in zip(["(", *words], words, strict=False):
        is_call = word == "(" and before.isidentifier() and not before.isupper()
        is_one_sign = before in "<>!=|" and word in "<>=|"
        is_joined = before in "(." or word in "),." or is_call or is_one_sign
        text += word if is_joined else f" {word}"
    return text
