"""Whole columns as exact text and as JSON, for the export formats that have no types."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from arrowdiff_connectors.marks import NUMBER_PATTERN, holds

_TEXT = pa.large_string()
_NEEDS_ESCAPE = r'["\\\x00-\x1f]'


def is_bare(kind: pa.DataType) -> bool:
    """Whether a value needs no quotes."""
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
    return any(test(kind) for test in tests)


def as_text(field: pa.Field, column: pa.Array) -> pa.Array:
    """Bytes are hexadecimal, an instant is in UTC, and what is nested is JSON."""
    column = _decoded(column)
    kind = column.type
    if holds(field) == "mixed":
        return pc.coalesce(*map(as_text, kind, column.flatten()))
    if types.is_nested(kind):
        return as_json(field, column)
    if types.is_timestamp(kind) and kind.tz:
        return column.cast(pa.timestamp(kind.unit, "UTC")).cast(_TEXT)
    if types.is_duration(kind):
        return _joined(column.cast(_TEXT), kind.unit)
    if isinstance(kind, pa.UuidType):
        return _each(str, column)
    if types.is_interval(kind):
        return _each("{0.months} months {0.days} days {0.nanoseconds}ns".format, column)
    if "binary" in str(kind):
        return _each(lambda value: f"0x{value.hex()}", column)
    return column.cast(_TEXT)


def as_json(field: pa.Field, column: pa.Array) -> pa.Array:
    """Numbers keep every digit. NaN and the infinities are strings, and NULL stays NULL."""
    column = _decoded(column)
    kind = column.type
    if holds(field) == "mixed":
        return pc.coalesce(*map(as_json, kind, column.flatten()))
    if types.is_struct(kind):
        objects = json_objects(kind, column.flatten()) if kind.num_fields else _text("{}")
        return pc.if_else(column.is_valid(), objects, _text(None))
    if types.is_union(kind):
        return _each(lambda value: json.dumps(value, default=str), column)
    if types.is_nested(kind):
        return _json_arrays(column)
    text = as_text(field, column)
    if types.is_floating(kind) or holds(field) == "number":
        is_number = pc.match_substring_regex(text, NUMBER_PATTERN)
        with_zero = pc.replace_substring_regex(text, r"^(-?)\.", r"\10.")
        return pc.if_else(is_number, with_zero, _joined('"', text, '"'))
    if is_bare(kind):
        return text
    if pc.any(pc.match_substring_regex(text, _NEEDS_ESCAPE)).as_py():
        return _each(json.JSONEncoder(ensure_ascii=False).encode, text)
    return _joined('"', text, '"')


def json_objects(fields: Iterable[pa.Field], columns: Sequence[pa.Array]) -> pa.Array:
    parts: list[str | pa.Array] = []
    for field, column in zip(fields, columns, strict=True):
        name = json.dumps(field.name, ensure_ascii=False)
        parts += [f"{',' if parts else '{'}{name}:", as_json(field, column).fill_null("null")]
    return _joined(*parts, "}")


def _json_arrays(column: pa.Array) -> pa.Array:
    """A map is an array of objects with a key and a value."""
    kind = column.type
    if types.is_map(kind):
        column = column.cast(pa.list_(kind.field(0).type))
    lengths = pc.list_value_length(column).cast(pa.int64()).fill_null(0)
    offsets = pa.concat_arrays([pa.array([0]), pc.cumulative_sum(lengths)])
    items = as_json(kind.field(0), column.flatten()).fill_null("null")
    lists = pa.LargeListArray.from_arrays(offsets, items, mask=column.is_null())
    return _joined("[", pc.binary_join(lists, _text(",")), "]")


def _decoded(column: pa.Array) -> pa.Array:
    if types.is_dictionary(column.type):
        return _decoded(column.dictionary_decode())
    if types.is_run_end_encoded(column.type):
        return _decoded(pc.run_end_decode(column))
    if isinstance(column, pa.ExtensionArray) and not isinstance(column.type, pa.UuidType):
        return _decoded(column.storage)
    return column


def _each(spell: Callable[[Any], str], column: pa.Array) -> pa.Array:
    return pa.array([None if v is None else spell(v) for v in column.to_pylist()], _TEXT)


def _joined(*parts: str | pa.Array) -> pa.Array:
    arguments = [_text(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*arguments)


def _text(value: str | None) -> pa.Scalar:
    return pa.scalar(value, _TEXT)
