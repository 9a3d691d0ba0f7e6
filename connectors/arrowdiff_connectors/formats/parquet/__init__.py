"""Parquet files."""

from collections.abc import Generator, Hashable, Sequence
from contextlib import closing
from itertools import accumulate, groupby, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.bounds import Bounds, Wanted, chosen_parts
from arrowdiff_connectors.errors import library_faults
from arrowdiff_connectors.formats.columnar import ColumnarSource, all_rows, local_identity
from arrowdiff_connectors.formats.parquet import row_groups
from arrowdiff_connectors.formats.parquet.column_groups import rejoined
from arrowdiff_connectors.formats.parquet.columns import Columns
from arrowdiff_connectors.formats.parquet.downloads import downloaded
from arrowdiff_connectors.formats.parquet.footer import Footer, byte_range
from arrowdiff_connectors.formats.parquet.logical_types import decoded, exact_unit
from arrowdiff_connectors.formats.parquet.statistics import bounds_by_group
from arrowdiff_connectors.pushdown import Part, Pushdown, StoredColumn
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.range_index import RangeIndex, saved_index

_SMALL_GROUP_BYTES = 64 << 20
_GROUP_COLUMNS = 25


class ParquetSource(ColumnarSource):
    """A Parquet file, whose row groups are its parts."""

    format_name = "Parquet"
    #: The columns of another file of the same table, which spare working these out.
    likely_columns: Columns | None = None

    def schema(self) -> pa.Schema:
        return self._schema

    def estimated_rows(self) -> int:
        return self.footer.metadata.num_rows

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self._read(columns, range(len(self.footer.rows)))

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        groups = chosen_parts(pushdown, len(self.footer.rows))
        return self._read(
            columns, self._with_wanted_rows(groups, Wanted.of(pushdown, self._schema))
        )

    def wanted_batches(self, columns: Sequence[int], wanted: Wanted) -> Batches:
        return self._read(columns, self._with_wanted_rows(range(len(self.footer.rows)), wanted))

    def row_parts(self, column: int | None) -> list[Part]:
        with self.open_file():
            identity = self.remote.identity if self.remote else local_identity(self.location)
        ends: list[Any] = [None] * len(self.footer.rows)
        if column is not None:
            ends = [bounds.for_part(self._schema.field(column)) for bounds in self._bounds(column)]
        return [Part(n, rows, (identity, n), ends[n]) for n, rows in enumerate(self.footer.rows)]

    def stored_columns(self, part: Part, columns: Sequence[int]) -> list[StoredColumn | None]:
        assert isinstance(part.name, int)
        return self.stored_in([part.name], columns)

    def stored_in(
        self, groups: Sequence[int] | None, columns: Sequence[int]
    ) -> list[StoredColumn | None]:
        groups = range(len(self.footer.rows)) if groups is None else groups
        with library_faults(self.format_name):
            return [self._stored(groups, column) for column in columns]

    def _stored(self, groups: Sequence[int], column: int) -> StoredColumn | None:
        if self.remote or column >= len(self.columns.leaves):
            return None
        leaves = self.columns.leaves[column]
        chunks = [chunk for group in groups for chunk in self.footer.chunks(group, leaves)]
        if any(chunk.file_path for chunk in chunks):
            return None
        ranges = tuple(map(byte_range, chunks))
        layouts = tuple(
            (chunk.compression, chunk.num_values, chunk.data_page_offset - start)
            for chunk, (start, _) in zip(chunks, ranges, strict=True)
        )
        rows = tuple(self.footer.rows[group] for group in groups)
        return StoredColumn((self._meanings[column], rows, layouts), str(self.location), ranges)

    @cached_property
    def _meanings(self) -> list[Hashable]:
        """For each column, all but its chunks' own metadata that decides how its bytes are read."""
        # The reader works around the faults of certain writers.
        writer, stored = self.footer.metadata.created_by, self.columns.stored
        meanings: list[Hashable] = []
        for column, leaves in enumerate(self.columns.leaves):
            field = self.columns.plain.field(column)
            levels = tuple(_leaf_meaning(stored.column(leaf)) for leaf in leaves)
            marks = repr(self._schema.field(column).metadata)
            meanings.append((writer, str(field.type), marks, self._int96_unit, levels))
        return meanings

    def bounds(self, column: int) -> Bounds:
        groups = zip(self._bounds(column), self.footer.rows, strict=True)
        return Bounds.around(bounds for bounds, rows in groups if rows)

    @property
    def footer(self) -> Footer:
        return self._opened[0]

    @property
    def columns(self) -> Columns:
        return self._opened[1]

    def _bounds(self, column: int) -> list[Bounds]:
        if self._index and column == len(self.columns.leaves):
            groups = (self._index.values[start:end] for start, end in pairwise(self._first_rows))
            ends = (sorted((own[0], own[-1])) if own else (None, None) for own in groups)
            return [Bounds(low, high, may_have_nulls=False) for low, high in ends]
        field, leaf = self._schema.field(column), self.columns.leaves[column][0]
        with library_faults(self.format_name):
            return bounds_by_group(self.footer, field, leaf)

    def _with_wanted_rows(self, groups: Sequence[int], wanted: Wanted) -> Sequence[int]:
        if not wanted.tests:
            return groups
        bounds = {column: self._bounds(column) for column in set(wanted.positions)}
        return [
            n
            for n in groups
            if wanted.may_be_in([bounds[column][n] for column in wanted.positions])
        ]

    def _read(self, columns: Sequence[int], groups: Sequence[int]) -> Batches:
        if not (self._index and columns[-1] == len(self.columns.leaves)):
            yield from self._read_stored(columns, groups)
            return
        # The index runs on only through row groups that follow each other.
        for _, numbered in groupby(enumerate(groups), lambda pair: pair[1] - pair[0]):
            run = [group for _, group in numbered]
            with closing(self._read_stored(columns[:-1] or [0], run)) as batches:
                yield from self._index.appended(batches, len(columns) - 1, self._first_rows[run[0]])

    def _read_stored(self, columns: Sequence[int], groups: Sequence[int]) -> Batches:
        leaves = [self.columns.leaves[column] for column in columns]
        with self.open_file() as file, closing(self._local(file, groups, _flat(leaves))) as pieces:
            for local, held in pieces:
                rows = sum(self.footer.rows[group] for group in held)
                yield from all_rows(self._read_local(local, leaves, held), rows)

    def _local(
        self, file: pa.NativeFile, groups: Sequence[int], leaves: list[int]
    ) -> Generator[tuple[pa.NativeFile, list[int]], None, None]:
        """Files on this machine, and the row groups to read from each."""
        if self.remote:
            where = self.temp_dir
            yield from downloaded(file, self.footer, groups, leaves, where, self.check_cancelled)
        else:
            yield file, list(groups)

    def _read_local(self, file: pa.NativeFile, columns: list[range], groups: list[int]) -> Batches:
        """Decode some row groups of a local file. Each column is given as its leaves."""
        footer, reader, leaves = self.footer, self._reader(file), _flat(columns)
        texts = {*self.columns.physical.get("BYTE_ARRAY", ())} - {*self._dictionary_leaves}
        runs = list(row_groups.runs(footer, groups))
        if self.columns.has_nested_dictionary:
            runs = [[group] for run in runs for group in run]
        for run in runs:
            rows = row_groups.batch_rows(file, footer, run, sorted(texts.intersection(leaves)))
            if len(columns) > _GROUP_COLUMNS and row_groups.has_large_pages(footer, run[0], leaves):
                starts = range(0, len(columns), _GROUP_COLUMNS)
                few = (columns[start : start + _GROUP_COLUMNS] for start in starts)
                batches = rejoined(
                    (self._decode(reader, run, some, rows) for some in few), self.temp_dir
                )
            else:
                batches = self._decode(reader, run, columns, rows)
            yield from batches

    def _decode(
        self, reader: pq.ParquetReader, groups: list[int], columns: list[range], rows: int
    ) -> Batches:
        # Each side has a thread already, and more pay only where there are cores to spare.
        threads = self.most_threads > 2 and rows > row_groups.FEW_ROWS
        encoded = self.columns.encoded
        for batch in reader.iter_batches(rows, groups, _flat(columns), threads):
            self.check_cancelled()
            if encoded:
                arrays = [
                    decoded(*pair, encoded) for pair in zip(batch.columns, columns, strict=True)
                ]
                batch = pa.RecordBatch.from_arrays(arrays, names=batch.schema.names)
            yield batch

    def _reader(self, file: pa.NativeFile) -> pq.ParquetReader:
        return self.footer.reader(
            file,
            # Without a buffer a row group is loaded whole, which is faster while it is small.
            1 << 16 if max(self.footer.sizes, default=0) > _SMALL_GROUP_BYTES else 0,
            read_dictionary=self._dictionary_leaves or None,
            coerce_int96_timestamp_unit=self._int96_unit,
            page_checksum_verification=True,
        )

    @cached_property
    def _opened(self) -> tuple[Footer, Columns]:
        with self.open_file() as file:
            reader = pq.ParquetReader()
            reader.open(file, arrow_extensions_enabled=True)
            footer, plain = Footer(reader.metadata, file.size()), reader.schema_arrow
            stored, columns = reader.metadata.schema, self.likely_columns
            if not (
                columns and columns.plain.equals(plain, True) and columns.stored.equals(stored)
            ):
                columns = Columns.of(reader.metadata, plain)
        return footer, columns

    @cached_property
    def _schema(self) -> pa.Schema:
        as_read = self.columns.plain
        if self._dictionary_leaves or self._int96_unit:
            with self.open_file() as file:
                as_read = self._reader(file).schema_arrow
        schema = self.columns.schema(as_read)
        return schema.append(self._index.field) if self._index else schema

    @cached_property
    def _index(self) -> RangeIndex | None:
        if self.is_in_lake or not self.columns.leaves:
            return None
        return saved_index(self.columns.plain, self.estimated_rows, self.left_out)

    @cached_property
    def _first_rows(self) -> list[int]:
        """The number of each row group's first row, and then the count of rows."""
        return list(accumulate(self.footer.rows, initial=0))

    @cached_property
    def _int96_unit(self) -> str | None:
        if not (leaves := self.columns.physical.get("INT96")):
            return None
        groups = range(len(self.footer.rows))
        with self.open_file() as file, closing(self._local(file, groups, leaves)) as pieces:
            return exact_unit(pieces, self.footer, leaves, self.check_cancelled)

    @cached_property
    def _dictionary_leaves(self) -> list[int]:
        texts = [] if self.is_in_lake else self.columns.texts
        with library_faults(self.format_name):
            return row_groups.with_small_dictionaries(self.footer, texts)


def _leaf_meaning(leaf: pq.ColumnSchema) -> Hashable:
    types = leaf.physical_type, leaf.length, leaf.logical_type.to_json()
    return types, leaf.max_definition_level, leaf.max_repetition_level


def _flat(columns: list[range]) -> list[int]:
    return [leaf for column in columns for leaf in column]
