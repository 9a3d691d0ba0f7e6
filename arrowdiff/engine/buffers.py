"""Moving between Arrow and numpy.

pyarrow's own conversions import pandas wherever it is installed, which takes longer than a small
diff. These do not.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Fingerprints = NDArray[np.uint64]


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A view of fixed-width numbers. What stands in the place of a NULL is undefined."""
    kind = "f" if pa.types.is_floating(array.type) else "i"
    kind = "u" if pa.types.is_unsigned_integer(array.type) else kind
    width = array.type.byte_width
    return np.frombuffer(
        array.buffers()[1] or b"", f"{kind}{width}", len(array), array.offset * width
    )


def to_mask(array: pa.BooleanArray) -> Mask:
    """True where the value is true; false where it is false or NULL."""
    validity, values = array.buffers()
    start = array.offset // 8
    bits = np.frombuffer(values or b"", np.uint8)[start:]
    size = (array.offset % 8 + len(array) + 7) // 8
    if array.null_count:
        bits = bits[:size] & np.frombuffer(validity, np.uint8)[start : start + size]
    return np.unpackbits(bits[:size], bitorder="little")[array.offset % 8 :][: len(array)].view(
        bool
    )


def from_numpy(values: NDArray[Any]) -> pa.Array:
    if values.dtype == bool:
        bits = pa.py_buffer(np.packbits(values, bitorder="little"))
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, bits])
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def from_texts(texts: Sequence[str]) -> pa.LargeStringArray:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


@cache
def text_scalar(text: str) -> pa.Scalar:
    return from_texts([text])[0]


def take(data: Any, indexes: Indexes) -> Any:
    """Rows of a batch or an array."""
    return data.take(from_numpy(indexes))


def batch_of(columns: Sequence[pa.Array]) -> pa.RecordBatch:
    """Columns are named by position, since DuckDB alters names that repeat or differ in case."""
    return pa.RecordBatch.from_arrays(list(columns), names=[f"c{n}" for n in range(len(columns))])
