"""What SQLite's pragmas say about its tables."""

from itertools import groupby

from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, candidates, spelt_as
from arrowdiff_connectors.definitions import ColumnDefinition, ForeignKey, TableDefinition
from arrowdiff_connectors.quoting import literal, literals

_KINDS = {"table": "table", "virtual": "table", "view": "view"}
_HIDDEN = 1


class SqliteCatalogue(Catalogue):
    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        sql = "SELECT schema, name, type FROM pragma_table_list"
        if name is not None:
            sql += f" WHERE name COLLATE NOCASE IN ({literals(candidates(name))})"
        found = self.session.rows(sql)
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

    def types(self, table: CatalogueEntry) -> dict[str, str]:
        return dict(self.session.rows(f"SELECT name, type FROM {_pragma('table_xinfo', table)}"))

    def primary_key(self, table: CatalogueEntry) -> list[str]:
        sql = f"SELECT name FROM {_pragma('table_xinfo', table)} WHERE pk > 0 ORDER BY pk"
        return [name for (name,) in self.session.rows(sql)]

    def definition(self, table: CatalogueEntry) -> TableDefinition:
        declared = self.session.rows(f"""
            SELECT name, type, "notnull", dflt_value IS NOT NULL, hidden > {_HIDDEN}
            FROM {_pragma("table_xinfo", table)} WHERE hidden <> {_HIDDEN}""")
        indexed = self.session.rows(f"""
            SELECT i.name, origin, ifnull(c.name, '')
            FROM {_pragma("index_list", table)} i,
                 pragma_index_info(i.name, {literal(table.schema)}) c
            WHERE "unique" AND NOT partial ORDER BY i.name, seqno""")
        [(strict,)] = self.session.rows(f"""
            SELECT strict FROM pragma_table_list({literal(table.name)})
            WHERE schema = {literal(table.schema)}""")
        indexes = [
            (origin, tuple(column for *_, column in rows))
            for (_, origin), rows in groupby(indexed, key=lambda row: row[:2])
        ]
        key = tuple(self.primary_key(table))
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
            self._foreign_keys(table),
            is_view=table.kind == "view",
            strict=bool(strict),
            primary_key=key,
            unique_keys=tuple(names for origin, names in indexes if origin != "pk" and all(names)),
        )

    def _foreign_keys(self, table: CatalogueEntry) -> tuple[ForeignKey, ...]:
        """A key may spell its parent in any case, and may leave out the parent's primary key."""
        found = self.session.rows(f"""
            SELECT id, "table", "from", ifnull("to", '') FROM {_pragma("foreign_key_list", table)}
            ORDER BY id DESC, seq""")
        keys = []
        for (_, name), rows in groupby(found, key=lambda row: row[:2]):
            *_, own, theirs = zip(*rows, strict=True)
            [name] = spelt_as((known.name for known in self.tables(name, None)), [name])
            parent = CatalogueEntry(table.schema, name, False, "table")
            named = spelt_as(self.types(parent), theirs) if all(theirs) else None
            parent_columns = named or tuple(self.primary_key(parent))
            keys.append(ForeignKey(own, (table.schema, name), parent_columns))
        return tuple(keys)


def _pragma(name: str, table: CatalogueEntry) -> str:
    return f"pragma_{name}({literal(table.name)}, {literal(table.schema)})"
