"""A DuckDB query over a source, which it knows as the table `source`."""

import json
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of
from arrowdiff.engine.derive.base import Derivation, StoredRows
from arrowdiff.engine.equality import literal
from arrowdiff.engine.equality.sql_form import at_most_128_bits, check_text
from arrowdiff.engine.queries import are_equal
from arrowdiff.engine.scans.derived import Batches
from arrowdiff.engine.scans.side import Side
from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.interface import Message, Option, Pushdown, metadata, quoting

Connection = duckdb.DuckDBPyConnection

#: DuckDB takes every value of these as it is. Those of other kinds are checked one by one.
_ALWAYS_EXACT = {"null", "bool", "integer", "decimal", "float", "text", "binary", "uuid", "json"}
_EXACT_TIMES = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
_SCAN = "PYTHON_ARROW_SCAN"


class Queried(Derivation):
    """The query runs in a DuckDB of its own, which can open no file and change no setting."""

    step = "query"

    def __init__(self, side: Side, query: str) -> None:
        super().__init__(side, side.schema())
        self._query, self._given = query, self._schema
        self._connection: Connection | None = None
        #: What the source raised, which DuckDB would pass on only as text.
        self._failure: BaseException | None = None
        self.workspace.use_utc()
        self._refused = self._inexact_columns()
        self.rereadable = True
        with self._connected() as connection:
            self._plan(connection)

    def primary_key(self) -> list[str]:
        return []

    def estimated_rows(self) -> int | None:
        return None

    def table_definition(self) -> None:
        return None

    def notations(self, column: int) -> None:
        return None

    def cancel(self) -> None:
        super().cancel()
        if connection := self._connection:
            with suppress(duckdb.Error):  # it may have just closed
                connection.interrupt()

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        if self._stored is None:
            self._stored = StoredRows(self.side, range(len(self._schema)), self._run())
            if self._rows_after is None:
                self._rows_after = self._stored.count
        yield from self._stored.read(columns)

    def _plan(self, connection: Connection) -> None:
        """Find the result's schema, which columns the query reads, and how often."""
        statements = connection.extract_statements(self._query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise ArrowDiffError(self.option, " must be one SELECT statement.")
        if not re.search(r"(?i)\bsource\b", self._query):
            raise ArrowDiffError(self.option, f" must read {self.side} as the table named source.")
        self._query = _without_semicolon(self._query)
        everything = range(len(self._given))
        connection.register("input", pa.RecordBatchReader.from_batches(self._input(everything), []))
        self._types = connection.sql("FROM input").types[1:]
        self._create_view(connection, "input", everything)
        try:
            relation = connection.sql(self._query)
        except duckdb.BinderException:
            names = self._given.names
            self._refuse([n for n in self._refused if names[n].lower() in self._query.lower()])
            raise
        self._schema = pa.schema(map(self._undeclared, open_source(relation).schema()))
        plan = connection.execute(f"EXPLAIN (FORMAT JSON) {self._query}").fetchall()[0][1]
        steps = list(_steps(json.loads(plan)))
        scans = [step["extra_info"] for step in steps if step["name"] == _SCAN]
        self._read = sorted({int(n) for n in re.findall(r"\bc(\d+)\b", json.dumps(scans))})
        self._refuse([position for position in self._read if position in self._refused])
        self._reads_once = len(scans) < 2 and not any("REC_" in step["name"] for step in steps)
        syntax = f"SELECT json_serialize_sql({literal(self._query)})::VARCHAR"
        select = json.loads(connection.execute(syntax).fetchall()[0][0])["statements"][0]["node"]
        self.has_order = any(part["type"] == "ORDER_MODIFIER" for part in select["modifiers"])

    def _run(self) -> Batches:
        with closing(self._rows()) as rows:
            with self._connected() as connection:
                # DuckDB closes what it reads, and a LIMIT may leave rows to be counted.
                batches = (batch for batch in rows)
                stream = pa.RecordBatchReader.from_batches(self._input(self._read), batches)
                connection.register("input", stream)
                if not self._reads_once:
                    connection.execute("CREATE TEMP TABLE copied AS FROM input").fetchall()
                self._create_view(connection, "input" if self._reads_once else "copied", self._read)
                result = open_source(connection.sql(self._query))
                yield from result.read()
            if not self.side.can_reread:
                deque(rows, maxlen=0)
        self.warnings += [note for note in result.warnings if note not in self.warnings]

    def _rows(self) -> Batches:
        """Yield the columns that the query reads, after one that gives `count(*)` its rows."""
        count, schema = 0, self._input(self._read)
        try:
            with closing(self.side.batches(self._read or [0], (), None)) as batches:
                for batch in batches:
                    count += batch.num_rows
                    columns = [pa.nulls(batch.num_rows, pa.bool_())]
                    columns += map(self._checked_column, self._read, batch.columns)
                    yield pa.RecordBatch.from_arrays(columns, schema=schema)
        except (Exception, KeyboardInterrupt) as error:
            self._failure = error
            raise
        if self._rows_before is None:
            self._rows_before = count

    def _input(self, positions: Sequence[int]) -> pa.Schema:
        """Name the columns by position, since DuckDB would alter names that differ in case."""
        fields = [pa.field("row", pa.bool_())]
        for position in positions:
            field = self._given.field(position)
            if position not in self._refused:
                kind = _for_duckdb(arrays.plain(pa.nulls(0, field.type))).type
            else:
                kind = pa.float64() if metadata.holds(field) == "number" else pa.string()
            fields.append(pa.field(f"c{position}", kind))
        return pa.schema(fields)

    def _create_view(self, connection: Connection, table: str, read: Sequence[int]) -> None:
        """Define `source`. A column that is not read fails if it is used, and is never NULL."""
        selected = []
        for position, name in enumerate(self._given.names):
            unread = f"error('a column was not read')::{self._types[position]}"
            value = f"c{position}" if position in read else unread
            selected.append(f"{value} AS {quoting.identifier(name or f'column{position}')}")
        view = f"CREATE TEMP VIEW source AS SELECT {', '.join(selected)} FROM {table}"
        connection.execute(view).fetchall()

    def _inexact_columns(self) -> dict[int, str]:
        """Find the columns that DuckDB cannot take at all, each with the reason."""
        refused = {}
        namesakes = Counter(name.lower() for name in self._given.names)
        for position, field in enumerate(self._given):
            try:
                kind = kind_of(field)
                if namesakes[field.name.lower()] > 1:
                    refused[position] = "another column has the same name, apart from case"
                elif any(_has_namesakes(part) for part in kind.walk()):
                    refused[position] = "two of its fields have the same name, apart from case"
                elif any(part.family in ("number", "mixed") for part in kind.walk()):
                    refused[position] = f"no type of DuckDB's holds its values, of type {kind.name}"
                elif kind.family not in _ALWAYS_EXACT:
                    self._through_duckdb(_for_duckdb(arrays.plain(pa.nulls(0, field.type))))
            except (ValueError, duckdb.Error, SourceError):
                refused[position] = f"DuckDB has no type for {field.type}"
        return refused

    def _checked_column(self, position: int, array: pa.Array) -> pa.Array:
        """Prepare a column for DuckDB, and refuse it if a value would not come back the same."""
        array, kind = _for_duckdb(arrays.decoded(array)), kind_of(self._given.field(position))
        if any(part.family in ("text", "json") for part in kind.walk()):
            check_text(array, kind)
        if kind.family not in _ALWAYS_EXACT and array.type not in _EXACT_TIMES:
            with suppress(duckdb.Error, SourceError, OSError):
                returned, returned_kind = self._through_duckdb(array)
                if are_equal(self.workspace, (array, returned), (kind, returned_kind)).all():
                    return array
            self._refused[position] = f"DuckDB would change one of its values, of type {kind.name}"
            self._refuse([position])
        return array

    def _through_duckdb(self, array: pa.Array) -> tuple[pa.Array, Kind]:
        with self.workspace.relation("FROM chunk", chunk=batch_of([array])) as relation:
            table = open_source(relation).read().read_all()
        return arrays.plain(table[0].combine_chunks()), kind_of(table.field(0))

    def _refuse(self, positions: Sequence[int]) -> None:
        if not positions:
            return
        field = self._given.field(positions[0])
        as_text = Message(", or read it as text with ", Option("text_columns"))
        raise ArrowDiffError(
            self.option,
            f" cannot read the column {field.name!r} exactly: {self._refused[positions[0]]}. "
            "Leave it out of the query",
            as_text if metadata.inferred_from(field) == "text" else "",
            ".",
        )

    def _undeclared(self, field: pa.Field) -> pa.Field:
        """Mark a type as no schema drift, unless it is that of the source's column of its name."""
        given = self._given
        namesakes = [n for n in given.get_all_field_indices(field.name) if n not in self._refused]
        if namesakes and kind_of(given.field(namesakes[0])).name == kind_of(field).name:
            origin = metadata.inferred_from(given.field(namesakes[0]))
            if not origin:
                return field
            field = metadata.with_text_marks(field, [given.field(namesakes[0])])
        else:
            origin = "text" if "text" in map(metadata.inferred_from, given) else "json"
        return metadata.inferred_field(field, "text" if origin == "text" else "json")

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        self._failure = None
        memory = self.workspace.budget.duckdb_bytes // 2
        try:
            with closing(self.workspace.connect(self.option.full_name, memory)) as connection:
                connection.execute(
                    "SET TimeZone = 'UTC'; SET Calendar = 'gregorian';"
                    "SET enable_progress_bar = false; SET lock_configuration = true"
                ).fetchall()
                self._connection = connection
                yield connection
        except (duckdb.Error, SourceError, OSError, pa.ArrowException) as error:
            raise self._failure or self._explained(error) from None
        finally:
            self._connection = None

    def _explained(self, error: Exception) -> ArrowDiffError:
        reason = str(error).partition("\n\n")[0]
        if "Out of Memory" in reason:
            return ArrowDiffError(
                self.option, " ran out of memory. Raise ", Option("memory_limit"), "."
            )
        if isinstance(error, duckdb.PermissionException):
            reason = "it can read nothing but the table named source."
        elif self.workspace.hide_values:
            reason = "the reason may quote a value, and values are hidden."
        return ArrowDiffError(self.option, f" fails on {self.side}: {reason}")


def _for_duckdb(array: pa.Array) -> pa.Array:
    return array.cast(pa.float32()) if array.type == pa.float16() else at_most_128_bits(array)


def _without_semicolon(statement: str) -> str:
    """Cut a statement at its end, so that it can stand inside another."""
    encoded = statement.encode()
    ends = (at for at, _ in duckdb.tokenize(statement) if at and encoded[at : at + 1] == b";")
    return encoded[: next(ends, None)].decode() + "\n"


def _has_namesakes(kind: Kind) -> bool:
    names = {name.lower() for name in kind.child_names}
    return kind.family == "struct" and len(names) < len(kind.children)


def _steps(plan: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for step in plan:
        yield step
        yield from _steps(step["children"])
