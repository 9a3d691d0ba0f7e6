"""MySQL and MariaDB, through PyMySQL: no ADBC driver for them installs with pip."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.addresses import ServerSource
from arrowdiff_connectors.databases.catalogue import CatalogueEntry, Target
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.databases.mysql import DATABASE
from arrowdiff_connectors.databases.mysql.catalogue import ACCESS_DENIED, MysqlCatalogue
from arrowdiff_connectors.databases.mysql.session import MysqlSession
from arrowdiff_connectors.databases.mysql.settings import settings_for
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.frames import is_instance

# The session's variables that bear on what is read, as SQL.
_SETTINGS = {
    "time_zone": "'+00:00'",
    "sql_select_limit": "18446744073709551615",
    "sql_mode": """REPLACE(REPLACE(REPLACE(@@sql_mode, 'PAD_CHAR_TO_FULL_LENGTH', ''),
                           'ALLOW_INVALID_DATES', ''), 'EMPTY_STRING_IS_NULL', '')""",
    # The server gives up on a client that pauses, as one side does while the other is read.
    "net_write_timeout": "86400",
    "wait_timeout": "86400",
}
_BEGIN = (
    f"""SET {", ".join(f"{name} = {value}" for name, value in _SETTINGS.items())}
        /*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */""",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT",
)
# The user's connection may have another character set, and gets its own settings back.
_BORROWED = {
    **_SETTINGS,
    "character_set_client": "'utf8mb4'",
    "character_set_results": "'utf8mb4'",
    "collation_connection": "'utf8mb4_general_ci'",
}
_APPLY = "SET " + ", ".join(
    f"@arrowdiff_{name} = @@{name}, {name} = {value}" for name, value in _BORROWED.items()
)
_RESTORE = "SET " + ", ".join(f"{name} = @arrowdiff_{name}" for name in _BORROWED)
# A read-only transaction does not stop these from writing a file on the server.
_WRITES_FILE = re.compile(r"(?:out|dump)file\b", re.IGNORECASE)
# Stands for the columns that the server does not show, so that they must be left out by choice.
_HIDDEN = "(hidden)"
_HIDDEN_COLUMNS = ("*", "any column that is hidden from a user with rights to only some")


class MysqlSource(ServerSource):
    def connect(self) -> "Mysql":
        settings = settings_for(self.uri())
        skips_hidden_tables = settings.pop("skip_hidden_tables", False)
        self.secrets.add(settings["password"])
        # PyMySQL would encode it as Latin-1.
        settings["password"] = settings["password"].encode()
        dialect = Mysql(MysqlSession.connect(settings, self.resources), DATABASE)
        dialect.skips_hidden_tables = skips_hidden_tables
        return dialect


class Mysql(Dialect[MysqlSession]):
    mark = "`"
    #: Whether the user is content with the tables that the role sees.
    skips_hidden_tables = False

    def begin(self) -> None:
        for statement in _BEGIN:
            self.session.rows(statement)

    def end(self) -> bool:
        self.session.rows("ROLLBACK")
        return True

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        if isinstance(target, CatalogueEntry):
            return self._table_columns(target)
        if _WRITES_FILE.search(target):
            raise SourceError("the query may not write, so it cannot mention OUTFILE or DUMPFILE.")
        return self._query_columns(target)

    def _query_columns(self, query: str) -> list[SelectedColumn]:
        """Ask for each text's character set, since a field packet gives only the connection's."""
        from arrowdiff_connectors.databases.mysql.types import exact_column, is_text

        fields = self._describe(query, ["*"])
        cells = {field.name: self.reference(field.name) for field in fields}
        sql_types = {}
        if texts := [field.name for field in fields if is_text(field)]:
            charsets = ", ".join(f"CHARSET({cells[name]})" for name in texts)
            no_rows = f"(SELECT * FROM {self.rows_of(query)} LIMIT 0) t"
            [found] = self.session.rows(
                f"SELECT {charsets} FROM (SELECT 1) one LEFT JOIN {no_rows} ON true"
            )
            sql_types = {
                name: f"query {charset}" for name, charset in zip(texts, found, strict=True)
            }
        return [
            exact_column(field, cells[field.name], sql_types.get(field.name, ""))
            for field in fields
        ]

    def _table_columns(self, table: CatalogueEntry) -> list[SelectedColumn]:
        """Select the columns by name: a star skips INVISIBLE ones, and needs a right to all."""
        from arrowdiff_connectors.databases.mysql.types import exact_column  # it needs the extra

        known = MysqlCatalogue(self).columns(table)
        try:
            fields, denied = self._describe(table, ["*"]), False
        except Exception as error:
            if error.args[0] not in ACCESS_DENIED or not any(column.readable for column in known):
                raise
            fields, denied = [], True
            self.left_out.append(_HIDDEN_COLUMNS)
        if len(fields) < len(known):
            cells = [
                self.reference(column.name) for column in known if column.readable or not denied
            ]
            fields = self._describe(table, cells)
        described = {field.name: field for field in fields}
        facts = {column.name: column for column in known}
        columns = []
        for name in {**facts, **described}:
            if name not in described:
                columns.append(SelectedColumn(pa.field(name, pa.null()), [], readable=False))
                continue
            sql_type = facts[name].sql_type if name in facts else ""
            columns.append(exact_column(described[name], self.reference(name), sql_type))
        if denied:
            columns.append(SelectedColumn(pa.field(_HIDDEN, pa.null()), [], readable=False))
        return columns

    def _describe(self, target: Target, cells: list[str]) -> list[Any]:
        rows = self.rows_of(target)
        return self.session.describe(f"SELECT {', '.join(cells)} FROM {rows} LIMIT 0")


class MysqlOnConnection(Mysql):
    """The user's PyMySQL connection, which is read as exactly as one of our own."""

    @classmethod
    def through(cls, connection: Any, database: Database, borrowed: bool) -> Self:
        if not is_instance(connection, "pymysql.connections", "Connection"):
            raise SourceError(
                "this driver rounds some values and loses others. Give a mysql:// URI, a "
                "SQLAlchemy engine or a PyMySQL connection."
            )
        return cls(MysqlSession(connection), database)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Our settings, for one use of the user's connection."""
        connection = self.session.connection
        theirs = connection.decoders, connection.use_unicode, connection.encoding
        self.session.rows(_APPLY)
        connection.decoders, connection.use_unicode, connection.encoding = {}, False, "utf8"
        try:
            yield
        finally:
            connection.decoders, connection.use_unicode, connection.encoding = theirs
            with suppress(Exception):  # the connection may be lost
                self.session.rows(_RESTORE)


class MysqlThroughAdbc(AdbcDialect):
    mark = "`"
