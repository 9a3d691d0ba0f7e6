"""What SQLite's pragmas say about its tables."""

from itertools import groupby

from arrowdiff_connectors.databases.dialect import literal, literals
from arrowdiff_connectors.databases.naming import candidates, spelt_as
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.databases.targets import CatalogueEntry
from arrowdiff_connectors.definitions import ColumnDefinition, ForeignKey, TableDefinition

_KINDS = {"table": "table", "virtual": "table", "view": "view"}
_HIDDEN = 1


def tables(session: Session, name: str | None) -> list[CatalogueEntry]:
    sql = "SELECT schema, name, type FROM pragma_table_list"
    if name is not None:
        sql += f" WHERE name COLLATE NOCASE IN ({literals(candidates(name))})"
    found = session.rows(sql)
    temporary = {name for schema, name, _ in found if schema == "temp"}
    return [
        CatalogueEntry(
            schema,
            name,
            in_default_schema=schema == ("temp" if name in temporary else "main"),
            kind="" if name.startswith("sqlite_") else _KINDS.get(kind, ""),
        )
        for schema, name, kind in found
    ]


def types(session: Session, table: CatalogueEntry) -> dict[str, str]:
    return dict(session.rows(f"SELECT name, type FROM {_pragma('table_xinfo', table)}"))


def primary_key(session: Session, table: CatalogueEntry) -> tuple[str, ...]:
    sql = f"SELECT name FROM {_pragma('table_xinfo', table)} WHERE pk > 0 ORDER BY pk"
    return tuple(name for (name,) in session.rows(sql))


def definition(session: Session, table: CatalogueEntry) -> TableDefinition:
    declared = session.rows(f"""
        SELECT name, type, "notnull", dflt_value IS NOT NULL, hidden > {_HIDDEN}
        FROM {_pragma("table_xinfo", table)} WHERE hidden <> {_HIDDEN}""")
    indexed = session.rows(f"""
        SELECT i.name, origin, ifnull(c.name, '')
        FROM {_pragma("index_list", table)} i, pragma_index_info(i.name, {literal(table.schema)}) c
        WHERE "unique" AND NOT partial ORDER BY i.name, seqno""")
    [(strict,)] = session.rows(f"""
        SELECT strict FROM pragma_table_list({literal(table.name)})
        WHERE schema = {literal(table.schema)}""")
    indexes = [
        (origin, tuple(column for *_, column in rows))
        for (_, origin), rows in groupby(indexed, key=lambda row: row[:2])
    ]
    key = primary_key(session, table)
    # A primary key with no index is the rowid, which is never NULL. Any other may be.
    rowid = () if any(origin == "pk" for origin, _ in indexes) else key
    return TableDefinition(
        "sqlite",
        (table.schema, table.name),
        tuple(
            ColumnDefinition(
                name,
                kind,
                nullable=not required and name not in rowid,
                has_default=bool(filled) or name in rowid,
                generated=bool(generated),
            )
            for name, kind, required, filled, generated in declared
        ),
        _foreign_keys(session, table),
        is_view=table.kind == "view",
        strict=bool(strict),
        primary_key=key,
        unique_keys=tuple(names for origin, names in indexes if origin != "pk" and all(names)),
    )


def _foreign_keys(session: Session, table: CatalogueEntry) -> tuple[ForeignKey, ...]:
    """A key may spell its parent in any case, and may leave out the parent's primary key."""
    found = session.rows(f"""
        SELECT id, "table", "from", ifnull("to", '') FROM {_pragma("foreign_key_list", table)}
        ORDER BY id DESC, seq""")
    keys = []
    for (_, name), rows in groupby(found, key=lambda row: row[:2]):
        *_, own, theirs = zip(*rows, strict=True)
        [name] = spelt_as((it.name for it in tables(session, name)), [name])
        parent = CatalogueEntry(table.schema, name, False, "table")
        named = spelt_as(types(session, parent), theirs) if all(theirs) else None
        keys.append(ForeignKey(own, (table.schema, name), named or primary_key(session, parent)))
    return tuple(keys)


def _pragma(name: str, table: CatalogueEntry) -> str:
    return f"pragma_{name}({literal(table.name)}, {literal(table.schema)})"
