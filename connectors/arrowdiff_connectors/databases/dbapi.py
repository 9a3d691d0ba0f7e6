"""Any DB-API driver: through its Arrow interface if it has one, and else by its Python values."""

import re
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from operator import length_hint
from typing import Any, ClassVar, NamedTuple, Self

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, Target, as_written
from arrowdiff_connectors.databases.columns import (
    SelectedColumn,
    cast_column,
    decimal_type,
    refused_column,
)
from arrowdiff_connectors.databases.dialect import Fetch
from arrowdiff_connectors.databases.generic import DriverDialect
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.databases.values import (
    KIND_OF_CLASS,
    TYPES,
    array_of,
    column_of,
    kinds_in,
)
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import holds
from arrowdiff_connectors.source import Batches

_BATCH_BYTES = 2 << 20
_FIRST_BATCH_ROWS = 64
_MOST_BATCH_ROWS = 1 << 14
ARROW_BATCH_ROWS = 1 << 13
_EXACT_NUMBER = re.compile("decimal|numeric|number|money", re.IGNORECASE)
_TIME_DIGITS = re.compile(r"time\w*\((\d+)", re.IGNORECASE)
# A driver that declares one of these gives no other kind.
_SURE_KINDS = ("boolean", "integer", "float", "number", "date")


class Description(NamedTuple):
    """What a cursor says of a column. Drivers leave out all but the name as they please."""

    name: str
    type_code: Any
    precision: int | None
    scale: int | None


class DbapiSession(Session):
    def __init__(self, connection: Any, borrowed: bool) -> None:
        super().__init__(borrowed)
        self.connection = connection
        #: The types of the lists, maps and structs in the next result, by their positions.
        self.nested_types: dict[int, pa.DataType] = {}

    def streaming_cursor(self) -> Any:
        """A cursor that does not hold the whole result in memory."""
        return self.connection.cursor()

    def execute(self, sql: str) -> None:
        with self._executed(self.connection.cursor(), sql):
            pass

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self._executed(self.connection.cursor(), sql) as cursor:
            return [tuple(row) for row in cursor.fetchall()]

    def describe(self, sql: str) -> tuple[list[Description], pa.Schema | None]:
        """The columns of a statement with no rows, and their Arrow types if the driver has any."""
        with self._executed(self.connection.cursor(), sql) as cursor:
            # Some drivers describe a result only after a fetch, and some only before its end.
            if cursor.description is None:
                cursor.fetchall()
            described = [
                Description(facts[0], facts[1], facts[4], facts[5]) for facts in cursor.description
            ]
            reader = _arrow_reader(cursor)
            return described, reader.schema if reader else None

    def value_batches(self, sql: str) -> Generator[list[Sequence[Any]], None, None]:
        """The Python values of each column, for a few rows at a time."""
        with self._executed(self.streaming_cursor(), sql) as cursor:
            for columns in _value_batches(cursor):
                self.check_cancelled()
                yield columns

    @contextmanager
    def result(self, sql: str, options: Mapping[str, str]) -> Iterator[Iterable[pa.RecordBatch]]:
        with self._executed(self.streaming_cursor(), sql) as cursor:
            yield _arrow_reader(cursor) or map(self._batch, _value_batches(cursor))

    def _batch(self, columns: Sequence[Sequence[Any]]) -> pa.RecordBatch:
        arrays = [
            pa.array(values, self.nested_types[at]) if at in self.nested_types else array_of(values)
            for at, values in enumerate(columns)
        ]
        return pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))

    @contextmanager
    def _executed(self, cursor: Any, sql: str) -> Iterator[Any]:
        def interrupt() -> None:
            with suppress(Exception):  # the standard has no way to cancel
                cursor.cancel()

        try:
            with self.cancellable(interrupt):
                cursor.execute(sql)
                yield cursor
        finally:
            with suppress(Exception):  # the connection may be lost
                cursor.close()


def _arrow_reader(cursor: Any) -> Any:
    """The rest of the result as Arrow, by any of the names that drivers give that, or None."""
    if hasattr(cursor, "arrow_reader"):
        return cursor.arrow_reader(ARROW_BATCH_ROWS)
    if hasattr(cursor, "fetch_record_batch"):
        return cursor.fetch_record_batch()
    if hasattr(cursor, "fetchmany_arrow"):
        first = cursor.fetchmany_arrow(ARROW_BATCH_ROWS)
        return pa.RecordBatchReader.from_batches(first.schema, _arrow_batches(first, cursor))
    return None


def _arrow_batches(table: pa.Table, cursor: Any) -> Batches:
    while table.num_rows:
        yield from table.to_batches()
        table = cursor.fetchmany_arrow(ARROW_BATCH_ROWS)


def _value_batches(cursor: Any) -> Iterator[list[Sequence[Any]]]:
    size = _FIRST_BATCH_ROWS
    while rows := cursor.fetchmany(size):
        # The user's connection may be set to give each row as a dict.
        rows = [tuple(row.values()) for row in rows] if isinstance(rows[0], Mapping) else rows
        columns = [_with_large_objects_read(values) for values in zip(*rows, strict=True)]
        row_bytes = sum(map(_bytes_in, columns)) / len(rows)
        size = max(1, min(8 * size, _MOST_BATCH_ROWS, int(_BATCH_BYTES / row_bytes)))
        yield columns


def _with_large_objects_read(values: Sequence[Any]) -> Sequence[Any]:
    if not any(hasattr(value_class, "read") for value_class in set(map(type, values))):
        return values
    return [value.read() if hasattr(value, "read") else value for value in values]


def _bytes_in(values: Sequence[Any]) -> int:
    return 32 * len(values) + sum(map(length_hint, values))


class _ByName(Catalogue):
    """The database resolves a name as the user wrote it, since only it knows how it folds case."""

    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        if name is None:
            raise SourceError(
                "a DB-API connection cannot list its tables. Name one, give a query, or give a "
                "SQLAlchemy engine."
            )
        return [CatalogueEntry(schema or "", name, True, "", primary_key=())]


class DbapiDialect(DriverDialect[DbapiSession]):
    default_catalogue: ClassVar[type[Catalogue]] = _ByName
    session_class: ClassVar[type[DbapiSession]] = DbapiSession
    #: False where the other schemas are other people's databases, which a listing leaves out.
    lists_every_schema: ClassVar[bool] = True

    @classmethod
    def through(cls, connection: Any, database: Database, borrowed: bool) -> Self:
        return cls(cls.session_class(connection, borrowed), database)

    def begin(self) -> None:
        """The driver begins a transaction by itself. It is never committed."""

    def relation(self, target: Target) -> str:
        if isinstance(target, CatalogueEntry) and isinstance(self.catalogue, _ByName):
            return as_written(".".join(filter(None, (target.schema, target.name))), self.quote)
        return super().relation(target)

    def typed_column(self, described: Description, cell: str) -> SelectedColumn | None:
        """The column, if a database knows it by its type code. Otherwise its values tell."""
        return None

    def described_columns(self, sql: str) -> list[SelectedColumn]:
        descriptions, schema = self.session.describe(f"{sql} WHERE 1 = 0")
        cells = [self.reference(described.name) for described in descriptions]
        columns = list(map(self.typed_column, descriptions, cells))
        if schema is not None:
            by_driver = list(map(_arrow_column, descriptions, cells, schema))
        else:
            unknown = [at for at, column in enumerate(columns) if column is None]
            kinds = self._find_kinds(sql, descriptions, unknown)
            by_driver = list(map(_value_column, descriptions, cells, kinds))
        return [
            replace(column or self._unless_cut(described, found), cell=cell)
            for column, described, found, cell in zip(
                columns, descriptions, by_driver, cells, strict=True
            )
        ]

    def fetch(self, request: Fetch) -> Batches:
        position, nested = 0, {}
        for column in request.columns:
            if column.field.type.num_fields and not holds(column.field):
                nested[position] = column.field.type
            position += len(column.expressions)
        self.session.nested_types = nested
        return super().fetch(request)

    def _unless_cut(self, described: Description, column: SelectedColumn) -> SelectedColumn:
        """Refuse a time that is declared with more digits than the driver gives."""
        named = _TIME_DIGITS.search(str(described.type_code))
        digits = int(named[1]) if named else described.scale or 0
        given = {"s": 0, "ms": 3, "us": 6, "ns": 9}.get(getattr(column.field.type, "unit", ""))
        if given is None or digits <= given or self.exact_column(column).fallback:
            return column
        reason = f"it has {digits} digits of a second, and its driver gives {given}"
        return refused_column(described.name, reason)

    def _find_kinds(
        self, sql: str, descriptions: Sequence[Description], unknown: Sequence[int]
    ) -> list[set[str]]:
        """Read values to learn each column's kinds. With no declared class, all are read."""
        declared = [
            KIND_OF_CLASS.get(code) if isinstance(code, type) else None
            for _, code, *_ in descriptions
        ]
        kinds = [{kind} if kind in _SURE_KINDS else set() for kind in declared]

        def in_doubt() -> list[int]:
            return [at for at in unknown if not (declared[at] and kinds[at])]

        if in_doubt():
            with closing(self.session.value_batches(sql)) as batches:
                for columns in batches:
                    for at in in_doubt():
                        kinds[at] |= kinds_in(columns[at])
                    if not in_doubt():
                        break
        return [
            found or ({kind} if kind else set())
            for found, kind in zip(kinds, declared, strict=True)
        ]


def _arrow_column(described: Description, cell: str, field: pa.Field) -> SelectedColumn:
    if pa.types.is_floating(field.type) and _is_exact_number(described):
        return refused_column(described.name, "its driver rounds decimals to doubles")
    return cast_column(pa.field(described.name, field.type), cell)


def _value_column(described: Description, cell: str, kinds: set[str]) -> SelectedColumn:
    if unknown := kinds - set(TYPES):
        return refused_column(described.name, f"its driver gives it as {min(unknown)}")
    if "float" in kinds and _is_exact_number(described):
        return refused_column(described.name, "its driver rounds decimals to doubles")
    decimal = None
    if "number" in kinds and described.scale is not None:
        decimal = decimal_type(described.precision or 0, described.scale)
    return column_of(described.name, cell, kinds, decimal)


def _is_exact_number(described: Description) -> bool:
    return bool(_EXACT_NUMBER.search(str(described.type_code)))
