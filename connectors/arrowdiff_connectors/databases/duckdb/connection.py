"""The user's DuckDB connection. A cursor would be another one, without its temporary tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self, cast

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.duckdb.reading import Duckdb
from arrowdiff_connectors.databases.session import AdbcSession, Session

_BATCH_ROWS = 1 << 15


class _Session(Session):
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
        return cls(cast(AdbcSession, _Session(connection)), database)
