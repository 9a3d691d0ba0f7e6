"""The user's PyMySQL connection, which is read as exactly as one of our own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.mysql.reading import SETTINGS, Mysql
from arrowdiff_connectors.databases.mysql.session import MysqlSession
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.frames import is_instance

_SETTINGS = {
    **SETTINGS,
    "character_set_client": "'utf8mb4'",
    "character_set_results": "'utf8mb4'",
    "collation_connection": "'utf8mb4_general_ci'",
}
_APPLY = "SET " + ", ".join(
    f"@arrowdiff_{name} = @@{name}, {name} = {value}" for name, value in _SETTINGS.items()
)
_RESTORE = "SET " + ", ".join(f"{name} = @arrowdiff_{name}" for name in _SETTINGS)


class MysqlOnConnection(Mysql):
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
