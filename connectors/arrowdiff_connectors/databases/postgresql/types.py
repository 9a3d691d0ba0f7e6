"""How each PostgreSQL type is fetched, so that the driver's Arrow type loses nothing."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from arrowdiff_connectors.databases.columns import (
    SelectedColumn,
    build_all,
    cast_column,
    decimal_type,
    or_text,
)
from arrowdiff_connectors.metadata import holds, number_field
from arrowdiff_connectors.quoting import identifier, literal

# The driver gives money without its scale, and a large oid as a negative number.
_RETYPED = {"money": "numeric", "oid": "int8"}
# Beyond these, the driver's sums overflow or the value is not valid in Arrow.
_MISFITS = {
    pa.date32(): "NOT isfinite({0})",
    pa.timestamp("us"): "{0} NOT BETWEEN '4714-11-24 BC' AND '294247-01-01'",
    pa.timestamp(
        "us", "UTC"
    ): "{0} NOT BETWEEN '4714-11-24 00:00+00 BC' AND '294247-01-01 00:00+00'",
    pa.time64("us"): "{0} = '24:00'",
    pa.month_day_nano_interval(): "abs(date_part('hour', {0})) >= 2562047",
}


def exact_column(described: pa.Field, cell: str, encoding: str = "") -> SelectedColumn:
    """The column for a field as the driver describes it. `cell` refers to its value in SQL.

    `encoding` is that of the text in a SQL_ASCII database, which the server does not know.
    """
    column = _column(described, cell)
    if encoding and _has_text(column.field):
        column = _recoded(column.field, cell, encoding)
    return replace(column, cell=cell, sql_type=_type_name(described))


def _has_text(field: pa.Field) -> bool:
    kind = field.type
    if kind.num_fields:
        return any(_has_text(kind.field(n)) for n in range(kind.num_fields))
    return kind in (pa.string(), pa.json_()) and not holds(field)


def _recoded(field: pa.Field, cell: str, encoding: str) -> SelectedColumn:
    """Convert the value's text to UTF-8. A composite stays that text."""
    stored = f"convert_to({cell}::text, 'SQL_ASCII')"
    text = f"convert_from(convert({stored}, {literal(encoding)}, 'UTF8'), 'SQL_ASCII')"
    if pa.types.is_list(field.type) and field.type.value_type == pa.string():
        return or_text(_without_wrappers(field, f"{text}::text[]"), _is_misshapen(cell), text)
    return cast_column(field.with_type(pa.string()) if field.type.num_fields else field, text)


def _column(described: pa.Field, cell: str) -> SelectedColumn:
    name, kind, text = described.name, _type_name(described), f"{cell}::text"
    modifier = int(described.metadata.get(b"POSTGRESQL:typmod", -1)) - 4
    if kind == "numeric":
        return _numeric(name, cell, modifier)
    if kind == "money":
        return _numeric(name, f"{cell}::numeric", -1)
    if kind == "oid":
        return SelectedColumn(pa.field(name, pa.int64()), [f"{cell}::int8"])
    if field := _exact_field(described):
        return or_text(_by_members(field, cell), _misfit(described, cell), text)
    if kind.startswith("_") and pa.types.is_list(described.type):
        element = _RETYPED.get(_type_name(described.type.value_field), "text")
        items = {"numeric": number_field("item"), "int8": pa.int64(), "text": pa.string()}[element]
        column = _without_wrappers(pa.field(name, pa.list_(items)), f"{cell}::{element}[]")
        return or_text(column, _is_misshapen(cell), text)
    return SelectedColumn(pa.field(name, pa.string()), [text])  # char(n) loses its padding here


def _numeric(name: str, cell: str, modifier: int) -> SelectedColumn:
    """The driver gives the digits as text. A negative scale shows as one above the precision."""
    number = _without_wrappers(number_field(name), cell)
    decimal = decimal_type(modifier >> 16, modifier & 0xFFFF) if modifier >= 0 else None
    if decimal is None:
        return number
    column = cast_column(pa.field(name, decimal), cell, pa.string())
    return replace(column, misfit=f"{cell} = 'NaN'", fallback=number)


def _without_wrappers(field: pa.Field, cell: str) -> SelectedColumn:
    """Drop the driver's opaque type from numerics, and its metadata, at any depth."""
    return SelectedColumn(field, [cell], lambda parts: parts[0].view(field.type))


def _by_members(field: pa.Field, cell: str) -> SelectedColumn:
    """The driver takes each composite value after a NULL one for NULL, so none is fetched whole."""
    if not pa.types.is_struct(field.type) or not field.type.num_fields:
        return _without_wrappers(field, cell)
    members = [_by_members(member, _member(cell, member)) for member in field.type]

    def build(parts: Sequence[pa.Array]) -> pa.Array:
        arrays = build_all(members, parts[1:])
        is_null = parts[0].fill_null(True)  # beside a misfit, every result is NULL
        return pa.StructArray.from_arrays(arrays, fields=list(field.type), mask=is_null)

    expressions = [expression for member in members for expression in member.expressions]
    return SelectedColumn(field, [_is_null(cell), *expressions], build)


def _exact_field(described: pa.Field) -> pa.Field | None:
    """The field, or None if the driver gives some part of it as wire bytes or altered."""
    kind, name = described.type, _type_name(described)
    if isinstance(kind, pa.OpaqueType):
        return number_field(described.name) if kind.storage_type == pa.string() else None
    if name in ("", "record", "bpchar", *_RETYPED):
        return None
    children = [_exact_field(kind.field(n)) for n in range(kind.num_fields)]
    if not all(children):
        return None
    if children:
        kind = pa.list_(children[0]) if pa.types.is_list(kind) else pa.struct(children)
    return pa.field(described.name, kind)


def _misfit(described: pa.Field, cell: str, depth: int = 0) -> str:
    kind = described.type
    if pa.types.is_struct(kind):
        parts = [_misfit(member, _member(cell, member), depth) for member in kind]
        if depth:  # inside an array, it is fetched whole
            parts.append(_is_null(cell))
    elif pa.types.is_list(kind):
        parts = [_is_misshapen(cell)]
        if inner := _misfit(kind.value_field, f"({cell})[i{depth}]", depth + 1):
            positions = f"generate_subscripts({cell}, 1) i{depth}"
            parts.append(f"EXISTS (SELECT FROM {positions} WHERE {inner})")
    else:
        return next((sql.format(cell) for of, sql in _MISFITS.items() if of == kind), "")
    return " OR ".join(filter(None, parts))


def _member(composite: str, member: pa.Field) -> str:
    return f"({composite}).{identifier(member.name)}"


def _is_null(composite: str) -> str:
    return f"num_nulls({composite}) = 1"  # IS NULL is also true where each member is NULL


def _is_misshapen(array: str) -> str:
    """The driver flattens an array of several dimensions, and drops a lower bound."""
    return f"array_ndims({array}) > 1 OR array_lower({array}, 1) <> 1"


def _type_name(described: pa.Field) -> str:
    return (described.metadata or {}).get(b"POSTGRESQL:type", b"").decode()
