"""Making and picking from arrays without pyarrow's conversions, which import pandas."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowdiff_connectors.interface import buffers

from_numpy, to_numpy, to_mask = buffers.from_numpy, buffers.to_numpy, buffers.to_mask
bytes_and_edges = buffers.bytes_and_edges

Mask = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Fingerprints = NDArray[np.uint64]

TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())

_TAKE = pc.get_function("take")
_UNCHECKED = pc.TakeOptions(boundscheck=False)
_STORED_AS_INTEGERS = {
    kind.id
    for kind in (
        *(pa.from_numpy_dtype(f"{sign}{width}") for sign in "iu" for width in (1, 2, 4, 8)),
        *(pa.date32(), pa.date64(), pa.time32("s"), pa.time64("us")),
        *(pa.timestamp("s"), pa.duration("s"), pa.decimal32(1), pa.decimal64(1)),
    )
}


def count_true(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def from_bytes(values: Sequence[bytes]) -> pa.LargeBinaryArray:
    offsets = np.cumsum([0, *map(len, values)], dtype=np.int64)
    parts = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.large_binary(), len(values), parts)


def from_texts(texts: Sequence[str]) -> pa.LargeStringArray:
    return from_bytes([text.encode() for text in texts]).view(pa.large_string())


def integers(array: pa.Array) -> NDArray[Any] | None:
    """A view of values that are stored as integers: two for each row of a decimal128."""
    kind = array.type
    if pa.types.is_decimal128(kind):
        data = array.buffers()[1] or b""
        return np.frombuffer(data, np.int64, 2 * len(array), 16 * array.offset).reshape(-1, 2)
    return to_numpy(array) if kind.id in _STORED_AS_INTEGERS else None


def with_nulls_of(model: pa.Array, array: pa.Array) -> pa.Array:
    """A new fixed-width array, made NULL where the model is."""
    if not model.null_count:
        return array
    parts = [model.is_valid().buffers()[1], array.buffers()[1]]
    return pa.Array.from_buffers(array.type, len(array), parts)


@lru_cache
def text_scalar(text: str) -> pa.Scalar:
    return from_texts([text])[0]


def take(data: Any, indexes: Indexes | pa.Array) -> Any:
    """Rows of a batch or an array. The indexes must be in range: a check would double the time."""
    indexes = from_numpy(indexes) if isinstance(indexes, np.ndarray) else indexes
    return _TAKE.call([data, indexes], _UNCHECKED)


def batch_of(columns: Sequence[pa.Array]) -> pa.RecordBatch:
    """Make a batch with columns c0, c1 and so on. DuckDB would alter names that repeat."""
    return pa.RecordBatch.from_arrays(list(columns), names=positional_names(len(columns)))


def columns_of(batch: pa.RecordBatch, places: Sequence[int]) -> pa.RecordBatch:
    """Select columns and name them as `batch_of` does, but more quickly on a wide table."""
    return batch.select(places).rename_columns(positional_names(len(places)))


def with_column(batch: pa.RecordBatch, column: pa.Array) -> pa.RecordBatch:
    return batch.append_column(f"c{batch.num_columns}", column)


@lru_cache
def positional_names(count: int) -> list[str]:
    return [f"c{n}" for n in range(count)]
