"""Lossless changes to how an array is laid out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import TEXTS, batch_of, from_numpy, to_mask, to_numpy

# Every slice of a batch carries its whole dictionary, so only small ones stay encoded.
_MOST_DICTIONARY_BYTES = 8 << 10
_LONGEST_WORD = 256
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_ENCODED_TEXT = {
    kind.id: pa.dictionary(pa.int32(), kind) for kind in (pa.string(), pa.large_string())
}
_NEVER_ENCODED = {pa.Int32Array, pa.Int64Array, pa.DoubleArray, pa.Decimal128Array, pa.StringArray}
_NEVER_ENCODED |= {pa.Date32Array, pa.TimestampArray, pa.BooleanArray, pa.LargeStringArray}


def plain(array: pa.Array) -> pa.Array:
    """The same values without the encodings that Arrow's kernels, or its users, cannot take."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.json":
            storage = plain(array.storage)
            return pa.ExtensionArray.from_storage(pa.json_(storage.type), storage)
        return array if kind.extension_name == "arrow.uuid" else plain(array.storage)
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary).take(array.indices)
    if pa.types.is_run_end_encoded(kind):
        run_ends = to_numpy(array.run_ends)
        rows = np.arange(array.offset, array.offset + len(array))
        return plain(array.values).take(from_numpy(np.searchsorted(run_ends, rows, "right")))
    if kind in _WITHOUT_VIEWS:
        return array.cast(_WITHOUT_VIEWS[kind])
    if not pa.types.is_nested(kind) or not _is_encoded(kind):
        return array
    if pa.types.is_union(kind):
        return _union_as_struct(array)
    if pa.types.is_struct(kind):
        children = [plain(child) for child in array.flatten()]
        fields = [field.with_type(c.type) for field, c in zip(kind, children, strict=True)]
        return pa.StructArray.from_arrays(children, fields=_nullable(fields), mask=array.is_null())
    lists = map_items(array, plain)
    if pa.types.is_map(kind):
        keys, items = lists.values.flatten()
        offsets = lists.offsets.cast(pa.int32())
        return pa.MapArray.from_arrays(offsets, keys, items, mask=array.is_null())
    return lists


def plain_type(kind: pa.DataType) -> pa.DataType:
    return plain(pa.nulls(0, kind)).type


def compact(array: pa.Array) -> pa.Array:
    """As `plain`, but text with a small dictionary stays encoded: it is quicker to move."""
    if pa.types.is_dictionary(array.type):
        if (words := array.dictionary).type in _WITHOUT_VIEWS:
            words = plain(words)
            array = pa.DictionaryArray.from_arrays(array.indices, words, safe=False)
        kind = _ENCODED_TEXT.get(words.type.id)
        if kind is not None and not words.null_count and _are_few_and_short(words):
            return array if array.type == kind else array.cast(kind)
    return plain(array)


def _are_few_and_short(words: pa.Array) -> bool:
    size = words.get_total_buffer_size()
    return size <= _LONGEST_WORD or (
        size <= _MOST_DICTIONARY_BYTES
        and to_numpy(pc.binary_length(words)).max(initial=0) <= _LONGEST_WORD
    )


def compact_parts(batch: pa.RecordBatch, most_bytes: int) -> Iterator[pa.RecordBatch]:
    """The batch made `compact`, in parts where decoding it at once would add `most_bytes`."""
    columns = batch.columns
    encoded = [n for n, column in enumerate(columns) if type(column) not in _NEVER_ENCODED]
    if len(batch) > 1 and sum(_decoded_text_bytes(columns[n]) for n in encoded) > most_bytes:
        yield from compact_parts(batch[: len(batch) // 2], most_bytes)
        yield from compact_parts(batch[len(batch) // 2 :], most_bytes)
        return
    for n in encoded:
        columns[n] = compact(columns[n])
    yield batch_of(columns)


def _decoded_text_bytes(array: pa.Array) -> int:
    """Measure the text once decoded, since one stored text may stand for a great many cells."""
    if array.type in _WITHOUT_VIEWS:
        views = np.frombuffer(
            array.buffers()[1] or b"", np.int32, 4 * len(array), 16 * array.offset
        )
        return int(views[::4].sum(where=to_mask(array.is_valid()), dtype=np.int64))
    if isinstance(array, pa.DictionaryArray):
        words, encode = array.dictionary, partial(pa.DictionaryArray.from_arrays, array.indices)
    elif isinstance(array, pa.RunEndEncodedArray):
        words, encode = array.values, partial(_with_runs_of, array)
    elif isinstance(array, pa.StructArray):
        return sum(map(_decoded_text_bytes, array.flatten())) if _is_encoded(array.type) else 0
    elif array.type.num_fields and not pa.types.is_union(array.type) and _is_encoded(array.type):
        return _decoded_text_bytes(_as_lists(array).flatten())
    else:
        return 0
    if words.get_total_buffer_size() <= _LONGEST_WORD or (words := plain(words)).type not in TEXTS:
        return 0
    return pc.sum(plain(encode(pc.binary_length(words))), min_count=0).as_py()


def _with_runs_of(model: pa.RunEndEncodedArray, values: pa.Array) -> pa.Array:
    return pa.RunEndEncodedArray.from_arrays(model.run_ends, values).slice(model.offset, len(model))


def decoded(array: pa.Array) -> pa.Array:
    """A `compact` array as a `plain` one."""
    return array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array


def concatenate(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    """Join batches of `compact` arrays, in which a column may be encoded in only some."""
    if len(batches) == 1:
        return batches[0]
    schema = batches[0].schema
    if not all(batch.schema.equals(schema) for batch in batches):
        batches = [batch_of([decoded(column) for column in batch.columns]) for batch in batches]
    joined = pa.concat_batches(batches)
    if not any(pa.types.is_dictionary(kind) for kind in joined.schema.types):
        return joined
    return batch_of(
        [compact(c) if isinstance(c, pa.DictionaryArray) else c for c in joined.columns]
    )


def map_items(array: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.LargeListArray:
    """Apply `change` to all the items of any sort of list at once."""
    array = _as_lists(array)
    lengths = np.where(to_mask(array.is_valid()), to_numpy(pc.list_value_length(array)), 0)
    offsets = from_numpy(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))
    items = change(array.flatten())
    field = array.type.field(0).with_type(items.type).with_nullable(True)
    return pa.LargeListArray.from_arrays(offsets, items, pa.large_list(field), mask=array.is_null())


def _as_lists(array: pa.Array) -> pa.Array:
    return array.view(pa.list_(array.type.field(0))) if pa.types.is_map(array.type) else array


def _nullable(fields: list[pa.Field]) -> list[pa.Field]:
    return [field.with_nullable(True) for field in fields]


def _is_encoded(kind: pa.DataType) -> bool:
    types = pa.types
    tests = [types.is_dictionary, types.is_run_end_encoded, types.is_union]
    tests += [types.is_list_view, types.is_large_list_view]
    if isinstance(kind, pa.BaseExtensionType):
        return kind not in (pa.json_(), pa.uuid())
    if kind in _WITHOUT_VIEWS or any(test(kind) for test in tests):
        return True
    return any(_is_encoded(kind.field(n).type) for n in range(kind.num_fields))


def _union_as_struct(union: pa.UnionArray) -> pa.StructArray:
    """One member set in each row, as in a mixed column."""
    rows = slice(union.offset, union.offset + len(union))
    codes = np.frombuffer(union.buffers()[1] or b"", np.int8)[rows]
    positions = np.arange(len(union), dtype=np.int32)
    if union.type.mode == "dense":
        positions = np.frombuffer(union.buffers()[2] or b"", np.int32)[rows]
    no_position = pa.nulls(1, pa.int32())[0]
    members = [
        plain(union.field(n)).take(
            pc.if_else(from_numpy(codes == code), from_numpy(positions), no_position)
        )
        for n, code in enumerate(union.type.type_codes)
    ]
    fields = [f.with_type(m.type) for f, m in zip(union.type, members, strict=True)]
    return pa.StructArray.from_arrays(members, fields=_nullable(fields))
