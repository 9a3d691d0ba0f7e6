"""Sources that the user has opened: a connection, or a SQLAlchemy engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from arrowdiff_connectors.databases import alchemy, drivers
from arrowdiff_connectors.databases.base import DatabaseSource
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.frames import is_instance
from arrowdiff_connectors.options import ReadOptions

_in_use: set[int] = set()


class ConnectionSource(DatabaseSource):
    """The user's own connection, which is never committed, rolled back or closed."""

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self.shared_connection = location

    def _default_name(self) -> str:
        package = type(self.location).__module__.partition(".")[0].lstrip("_")
        return f"{'ADBC' if hasattr(self.location, 'adbc_connection') else package} connection"

    def split_location(self) -> tuple[Any, str]:
        return self.location, ""

    @contextmanager
    def using(self) -> Iterator[Dialect[Session]]:
        """Refuse a second use at once, whose statement would take over the first one's rows."""
        if id(self.location) in _in_use:
            raise SourceError("its connection is in use by another read. Close that one first.")
        _in_use.add(id(self.location))
        try:
            with super().using() as dialect:
                yield dialect
        finally:
            _in_use.discard(id(self.location))

    def connect(self) -> Dialect[Session]:
        if is_instance(self.location, "sqlalchemy", "Connection"):
            return alchemy.dialect_on(self.location, borrowed=True)
        return drivers.dbapi_dialect(self.location, borrowed=True)


class EngineSource(DatabaseSource):
    """A SQLAlchemy engine, which lends one connection from its pool."""

    def _default_name(self) -> str:
        return self.location.url.render_as_string(hide_password=True)

    def split_location(self) -> tuple[Any, str]:
        return self.location, ""

    def connect(self) -> Dialect[Session]:
        return alchemy.connect_to_engine(self.location, self)
