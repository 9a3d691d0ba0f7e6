"""A whole database from outside the package, built on public names alone.

Underneath it is SQLite, with integers and text only, and a client that stops at the first error.
"""

import adbc_driver_sqlite
import pyarrow as pa

from arrowdiff_connectors import Database
from arrowdiff_connectors.dialects import (
    AdbcDialect,
    AdbcSession,
    Catalogue,
    CatalogueEntry,
    ColumnDefinition,
    DatabaseFileSource,
    Effects,
    Filters,
    Framing,
    Patching,
    SelectedColumn,
    TableDefinition,
    Trigger,
    identifier,
    literal,
    texts,
)

CONNECTOR = Database(
    "acme",
    f"{__name__}:AcmeSource",
    suffixes=(".acme",),
    catalogue=f"{__name__}:AcmeCatalogue",
    filters=f"{__name__}:AcmeFilters",
    patching=f"{__name__}:AcmePatching",
)


class AcmeSource(DatabaseFileSource):
    def connect(self):
        handle = adbc_driver_sqlite.connect(f"{self.existing_path().as_uri()}?mode=ro")
        return Acme(AdbcSession.on(handle, self.resources), CONNECTOR)


class Acme(AdbcDialect):
    def declared_columns(self, target):
        types = {"INT": pa.int64(), "TEXT": pa.string()}
        return [
            SelectedColumn(
                pa.field(column.name, types[column.type]),
                [self.reference(column.name)],
                lambda parts, column=column: parts[0].cast(types[column.type]),
            )
            for column in self.catalogue.definition(target).columns
        ]


class AcmeCatalogue(Catalogue):
    def tables(self, name, schema):
        found = self.session.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        return [CatalogueEntry("main", table, True, "table") for (table,) in found]

    def primary_key(self, table):
        return list(self.definition(table).primary_key)

    def definition(self, table):
        found = self.session.rows(
            f"SELECT name, type, pk FROM pragma_table_info({literal(table.name)})"
        )
        return TableDefinition(
            "acme",
            (table.schema, table.name),
            tuple(ColumnDefinition(name, kind) for name, kind, _ in found),
            primary_key=tuple(name for name, _, is_key in found if is_key),
        )


class AcmeFilters(Filters):
    kinds = frozenset({"integer", "text"})

    def literal(self, kind, text):
        return literal(text) if kind == "text" else text


class AcmeFraming(Framing):
    opening = "BEGIN;\nCREATE TEMP TABLE checks (passed NOT NULL CHECK (passed));\n"

    def checks(self, conditions, stage):
        return "".join(
            f"INSERT OR ROLLBACK INTO checks VALUES ({condition});\n" for condition in conditions
        )


class AcmePatching(Patching):
    framing = AcmeFraming()

    def effects(self, table, definition):
        found = self.session.rows(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
            f" AND tbl_name = {literal(table.name)}"
        )
        always = frozenset({"insert", "update", "delete"})
        name = identifier(*definition.name)
        triggers = tuple(Trigger(f"trigger {trigger}", always) for (trigger,) in found)
        return Effects(name, name, frozenset({definition.name}), triggers)

    def quoted(self, text):
        return texts.in_quotes(text, lambda odd: texts.concatenation(odd, "char"))

    def spell(self, values, column):
        return self.quoted(values.array) if values.family == "text" else values.text()

    def same(self, column, literals, is_key):
        return texts.join(f"{column.sql} = ", literals)
