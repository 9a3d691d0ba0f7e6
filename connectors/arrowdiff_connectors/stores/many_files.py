"""What folders and lakes share: a table of many files, each of which is a part."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from typing import Generic, TypeVar

import pyarrow as pa

from arrowdiff_connectors.bounds import Bounds, Wanted, chosen_parts, order_of
from arrowdiff_connectors.pushdown import Part, Pushdown
from arrowdiff_connectors.source import Batches, Source

File = TypeVar("File")

_SMALL_BATCH_BYTES = 64 << 10
_JOINED_BATCH_BYTES = 1 << 20


class ManyFilesSource(Source, Generic[File]):
    @abstractmethod
    def table_files(self) -> Sequence[File]:
        """The files, in the order in which they are read."""

    @abstractmethod
    def read_file(self, file: File, columns: Sequence[int], wanted: Wanted) -> Batches:
        """Yield a file's rows in the table's columns and types."""

    @abstractmethod
    def rows_and_identity(self, file: File) -> tuple[int | None, Hashable]:
        """A file's row count, and an identity that covers everything which decides its rows."""

    @abstractmethod
    def known_bounds(self, file: File, column: int) -> Bounds:
        """A column's bounds in a file, as far as they are known without opening it."""

    @abstractmethod
    def bounds(self, file: File, column: int) -> Bounds:
        """A column's bounds in a file, from its statistics."""

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self.batches_with_pushdown(columns, order_by, Pushdown())

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        schema = pa.schema([self.schema().field(column) for column in columns])
        with closing(self._read(columns, order_by, pushdown)) as batches:
            # Dictionaries cannot always be joined.
            encoded = any("dictionary<" in str(kind) for kind in schema.types)
            yield from batches if encoded else _joined(batches)

    def row_parts(self, column: int | None) -> list[Part]:
        field = None if column is None else self.schema().field(column)
        parts = []
        for number, file in enumerate(self.table_files()):
            ends = None
            if column is not None and order_of(field) is not None:
                ends = self.bounds(file, column).for_part(field)
            parts.append(Part(number, *self.rows_and_identity(file), ends))
        return parts

    def in_order(self, files: list[File], column: int) -> list[File]:
        """The files by rising values of the column, where that is cheap to know."""
        return files

    def _read(self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown) -> Batches:
        every, wanted = self.table_files(), Wanted.of(pushdown, self.schema())
        files = [every[n] for n in chosen_parts(pushdown, len(every))]
        for file in self.in_order(files, order_by[0]) if order_by else files:
            self.check_cancelled()
            if wanted.may_be_in(self.known_bounds(file, column) for column in wanted.positions):
                yield from self.read_file(file, columns, wanted)


def _joined(batches: Iterator[pa.RecordBatch]) -> Batches:
    """Join small batches, since each one has a fixed cost for its reader."""
    held: list[pa.RecordBatch] = []
    held_bytes = 0
    for batch in batches:
        size = max(batch.get_total_buffer_size(), batch.num_rows)
        if held and (size > _SMALL_BATCH_BYTES or held_bytes > _JOINED_BATCH_BYTES):
            yield pa.concat_batches(held)
            held, held_bytes = [], 0
        if size > _SMALL_BATCH_BYTES:
            yield batch
        else:
            held.append(batch)
            held_bytes += size
    if held:
        yield pa.concat_batches(held)
