"""What one comparison owns while it works: a private folder, its spools, and DuckDB."""

import logging
import threading
import weakref
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import duckdb
import numpy as np
import pyarrow as pa

from arrowdiff.engine.equality.functions import FUNCTIONS
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.spool import Spool
from arrowdiff.errors import ArrowDiffError
from arrowdiff_connectors.interface import Option, ScratchFolder

Rows: TypeAlias = pa.RecordBatch | pa.RecordBatchReader

_LARGEST_TEMPORARY_BYTES = 16 << 20
_SECONDS_BETWEEN_INTERRUPTS = 0.05

_log = logging.getLogger("arrowdiff")


class Workspace:
    def __init__(self, budget: Budget, temp_dir: Path | None, hide_values: bool = False) -> None:
        _keep_freed_blocks()
        self.budget = budget
        self.hide_values = hide_values
        self._temp_dir = temp_dir
        self._folder: ScratchFolder | None = None
        self._database: duckdb.DuckDBPyConnection | None = None
        self._functions: set[str] = set()
        self._spools: weakref.WeakSet[Spool] = weakref.WeakSet()
        #: Each open cursor, and the thread that has it.
        self._busy: dict[duckdb.DuckDBPyConnection, int] = {}
        # Ctrl-C can leave a Condition locked as it is entered, but not the lock beneath it.
        self._lock = threading.RLock()
        self._query_ended = threading.Condition(self._lock)
        self._is_closed = False

    def folder(self) -> Path:
        with self._lock:
            self._refuse_if_closed()
            self._folder = self._folder or ScratchFolder(self._temp_dir)
            return Path(self._folder.name)

    def spool(self, keep_bytes: int | None = None) -> Spool:
        spool = Spool(self.folder, self.budget.spool_bytes if keep_bytes is None else keep_bytes)
        with self._lock:
            self._spools.add(spool)
        return spool

    def query(self, sql: str, **tables: Rows) -> pa.RecordBatch:
        """Run SQL over Arrow data, registered zero-copy under the keywords' names."""
        with self.relation(sql, **tables) as relation:
            reader = relation.to_arrow_reader(1 << 20)
            batches = list(reader)
        if len(batches) == 1:
            return batches[0]
        return pa.concat_batches(batches) if batches else _empty(reader.schema)

    @contextmanager
    def relation(self, sql: str, **tables: Rows) -> Iterator[duckdb.DuckDBPyRelation]:
        _log.debug("%s", sql)
        with self._cursor(sql) as cursor:
            for name, rows in tables.items():
                if isinstance(rows, pa.RecordBatch):
                    rows = pa.RecordBatchReader.from_batches(rows.schema, [rows])
                cursor.register(name, rows)
            try:
                yield cursor.sql(sql)
            except RuntimeError as error:
                # This is how DuckDB passes on Ctrl-C.
                if str(error) == "Query interrupted":
                    raise KeyboardInterrupt from None
                raise

    def warm_up(self) -> None:
        """Start DuckDB now, while there is nothing else to do but wait for the first chunks."""
        with self._cursor(""):
            pass

    def use_utc(self) -> None:
        """Set DuckDB's zone and calendar, for SQL on zoned times. They start as the machine's."""
        with self._cursor("") as cursor:
            cursor.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")

    @contextmanager
    def _cursor(self, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._lock:
            self._refuse_if_closed()
            if self._database is None:
                self._database = self.connect("duckdb", self.budget.duckdb_bytes)
            register_functions(self._database, sql, self._functions)
            cursor = self._database.cursor()
            self._busy[cursor] = threading.get_ident()
        try:
            yield cursor
        finally:
            with self._lock:
                del self._busy[cursor]
                cursor.close()
                self._query_ended.notify_all()

    def _refuse_if_closed(self) -> None:
        """Raise once closed, since a thread that was stuck in its source may wake later."""
        if self._is_closed:
            raise ArrowDiffError("this comparison is closed.")

    def connect(self, name: str, memory: int) -> duckdb.DuckDBPyConnection:
        """Start a DuckDB that can open no file, and spills into the folder of this name."""
        # The engine runs its own threads, and each runs its own queries.
        database = duckdb.connect(
            config={
                "threads": 1,
                "async_threads": 0,
                "memory_limit": f"{memory}B",
                "temp_directory": str(self.folder() / name),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "arrow_large_buffer_size": True,
                "max_expression_depth": 10_000,
            }
        )
        database.execute("SET enable_external_access = false").fetchall()
        return database

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            try:
                self._end_queries()
                for spool in list(self._spools):
                    spool.close()
                if self._database is not None:
                    self._database.close()
            finally:
                if self._folder is not None:
                    self._folder.cleanup()
                self._database = self._folder = None

    def _end_queries(self) -> None:
        """Interrupt other threads' queries and wait, since DuckDB cannot be closed under one."""
        while others := [
            cursor for cursor, by in self._busy.items() if by != threading.get_ident()
        ]:
            for cursor in others:
                cursor.interrupt()
            self._query_ended.wait(_SECONDS_BETWEEN_INTERRUPTS)


def _keep_freed_blocks() -> None:
    """Free one large block, after which glibc keeps smaller ones that are freed.

    Without this, every numpy temporary is faulted in anew, which costs a fifth of a diff's time.
    """
    np.empty(_LARGEST_TEMPORARY_BYTES, np.uint8)


def register_functions(connection: duckdb.DuckDBPyConnection, sql: str, done: set[str]) -> None:
    """Give the connection those of equality's functions that the SQL calls."""
    for name, function in FUNCTIONS.items():
        if name not in done and name in sql:
            connection.create_function(
                name,
                function.call,
                [duckdb.sqltype(parameter) for parameter in function.parameters],
                duckdb.sqltype(function.returns),
                type="arrow" if function.takes_arrays else "native",  # type: ignore[call-overload]
            )
            done.add(name)


def as_reader(batches: Iterable[pa.RecordBatch]) -> pa.RecordBatchReader:
    """A reader over batches of one schema, of which there is at least one."""
    rest = iter(batches)
    first = next(rest)

    def all_of_them() -> Generator[pa.RecordBatch, None, None]:
        yield first
        yield from rest

    return pa.RecordBatchReader.from_batches(first.schema, all_of_them())


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Word what can go wrong in the engine itself. Sources word their own failures."""
    try:
        yield
    except MemoryError as error:
        raise ArrowDiffError(
            "the system gave the comparison no more memory. Lower ",
            Option("memory_limit"),
            " and ",
            Option("threads"),
            ", or free some memory.",
        ) from error
    except duckdb.OutOfMemoryException as error:
        raise ArrowDiffError(
            "a query ran out of memory or of temporary disk. If the machine has memory to spare, "
            "raise ",
            Option("memory_limit"),
            "; else point ",
            Option("temp_dir"),
            " at a larger disk.",
        ) from error
    except (duckdb.IOException, OSError) as error:
        raise ArrowDiffError(
            f"cannot use the temporary folder: {error}. Free some space, or set ",
            Option("temp_dir"),
            ".",
        ) from error
    except (duckdb.Error, pa.ArrowException) as error:
        if "UTF8" in str(error):
            raise ArrowDiffError(
                "a text column holds bytes that are not UTF-8. Read it as binary, or use ",
                Option("ignore"),
                ".",
            ) from error
        raise ArrowDiffError(f"the comparison failed: {error}") from error


def _empty(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)
