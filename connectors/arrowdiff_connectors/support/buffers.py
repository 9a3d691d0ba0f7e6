"""Moving between Arrow and numpy.

pyarrow's own conversions import pandas wherever it is installed, which takes longer than a small
diff. These do not.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Vector = NDArray[Any]
Mask = NDArray[np.bool_]


def to_numpy(array: pa.Array) -> Vector:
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
    start, skipped = divmod(array.offset, 8)
    size = (skipped + len(array) + 7) // 8
    bits = np.frombuffer(values or b"", np.uint8)[start : start + size]
    if array.null_count:
        bits = bits & np.frombuffer(validity, np.uint8)[start : start + size]
    return np.unpackbits(bits, bitorder="little")[skipped : skipped + len(array)].view(bool)


def from_numpy(values: Vector, valid: Mask | None = None) -> pa.Array:
    """An array of numbers or booleans, NULL where `valid` is false."""
    validity = None if valid is None else _bits(valid)
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def bytes_and_edges(values: pa.Array) -> tuple[Vector, Vector]:
    """The bytes of text or binary values end to end, and where each value starts and ends."""
    _, offsets, data = values.buffers()
    width = 4 if values.type in (pa.string(), pa.binary()) else 8
    edges = np.zeros(1, np.int32)
    if len(values):
        edges = np.frombuffer(offsets, f"i{width}", len(values) + 1, width * values.offset)
    return np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]], edges - edges[0]


def _bits(mask: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
