"""The bounds of a column chunk, where its statistics can be trusted."""

import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.bounds import Bounds, order_of
from arrowdiff_connectors.formats.parquet.footer import Footer

_UNITS = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def bounds_by_group(footer: Footer, field: pa.Field, leaf: int) -> list[Bounds]:
    """Read each row group's bounds. pyarrow already withholds those of a wrong sort order."""
    column = footer.metadata.schema.column(leaf)
    decode = _decoder(field, column, footer.metadata.created_by)
    found = [Bounds()] * len(footer.rows)
    for group, rows in enumerate(footer.rows if decode else ()):
        (chunk,) = footer.chunks(group, [leaf])
        # pyarrow aborts on statistics that are not of their column's type.
        if decode and chunk.physical_type == column.physical_type and chunk.is_stats_set:
            found[group] = _bounds(chunk.statistics, rows, decode)
    return found


def _bounds(statistics: pq.Statistics | None, rows: int, decode: Callable[[Any], Any]) -> Bounds:
    if statistics is None:
        return Bounds()
    nulls = statistics.null_count if statistics.has_null_count else None
    if statistics.has_min_max:
        low, high = decode(statistics.min_raw), decode(statistics.max_raw)
        if low <= high:  # false for NaN
            return Bounds(low, high, nulls != 0)
    return Bounds(None, None, nulls != 0, nulls != rows)


def _decoder(field: pa.Field, column: pq.ColumnSchema, writer: str) -> Callable[[Any], Any] | None:
    """Return a function that makes a stored bound `comparable`, or None if none is trusted."""
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if order_of(field) is None or column.physical_type == "INT96":
        return None
    if pa.types.is_unsigned_integer(kind):
        size = 2**64 if column.physical_type == "INT64" else 2**32
        return lambda stored: stored % size
    if pa.types.is_decimal(kind):
        # Before its release 4, Arrow compared the bytes of a decimal with their signs.
        if "BYTE_ARRAY" in column.physical_type and writer.startswith("parquet-cpp version"):
            return None
        return lambda stored: Decimal(f"{_integer(stored)}e{-kind.scale}")
    unit = getattr(kind, "unit", None)
    if unit in ("s", *_UNITS):
        stored_unit = json.loads(column.logical_type.to_json()).get("timeUnit")
        if stored_unit is None or stored_unit != _UNITS.get(unit):
            return None
    return lambda stored: stored


def _integer(stored: int | bytes) -> int:
    return stored if isinstance(stored, int) else int.from_bytes(stored, "big", signed=True)
