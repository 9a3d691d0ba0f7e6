"""A source that is parsed once, into a scratch file, while its types are settled."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, scratch_faults
from arrowdiff_connectors.formats.text.spool import (
    ColumnId,
    ColumnTexts,
    RowRange,
    SpoolWriter,
    joined,
    reading,
)
from arrowdiff_connectors.pushdown import Part, Pushdown
from arrowdiff_connectors.source import CANCELLED, Batches, FileSource
from arrowdiff_connectors.support.scratch import ScratchFolder

MOST_COLUMNS = 10_000

T = TypeVar("T")


class Block(NamedTuple):
    """Some rows as text, by column. A column that is left out is NULL."""

    rows: int
    texts: ColumnTexts
    #: In a CSV file: the rows as they are written, and the columns that had digits in quotes.
    lines: pa.Array = None
    quoted_digits: frozenset[int] = frozenset()


class SpooledColumn(NamedTuple):
    """A column whose type is settled, and how to convert its spooled text to that type."""

    field: pa.Field
    column_id: ColumnId
    convert: Callable[[pa.Array], pa.Array]
    #: As `Source.notations` gives them, and how to make the values' spelling from that text.
    notations: frozenset[str] | None = None
    spell: Callable[[pa.Array], pa.Array] = lambda values: values

    def spelling(self) -> "SpooledColumn":
        return SpooledColumn(pa.field(self.field.name, pa.string()), self.column_id, self.spell)


Blocks = Generator[Block, None, None]
Parsing = Generator[Block, None, list[SpooledColumn]]


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SourceError(f"it has more columns than the limit of {MOST_COLUMNS:,}.")


class ScannedSource(FileSource):
    """A file without declared types. `schema` reads all of it, since any row can change a type."""

    accepts = frozenset(
        {"null_values", "decimal", "thousands", "accounting", "currency", "date_format"}
    )
    _columns: list[SpooledColumn] | None = None
    _rows: int | None = None
    _scratch: tuple[ScratchFolder, ...] = ()
    #: Every row in its order, once that has been parsed.
    _whole: list[RowRange] | None = None
    #: The rows as they were left by `take_parts`.
    _parts: Mapping[Part, Sequence[RowRange]] = MappingProxyType({})

    @abstractmethod
    def scan(self) -> Parsing:
        """Yield every row as text, note the warnings, and return the columns."""

    def note(self, warnings: Sequence[str]) -> None:
        """Add warnings. A read after `close` scans again, and must not repeat them."""
        self.warnings += [warning for warning in warnings if warning not in self.warnings]

    def schema(self) -> pa.Schema:
        if self._columns is None:
            self._spool()
        return self._schema

    @property
    def is_scanned(self) -> bool:
        return self._columns is not None

    def take_parts(
        self,
        columns: list[SpooledColumn],
        parts: Mapping[Part, Sequence[RowRange]],
        folder: ScratchFolder,
    ) -> None:
        """Take what a read beside another file has found. All rows are parsed only on demand."""
        self._settle(columns, sum(part.rows or 0 for part in parts))
        self._parts, self._scratch = parts, (*self._scratch, folder)

    def estimated_rows(self) -> int | None:
        return self._rows

    def row_parts(self, column: int | None) -> list[Part]:
        return list(self._parts) if column is None else []

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self.spelt_batches(columns, (), Pushdown())

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        return self.spelt_batches(columns, (), pushdown)

    def notations(self, column: int) -> frozenset[str] | None:
        return self._columns[column].notations if self._columns else None

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        if self._whole is None and pushdown.parts is None:
            self._spool()
        assert self._columns is not None
        wanted = [self._columns[position] for position in columns]
        if pushdown.parts is None:
            # Beside another file, a type may have been settled without the lines that both have.
            assert all(self._whole_types[own.column_id] == own.field.type for own in wanted)
        wanted += [self._columns[position].spelling() for position in spelt]
        if pushdown.parts is None:
            yield from self._converted(self._whole or [], wanted)
        for part in pushdown.parts or ():
            if part not in self._parts:
                raise SourceError("it was closed while it was being compared.")
            assert part.columns is None or part.columns.issuperset([*columns, *spelt])
            yield from self._converted(self._parts[part], wanted)

    def close(self) -> None:
        folders, self._scratch = self._scratch, ()
        self._whole, self._parts = None, {}
        for folder in folders:
            folder.cleanup()

    def ahead(self, blocks: Generator[T, None, None]) -> Generator[T, None, None]:
        """Parse the next block in a thread, while the caller counts and stores this one."""
        with closing(blocks):
            for count, block in enumerate(blocks):
                yield block
                if count and self.most_threads > 1:  # a small file is not worth a thread
                    yield from _one_ahead(blocks)

    def _converted(self, row_ranges: Sequence[RowRange], wanted: list[SpooledColumn]) -> Batches:
        schema = pa.schema([column.field for column in wanted])
        kinds = set(schema.types)
        with reading() as read_text:
            for run in joined(row_ranges, len(wanted)):
                rows = sum(row_range.rows for row_range in run)
                nulls = {kind: pa.nulls(rows, kind) for kind in kinds}
                arrays = []
                for field, column_id, convert, *_ in wanted:
                    text = None if field.type == pa.null() else read_text(run, column_id)
                    arrays.append(nulls[field.type] if text is None else convert(text))
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _spool(self) -> None:
        with self._at_rest(), scratch_faults(), ExitStack() as on_failure:
            # `close` may come from another thread, when this one is slow to answer `cancel`.
            on_failure.callback(self.close)
            folder = ScratchFolder(self.temp_dir)
            self._scratch += (folder,)
            spool, row_ranges = SpoolWriter(str(Path(folder.name, "text.arrow"))), list[RowRange]()
            with closing(spool), closing(self.scan()) as scan:
                columns = self._write(scan, spool, row_ranges)
            self.check_unchanged()
            on_failure.pop_all()
        self._whole = row_ranges
        self._whole_types = {column.column_id: column.field.type for column in columns}
        if self._columns is None:
            self._settle(columns, sum(row_range.rows for row_range in row_ranges))

    def _write(
        self, scan: Parsing, spool: SpoolWriter, row_ranges: list[RowRange]
    ) -> list[SpooledColumn]:
        while self._scratch:
            self.check_cancelled()
            try:
                block = next(scan)
            except StopIteration as end:
                return end.value
            except OSError as error:
                raise SourceError(f"it cannot be read: {error.strerror or error}.") from error
            row_ranges.append(spool.add(block.rows, block.texts))
        raise SourceError(CANCELLED)

    def _settle(self, columns: list[SpooledColumn], rows: int) -> None:
        self._schema = pa.schema([column.field for column in columns])
        self._columns, self._rows = columns, rows


def _one_ahead(blocks: Iterator[T]) -> Iterator[T]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1, "arrowdiff") as parser:
        coming = parser.submit(next, blocks, None)
        while block := coming.result():
            coming = parser.submit(next, blocks, None)
            yield block
