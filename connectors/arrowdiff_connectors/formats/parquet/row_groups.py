"""How much of a Parquet row group can be decoded at once."""

import math
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_BATCH_BYTES = 22 << 20
_WIDEST_BATCH_BYTES = 64 << 20
_MOST_BATCH_ROWS = 1 << 17
_USUAL_PAGE_BYTES = 1 << 20
_MOST_PAGE_BYTES = 96 << 20
_SAMPLE_ROWS = 32


def open_reader(
    file: pa.NativeFile, metadata: pq.FileMetaData, buffer_size: int = 1 << 16, **options: Any
) -> pq.ParquetReader:
    """Buffering ahead would double the memory."""
    options |= {"metadata": metadata, "buffer_size": buffer_size}
    return pq.ParquetFile(file, pre_buffer=False, **options).reader


class RowGroup:
    def __init__(self, file: pa.NativeFile, metadata: pq.FileMetaData, index: int) -> None:
        self._file, self._metadata, self._index = file, metadata, index
        self._facts = metadata.row_group(index)

    def batch_rows(self, texts: list[int]) -> int:
        """`texts` are the leaves of text that will be decoded in full."""
        facts = self._facts
        row_bytes = facts.total_byte_size / max(facts.num_rows, 1) + 4 * facts.num_columns
        # Each column of a batch costs a few calls, so a wide table gets larger batches.
        size = min(max(_BATCH_BYTES, facts.num_columns << 17), _WIDEST_BATCH_BYTES)
        fitting = int(size / max(row_bytes + self._repeated_bytes(texts), 1))
        most = max(1, min(_MOST_BATCH_ROWS, fitting))
        # Equal parts, since a small remainder would be copied onto the next batch.
        return math.ceil(facts.num_rows / math.ceil(facts.num_rows / most)) if facts.num_rows else 1

    def has_large_pages(self, leaves: list[int]) -> bool:
        """A reader holds a page of each leaf that it reads."""
        most = min(self._facts.total_byte_size, len(leaves) * _USUAL_PAGE_BYTES)
        if most <= _MOST_PAGE_BYTES or not self._facts.num_rows:
            return False
        sizes = (chunk.total_uncompressed_size for chunk in self.chunks(leaves))
        return sum(min(size, _USUAL_PAGE_BYTES) for size in sizes) > _MOST_PAGE_BYTES

    def chunks(self, leaves: list[int]) -> list[pq.ColumnChunkMetaData]:
        """Asked about a damaged chunk, pyarrow aborts the process.

        A reader raises instead, so one opens the chunks first. It reads no row of them.
        """
        if leaves:
            probe = open_reader(self._file, self._metadata, 64)
            next(probe.iter_batches(0, [self._index], leaves, use_threads=False), None)
        return list(map(self._facts.column, leaves))

    def _repeated_bytes(self, texts: list[int]) -> float:
        """What a row may hold of texts that the file stores only once."""
        if not texts or self._facts.num_rows <= _SAMPLE_ROWS:
            return 0
        chunks = zip(texts, self.chunks(texts), strict=True)
        coded = [leaf for leaf, chunk in chunks if chunk.has_dictionary_page]
        reader = open_reader(
            self._file, self._metadata, read_dictionary=coded, arrow_extensions_enabled=False
        )
        samples = (reader.iter_batches(_SAMPLE_ROWS, [self._index], [it], False) for it in coded)
        return sum(_likely_bytes(rows[0]) for sample in samples for rows in islice(sample, 1))


def _likely_bytes(first_rows: pa.Array) -> float:
    """Of a row of one leaf. Its first rows come with its whole dictionary."""
    leaf = first_rows
    while leaf.type.num_fields:
        leaf = leaf.field(0) if pa.types.is_struct(leaf.type) else leaf.values
    if not isinstance(leaf, pa.DictionaryArray) or not len(words := leaf.dictionary):
        return first_rows.nbytes / len(first_rows)
    longest = pc.max(pc.binary_length(words)).as_py()
    # Should every row hold the longest word, a batch is only a few times too large.
    return max(words.nbytes / len(words), longest / 8) * max(1, len(leaf) / len(first_rows))
