"""Text arrays, cut from bytes and matched against patterns."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.support.buffers import Vector, to_mask


def cut(data: bytes | Vector, edges: Vector) -> pa.Array:
    """Cut UTF-8 text into the pieces between each edge and the next, without a copy."""
    buffers = [None, pa.py_buffer(edges.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(edges) - 1, buffers)


def strings(values: Iterable[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    return cut(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def mismatches(values: pa.Array, pattern: str) -> Vector:
    """The positions of the values that do not match."""
    return np.flatnonzero(~to_mask(matches(values, pattern)))


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def all_match(values: pa.Array, pattern: str) -> bool:
    # The first few values nearly always settle a "no".
    return not any(matches(part, pattern).false_count for part in (values[:16], values[16:]))


def any_match(values: pa.Array, pattern: str) -> bool:
    return any(matches(part, pattern).true_count for part in (values[:16], values[16:]))


def null_out(values: pa.Array, markers: Collection[str]) -> pa.Array:
    """Replace the values that equal a marker with NULL."""
    if not markers:
        return values
    return pc.if_else(
        pc.is_in(values, strings(markers)), pa.nulls(len(values), values.type), values
    )
