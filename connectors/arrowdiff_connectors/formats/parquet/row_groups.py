"""How much of a Parquet file can be decoded at once."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from arrowdiff_connectors.formats.parquet.footer import Footer

_BATCH_BYTES = 22 << 20
_WIDEST_BATCH_BYTES = 64 << 20
_MOST_BATCH_ROWS = 1 << 17
_USUAL_PAGE_BYTES = 1 << 20
_MOST_PAGE_BYTES = 96 << 20
_SAMPLE_ROWS = 32
FEW_ROWS = 1 << 10
_SMALL_DICTIONARY_BYTES = 8 << 10


def runs(footer: Footer, groups: Sequence[int]) -> Iterator[list[int]]:
    """The row groups that hold rows, with small ones together: each read has a cost of its own."""
    run: list[int] = []
    size = 0
    for group in groups:
        if rows := footer.rows[group]:
            most = most_decoded_bytes(footer, group)
            if run and (size + most > _WIDEST_BATCH_BYTES or rows > FEW_ROWS):
                yield run
                run, size = [], 0
            run.append(group)
            size += most if rows <= FEW_ROWS else _WIDEST_BATCH_BYTES
    if run:
        yield run


def most_decoded_bytes(footer: Footer, group: int) -> int:
    """A row group's decoded size at worst: if every row repeats one text of its full size."""
    return footer.rows[group] * max(footer.sizes[group], 1)


def batch_rows(file: pa.NativeFile, footer: Footer, run: list[int], texts: list[int]) -> int:
    """Choose how many rows to decode at once. `texts` are the leaves that are decoded in full."""
    group, rows = run[0], sum(footer.rows[group] for group in run)
    if len(run) > 1 or most_decoded_bytes(footer, group) <= _BATCH_BYTES:
        return min(rows, _MOST_BATCH_ROWS)
    width = footer.metadata.num_columns
    row_bytes = footer.sizes[group] / rows + 4 * width + _repeated_bytes(file, footer, group, texts)
    # Each column of a batch costs a few calls, so a wide table gets larger batches.
    size = min(max(_BATCH_BYTES, width << 17), _WIDEST_BATCH_BYTES)
    most = max(1, min(_MOST_BATCH_ROWS, int(size / max(row_bytes, 1))))
    # Equal parts, since a small remainder would be copied onto the next batch.
    return math.ceil(rows / math.ceil(rows / most))


def has_large_pages(footer: Footer, group: int, leaves: list[int]) -> bool:
    """Whether a page of each leaf, which is what a reader holds, would take too much memory."""
    if min(footer.sizes[group], len(leaves) * _USUAL_PAGE_BYTES) <= _MOST_PAGE_BYTES:
        return False
    sizes = (chunk.total_uncompressed_size for chunk in footer.chunks(group, leaves))
    return sum(min(size, _USUAL_PAGE_BYTES) for size in sizes) > _MOST_PAGE_BYTES


def with_small_dictionaries(footer: Footer, leaves: list[int]) -> list[int]:
    """Find the leaves with few distinct values in every row group. The first may be all NULL."""
    if max(footer.rows, default=0) <= FEW_ROWS:
        return []
    sizes = dict.fromkeys(leaves, 0)
    for group in range(len(footer.rows)):
        for leaf, chunk in zip(list(sizes), footer.chunks(group, list(sizes)), strict=True):
            sizes[leaf] += chunk.total_uncompressed_size
            if not _has_small_dictionary(chunk):
                del sizes[leaf]
    return [leaf for leaf, size in sizes.items() if size < 2 * footer.metadata.num_rows]


def _has_small_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    return chunk.total_uncompressed_size < _SMALL_DICTIONARY_BYTES or (
        chunk.has_dictionary_page
        and chunk.data_page_offset - chunk.dictionary_page_offset < _SMALL_DICTIONARY_BYTES
        and chunk.total_uncompressed_size < 2 * chunk.num_values
    )


def _repeated_bytes(file: pa.NativeFile, footer: Footer, group: int, texts: list[int]) -> float:
    """Estimate a row's bytes of text that the file stores only once, in a dictionary."""
    if not texts or footer.rows[group] <= _SAMPLE_ROWS:
        return 0
    chunks = zip(texts, footer.chunks(group, texts), strict=True)
    coded = [leaf for leaf, chunk in chunks if chunk.has_dictionary_page]
    reader = footer.reader(file, read_dictionary=coded, arrow_extensions_enabled=False)
    samples = (reader.iter_batches(_SAMPLE_ROWS, [group], [leaf], False) for leaf in coded)
    return sum(_likely_bytes(rows[0]) for sample in samples for rows in islice(sample, 1))


def _likely_bytes(first_rows: pa.Array) -> float:
    """Estimate a leaf's bytes in a row from its first rows, which carry its whole dictionary."""
    leaf = first_rows
    while leaf.type.num_fields:
        leaf = leaf.field(0) if pa.types.is_struct(leaf.type) else leaf.values
    if not isinstance(leaf, pa.DictionaryArray) or not len(words := leaf.dictionary):
        return first_rows.nbytes / len(first_rows)
    longest = pc.max(pc.binary_length(words)).as_py()
    # Should every row hold the longest word, a batch is only a few times too large.
    return max(words.nbytes / len(words), longest / 8) * max(1, len(leaf) / len(first_rows))
