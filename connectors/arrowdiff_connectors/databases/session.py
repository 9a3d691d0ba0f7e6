"""One connection to a database, and the statements that run on it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import Any, Self

import adbc_driver_manager as adbc
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.source import CANCELLED, Batches


class Session(ABC):
    def __init__(self, borrowed: bool = False) -> None:
        #: True for the user's own connection, whose transaction and settings are left as they are.
        self.borrowed = borrowed
        self._interrupt: Callable[[], None] | None = None
        self._cancelled = False
        # Cancelling a statement while it is being released would crash the process.
        self._lock = threading.Lock()

    @abstractmethod
    def result(
        self, sql: str, options: Mapping[str, str]
    ) -> AbstractContextManager[Iterable[pa.RecordBatch]]:
        """Run a statement inside `cancellable`, and give its batches."""

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Run a statement whose result is small."""
        with closing(self.stream(sql, {})) as batches:
            return [
                row
                for batch in batches
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
            ]

    def stream(self, sql: str, options: Mapping[str, str]) -> Batches:
        """Run a statement, with the driver's options for it, in constant memory."""
        with self.result(sql, options) as batches:
            try:
                for batch in batches:
                    if self._cancelled:  # not every driver can stop a statement
                        break
                    yield batch
                # A cancelled statement may end with no error and a result that is not whole.
                self.check_cancelled()
            except BaseException:
                self.cancel()  # or the next statement waits for the rest of this one's rows
                raise

    def check_cancelled(self) -> None:
        if self._cancelled:
            raise SourceError(CANCELLED)

    def cancel(self) -> None:
        """From any thread, make the running statement fail soon."""
        with self._lock:
            if self._interrupt:
                self._cancelled = True
                self._interrupt()

    @contextmanager
    def cancellable(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Surrounds a statement. `cancel` calls `interrupt`, from another thread."""
        self._interrupt, self._cancelled = interrupt, False
        try:
            yield
        finally:
            with self._lock:
                self._interrupt = None


class AdbcSession(Session):
    """It uses ADBC's low-level classes, since the DB-API layer imports pandas."""

    def __init__(self, connection: adbc.AdbcConnection, borrowed: bool = False) -> None:
        super().__init__(borrowed)
        self.connection = connection
        #: The driver's handle that holds the settings. The user's own connection does not give it.
        self.handle: adbc.AdbcDatabase | None = None
        #: False while interrupting a statement would spoil the user's transaction.
        self.may_interrupt = True

    @classmethod
    def on(cls, database: adbc.AdbcDatabase, resources: ExitStack) -> Self:
        resources.enter_context(database)
        session = cls(resources.enter_context(adbc.AdbcConnection(database)))
        session.handle = database
        return session

    def vendor(self) -> str:
        """What the driver calls its database, in lower case; empty if it does not say."""
        with suppress(adbc.Error):
            facts = self.connection.get_info([adbc.AdbcInfoCode.VENDOR_NAME.value])
            for fact in pa.RecordBatchReader.from_stream(facts).read_all().to_pylist():
                return str(fact["info_value"]).lower()
        return ""

    def execute(self, sql: str) -> int:
        """Run statements in one round trip. Some drivers count the last one's rows."""
        with self._statement(sql, {}) as statement:
            return statement.execute_update()

    def prepare(self, sql: str) -> pa.Schema:
        """The columns of a statement, without running it."""
        with self._statement(sql, {}) as statement:
            return pa.schema(statement.execute_schema())

    def describe(self, sql: str) -> pa.Schema:
        with self.result(sql, {}) as reader:
            return reader.read_all().schema

    @contextmanager
    def result(self, sql: str, options: Mapping[str, str]) -> Iterator[pa.RecordBatchReader]:
        with (
            self._statement(sql, options) as statement,
            pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader,
        ):
            yield reader

    @contextmanager
    def _statement(self, sql: str, options: Mapping[str, str]) -> Iterator[adbc.AdbcStatement]:
        def interrupt() -> None:
            with suppress(adbc.Error):
                if self.may_interrupt:
                    statement.cancel()

        with adbc.AdbcStatement(self.connection) as statement:
            statement.set_options(**options)
            statement.set_sql_query(sql)
            with self.cancellable(interrupt):
                yield statement
