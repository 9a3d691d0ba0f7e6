"""A PyMySQL connection that streams values as the bytes that the server sent."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self

import pyarrow as pa

from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.errors import import_extra
from arrowdiff_connectors.source import Batches

_BATCH_BYTES = 2 << 20
_FIRST_BATCH_ROWS = 16
_CANCEL_TIMEOUTS = {"connect_timeout": 2, "read_timeout": 2}


class MysqlSession(Session):
    def __init__(self, connection: Any, settings: Mapping[str, Any] | None = None) -> None:
        """`settings` make another connection. The user's own connection comes without them."""
        super().__init__(borrowed=settings is None)
        self._driver = import_extra("pymysql", "mysql")
        self.connection, self._settings = connection, settings
        self.is_mariadb = "MariaDB" in connection.get_server_info()

    @classmethod
    def connect(cls, settings: Mapping[str, Any], resources: ExitStack) -> Self:
        driver = import_extra("pymysql", "mysql")
        # With no decoders, no value passes through a Python type that could round it.
        raw = {"use_unicode": False, "conv": driver.converters.encoders}
        settings = {**settings, **raw, "charset": "utf8mb4"}
        # The driver's connect_timeout does not cover the wait for the server's greeting.
        connection = driver.connect(**settings, read_timeout=settings["connect_timeout"])
        connection._read_timeout = None
        return cls(resources.enter_context(connection), settings)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Every value comes as text."""
        return [
            tuple(None if value is None else value.decode() for value in row)
            for row in super().rows(sql)
        ]

    def describe(self, sql: str) -> list[Any]:
        """The protocol's own field packets: `description` omits sign and character set."""
        with self.cancellable(self._kill), self.connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor._result.fields

    @contextmanager
    def result(self, sql: str, options: Mapping[str, str]) -> Iterator[Batches]:
        cursor = self.connection.cursor(self._driver.cursors.SSCursor)
        with self.cancellable(self._kill):
            try:
                cursor.execute(sql)
                yield _batches(cursor)
            finally:
                if not self.connection.open and cursor._result is not None:
                    cursor._result.unbuffered_active = False  # or it reads from the lost socket
                with suppress(self._driver.Error):
                    cursor.close()

    def _kill(self) -> None:
        if self._settings is None:
            return
        with (
            suppress(self._driver.Error),
            self._driver.connect(**{**self._settings, **_CANCEL_TIMEOUTS}) as other,
        ):
            if self.connection.open:
                other.query(f"KILL QUERY {self.connection.thread_id()}")


def _batches(cursor: Any) -> Batches:
    size = _FIRST_BATCH_ROWS
    while rows := cursor.fetchmany(size):
        arrays = [pa.array(values, pa.binary()) for values in zip(*rows, strict=True)]
        batch = pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))
        size = max(1, min(8 * size, _BATCH_BYTES * len(rows) // batch.nbytes))
        yield batch
