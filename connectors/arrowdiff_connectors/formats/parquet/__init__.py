"""Parquet files."""

from collections.abc import Sequence
from itertools import accumulate, compress, pairwise

import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.columnar import ColumnarSource, all_rows, with_sound_names
from arrowdiff_connectors.formats.parquet.logical_types import encoded_leaves
from arrowdiff_connectors.formats.parquet.row_groups import RowGroup, open_reader
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.metadata import inferred_field, unstored_index
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.caching import cached_property

_SMALL_GROUP_BYTES = 64 << 20
_SMALL_DICTIONARY_BYTES = 8 << 10
_GROUP_COLUMNS = 25
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


class ParquetSource(ColumnarSource):
    """Text columns with few distinct values stay dictionary-encoded, which is faster."""

    format_name = "Parquet"

    def schema(self) -> pa.Schema:
        return self._schema

    def estimated_rows(self) -> int:
        return self._metadata.num_rows

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        # Columns are chosen by leaf position: names may repeat, or hold the dots of a path.
        leaves = list(map(_leaves_of(self._schema).__getitem__, columns))
        encoded = encoded_leaves(self._metadata.schema)
        for column, own in zip(columns, leaves, strict=True):
            if kind := next(filter(None, map(encoded.get, own)), None):
                name = self._schema.names[column]
                raise SourceError(
                    f"column {name!r} is {kind}. Leave it out with ", Option("ignore"), "."
                )
        with self.open_file() as file:
            yield from all_rows(self._read(file, leaves), self._metadata.num_rows)

    def _read(self, file: pa.NativeFile, columns: list[range]) -> Batches:
        """Each column is given as its leaves."""
        reader = self._reader(file)
        column_groups = [
            columns[n : n + _GROUP_COLUMNS] for n in range(0, len(columns), _GROUP_COLUMNS)
        ]
        leaves = _leaves(columns)
        texts = [leaf for leaf in leaves if leaf in self._decoded_texts]
        for group in range(self._metadata.num_row_groups):
            row_group = RowGroup(file, self._metadata, group)
            rows = row_group.batch_rows(texts)
            if len(column_groups) > 1 and row_group.has_large_pages(leaves):
                from arrowdiff_connectors.formats.parquet.column_groups import rejoined

                decoded = (
                    self._decode(reader, group, _leaves(column_group), rows)
                    for column_group in column_groups
                )
                yield from rejoined(decoded, self.temp_dir)
            else:
                yield from self._decode(reader, group, leaves, rows)

    def _decode(
        self, reader: pq.ParquetReader, group: int, leaves: list[int], rows: int
    ) -> Batches:
        # Each side has a thread already, and more pay only where there are cores to spare.
        threads = self.most_threads > 2
        for batch in reader.iter_batches(rows, [group], leaves, threads):
            self.check_cancelled()
            yield batch

    def _reader(self, file: pa.NativeFile) -> pq.ParquetReader:
        groups = map(self._metadata.row_group, range(self._metadata.num_row_groups))
        return open_reader(
            file,
            self._metadata,
            # Without a buffer a row group is loaded whole, which is faster while it is small.
            (1 << 16) * any(group.total_byte_size > _SMALL_GROUP_BYTES for group in groups),
            read_dictionary=self._dictionary_leaves,
            coerce_int96_timestamp_unit=self._int96_unit,
            page_checksum_verification=True,
        )

    @cached_property
    def _metadata(self) -> pq.FileMetaData:
        with self.open_file() as file:
            return pq.read_metadata(file)

    @cached_property
    def _schema(self) -> pa.Schema:
        with self.open_file() as file:
            schema = with_sound_names(self._reader(file).schema_arrow)
        self.left_out += unstored_index(schema)
        # INT96 declares no unit, so the one that the values called for is no schema drift.
        paths = {self._metadata.schema.column(leaf).path for leaf in self._int96_leaves}
        return pa.schema([inferred_field(f) if f.name in paths else f for f in schema])

    @cached_property
    def _int96_leaves(self) -> list[int]:
        schema = self._metadata.schema
        return [n for n in range(len(schema)) if schema.column(n).physical_type == "INT96"]

    @cached_property
    def _int96_unit(self) -> str | None:
        if not self._int96_leaves:
            return None
        from arrowdiff_connectors.formats.parquet.int96 import exact_unit

        with self.open_file() as file:
            return exact_unit(file, self._metadata, self._int96_leaves, self.check_cancelled)

    @cached_property
    def _decoded_texts(self) -> set[int]:
        schema = self._metadata.schema
        texts = {n for n in range(len(schema)) if schema.column(n).physical_type == "BYTE_ARRAY"}
        return texts - set(self._dictionary_leaves)

    @cached_property
    def _dictionary_leaves(self) -> list[int]:
        if not self._metadata.num_row_groups:
            return []
        schema = self._metadata.schema.to_arrow_schema()
        columns = zip(schema.types, _leaves_of(schema), strict=True)
        texts = [leaves[0] for kind, leaves in columns if kind in _TEXT_TYPES]
        with self.open_file() as file:
            chunks = RowGroup(file, self._metadata, 0).chunks(texts)
            return list(compress(texts, map(_has_small_dictionary, chunks)))


def _leaves_of(schema: pa.Schema) -> list[range]:
    edges = accumulate(map(_count_leaves, schema.types), initial=0)
    return [range(*pair) for pair in pairwise(edges)]


def _leaves(columns: list[range]) -> list[int]:
    return [leaf for column in columns for leaf in column]


def _has_small_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    return (
        chunk.has_dictionary_page
        and chunk.data_page_offset - chunk.dictionary_page_offset < _SMALL_DICTIONARY_BYTES
        and chunk.total_uncompressed_size < 2 * chunk.num_values
    )


def _count_leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_count_leaves(kind.field(n).type) for n in range(kind.num_fields)) or 1
