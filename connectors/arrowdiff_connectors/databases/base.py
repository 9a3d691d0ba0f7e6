"""What all database sources share: choosing the table, one session, and errors without secrets."""

import re
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from arrowdiff_connectors.databases.dialect import Dialect, SelectedColumn, Table, Target, assemble
from arrowdiff_connectors.databases.naming import find_table
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import Batches, Source
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.redact import MASK, redact

_T = TypeVar("_T")
_CANCEL_SECONDS = 1.0
_POLL_SECONDS = 0.1
_FINAL_SEMICOLON = re.compile(r";\s*+(?:--[^\n']*+\s*+)*+\Z")


class DatabaseSource(Source):
    """A table or a query. Every read sees the snapshot that the first use of the source took."""

    accepts = frozenset({"query", "table"})

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        #: The location without its `#table`.
        self.address, self._fragment = self.split_location()
        if self.options.table and isinstance(location, str | Path) and not self._fragment:
            self.name += f"#{self.options.table}"
        #: Texts to take out of a driver's errors.
        self.secrets: set[str] = set()
        #: What `close` releases.
        self.resources = ExitStack()
        self._opened: Dialect[Session] | None = None
        self._read: Batches | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    @abstractmethod
    def split_location(self) -> tuple[Any, str]:
        """The database, and the table that the location names or the empty string."""

    @abstractmethod
    def connect(self) -> Dialect[Session]: ...

    def schema(self) -> pa.Schema:
        return pa.schema([column.field for column in self._columns])

    def primary_key(self) -> list[str]:
        return list(self._primary_key)

    def estimated_rows(self) -> int | None:
        return self._target.rows if isinstance(self._target, Table) else None

    def tables(self) -> dict[str, Source]:
        if self._fragment or self.options.table or self.options.query:
            raise SourceError("it names one table or query. Name only the database.")
        found = sorted(self._catalogue(), key=lambda table: table.label)
        self.left_out = [(it.label, f"a {it.kind}") for it in found if it.kind not in ("", "table")]
        return {
            table.label: type(self)(
                self.location, replace(self.options, table=table.label), self.temp_dir
            )
            for table in found
            if table.kind == "table"
        }

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        known = self._columns
        order = [known[position].field.name for position in order_by]
        if order != self._primary_key:
            order = []
        self._end_read()
        read = self._read = self._fetch([known[position] for position in columns], order)
        with closing(read):
            while True:
                with self._holding():
                    # A generator that was closed under its reader would just end.
                    if self._read is not read:
                        raise SourceError("the read was cut short by another read of the source.")
                    batch = next(read, None)
                if batch is None:
                    return
                yield batch

    def cancel(self) -> None:
        super().cancel()
        if dialect := self._opened:
            dialect.session.cancel()

    def close(self) -> None:
        """If another thread is still inside the driver, that one closes when it comes out."""
        self._is_closed = True
        if self._lock.acquire(blocking=False):
            try:
                self._end_read()
                self._opened = None
                self.resources.close()
            finally:
                self._lock.release()

    @contextmanager
    def _holding(self) -> Iterator[None]:
        try:
            with self._lock:
                if self._is_closed:
                    raise SourceError("the source is closed, and its snapshot is gone.")
                yield
        finally:
            if self._is_closed:
                self.close()

    def _fetch(self, columns: Sequence[SelectedColumn], order: list[str]) -> Batches:
        with (
            self.using() as dialect,
            closing(dialect.fetch(self._target, columns, order * dialect.has_key_order)) as batches,
        ):
            for batch in batches:
                yield assemble(batch, columns)

    def _end_read(self) -> None:
        """A connection carries one result at a time; a second would take over the first's rows."""
        read, self._read = self._read, None
        if read is not None:
            read.close()

    @cached_property
    def _target(self) -> Target:
        names = {self._fragment, self.options.table} - {"", None}
        if len(names) + (self.options.query is not None) > 1:
            raise SourceError(
                "give only one of #table, ", Option("table"), " and ", Option("query"), "."
            )
        if self.options.query is not None:
            return _FINAL_SEMICOLON.sub("", self.options.query)
        return find_table(self._catalogue(), names.pop() if names else None)

    @cached_property
    def _primary_key(self) -> list[str]:
        table = self._target
        return [] if isinstance(table, str) else self._look_up(lambda it: it.primary_key(table))

    @cached_property
    def _columns(self) -> list[SelectedColumn]:
        target = self._target
        return self._look_up(lambda dialect: dialect.columns(target))

    def _catalogue(self) -> list[Table]:
        return self._look_up(lambda dialect: dialect.catalogue())

    def _look_up(self, ask: Callable[[Dialect[Session]], _T]) -> _T:
        """Ask on another thread: one that waits inside a driver cannot take a Ctrl-C."""
        answer: Future[_T] = Future()

        def run() -> None:
            try:
                with self._holding(), self.using() as dialect:
                    found = ask(dialect)
                answer.set_result(found)
            except BaseException as error:  # noqa: BLE001
                answer.set_exception(error)

        thread = threading.Thread(target=run, name="arrowdiff-database", daemon=True)
        try:
            thread.start()
            while not answer.done():
                wait([answer], _POLL_SECONDS)  # a signal does not end every wait
            return answer.result()
        finally:
            deadline = time.monotonic() + _CANCEL_SECONDS
            while not answer.done() and time.monotonic() < deadline:
                self.cancel()  # repeated, since one that lands between two statements is lost
                wait([answer], _POLL_SECONDS)
            if answer.done():
                thread.join()

    @contextmanager
    def using(self) -> Iterator[Dialect[Session]]:
        with driver_errors(self.secrets):
            if self._opened is None:
                with ExitStack() as on_failure:
                    on_failure.push(self.resources)
                    dialect = self.connect()
                    dialect.warnings = self.warnings
                    if not dialect.session.borrowed:
                        dialect.begin()
                    on_failure.pop_all()
                self._opened = dialect
            with self._opened.scope():
                yield self._opened


@contextmanager
def driver_errors(secrets: Collection[str] = ()) -> Iterator[None]:
    """Raise a `SourceError` in place of a driver's own error, which may quote a password."""
    try:
        yield
    except SourceError:
        raise
    except Exception as error:  # noqa: BLE001
        text = str(error) or type(error).__name__
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, MASK)
        failure = SourceError(f"the database cannot be read: {redact(text).strip()}")
        try:
            raise failure from None
        finally:
            failure.__context__ = None
