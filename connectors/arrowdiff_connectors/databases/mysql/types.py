"""How each MySQL type is fetched, so that its text loses nothing, and parsed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pymysql.constants import FIELD_TYPE, FLAG

from arrowdiff_connectors.databases.columns import (
    SelectedColumn,
    cast_column,
    decimal_type,
    null_column,
    or_text,
)
from arrowdiff_connectors.databases.mysql.catalogue import LOSSLESS_CHARSETS
from arrowdiff_connectors.metadata import UNCONVERTED, bits_field, mixed_field, number_field

_BINARY_CHARACTER_SET = 63
_CHARSET_AND_BYTES = pa.struct({"charset": pa.string(), "bytes": pa.binary()})
_INTEGER_BITS = {
    FIELD_TYPE.TINY: 8,
    FIELD_TYPE.SHORT: 16,
    FIELD_TYPE.YEAR: 16,
    FIELD_TYPE.INT24: 32,
    FIELD_TYPE.LONG: 32,
    FIELD_TYPE.LONGLONG: 64,
}
# A filter cannot hold these against plain numbers and bytes.
_UNLIKE_THEIR_VALUES = {FIELD_TYPE.YEAR: "year", FIELD_TYPE.GEOMETRY: "geometry"}
_DATES = {
    FIELD_TYPE.DATE: pa.date32(),
    FIELD_TYPE.NEWDATE: pa.date32(),
    FIELD_TYPE.DATETIME: pa.timestamp("us"),
    FIELD_TYPE.TIMESTAMP: pa.timestamp("us", "UTC"),
}


def exact_column(described: Any, cell: str, sql_type: str = "") -> SelectedColumn:
    """The column for a field packet. `sql_type` tells what is sent as text, and its charset."""
    sql_type = _UNLIKE_THEIR_VALUES.get(described.type_code, sql_type)
    return replace(_column(described, cell, sql_type), cell=cell, sql_type=sql_type)


def _column(described: Any, cell: str, sql_type: str) -> SelectedColumn:
    name, code = described.name, described.type_code
    is_unsigned = bool(described.flags & FLAG.UNSIGNED)

    def parsed(kind: pa.DataType, expression: str = cell, *steps: pa.DataType) -> SelectedColumn:
        return cast_column(pa.field(name, kind), expression, pa.string(), *steps)

    if code in _INTEGER_BITS:
        family = "uint" if is_unsigned else "int"
        return parsed(pa.type_for_alias(f"{family}{_INTEGER_BITS[code]}"))
    if code == FIELD_TYPE.BIT:
        field = bits_field(pa.field(name, pa.uint64()), described.length)
        return cast_column(field, f"CAST({cell} AS UNSIGNED)", pa.string())
    if code in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE):
        # A FLOAT is sent with six digits and a DOUBLE(m, d) with d; a plain double with all.
        kind = pa.float32() if code == FIELD_TYPE.FLOAT else pa.float64()
        return parsed(kind, f"{cell} * 1e0", pa.float64())
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        precision = described.length - bool(described.scale) - (not is_unsigned)
        decimal = decimal_type(precision, described.scale)
        return parsed(decimal) if decimal else cast_column(number_field(name), cell)
    if code in _DATES:
        day = f"DAYOFMONTH({cell}) BETWEEN 1 AND DAYOFMONTH(LAST_DAY({cell}))"
        is_no_date = f"CONCAT({cell}) IS NOT NULL AND ({day}) IS NOT TRUE"
        steps = [pa.timestamp("us")] if code == FIELD_TYPE.TIMESTAMP else []
        return or_text(parsed(_DATES[code], cell, *steps), is_no_date, f"CONCAT({cell})")
    if code == FIELD_TYPE.TIME:
        # Arrow parses no time of day, only a timestamp.
        column = parsed(pa.time64("us"), f"CONCAT('1970-01-01 ', {cell})", pa.timestamp("us"))
        is_no_time = f"TIME_TO_SEC({cell}) >= 86400 OR CONCAT({cell}) LIKE '-%'"
        return or_text(column, is_no_time, f"CONCAT({cell})")
    if code == FIELD_TYPE.NULL:
        return null_column(name)
    if sql_type == "uuid":
        return cast_column(
            pa.field(name, pa.uuid()), f"UNHEX(REPLACE({cell}, '-', ''))", pa.binary(16)
        )
    if sql_type == "json" or code == FIELD_TYPE.JSON:
        return parsed(pa.json_())
    if not is_text(described):
        return SelectedColumn(pa.field(name, pa.binary()), [cell])
    return _or_bytes(parsed(pa.string()), cell, charset=sql_type.partition(" ")[2])


def is_text(described: Any) -> bool:
    return described.charsetnr != _BINARY_CHARACTER_SET


def _or_bytes(column: SelectedColumn, cell: str, charset: str) -> SelectedColumn:
    """Let text that does not survive the way to Unicode and back fall back to its bytes.

    The server sends `?` for what it cannot convert, and one character for some pairs of codes.
    The bytes come with the name of their character set, so that they equal no text or blob.
    """
    if not charset or charset in LOSSLESS_CHARSETS:
        return column
    returned = f"CONVERT(CONVERT({cell} USING utf8mb4) USING {charset})"
    misfit = f"NOT (CAST({returned} AS BINARY) <=> CAST({cell} AS BINARY))"

    def build(parts: Sequence[pa.Array]) -> pa.Array:
        text, charsets, stored = parts
        unconverted = pa.StructArray.from_arrays(
            [charsets.cast(pa.string()), stored],
            fields=list(_CHARSET_AND_BYTES),
            mask=stored.is_null(),
        )
        return pa.StructArray.from_arrays([column.build([text]), unconverted], names=list(members))

    members = {"value": pa.string(), UNCONVERTED: _CHARSET_AND_BYTES}
    expressions = [
        f"IF({misfit}, NULL, {cell})",
        f"IF({misfit}, '{charset}', NULL)",
        f"IF({misfit}, CAST({cell} AS BINARY), NULL)",
    ]
    fallback = SelectedColumn(mixed_field(column.field.name, members), expressions, build)
    return replace(column, misfit=misfit, fallback=fallback)
