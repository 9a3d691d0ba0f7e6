"""Arrays in the form in which DuckDB takes every value unchanged."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.arrays import decoded, map_items
from arrowdiff.engine.columns.buffers import TEXTS, bytes_and_edges, from_numpy
from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.kinds import Kind
from arrowdiff_connectors.interface import Option

_FIRST_BEYOND_ASCII = 0x80
INTERVAL_FIELDS = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])


def sql_form(array: pa.Array, kind: Kind) -> pa.Array:
    """Convert an array to the form that the SQL of `equality` is written for."""
    array = decoded(array)
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    match kind.family:
        case "text" | "json":
            # DuckDB takes invalid UTF-8 without a check, and then fails on it in obscure ways.
            check_text(array, kind)
        case "number":
            return array.cast(pa.large_string())
        case "decimal":
            return at_most_128_bits(array)
        case "float" if array.type == pa.float16():
            return array.cast(pa.float32())
        case "instant" | "time" | "duration":
            return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
        case "interval":
            parts = np.frombuffer(array.buffers()[1] or b"", INTERVAL_FIELDS)
            parts = parts[array.offset : array.offset + len(array)]
            fields = [from_numpy(parts[name]) for name in INTERVAL_FIELDS.names or ()]
            return _struct_of(fields, array.is_null())
        case "list":
            return map_items(array, lambda items: sql_form(items, kind.children[0]))
        case "map":
            return map_items(array, lambda entries: _fields_in_sql_form(entries, kind))
        case "struct" | "mixed":
            return _fields_in_sql_form(array, kind)
    return array


def _fields_in_sql_form(struct: pa.StructArray, kind: Kind) -> pa.StructArray:
    fields = list(map(sql_form, struct.flatten(), kind.children))
    nulls = struct.is_null()
    if kind.family == "mixed" and fields:
        nulls = reduce(pc.and_, (member.is_null() for member in fields))
    # DuckDB has no struct without fields.
    return _struct_of(fields or [nulls], nulls)


def _struct_of(fields: list[pa.Array], nulls: pa.BooleanArray) -> pa.StructArray:
    return pa.StructArray.from_arrays(fields, [f"f{n}" for n in range(len(fields))], mask=nulls)


def at_most_128_bits(array: pa.Array) -> pa.Array:
    """Cast a decimal256 to a decimal128, since DuckDB takes none however few its digits."""
    kind = array.type
    is_wide = pa.types.is_decimal256(kind)
    return array.cast(pa.decimal128(kind.precision, kind.scale)) if is_wide else array


def check_text(array: pa.Array, kind: Kind) -> None:
    if array.type in TEXTS and bytes_and_edges(array)[0].max(initial=0) < _FIRST_BEYOND_ASCII:
        return  # many times as quick as the full check
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        raise ArrowDiffError(
            f"the column or field {kind.owner!r} is declared as text, but holds bytes that are not "
            "UTF-8. Write it as binary, or leave its column out with ",
            Option("ignore"),
            ".",
        ) from None
