"""The user's own ADBC connection, which is never committed, rolled back or closed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from arrowdiff_connectors.databases.adbc import dialect_for
from arrowdiff_connectors.databases.base import DatabaseSource
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.session import AdbcSession, Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.frames import is_instance
from arrowdiff_connectors.options import ReadOptions

_in_use: set[int] = set()


def is_connection(value: object) -> bool:
    return is_instance(value, "adbc_driver_manager.dbapi", "Connection")


class ConnectionSource(DatabaseSource):
    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self.shared_connection = location

    def _default_name(self) -> str:
        return "ADBC connection"

    def split_location(self) -> tuple[Any, str]:
        return self.location, ""

    @contextmanager
    def using(self) -> Iterator[Dialect[Session]]:
        """A second statement on a connection takes over the rows of the first."""
        if id(self.location) in _in_use:
            raise SourceError("its connection is in use by another read. Close that one first.")
        _in_use.add(id(self.location))
        try:
            with super().using() as dialect:
                yield dialect
        finally:
            _in_use.discard(id(self.location))

    def connect(self) -> Dialect[Session]:
        return dialect_for(AdbcSession(self.location.adbc_connection, borrowed=True))
