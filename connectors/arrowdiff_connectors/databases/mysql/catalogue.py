"""What MySQL's and MariaDB's information schema says about their tables."""

import re
from collections import defaultdict
from dataclasses import dataclass

from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, candidates
from arrowdiff_connectors.databases.mysql.filters import text_literal
from arrowdiff_connectors.definitions import ColumnDefinition, TableDefinition
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.quoting import identifier

#: The character sets whose every code has its own character in Unicode.
LOSSLESS_CHARSETS = ("utf8mb4", "utf8mb3", "utf8", "latin1")
ACCESS_DENIED = (1142, 1143)
_MISSING = (1049, 1146)
_ABSENT = "arrowdiff_no_such_name"
_SYSTEM = "table_schema IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
_TABLES = f"""
    SELECT table_schema, table_name, CAST(table_schema AS BINARY) = DATABASE(),
           CASE WHEN {_SYSTEM} AND NOT table_schema <=> DATABASE() THEN ''
                WHEN table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') THEN 'table'
                ELSE lower(table_type) END,
           table_rows
    FROM information_schema.tables WHERE """


@dataclass(frozen=True)
class CatalogueColumn:
    name: str
    #: Such as `int`, `uuid`, `json`, or with its character set, `varchar latin1`.
    sql_type: str
    readable: bool


class MysqlCatalogue(Catalogue):
    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        """A server's other databases are no part of the one that the URI names."""
        [(default,)] = self.session.rows("SELECT DATABASE()")
        if name is not None:
            tests = [f"table_name = {text_literal(spelling)}" for spelling in candidates(name)]
            found = self.session.rows(_TABLES + (" OR ".join(tests) or "false"))
        elif chosen := schema or default:
            found = self.session.rows(f"{_TABLES} table_schema = {text_literal(chosen)}")
        if name is None and (not chosen or (schema and not found)):
            found = self.session.rows(f"{_TABLES} NOT {_SYSTEM}")
        return [
            CatalogueEntry(database, table, is_default == "1", kind, int(rows or 0) or None)
            for database, table, is_default, kind, rows in found
        ]

    def unlisted(self, schema: str | None) -> list[str]:
        """The server hides a table that the role has no right to, and does not say that it did.

        A role that may read the whole database is told that a made-up table is missing. Any other
        is denied it.
        """
        [(default,)] = self.session.rows("SELECT DATABASE()")
        absent = identifier(schema or default or _ABSENT, _ABSENT, mark="`")
        try:
            self.session.rows(f"SELECT 1 FROM {absent} LIMIT 0")
        except Exception as error:
            if error.args[0] in _MISSING:
                return []
            if error.args[0] not in ACCESS_DENIED:
                raise
            if self.dialect.skips_hidden_tables:
                return ["any tables that the role cannot see"]
            raise SourceError(
                "your role may not read the whole database, so it may have tables that the role "
                "cannot see. Grant it SELECT on all of them (ON name.*), or to compare only those "
                "that it sees, add ?skip_hidden_tables=true to its URI."
            ) from None
        return []

    def primary_key(self, table: CatalogueEntry) -> list[str]:
        return list(self.unique_keys(table).get("PRIMARY", ()))

    def columns(self, table: CatalogueEntry) -> list[CatalogueColumn]:
        """The columns that the user has some right to. MariaDB's JSON is text with a check."""
        found = self.session.rows(f"""
            SELECT column_name, concat_ws(' ', data_type, character_set_name), privileges
            FROM information_schema.columns WHERE {_is_table(table)} ORDER BY ordinal_position""")
        checks = []
        if self.session.is_mariadb and any(kind.startswith("longtext") for _, kind, _ in found):
            checks = self.session.rows(f"""
                SELECT check_clause FROM information_schema.check_constraints
                WHERE {_is_table(table, "constraint_schema")}""")

        def is_json(name: str) -> bool:
            """The clause is shown in the quotes of the server's mode."""
            quoted = (identifier(name, mark="`"), identifier(name))
            return any((f"json_valid({cell})",) in checks for cell in quoted)

        return [
            CatalogueColumn(name, "json" if is_json(name) else kind, "select" in rights)
            for name, kind, rights in found
        ]

    def unique_keys(self, table: CatalogueEntry) -> dict[str, tuple[str, ...]]:
        """Each unique index by its name. One on a prefix counts only if it is the primary key."""
        found = self.session.rows(f"""
            SELECT index_name, column_name, sub_part FROM information_schema.statistics
            WHERE {_is_table(table)} AND non_unique = 0 ORDER BY index_name, seq_in_index""")
        keys: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for index, column, _ in found:
            keys[index] += (column,)
        partial = {index for index, column, part in found if part or not column} - {"PRIMARY"}
        return {index: key for index, key in keys.items() if index not in partial}

    def definition(self, table: CatalogueEntry) -> TableDefinition:
        declared = self.session.rows(f"""
            SELECT column_name, column_type, is_nullable, column_default, extra, character_set_name
            FROM information_schema.columns WHERE {_is_table(table)} ORDER BY ordinal_position""")
        transactions = self.session.rows(f"""
            SELECT transactions FROM information_schema.tables
            JOIN information_schema.engines USING (engine) WHERE {_is_table(table)}""")
        keys = self.unique_keys(table)
        return TableDefinition(
            "mysql",
            (table.schema, table.name),
            tuple(self._column(*row) for row in declared),
            is_view=table.kind == "view",
            transactional=transactions != [("NO",)],
            primary_key=keys.pop("PRIMARY", ()),
            unique_keys=tuple(keys.values()),
        )

    def _column(
        self,
        name: str,
        kind: str,
        nullable: str,
        default: str | None,
        extra: str,
        charset: str | None,
    ) -> ColumnDefinition:
        has_none = default is None or (self.session.is_mariadb and default == "NULL")
        return ColumnDefinition(
            name,
            kind,
            nullable=nullable == "YES",
            has_default=not has_none or "auto_increment" in extra,
            generated=bool(re.search("(?:VIRTUAL|STORED) GENERATED", extra)),
            on_update="on update" in extra.lower(),
            charset=charset or "",
        )


def _is_table(table: CatalogueEntry, schema_column: str = "table_schema") -> str:
    schema, name = map(text_literal, (table.schema, table.name))
    return f"{schema_column} = {schema} AND table_name = {name}"
