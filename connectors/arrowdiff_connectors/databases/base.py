"""What all database sources share: choosing the table, one session, and errors without secrets."""

import difflib
import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from arrowdiff_connectors.databases.dialect import Column, Dialect, Table, Target, assemble
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.redact import MASK, redact
from arrowdiff_connectors.source import Batches, Source

_T = TypeVar("_T")
_CANCEL_SECONDS = 1.0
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
        self._lookup: threading.Thread | None = None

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
        return self._estimated_rows

    def tables(self) -> dict[str, Source]:
        if self._fragment or self.options.table or self.options.query:
            raise SourceError("it names one table or query. Name only the database.")
        return {
            table.label: type(self)(
                self.address, replace(self.options, table=table.label), self.temp_dir
            )
            for table in sorted(self._catalogue, key=lambda table: table.label)
            if table.listed
        }

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        order = [self._columns[position].field.name for position in order_by]
        if order != self._primary_key:
            order = []
        self._end_read()
        read = self._read = self._fetch([self._columns[position] for position in columns], order)
        yield from read
        if self._read is not read:  # a generator that was closed under its reader just ends
            raise SourceError("the read was cut short: the source was closed or read anew.")
        self._read = None

    def cancel(self) -> None:
        if dialect := self._opened:
            dialect.session.cancel()

    def close(self) -> None:
        if self._lookup is not None and self._lookup.is_alive():
            return  # a driver that cannot be cancelled still uses the connection
        self._end_read()
        self._opened = None
        self.resources.close()

    def _fetch(self, columns: Sequence[Column], order: Sequence[str]) -> Batches:
        with (
            self._using() as dialect,
            closing(dialect.fetch(self._target, columns, order)) as batches,
        ):
            for batch in batches:
                yield assemble(batch, columns)

    def _end_read(self) -> None:
        """A connection carries one result at a time; a second would take over the first's rows."""
        read, self._read = self._read, None
        if read is not None:
            read.close()

    @cached_property
    def _catalogue(self) -> list[Table]:
        return self._look_up(lambda dialect: dialect.catalogue())

    @cached_property
    def _target(self) -> Target:
        names = {self._fragment, self.options.table} - {"", None}
        if len(names) + (self.options.query is not None) > 1:
            raise SourceError("give only one of #table, the table option and the query option.")
        if self.options.query is not None:
            return _FINAL_SEMICOLON.sub("", self.options.query)
        return _find_table(self._catalogue, names.pop() if names else None)

    @cached_property
    def _columns(self) -> list[Column]:
        target = self._target
        # These are looked up now, since the connection is busy once a read has begun.
        _ = self._primary_key, self._estimated_rows
        return self._look_up(lambda dialect: dialect.columns(target))

    @cached_property
    def _primary_key(self) -> list[str]:
        table = self._target
        return [] if isinstance(table, str) else self._look_up(lambda d: d.primary_key(table))

    @cached_property
    def _estimated_rows(self) -> int | None:
        table = self._target
        return None if isinstance(table, str) else self._look_up(lambda d: d.estimated_rows(table))

    def _look_up(self, ask: Callable[[Dialect[Session]], _T]) -> _T:
        """Ask on another thread: one that waits inside a driver cannot take a Ctrl-C."""
        answer: Future[_T] = Future()

        def run() -> None:
            try:
                with self._using() as dialect:
                    found = ask(dialect)
                answer.set_result(found)
            except BaseException as error:  # noqa: BLE001
                answer.set_exception(error)

        thread = threading.Thread(target=run, name="arrowdiff-database", daemon=True)
        self._lookup = thread
        try:
            thread.start()
            return answer.result()
        finally:
            if not answer.done():
                self.cancel()
            thread.join(_CANCEL_SECONDS)
            if answer.done():
                self._lookup = None

    @contextmanager
    def _using(self) -> Iterator[Dialect[Session]]:
        with driver_errors(self.secrets):
            if self._opened is None:
                with ExitStack() as on_failure:
                    on_failure.push(self.resources)
                    dialect = self.connect()
                    self.resources.callback(dialect.session.close)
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


def _find_table(tables: Sequence[Table], name: str | None) -> Table:
    listed = [table for table in tables if table.listed]
    if name is None:
        if len(listed) == 1:
            return listed[0]
        problem = f"it has {len(listed)} tables. Name one after a #, or give a query."
        near = sorted(table.label for table in listed)
    else:
        unquoted = re.sub(r'"((?:[^"]|"")*+)"', lambda part: part[1].replace('""', '"'), name)
        for fold, wanted in ((str, name), (str, unquoted), (str.casefold, name.casefold())):
            found = [table for table in tables if fold(table.label) == wanted] or [
                table for table in tables if fold(f"{table.schema}.{table.name}") == wanted
            ]
            if len(found) == 1:
                return found[0]
            if found:
                raise SourceError(f"several tables are called {name!r}. Read one with a query.")
        problem = f"it has no table {name!r}."
        near = difflib.get_close_matches(name, [table.label for table in listed], 11, cutoff=0)
    shown = ", ".join(near[:10]) + ", ..." * (len(near) > 10)
    raise SourceError(f"{problem} Its tables: {shown}." if near else problem)
