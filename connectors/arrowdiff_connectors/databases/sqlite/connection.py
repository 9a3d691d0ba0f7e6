"""The user's `sqlite3` connection, which only the thread that made it may use."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from arrowdiff_connectors.databases.link import driver_errors
from arrowdiff_connectors.databases.sqlite.reading import SqliteSource
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.scratch import ScratchFolder

_STORED = "SELECT name FROM main.sqlite_master"


class CopiedSource(SqliteSource):
    """Copies the database at once, in the user's thread. Its tables share that copy."""

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        self._folder = None
        if isinstance(location, sqlite3.Connection):
            self._folder = ScratchFolder(temp_dir)
            path = Path(self._folder.name) / "copy.db"
            with driver_errors(may_quote_values=False):
                _copy(location, path)
            location = path
        super().__init__(location, options, temp_dir)

    def _default_name(self) -> str:
        return "sqlite3 connection"

    def renew_snapshot(self) -> bool:
        return False

    def close(self) -> None:
        super().close()
        if self._folder:
            self._folder.cleanup()


def _copy(connection: sqlite3.Connection, path: Path) -> None:
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        names = "SELECT name FROM temp.sqlite_master WHERE type IN ('table', 'view')"
        if cursor.execute(f"{names} AND name COLLATE NOCASE IN ({_STORED})").fetchone():
            raise SourceError("a temporary table hides a stored one. Rename or drop it.")
    if connection.in_transaction:  # a backup would wait for its end
        path.write_bytes(connection.serialize())
        return
    with closing(sqlite3.connect(path)) as copy:
        connection.backup(copy)
