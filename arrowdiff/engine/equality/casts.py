"""Bringing two Arrow types to one, only by casts that lose nothing."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.equality.terms import keep_apart
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import MOST_DECIMAL_DIGITS, TIMES

_BINARIES = (pa.binary(), pa.large_binary())
_UNITS = ("s", "ms", "us", "ns")
_MATCHED_AS_THEY_ARE = {"bool", "integer", "decimal", "float", "text", "binary", *TIMES}


def common_type(left: pa.DataType, right: pa.DataType) -> pa.DataType | None:
    """A type that holds every value of two plain types, if there is one."""
    types = pa.types
    if left == right:
        return left
    if {left, right} == {pa.string(), pa.large_string()}:
        return pa.large_string()
    if all(kind in _BINARIES or types.is_fixed_size_binary(kind) for kind in (left, right)):
        return pa.large_binary()
    if types.is_floating(left) and types.is_floating(right):
        return pa.float64()
    if types.is_timestamp(left) and types.is_timestamp(right) and left.unit == right.unit:
        return pa.timestamp(left.unit, "UTC")
    if types.is_integer(left) and types.is_integer(right) and pa.uint64() not in (left, right):
        return pa.int64()
    if all(types.is_integer(kind) or types.is_decimal(kind) for kind in (left, right)):
        sizes = [
            (kind.precision - kind.scale, kind.scale) if types.is_decimal(kind) else (20, 0)
            for kind in (left, right)
        ]
        whole_digits, scale = (max(0, *both) for both in zip(*sizes, strict=True))
        if whole_digits + scale <= MOST_DECIMAL_DIGITS:
            return pa.decimal128(whole_digits + scale, scale)
    return None


def key_type(column: Column) -> pa.DataType | None:
    """The Arrow type whose values are already canonical, where there is one."""
    if column.loosening or keep_apart(*column.kinds):
        return None
    if not all(kind.family in _MATCHED_AS_THEY_ARE for kind in column.kinds):
        return None
    shared = common_type(*(arrays.plain_type(field.type) for field in column.fields))
    if shared == pa.float16():
        return pa.float32()
    if shared is not None and pa.types.is_decimal(shared):
        return pa.decimal128(shared.precision, shared.scale)
    return shared


def cast_alike(left: pa.Array, right: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    kinds = left.type, right.type
    shared = common_type(*kinds)
    if shared is not None and all(map(pa.types.is_decimal128, kinds)):
        # It holds every value of both, and checking that again would treble the time.
        return left.cast(shared, safe=False), right.cast(shared, safe=False)
    if all(map(pa.types.is_timestamp, kinds)):
        shared = pa.timestamp(max((kind.unit for kind in kinds), key=_UNITS.index), "UTC")
    elif any(map(pa.types.is_floating, kinds)) and any(map(pa.types.is_integer, kinds)):
        shared = pa.float64()
    elif pa.date32() in kinds and any(kind in (pa.string(), pa.large_string()) for kind in kinds):
        return _dates_and_text(left, right)
    try:
        return None if shared is None else (left.cast(shared), right.cast(shared))
    except pa.ArrowInvalid:
        return None


def _dates_and_text(left: pa.Array, right: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    """Cast both to dates, or else to text if every year has the four digits that parse."""
    with suppress(pa.ArrowInvalid):
        return left.cast(pa.date32()), right.cast(pa.date32())
    texts = left.cast(pa.large_string()), right.cast(pa.large_string())
    dates = texts[0] if left.type == pa.date32() else texts[1]
    return texts if pc.max(pc.binary_length(dates)).as_py() in (None, len("2000-01-01")) else None
