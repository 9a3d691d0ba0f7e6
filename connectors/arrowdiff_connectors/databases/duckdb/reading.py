"""A DuckDB file, through the ADBC driver inside the duckdb package, or the user's connection."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, Self, cast

import adbc_driver_duckdb
import adbc_driver_manager as adbc
import duckdb
import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.addresses import DatabaseFileSource
from arrowdiff_connectors.databases.catalogue import CatalogueEntry, Target
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.duckdb import DATABASE
from arrowdiff_connectors.databases.duckdb.types import exact_columns
from arrowdiff_connectors.databases.session import AdbcSession, Session
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.quoting import literal
from arrowdiff_connectors.support.scratch import ScratchFolder

OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
# DuckDB keeps every block that it has read, up to this limit.
_MEMORY_LIMIT = "512MB"
_BATCH_ROWS = 1 << 15
_TAKEN_NAMES = ("", "main", "memory", "system", "temp")


class DuckdbSource(DatabaseFileSource):
    def connect(self) -> "Duckdb":
        """The file is attached to an empty database, whose settings no other user of it shares."""
        path = self.existing_path()
        database = adbc.AdbcDatabase(
            driver=adbc_driver_duckdb.driver_path(),
            entrypoint="duckdb_adbc_init",
            temp_directory=self.resources.enter_context(ScratchFolder(self.temp_dir)),
            memory_limit=_MEMORY_LIMIT,
            **OFFLINE,
        )
        dialect = Duckdb(AdbcSession.on(database, self.resources), DATABASE)
        name = path.name.lstrip(".").partition(".")[0]  # as a view in the file may call it
        alias = dialect.quote(f"{name}_db" if name.lower() in _TAKEN_NAMES else name)
        dialect.session.execute(f"ATTACH {literal(str(path))} AS {alias} (READ_ONLY, TYPE duckdb)")
        dialect.session.execute(f"USE {alias}.main")
        return dialect


class Duckdb(Dialect[AdbcSession]):
    has_key_order = False

    def begin(self) -> None:
        for name, value in {**OFFLINE, "enable_progress_bar": "false", "TimeZone": "UTC"}.items():
            self.session.execute(f"SET {name} = '{value}'")
        self.session.execute("BEGIN TRANSACTION READ ONLY")

    def scope(self) -> AbstractContextManager[None]:
        return nullcontext() if self.session.borrowed else self._recovering()

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        rows = self.rows_of(target)
        if isinstance(target, str):
            # The driver would run each statement of a query that closes the bracket around it.
            with duckdb.connect(config=dict(OFFLINE)) as parser:
                if len(parser.extract_statements(f"FROM {rows}")) != 1:
                    raise SourceError("the query must be a single SELECT.")
        names, types, *_ = zip(*self.session.rows(f"DESCRIBE FROM {rows}"), strict=True)
        return exact_columns(
            names,
            types,
            lambda cells: self.session.describe(f"SELECT {cells} FROM {rows} LIMIT 0"),
            list(map(self.reference, names)) if isinstance(target, CatalogueEntry) else None,
        )

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """Begin again after a failed statement. The file is locked, so the rows stay the same."""
        try:
            yield
        except BaseException:
            with suppress(adbc.Error):
                self.session.execute("ROLLBACK")
                self.begin()
            raise


class _BorrowedSession(Session):
    """It uses no cursor, which would be another connection, without the temporary tables."""

    def __init__(self, connection: Any) -> None:
        super().__init__(borrowed=True)
        self._connection = connection

    def describe(self, sql: str) -> pa.Schema:
        with self.result(sql, {}) as reader:
            return reader.read_all().schema

    @contextmanager
    def result(self, sql: str, options: Mapping[str, str]) -> Iterator[pa.RecordBatchReader]:
        # An interrupt would abort the user's transaction, so a read stops between batches.
        with (
            self.cancellable(lambda: None),
            self._connection.sql(sql).to_arrow_reader(_BATCH_ROWS) as reader,
        ):
            yield reader


class DuckdbOnConnection(Duckdb):
    @classmethod
    def through(cls, connection: Any, database: Database, borrowed: bool) -> Self:
        return cls(cast(AdbcSession, _BorrowedSession(connection)), database)
